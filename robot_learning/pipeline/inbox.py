"""The newest samples of the stream, which nothing has looked at yet."""

import math
from collections.abc import Sequence
from operator import itemgetter
from typing import Any

import numpy as np

from robot_learning.answers.sample import Sample
from robot_learning.numerics.stacking import table_of
from robot_learning.pipeline.queue import Queue, counted, fitting
from robot_learning.pipeline.taught import NO_ORIGIN, Labels, Notes, Taught
from robot_learning.saving.state import Saved, fields

PARTS = 8
_by_part = itemgetter(*[slice(part, None, PARTS) for part in range(PARTS)])
# While nothing is being learned, a sample waits for an eighth as many more, up to this many.
LONGEST_WAIT = 32


class Inbox(Saved):
    """It is full when its samples would let a model learn, so checking them delays nothing."""

    saved = fields('outlook', 'withheld', blocks=Taught)

    def __init__(self) -> None:
        self.blocks: list[Taught] = []
        # Why the latest samples were not learned, if so, and how many those were. Until they have
        # been checked, the ones in here are counted alike.
        self.outlook, self.withheld = '', 0
        self.reset_caches()

    def reset_caches(self) -> None:
        # The parts of single samples, in one list that gives the garbage collector little to do.
        self._singles: list[Any] = []

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)

    def before_saving(self) -> None:
        self._pack()
        self.blocks = [Taught.joined(self.blocks)] if self.blocks else []

    def __len__(self) -> int:
        return sum(map(len, self.blocks)) + len(self._singles) // PARTS

    @property
    def labels(self) -> list[Labels]:
        return [each for block in self.blocks for each in block.labels] + self._singles[3::PARTS]

    @property
    def expected(self) -> list[Labels]:
        """The labels of those that count as learned."""
        return [] if self.outlook else self.labels

    def plan(self, queue: Queue) -> None:
        """Work out its room, in all and for each class, since the queue's has changed."""
        self._queue = queue
        self._rooms: dict[Labels, int] = {}
        self._room = min(1 + self.withheld // 8, LONGEST_WAIT) if self.outlook else queue.room
        if self.blocks or self._singles:
            self._use_room(self.labels)

    @property
    def room(self) -> int:
        return max(self._room, 1)

    def room_for(self, labels: Sequence[Labels]) -> int:
        """Return how many of these samples can come before it is full."""
        return fitting(labels, self.room, self._room_of)

    def _room_of(self, labels: Labels) -> Any:
        if labels in self._rooms:
            return max(self._rooms[labels], 1)
        queue = self._queue
        return math.inf if self.outlook and labels in queue.counts else queue.room_of(labels)

    def _use_room(self, labels: Sequence[Labels]) -> bool:
        self._room -= len(labels)
        for key, count in counted(labels).items():
            self._rooms[key] = self._room_of(key) - count
        return self._room <= 0 or self._rooms[labels[-1]] <= 0

    def add(self, sample: Sample, notes: Notes, doubt: int, far: bool) -> bool:
        """Return whether it is full."""
        labels, rooms, row = sample.labels, self._rooms, sample.row
        self._singles += row, sample.raw, sample.targets, labels, sample.interval, notes, doubt, far
        rooms[labels] = left = (rooms.get(labels) or self._room_of(labels)) - 1
        self._room -= 1
        return left <= 0 or self._room <= 0

    def extend(self, samples: Taught) -> bool:
        """The same for as many as `room_for` allows."""
        self._pack()
        self.blocks.append(samples)
        return self._use_room(samples.labels)

    def _pack(self) -> None:
        if singles := self._singles:
            rows, raws, targets, *lists = _by_part(singles)
            table = np.concatenate(rows).reshape(len(rows), -1) if len(rows) > 1 else np.array(rows)
            raw_table = None if raws[0] is None else np.array(raws, float)
            origins = [NO_ORIGIN] * len(rows)
            self.blocks.append(Taught(table, raw_table, table_of(targets), *lists, origins))  # type: ignore[call-arg]
            self._singles = []

    def take(self) -> Taught:
        self._pack()
        blocks, self.blocks = self.blocks, []
        return blocks[0] if len(blocks) == 1 else Taught.joined(blocks)
