"""Parts of a recording, which play as a whole one does."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from robot_learning.errors import RobotLearningError
from robot_learning.recordings import Recording
from robot_learning.recordings.survey import Survey
from robot_learning.stream.episodes import episode_name
from robot_learning.stream.pairing import SLACK
from robot_learning.stream.wiring import Push, Role, Sink, Wiring

# Receive times that step back by less than this are only out of order.
RESTART_SECONDS = 0.05


class Playhead:
    """Seconds since the start of a recording. Where its time starts over, these run on.

    >>> playhead = Playhead(100.0)
    >>> [playhead.at(received) for received in (101.0, 103.0, 0.0, 1.0)]
    [1.0, 3.0, 3.0, 4.0]
    """

    def __init__(self, start: float) -> None:
        self._origin = start
        self.seconds = 0.0

    def at(self, received: float) -> float:
        seconds = received - self._origin
        if seconds > self.seconds:
            self.seconds = seconds
        elif seconds < self.seconds - RESTART_SECONDS:
            self._origin = received - self.seconds
        return self.seconds


class Derived:
    """A recording that is made from another."""

    def __init__(self, recording: Recording) -> None:
        self.recording, self.path = recording, recording.path

    def connect(self, wiring: Wiring, sink: Sink) -> None:
        self.recording.connect(wiring, sink)

    def start(self, wiring: Wiring) -> float:
        return self.recording.start(wiring)

    def survey(self, wiring: Wiring | None = None) -> Survey:
        return self.recording.survey(wiring)


class Relay:
    """A sink that passes everything on to another. A subclass steps in between."""

    def __init__(self, sink: Sink) -> None:
        self.sink = sink

    def connect(self, role: Role, selectors: Sequence[str], columns: Sequence[str]) -> Push:
        return self.sink.connect(role, selectors, columns)

    def untimed(self) -> None:
        self.sink.untimed()

    def warn(self, text: str) -> None:
        self.sink.warn(text)

    def skip(self, reason: str) -> None:
        self.sink.skip(reason)


class Nowhere:
    """A sink that ignores everything. A subclass takes what it needs."""

    def connect(self, role: Role, selectors: Sequence[str], columns: Sequence[str]) -> Push:
        return lambda stamp, received, value: None

    def untimed(self) -> None:
        pass

    def warn(self, text: str) -> None:
        pass

    def skip(self, reason: str) -> None:
        pass


class Excerpt(Derived):
    """The rows from `begin` until `end` seconds, or the whole episodes that start among them."""

    def __init__(self, recording: Recording, begin: float = 0.0, end: float = math.inf) -> None:
        super().__init__(recording)
        self._begin, self._end = begin, end

    def play(self, wiring: Wiring, sink: Sink, progress: Callable[[float], None]) -> None:
        playhead = Playhead(self.start(wiring))
        gate = _Gate(
            wiring, sink, lambda count, time: playhead.at(time) + SLACK, self._begin, self._end
        )
        gate.play(self.recording, progress)
        if not gate.open:
            sink.warn(f'{self.path} has no rows from {self._begin:g} s until {self._end:g} s.')


class Portion(Derived):
    """The rows numbered from `first` until `last`, or the episodes, if the config has them."""

    def __init__(self, recording: Recording, first: int = 0, last: float = math.inf) -> None:
        super().__init__(recording)
        self._first, self._last = first, last

    def play(self, wiring: Wiring, sink: Sink, progress: Callable[[float], None]) -> None:
        gate = _Gate(wiring, sink, lambda count, time: count, self._first, self._last)
        gate.play(self.recording, progress)


def length_of(
    recording: Recording, wiring: Wiring, progress: Callable[[float], None] = lambda done: None
) -> int:
    """Count what `Portion` numbers."""
    gate = _Gate(wiring, Nowhere(), lambda count, time: count, math.inf, math.inf)
    gate.play(recording, progress)
    return gate.count


def starts_and_ends(
    recordings: Sequence[Recording], wiring: Wiring, share: float
) -> tuple[list[Portion], list[Portion]]:
    """Part each recording, so that its end has that share of its rows or episodes."""
    starts, ends = [], []
    total = spared = 0
    for recording in recordings:
        length = length_of(recording, wiring)
        # Rounding the running total gives files of one episode each their share too.
        total += length
        own = min(round(share * total) - spared, length)
        spared += own
        if own < length:
            starts.append(Portion(recording, 0, length - own))
        if own:
            ends.append(Portion(recording, length - own))
    if not starts or not ends:
        unit = 'episodes' if wiring.episode else 'rows'
        raise RobotLearningError(f'{total} {unit} are too few to hold out {share:.0%} of them.')
    return starts, ends


class _Passed(Exception):
    """The rest of the recording need not be read."""


class _Gate(Relay):
    """A sink that passes on the rows whose `position`, given their number and time, is in range.

    The latest value that each other channel had before that is passed on too, since it holds.
    """

    def __init__(
        self,
        wiring: Wiring,
        sink: Sink,
        position: Callable[[int, float], float],
        begin: float,
        end: float,
    ) -> None:
        super().__init__(sink)
        self._wiring = wiring
        self._position, self._begin, self._end = position, begin, end
        self.open = False
        self.count = 0
        self._held: dict[Push, tuple[float | None, float, Any]] = {}
        self._episode = ''
        self._episode_has_rows = False

    def play(self, recording: Recording, progress: Callable[[float], None]) -> None:
        with suppress(_Passed):
            recording.play(self._wiring, self, progress)

    def connect(self, role: Role, selectors: Sequence[str], columns: Sequence[str]) -> Push:
        push = self.sink.connect(role, selectors, columns)

        def lead(stamp: float | None, received: float, values: Any) -> None:
            self._move(received)
            if self.open:
                push(stamp, received, values)

        def follow(stamp: float | None, received: float, value: Any) -> None:
            if self.open:
                push(stamp, received, value)
            else:
                self._held.pop(push, None)
                self._held[push] = stamp, received, value

        def mark(stamp: float | None, received: float, text: str) -> None:
            if (name := episode_name(text)) != self._episode:
                self._episode, self._episode_has_rows = name, False
            follow(stamp, received, text)

        if role is Role.EPISODE:
            return mark
        return lead if role is Role.INPUT and self._wiring.inputs[0] in selectors else follow

    def _move(self, received: float) -> None:
        position = self._position(self.count, received)
        if self._episode and self._episode_has_rows:
            return
        self._episode_has_rows = True
        if position >= self._end:
            raise _Passed
        if self._episode or not self._wiring.episode:
            self.count += 1
        if not self.open and position >= self._begin:
            self.open = True
            for push, message in self._held.items():
                push(*message)

    def skip(self, reason: str) -> None:
        if self.open or not self._begin:
            self.sink.skip(reason)
