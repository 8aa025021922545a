"""A recording as plain data, for workers that cannot read its files."""

import pickle
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from robot_learning.errors import RobotLearningError
from robot_learning.offline.excerpts import Nowhere
from robot_learning.recordings import Recording
from robot_learning.stream.wiring import Push, Role, Sink, Wiring

CALLS_IN_A_REEL = 4096
MOST_BYTES = 2_000_000_000
# Each call goes to one of these, or to the push of a connection, which are numbered from here on.
UNTIMED, CONNECT = 0, 1


class Tape:
    """What a recording tells a sink under one wiring, so only the selected values.

    `used_bytes` is the size of the tapes that were made before, which count towards the limit.
    """

    def __init__(self, recording: Recording, wiring: Wiring, used_bytes: int = 0) -> None:
        self.path, self._start = recording.path, recording.start(wiring)
        connecting, playing = _Recorder(used_bytes), _Recorder(used_bytes)
        recording.connect(wiring, connecting)
        recording.play(wiring, playing, lambda done: None)
        self._connecting, self._playing = connecting.close(), playing.close()
        self.size = sum(map(len, self._playing))

    def start(self, wiring: Wiring) -> float:
        return self._start

    def connect(self, wiring: Wiring, sink: Sink) -> None:
        _replay(self._connecting, sink, lambda done: None)

    def play(self, wiring: Wiring, sink: Sink, progress: Callable[[float], None]) -> None:
        _replay(self._playing, sink, progress)


def _replay(reels: Sequence[bytes], sink: Sink, progress: Callable[[float], None]) -> None:
    def connect(role: Role, selectors: Sequence[str], columns: Sequence[str]) -> None:
        receivers.append(sink.connect(role, selectors, columns))

    receivers: list[Callable[..., None]] = [sink.untimed, connect]
    for number, reel in enumerate(reels, 1):
        for receiver, arguments in pickle.loads(reel):
            receivers[receiver](*arguments)
        progress(number / len(reels))


class TooLargeError(RobotLearningError):
    """The tapes would hold more than `MOST_BYTES`."""


class _Recorder(Nowhere):
    def __init__(self, used_bytes: int) -> None:
        self._used_bytes = used_bytes
        self._reels: list[bytes] = []
        self._calls: list[tuple[int, tuple[Any, ...]]] = []
        self._last_receiver = CONNECT

    def untimed(self) -> None:
        self._note(UNTIMED)

    def connect(self, role: Role, selectors: Sequence[str], columns: Sequence[str]) -> Push:
        self._note(CONNECT, role, list(selectors), list(columns))
        self._last_receiver += 1
        return partial(self._note, self._last_receiver)

    def _note(self, receiver: int, *arguments: Any) -> None:
        self._calls.append((receiver, arguments))
        if len(self._calls) == CALLS_IN_A_REEL:
            self._end_reel()

    def _end_reel(self) -> None:
        self._reels.append(pickle.dumps(self._calls))
        self._calls = []
        self._used_bytes += len(self._reels[-1])
        if self._used_bytes > MOST_BYTES:
            raise TooLargeError(
                f'The selected values are over the limit of {MOST_BYTES:,} bytes for a cluster. '
                'Give fewer recordings, try fewer sets of `inputs`, or leave out --scheduler.'
            )

    def close(self) -> list[bytes]:
        self._end_reel()
        return self._reels
