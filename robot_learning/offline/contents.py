"""Which truths a recording has where, which is all that is needed to split it."""

import math
import zlib
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from robot_learning.config import Entry
from robot_learning.offline.excerpts import Playable, Range, units_of
from robot_learning.offline.likeness import Sketch
from robot_learning.stream.blocks import Block, Messages
from robot_learning.stream.wiring import Role, Wiring
from robot_learning.text import class_key

# Truths that change more often than this are taken to be well mixed.
MOST_RUNS = 4096
ROLES = {'classify': Role.LABEL, 'regress': Role.TARGET, 'describe': Role.TRUTH}
# The kinds of truth besides classes. An empty one is none.
NORMAL, FAULT, TARGETS = 'normal', 'fault', 'targets'


class Part(NamedTuple):
    """Some of the rows, or episodes, of the recording with this number."""

    recording: int
    ranges: Sequence[Range] = ((0, math.inf),)


class Contents:
    """A recording as runs of one kind of truth, for one model. It counts rows, or episodes."""

    def __init__(self, recording: Playable, wiring: Wiring, entry: Entry) -> None:
        self.path: Path = recording.path
        self.role, self.episodic = ROLES[entry.task], bool(wiring.episode)
        self.length, self.mixed = 0, False
        # Copies of a recording have the same.
        self.checksum = 0
        self.sketch = Sketch()
        self._starts, self._kinds = [0], ['']
        for block, units, first in units_of(recording.blocks(wiring), wiring):
            self.length = first + len(units)
            self.sketch.add(block.rows.values)
            for messages in block.messages.values():
                if messages.values.dtype != object:
                    self.checksum = zlib.crc32(messages.values.tobytes(), self.checksum)
            for truths in self._truths_in(block, entry):
                self._add(truths, units, first)

    def _truths_in(self, block: Block, entry: Entry) -> Iterator[Messages]:
        for (role, selectors, _), messages in block.messages.items():
            if role is self.role and (role is not Role.LABEL or entry.label in selectors):
                yield messages

    def _add(self, truths: Messages, units: Messages, first: int) -> None:
        kinds, order = self._kinds_of(truths.values), truths.order
        if self.episodic or self.role is Role.TARGET:
            # An outcome is that of its whole episode, and targets may come seldom.
            kinds, order = kinds[kinds != ''], order[kinds != '']
        # A truth is that of the next row, or of the episode that it falls in.
        starts = np.maximum(first + units.order.searchsorted(order) - self.episodic, 0)
        changed = kinds != np.append(np.array(self._kinds[-1:], object), kinds)[:-1]
        self.mixed |= len(self._kinds) > MOST_RUNS
        if not self.mixed:
            self._starts += starts[changed].tolist()
            self._kinds += map(str.strip, kinds[changed])

    def _kinds_of(self, values: np.ndarray) -> np.ndarray:
        if self.role is Role.LABEL:
            return values
        known = ~np.isnan(values).all(axis=1)
        if self.role is Role.TARGET:
            return np.array(['', TARGETS], object)[known.astype(int)]
        return np.array(['', NORMAL, FAULT], object)[known * (1 + (values[:, 0] != 0))]

    def respell(self, names: dict[str, str]) -> None:
        """Write each class as it was first met. `names` gathers those by their key."""
        spelled = {k: names.setdefault(class_key(k), k) for k in dict.fromkeys(self._kinds)}
        self._kinds = [spelled[kind] for kind in self._kinds]

    def runs(self) -> Iterator[tuple[int, int, str]]:
        """Give the first unit of each, the one after its last, and its kind."""
        for (first, last), kind in zip(pairwise([*self._starts, self.length]), self._kinds):
            if first < last:
                yield first, last, kind

    def sizes(self, ranges: Sequence[Range]) -> Iterator[tuple[str, int]]:
        """Give the kind of each run, with how much of it is in the ranges."""
        runs = list(self.runs())
        firsts, lasts = np.array([run[:2] for run in runs]).reshape(-1, 2).T
        inside = np.zeros(len(runs))
        for first, last in ranges:
            inside += np.maximum(np.minimum(lasts, last) - np.maximum(firsts, first), 0)
        if self.mixed:
            # The last run stands for all that was not followed, which is taken to be like the rest.
            inside = np.ceil((lasts - firsts)[:-1] * inside.sum() / self.length)
        return ((run[2], int(size)) for run, size in zip(runs, inside) if run[2] and size)


def contents_of(recordings: Sequence[Playable], wiring: Wiring, entry: Entry) -> list[Contents]:
    contents = [Contents(recording, wiring, entry) for recording in recordings]
    names: dict[str, str] = {}
    for each in contents:
        each.respell(names)
    return contents
