"""Samples with their truths, on their way to being learned."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from robot_learning.numerics.row_store import RowStore
from robot_learning.saving.state import GAPS, Saved, fields

Labels = tuple[str | None, ...]
# In a fleet: its course, its number in that, and whether a peer sent it.
Origin = tuple[int, int, bool]
NO_ORIGIN = 0, 0, False
# By model, the surprise and the errors that were published.
Notes = Mapping[str, tuple[float, list[float] | None]]
NO_NOTES: Notes = {}


@dataclass(eq=False)
class Taught(Saved):
    """Columns, which are never changed in place. They are cut and added as lists are.

    >>> samples = Taught.of(np.eye(2), [('ice',), ('snow',)], np.zeros((2, 0)))
    >>> (samples + samples[np.array([False, True])]).labels
    [('ice',), ('snow',), ('snow',)]
    """

    saved = fields(
        *('rows', 'labels', 'intervals', 'notes', 'doubts', 'far', 'origins'),
        targets=GAPS,
        raws=GAPS,
    )
    rows: np.ndarray
    # Each sample's newest row before any stage. None where that is its row, or no longer needed.
    raws: np.ndarray | None
    targets: np.ndarray
    labels: list[Labels]
    intervals: list[float]
    notes: list[Notes]
    # An alarm's `Doubt` of each, and whether an input or a target lay far from all that was taught.
    doubts: list[int]
    far: list[bool]
    origins: list[Origin]

    @classmethod
    def of(
        cls,
        rows: np.ndarray,
        labels: list[Labels],
        targets: np.ndarray,
        origins: Sequence[Origin] = (),
    ) -> 'Taught':
        """Gather samples that have not come from this robot's stream just now."""
        n = len(rows)
        origins = list(origins) or [NO_ORIGIN] * n
        return cls(
            rows, None, targets, labels, [0.0] * n, [NO_NOTES] * n, [0] * n, [False] * n, origins
        )

    @classmethod
    def stored(cls, memory: RowStore, slots: np.ndarray, *, by_age: bool = True) -> 'Taught':
        """Return the samples in some slots, oldest first or as given."""
        slots = slots[memory.births[slots, 0].argsort()] if by_age else slots
        origins = [(own[0], own[1], bool(own[2])) for own in memory.origins[slots].tolist() if own]
        return cls.of(memory.rows[slots], memory.keys_of(slots), memory.targets[slots], origins)

    @classmethod
    def joined(cls, blocks: Iterable['Taught']) -> 'Taught':
        filled = [block for block in blocks if block.labels]
        if len(filled) < 2:
            return filled[0] if filled else NOTHING
        return cls(*map(_joined, zip(*[block._columns() for block in filled])))

    def _columns(self) -> list[Any]:
        lists = self.labels, self.intervals, self.notes, self.doubts, self.far, self.origins
        return [self.rows, self.raws, self.targets, *lists]

    def __len__(self) -> int:
        return len(self.labels)

    def __add__(self, other: 'Taught') -> 'Taught':
        return Taught.joined((self, other))

    def __getitem__(self, which: slice | np.ndarray | list[int] | list[bool]) -> 'Taught':
        """Pick by a slice, a mask or positions."""
        if not isinstance(which, slice):
            which = np.arange(len(self))[which].tolist()
        return Taught(*[_picked(column, which) for column in self._columns()])

    def labelled(self, labels: Labels) -> np.ndarray:
        """Return which of them have these labels."""
        return np.fromiter(map(labels.__eq__, self.labels), bool, len(self))

    @property
    def values(self) -> np.ndarray:
        """A row for each, of its inputs and then its targets."""
        return np.hstack((self.rows, self.targets))

    @property
    def raw_values(self) -> np.ndarray:
        return np.hstack((self.rows if self.raws is None else self.raws, self.targets))


def _joined(parts: Sequence[Any]) -> Any:
    if isinstance(parts[0], list):
        return list(chain.from_iterable(parts))
    return None if any(part is None for part in parts) else np.concatenate(parts)


def _picked(column: Any, which: Any) -> Any:
    if isinstance(column, list) and isinstance(which, list):
        return [column[number] for number in which]
    return None if column is None else column[which]


NOTHING = Taught.of(np.zeros((0, 0)), [], np.zeros((0, 0)))
