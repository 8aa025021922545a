"""The samples that wait to be learned together, and how long they may wait."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from enum import Enum
from itertools import chain, repeat
from typing import Any

import numpy as np

from robot_learning.saving.state import GAPS, Saved, fields

Labels = tuple[str | None, ...]
# In a fleet: its course, its number in that, and whether a peer sent it.
Origin = tuple[int, int, bool]
NO_ORIGIN = 0, 0, False
# By model, the surprise and the errors that were published.
Notes = Mapping[str, tuple[float, list[float] | None]]
NO_NOTES: Notes = {}
# Its row, labels, targets, interval, notes and origin. A plain tuple is quick to make and to save.
TaughtSample = tuple[np.ndarray, Labels, Sequence[float], float, Notes, Origin]
# Those of them that follow the row.
PARTS = 5

# A sample waits for the models while its class grows by an eighth, so a new class is known at
# once. It waits at most these seconds, or this many samples if those take longer.
CLASS_GROWTH, WAIT_SECONDS, LEAST_WAIT = 8, 1.0, 8
# Decisions that work from the memory must soon see a new class there: at once, and at this size.
SMALL_CLASS = 16
# The stages and the memory wait while everything learned grows by a quarter. Slow streams,
# which cost little anyway, have short blocks.
GROWTH, SHORT_BLOCK = 4, 128
LONGEST_BLOCK, BLOCK_VALUES = 1024, 2**17


class Due(Enum):
    SOME_MODELS = 'those whose turn it is'
    ALL_MODELS = 'since a class has grown'
    EVERYTHING = 'the stages and the memory too, which empties the queue'


class Queue(Saved):
    """Taught samples in order: their rows in one buffer, and their other parts in one list.

    That gives a column as a slice, and leaves the garbage collector no tuples to visit.
    """

    saved = fields('cursors', 'untaught', 'values', parts=GAPS)

    def __init__(self, models: int) -> None:
        self.parts: list[Any] = []
        self.values = np.zeros(0)
        # How many of them each model has learned, and what has come since they all caught up.
        self.cursors = [0] * models
        self.untaught: dict[Labels, int] = {}
        self.reset_caches()

    def reset_caches(self) -> None:
        self._values = bytearray(self.values.tobytes())
        self._length = len(self.parts) // PARTS

    def before_saving(self) -> None:
        self.values = np.frombuffer(self._values[:])

    def __setstate__(self, state: dict[str, Any]) -> None:
        # The buffer is ahead of `values`.
        vars(self).update(state)

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[TaughtSample]:
        return zip(*self.columns()) if self.parts else iter(())

    def columns(self, first: int = 0) -> list[Any]:
        """Return an array of the rows, then lists of the labels and so on, from sample `first`."""
        size = len(self._values) // self._length
        rows = np.frombuffer(self._values[first * size :]).reshape(self._length - first, -1)
        return [rows, *[self.parts[first * PARTS + part :: PARTS] for part in range(PARTS)]]

    def ends_with(self, labels: Labels, count: int) -> bool:
        """Whether its last samples, up to so many, all have these labels."""
        return set(self.parts[-count * PARTS :: PARTS]) == {labels}

    def take_untaught(self, labels: Labels) -> list[TaughtSample]:
        """Give up the last run of samples with these labels, as far as no model has learned it."""
        first = self._length
        while first > max(self.cursors) and self.parts[(first - 1) * PARTS] == labels:
            first -= 1
        if first == self._length:
            return []
        samples = list(zip(*self.columns(first)))
        del self._values[first * len(self._values) // self._length :], self.parts[first * PARTS :]
        self._length = first
        self._counts[labels] -= len(samples)
        self.untaught[labels] -= len(samples)
        return samples

    def clear(self) -> None:
        self.parts, self.values, self.cursors = [], np.zeros(0), [0] * len(self.cursors)
        self.reset_caches()

    @property
    def counts(self) -> dict[Labels, int]:
        """How many samples have been taught with each combination of labels, these included."""
        return self._counts

    def count_from(self, earlier: Mapping[Labels, int]) -> None:
        self._counts = dict(Counter(earlier) + Counter(self.parts[::PARTS]))

    def plan(self, blocks: Sequence[int], *, period: float, width: int, settled: int) -> None:
        """Set the lengths at which it is full, and at which each model's turn comes.

        `blocks` are the models' longest, and `settled` samples came before the queue. A `period`
        of 0 is unknown.
        """
        longest = max(round(WAIT_SECONDS / period), LEAST_WAIT) if period else LONGEST_BLOCK
        room = min(BLOCK_VALUES // width, LONGEST_BLOCK)
        self._full = min(settled // GROWTH, max(longest, SHORT_BLOCK), room)
        self._turns = [cursor + min(own, longest) for own, cursor in zip(blocks, self.cursors)]
        self._next = min(self._full, *self._turns)

    def behind(self, due: Due) -> list[int]:
        """Return the numbers of the models that are to learn now."""
        return [
            number
            for number, (cursor, turn) in enumerate(zip(self.cursors, self._turns))
            if cursor < self._length and (due is not Due.SOME_MODELS or turn <= self._length)
        ]

    def add(self, sample: TaughtSample) -> Due | None:
        """Append a sample, and say who is to learn now, if anyone."""
        self.parts += sample[1:]
        self._values += sample[0].tobytes()
        self._length = length = self._length + 1
        labels, counts, untaught = sample[1], self._counts, self.untaught
        counts[labels] = count = counts.get(labels, 0) + 1
        untaught[labels] = waiting = untaught.get(labels, 0) + 1
        if length < self._next and waiting * CLASS_GROWTH <= count != SMALL_CLASS:
            return None
        if length >= self._full or count in (1, SMALL_CLASS):
            return Due.EVERYTHING
        return Due.ALL_MODELS if waiting * CLASS_GROWTH > count else Due.SOME_MODELS

    @property
    def room(self) -> int:
        """The most samples that can come with nothing falling due before the last."""
        return max(self._next - self._length, 1)

    def room_for(self, labels: Sequence[Labels]) -> int:
        """Return how many of these samples, which fit in `room`, that holds for."""
        room = len(labels)
        for key, coming in Counter(labels).items():
            count, waiting = self._counts.get(key, 0), self.untaught.get(key, 0)
            allowed = max((count - CLASS_GROWTH * waiting) // (CLASS_GROWTH - 1), 0)
            if count < SMALL_CLASS:
                allowed = min(allowed, SMALL_CLASS - 1 - count)
            if coming > allowed:
                room = min(room, [n for n, each in enumerate(labels) if each == key][allowed] + 1)
        return room

    def extend(
        self,
        rows: np.ndarray,
        labels: Sequence[Labels],
        targets: list[Any],
        intervals: list[float],
        notes: list[Notes],
    ) -> None:
        """Append samples with which nothing falls due."""
        columns = labels, targets, intervals, notes, repeat(NO_ORIGIN)
        self.parts += chain.from_iterable(zip(*columns))
        self._values += rows.tobytes()
        self._length += len(rows)
        for key, count in Counter(labels).items():
            self._counts[key] += count
            self.untaught[key] = self.untaught.get(key, 0) + count
