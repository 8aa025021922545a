"""Bounded stores of samples."""

from collections.abc import Callable, Sequence
from itertools import cycle, islice
from typing import Any

import numpy as np

from robot_learning import limits
from robot_learning.saving.state import Saved

LEAST_ROWS = 100
# The columns of a memory's `origins`.
COURSE, NUMBER, FROM_PEER = range(3)


class Block(Saved):
    """Rows that wait to be handled together, which is far cheaper than one at a time."""

    saved = ('rows', 'truths')

    def __init__(self, width: int, capacity: int) -> None:
        self.rows = np.zeros((capacity, width))
        self.truths: list[Any] = []

    def add(self, row: np.ndarray, truth: Any, seen: float) -> bool:
        """Add one row, and return whether the block is `due`."""
        self.rows[len(self.truths)] = row
        self.truths.append(truth)
        return self.due(seen)

    def fill(self, rows: np.ndarray, truths: Sequence[Any]) -> int:
        """Add as many of the rows as there is room for, and return how many that is."""
        held = len(self.truths)
        count = min(len(rows), len(self.rows) - held)
        self.rows[held : held + count] = rows[:count]
        self.truths += truths[:count]
        return count

    def due(self, seen: float) -> bool:
        """Whether the rows should be taken.

        That is at an eighth of the `seen` so far, so that the first samples count at once.
        """
        return 8 * len(self.truths) >= seen or len(self.truths) == len(self.rows)

    def take(self) -> tuple[np.ndarray, list[Any]]:
        """Empty the block. The rows are a view, good until the next `add`."""
        truths, self.truths = self.truths, []
        return self.rows[: len(truths)], truths

    def reexpress(self, gain: np.ndarray, offset: np.ndarray) -> None:
        self.rows[: len(self.truths)] *= gain
        self.rows[: len(self.truths)] += offset


class Reservoir(Saved):
    """The part of a memory that holds one class."""

    saved = ('slots', 'seen', 'arrivals')

    def __init__(self) -> None:
        self.slots: list[int] = []
        self.seen = 0.0
        self.arrivals = 0


class SampleMemory(Saved):
    """A random sample of a stream, in which every class gets an equal share of the room.

    Each class is a reservoir. A class with less than its share takes slots from the largest,
    so a class that was met long ago, or briefly, is still there.

    >>> memory = SampleMemory(1, 100, seed=0)
    >>> memory.add(np.zeros((1020, 1)), ['grass'] * 1000 + ['ice'] * 20)
    >>> {name: len(group.slots) for name, group in memory.groups.items()}
    {'grass': 80, 'ice': 20}
    """

    saved = (
        'capacity',
        'random',
        'groups',
        'size',
        'arrivals',
        'rows',
        'targets',
        'births',
        'origins',
    )

    def __init__(self, width: int, capacity: int, seed: int) -> None:
        self.capacity = min(capacity, max(limits.MEMORY_VALUES // width, LEAST_ROWS))
        self.random = np.random.default_rng(seed)
        self.groups: dict[Any, Reservoir] = {}
        self.size = 0
        self.arrivals = 0
        self.rows: np.ndarray = np.zeros((0, width))
        self.targets: np.ndarray = np.zeros((0, 0))
        # For each slot: when it arrived, counted over all samples and over those of its class.
        self.births: np.ndarray = np.zeros((0, 2), dtype=np.int64)
        # Where each slot's sample came from. It has no columns until `keep_origins`.
        self.origins: np.ndarray = np.zeros((0, 0), dtype=np.int64)

    def keep_origins(self) -> None:
        if not self.origins.shape[1]:
            self.origins = np.zeros((len(self.rows), 3), dtype=np.int64)

    def from_peers(self, slots: np.ndarray | slice) -> np.ndarray:
        """Return whether another robot sent the sample in each of the slots."""
        return self.origins[slots, FROM_PEER:].sum(axis=1) > 0

    def widen_targets(self, count: int) -> None:
        missing = ((0, 0), (0, count - self.targets.shape[1]))
        self.targets = np.pad(self.targets, missing, constant_values=np.nan)

    def add(
        self,
        rows: np.ndarray,
        keys: Sequence[Any],
        targets: np.ndarray | None = None,
        weights: np.ndarray | None = None,
        retention: float = 1.0,
        origins: Sequence[Sequence[int]] = (),
    ) -> None:
        """Offer rows with their classes. A `retention` per row below 1 favours recent ones."""
        # The row for each slot that changes, and each row's number among those of its class.
        chosen: dict[int, int] = {}
        numbers = []
        draws = self.random.random(len(rows)).tolist()
        counts = [1.0] * len(rows) if weights is None else weights.tolist()
        groups = self.groups
        # A class that holds this many slots can take none from another.
        share = max([len(group.slots) for group in groups.values()], default=0) - 1
        for index, key, draw, count in zip(range(len(keys)), keys, draws, counts):
            group = groups.get(key) or groups.setdefault(key, Reservoir())
            group.seen = seen = group.seen * retention + count
            group.arrivals += 1
            numbers.append(group.arrivals)
            held = len(group.slots)
            if held >= share and self.size == self.capacity:
                # Once the memory is full, most rows end here.
                if count and (position := draw * seen / count) < held:
                    chosen[group.slots[int(max(position, draw * held))]] = index
            elif (slot := self._slot_for(group, draw, count, may_take=held < share)) is not None:
                chosen[slot] = index
                if held > share:
                    share = held
        first, self.arrivals = self.arrivals + 1, self.arrivals + len(rows)
        if not chosen:
            return
        self._grow()
        slots = np.fromiter(chosen, int, len(chosen))
        picked = np.fromiter(chosen.values(), int, len(chosen))
        self.rows[slots] = rows.take(picked, axis=0)
        self.births[slots, 0] = first + picked
        self.births[slots, 1] = np.fromiter(numbers, int)[picked]
        if targets is not None:
            self.targets[slots] = targets[picked]
        if self.origins.shape[1]:
            self.origins[slots] = [origins[index] for index in picked]

    def _slot_for(
        self, group: Reservoir, draw: float, weight: float, *, may_take: bool
    ) -> int | None:
        held = len(group.slots)
        # With forgetting, `seen` levels off, and holding more rows would only keep stale ones.
        wants_more = held < LEAST_ROWS or held < group.seen
        if wants_more and self.size < self.capacity:
            group.slots.append(self.size)
            self.size += 1
            return self.size - 1
        if wants_more and may_take:
            largest = max([other.slots for other in self.groups.values()], key=len)
            if held + 1 < len(largest):
                position = int(draw * len(largest))
                largest[position], largest[-1] = largest[-1], largest[position]
                group.slots.append(largest.pop())
                return group.slots[-1]
        position = int(draw * max(group.seen / (weight or 1e-100), held))
        return group.slots[position] if position < held else None

    def _grow(self) -> None:
        if self.size > len(self.rows):
            more = min(2 * self.size, self.capacity) - len(self.rows)
            self._change_slots(
                lambda array: np.concatenate((array, np.zeros((more, array.shape[1]), array.dtype)))
            )

    def _change_slots(self, change: Callable[[np.ndarray], np.ndarray]) -> None:
        arrays = self.rows, self.targets, self.births, self.origins
        self.rows, self.targets, self.births, self.origins = map(change, arrays)

    def remove(self, key: Any) -> None:
        """Drop one class."""
        if self.groups.pop(key, None) is not None:
            self._close_gaps()

    def rename(self, old: Any, new: Any) -> None:
        """Give a class another key, which may be that of a class to join."""
        if (moved := self.groups.pop(old, None)) is not None:
            group = self.groups.setdefault(new, Reservoir())
            self.births[moved.slots, 1] += group.arrivals
            group.slots += moved.slots
            group.seen += moved.seen
            group.arrivals += moved.arrivals

    def drop(self, slots: Sequence[int]) -> None:
        """Drop some samples, as if they had never come."""
        dropped = set(slots)
        for key, group in list(self.groups.items()):
            kept = [slot for slot in group.slots if slot not in dropped]
            if not kept:
                del self.groups[key]
                continue
            share = len(kept) / len(group.slots)
            group.slots, group.seen = kept, group.seen * share
            group.arrivals = max(round(group.arrivals * share), len(kept))
            # Their order stays, and the latest is still the latest.
            self.births[kept, 1] -= max(self.births[kept, 1].max() - group.arrivals, 0)
        self._close_gaps()

    def _close_gaps(self) -> None:
        kept: list[int] = []
        for group in self.groups.values():
            start = len(kept)
            kept += group.slots
            group.slots = list(range(start, len(kept)))
        self._change_slots(lambda array: array[kept])
        self.size = len(kept)

    def group_numbers(self) -> np.ndarray:
        """Return, for each slot, the position of its class in `groups`."""
        numbers = np.zeros(self.size, dtype=np.int64)
        for number, group in enumerate(self.groups.values()):
            numbers[group.slots] = number
        return numbers

    def keys_of(self, slots: np.ndarray | slice) -> list[Any]:
        """Return the class of each of the slots."""
        keys = list(self.groups)
        return [keys[number] for number in self.group_numbers()[slots]]

    def weights(self, retention: float = 1.0, *, by_class: bool = False) -> np.ndarray:
        """Return how many samples of the stream each slot stands for.

        With `retention` below 1 old slots count less. `by_class` measures their age in samples
        of their own class, so that a class that has not been seen since does not fade.
        """
        weights = np.zeros(self.size)
        for group in self.groups.values():
            if not group.slots:
                continue
            share = max(group.seen / len(group.slots), 1e-12)
            age = (group.arrivals if by_class else self.arrivals) - self.births[
                group.slots, int(by_class)
            ]
            # A reservoir that favours recent rows has done part of the fading already.
            done = 1 / max(group.seen, len(group.slots)) if group.seen < group.arrivals else 0.0
            weights[group.slots] = share * np.exp(min(np.log(retention) + done, 0.0) * age)
        return weights

    def draw(self, count: int) -> tuple[list[int], list[Any]]:
        """Return the slots and classes of random samples, the classes taking turns."""
        filled = [(key, group.slots) for key, group in self.groups.items() if group.slots]
        if not filled:
            return [], []
        first, *draws = self.random.random(count + 1).tolist()
        turns = list(islice(cycle(filled), start := int(first * len(filled)), start + count))
        slots = [held[int(draw * len(held))] for (_, held), draw in zip(turns, draws)]
        return slots, [key for key, _ in turns]

    def reexpress(self, gain: np.ndarray, offset: np.ndarray) -> None:
        self.rows[: self.size] *= gain
        self.rows[: self.size] += offset
