"""Read recordings once for all the configs that read them alike."""

import os
import pickle
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import IO, Any

from robot_learning.config import Config
from robot_learning.errors import RobotLearningError
from robot_learning.features.sectors import Sectors
from robot_learning.offline.excerpts import Playable
from robot_learning.offline.replay import Replay
from robot_learning.stream.blocks import Block
from robot_learning.stream.selecting import wiring_for
from robot_learning.stream.wiring import Wiring


class CachedRecording:
    """The blocks that a recording gave under one wiring, so only the selected values.

    They stay in a file, which forked workers share. A pickled copy holds them itself.
    """

    def __init__(self, recording: Playable, wiring: Wiring, file: IO[bytes]) -> None:
        self.path, self.wiring, self._outline = recording.path, wiring, recording.outline(wiring)
        self.warnings: list[str] = []
        # Unlike the size of the pickles, this is the same with any Python and numpy.
        self.numbers = 0
        self._file, self._edges, self._own = file, [file.tell()], list[bytes]()
        # Sound is read again, since with the times of its rows it would be 16 times as large.
        self._sound: Playable | None = None
        for block in recording.blocks(wiring):
            self.warnings += block.warnings
            self.numbers += sum(own.values.size + 3 * len(own) for own in block.messages.values())
            if block.counted or self._sound:
                self._sound = recording
                continue
            try:
                pickle.dump(block, file)
                file.flush()
            except OSError as error:
                raise CacheError(
                    f'Cannot keep the selected values in {tempfile.gettempdir()}: '
                    f'{error.strerror}. Set TMPDIR to a folder with more room.'
                ) from error
            self._edges.append(file.tell())
        self.nbytes = self._edges[-1] - self._edges[0]

    def _stored(self) -> Iterable[bytes]:
        if self._sound:
            return map(pickle.dumps, self._sound.blocks(self.wiring))
        spans = pairwise(self._edges)
        return self._own or (os.pread(self._file.fileno(), end - at, at) for at, end in spans)

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), '_file': None, '_sound': None, '_own': list(self._stored())}

    def outline(self, wiring: Wiring) -> Block:
        return self._outline

    def blocks(self, wiring: Wiring) -> Iterator[Block]:
        if self._sound:
            return self._sound.blocks(self.wiring)
        return map(pickle.loads, self._stored())


class CacheError(RobotLearningError):
    """The trouble is with the disk, and not with one config."""


class Cache:
    """Its file has no name, so nothing is left behind however the command ends."""

    def __init__(self, recordings: Sequence[Playable]) -> None:
        self._recordings = recordings
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._read: dict[str, list[CachedRecording]] = {}

    def close(self) -> None:
        self._file.raw.close()

    def recordings_for(
        self, config: Config, warn: Callable[[str], None] = lambda text: None
    ) -> list[CachedRecording]:
        """Return the same list for all configs that select the same values."""
        sectors = [entry.settings for entry in config.features if entry.kind is Sectors]
        key = repr(
            {**vars(wiring_for(config, ())), 'sector_count': (sectors, config.options.sources)}
        )
        if key not in self._read:
            wiring = Replay(config, self._recordings).engine.wiring()
            self._read[key] = [CachedRecording(r, wiring, self._file) for r in self._recordings]
            for text in (text for each in self._read[key] for text in each.warnings):
                warn(text)
        return self._read[key]
