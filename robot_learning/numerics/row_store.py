"""The bounded store of rows that every learner remembers with."""

from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any

import numpy as np

from robot_learning import limits
from robot_learning.numerics.reservoir import LEAST_ROWS, Group, place
from robot_learning.numerics.sampling import evenly
from robot_learning.saving.state import GAPS, Record, Saved, fields, migration

# The columns of a store's `origins`.
COURSE, NUMBER, FROM_PEER = range(3)
# A thinning rule gives each row of a full store its chance to stay.
Rule = Callable[['RowStore'], np.ndarray]


class RowStore(Saved):
    """Rows with their classes and targets. Only the first `size` of each array are in use.

    A store is filled in one of two ways. `add` keeps a random sample of each class, and a row stays
    in its slot until it is replaced. `append` takes every row, in order, and thins them by a rule.

    >>> store = RowStore(1, 100, seed=0)
    >>> store.add(np.zeros((1020, 1)), ['grass'] * 1000 + ['ice'] * 20)
    >>> {name: len(group.slots) for name, group in store.groups.items()}
    {'grass': 80, 'ice': 20}
    """

    saved = fields(
        *('capacity', 'random', 'size', 'arrivals', 'latest'),
        *('rows', 'births', 'origins', 'counts'),
        targets=GAPS,
        groups=Group,
    )

    def __init__(self, width: int, capacity: int, seed: int = 0, dtype: type = float) -> None:
        self.capacity = min(capacity, max(limits.MEMORY_VALUES // width, LEAST_ROWS))
        self.random = np.random.default_rng(seed)
        self.groups: dict[Any, Group] = {}
        self.size = 0
        self.arrivals = 0
        # The last row that `add_changes` was offered, if any.
        self.latest: np.ndarray = np.zeros((0, width))
        self.rows: np.ndarray = np.zeros((0, width), dtype)
        self.targets: np.ndarray = np.zeros((0, 0))
        # For each slot: when it arrived, counted from 1 over all samples and over its class.
        self.births: np.ndarray = np.zeros((0, 2), dtype=np.int64)
        # Where each slot's sample came from. It has no columns until `keep_origins`.
        self.origins: np.ndarray = np.zeros((0, 0), dtype=np.int64)
        # How many samples each appended row stands for.
        self.counts: np.ndarray = np.zeros(0)
        self.reset_caches()

    def reset_caches(self) -> None:
        # What `draw` needs of the classes' slots, until those change.
        self._turns: tuple[np.ndarray, ...] | None = None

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
        before, draws = self._sizes(), self.random.random(len(rows))
        slots, picked, numbers = place(self.groups, self.capacity, keys, draws, weights, retention)
        if (sizes := self._sizes()) != before:
            self.size, self._turns = sum(sizes), None
        first, self.arrivals = self.arrivals + 1, self.arrivals + len(rows)
        if not len(slots):
            return
        self._grow()
        self.rows[slots] = rows.take(picked, axis=0)
        self.births[slots, 0] = first + picked
        self.births[slots, 1] = numbers[picked]
        if targets is not None:
            self.targets[slots] = targets[picked]
        if self.origins.shape[1]:
            self.origins[slots] = [origins[index] for index in picked]

    def _sizes(self) -> list[int]:
        return [len(group.slots) for group in self.groups.values()]

    def add_changes(self, rows: np.ndarray, weights: np.ndarray | None, retention: float) -> None:
        """Fade what is held by `retention`, then `add` rows of no class.

        A run of identical rows counts once, so a long stop does not crowd out the driving.
        """
        for group in self.groups.values():
            group.seen *= retention
        changed = np.ones(len(rows), dtype=bool)
        changed[1 - len(self.latest) :] = np.diff(np.vstack((self.latest, rows)), axis=0).any(1)
        self.latest = rows[-1:].copy()
        shares = None if weights is None else weights[changed]
        self.add(rows[changed], [None] * int(changed.sum()), None, shares)

    def append(
        self, row: np.ndarray, rule: Rule, key: Any = None, targets: Any = (), count: float = 1.0
    ) -> bool:
        """Take a row that stands for `count` samples. Return whether others were thinned for it."""
        full = self.size >= self.capacity
        if full:
            self._thin(rule(self))
        slot, group = self.size, self.groups.get(key) or self.groups.setdefault(key, Group())
        group.slots.append(slot)
        group.seen += count
        group.arrivals += 1
        self.size, self._turns = self.size + 1, None
        self.arrivals += 1
        self._grow()
        self.rows[slot], self.targets[slot], self.counts[slot] = row, targets, count
        self.births[slot] = self.arrivals, group.arrivals
        return full

    def _thin(self, chances: np.ndarray) -> None:
        kept = []
        for group in self.groups.values():
            slots = np.array(group.slots, dtype=np.int64)
            kept.append(slots[evenly(chances[slots], self.random.random())])
        slots = np.sort(np.concatenate(kept))[1 - self.capacity :]
        self.counts[slots] /= chances[slots]
        self.keep(slots)

    def _grow(self) -> None:
        if self.size > len(self.rows):
            more = min(2 * self.size, self.capacity) - len(self.rows)
            self._change_slots(
                lambda old: np.concatenate((old, np.zeros((more, *old.shape[1:]), old.dtype)))
            )

    def _change_slots(self, change: Callable[[np.ndarray], np.ndarray]) -> None:
        arrays = self.rows, self.targets, self.births, self.origins, self.counts
        self.rows, self.targets, self.births, self.origins, self.counts = map(change, arrays)

    def keep(self, slots: np.ndarray) -> None:
        """Keep only these slots, which move to the front in the order given."""
        places = np.full(self.size, -1)
        places[slots] = np.arange(len(slots))
        for group in self.groups.values():
            moved = places[group.slots]
            group.slots = moved[moved >= 0].tolist()
        self._change_slots(lambda array: array[slots])
        self.size, self._turns = len(slots), None

    def clear(self) -> None:
        self.groups, self.arrivals = {}, 0
        self.keep(np.zeros(0, dtype=int))

    def remove(self, key: Any) -> None:
        """Drop one class."""
        if (group := self.groups.pop(key, None)) is not None:
            self.keep(np.setdiff1d(np.arange(self.size), group.slots))

    def rename(self, old: Any, new: Any) -> None:
        """Give a class another key, which may be that of a class to join."""
        if old != new and old in self.groups and new in self.groups:
            moved, group = self.groups.pop(old), self.groups[new]
            self.births[moved.slots, 1] += group.arrivals
            group.slots = sorted(group.slots + moved.slots)
            group.seen += moved.seen
            group.arrivals += moved.arrivals
        self.groups = {new if key == old else key: group for key, group in self.groups.items()}
        self._turns = None

    def retire_class(self, name: str, successor: str | None) -> None:
        """Where keys are tuples of labels, drop or rename those that have this one."""
        for key in [key for key in self.groups if name in key]:
            if successor is None:
                self.remove(key)
            else:
                self.rename(key, tuple(successor if each == name else each for each in key))

    def drop(self, slots: Sequence[int]) -> None:
        """Drop some samples, as if they had never come."""
        dropped = set(slots)
        for key, group in list(self.groups.items()):
            kept = [slot for slot in group.slots if slot not in dropped]
            if not kept:
                del self.groups[key]
                continue
            share = len(kept) / len(group.slots)
            group.seen *= share
            group.arrivals = max(round(group.arrivals * share), len(kept))
            # Their order stays, and the latest is still the latest.
            self.births[kept, 1] -= max(self.births[kept, 1].max() - group.arrivals, 0)
        self.keep(np.setdiff1d(np.arange(self.size), slots))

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
        """Return how many samples of the stream each added row stands for.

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

    def draw(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Return random slots, the classes taking turns, and each one's position in `groups`."""
        if not self.size:
            return np.zeros(0, dtype=int), np.zeros(0, dtype=int)
        if self._turns is None:
            lists = [group.slots for group in self.groups.values()]
            sizes, slots = np.array(list(map(len, lists))), np.fromiter(chain(*lists), int)
            self._turns = slots, np.cumsum(sizes) - sizes, sizes, np.flatnonzero(sizes)
        slots, starts, sizes, filled = self._turns
        draws = self.random.random(count + 1)
        first = int(draws[0] * len(filled))
        classes = filled[np.arange(first, first + count) % len(filled)]
        return slots[starts[classes] + (draws[1:] * sizes[classes]).astype(int)], classes

    def reexpress(self, gain: np.ndarray, offset: np.ndarray) -> None:
        self.rows[: self.size] *= gain
        self.rows[: self.size] += offset


@migration(RowStore, to=1)
def _from_format_2(state: Record) -> None:
    state.update(latest=state['rows'][:0].copy(), counts=np.zeros(len(state['rows'])))
