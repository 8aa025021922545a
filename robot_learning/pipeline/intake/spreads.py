"""How widely the robot's rows and targets vary, which is what a rest is small beside."""

from collections.abc import Sequence

import numpy as np

from robot_learning.numerics.row_store import LEAST_ROWS, RowStore
from robot_learning.pipeline.taught import Labels, Taught
from robot_learning.saving.state import GAPS, Saved, fields

MOST_KEPT, MOST_VALUES = 256, 2**16
# A spread leaves out this share of the values at either end, and needs this many of them.
TAIL, LEAST_KNOWN = 0.05, 4
# Probes wait until they would add an eighth, or are this many.
GROWTH, MOST_WAITING = 8, 64
# A class with this many probes, and no fewer than any other, is judged by the spread of all.
PLENTY = 256
# With fewer probes than one for so many remembered samples, about so many are borrowed from those.
BORROWED = 64
# The least and the most samples from one probe to the next.
STRIDES = 8, 64


def spread_of(values: np.ndarray) -> np.ndarray:
    """Return the width of each column without its tails. NaN is missing.

    >>> spread_of(np.c_[np.arange(21.0), np.full(21, np.nan)])
    array([18.,  0.])
    """
    ordered, known = np.sort(values, axis=0), (values == values).sum(axis=0)
    tail, columns = (TAIL * known).astype(int), np.arange(values.shape[1])
    widths = ordered[known - 1 - tail, columns] - ordered[tail, columns]
    return np.where(known >= LEAST_KNOWN, widths, 0.0)


class Spreads(Saved):
    """Keeps a few probes of each class. A probe is the raw row and targets of a learned sample."""

    saved = fields(waiting=GAPS, probes=RowStore)

    def __init__(self) -> None:
        self.waiting: list[tuple[np.ndarray, Labels]] = []
        # Its `targets` hold the values, since those may be missing. It is made when they come.
        self.probes: RowStore | None = None
        self.reset_caches()

    def reset_caches(self) -> None:
        self._known: dict[Labels, np.ndarray | None] = {}

    def count(self, labels: Labels) -> int:
        group = self.probes and self.probes.groups.get(labels)
        return group.arrivals if group else 0

    def of(self, labels: Labels) -> np.ndarray | None:
        """Return the spread of each input and then each target, for samples with these labels.

        A quiet class is no rest, however loud the others are. So it is judged by its own spread.
        """
        if labels not in self._known:
            self._known[labels] = self._measure(labels)
        return self._known[labels]

    def _measure(self, labels: Labels) -> np.ndarray | None:
        probes, spreads = self.probes, []
        if probes is None:
            return None
        count, most = self.count(labels), max(map(self.count, probes.groups), default=0)
        if labels in probes.groups and len(slots := probes.groups[labels].slots) >= LEAST_KNOWN:
            spreads.append(spread_of(probes.targets[slots]))
        others = list(probes.groups) not in ([], [labels])
        if others and (not any(labels) or count >= max(most, PLENTY)):
            spreads.append(spread_of(probes.targets[: probes.size]))
        return np.maximum.reduce(spreads) if spreads else None

    def probe(self, samples: Taught) -> None:
        """Take a few of these, and let the waiting probes count if they are enough to matter."""
        some = samples[:: min(max(len(samples) // 4, STRIDES[0]), STRIDES[1])]
        self.waiting += zip(some.raw_values, some.labels)
        if len(self.waiting) >= min(self.count(some.labels[-1]) // GROWTH, MOST_WAITING):
            self.take_in()

    def take_in(self) -> None:
        if not self.waiting:
            return
        listed, labels = zip(*self.waiting)
        values = np.array(listed)
        if self.probes is None:
            capacity = max(min(MOST_KEPT, MOST_VALUES // values.shape[1]), LEAST_ROWS)
            self.probes = RowStore(1, capacity)
        if self.probes.targets.shape[1] < values.shape[1]:
            self.probes.widen_targets(values.shape[1])
        self.probes.add(np.zeros((len(values), 1)), labels, values)
        self.waiting = []
        self.reset_caches()

    def borrow(self, memory: RowStore, names: Sequence[str], columns: Sequence[str]) -> None:
        """Take probes from a memory that was mostly taught elsewhere, as by peers.

        Of the raw `columns`, it has those that are among its `names`.
        """
        own = len(self.waiting) + (self.probes.arrivals if self.probes else 0)
        if memory.size < BORROWED * (own + 1):
            return
        slots = np.arange(0, memory.size, memory.size // BORROWED)
        places = dict(zip(names, range(len(names))))
        rows = np.pad(memory.rows[slots], ((0, 0), (0, 1)), constant_values=np.nan)
        raws = rows[:, [places.get(column, -1) for column in columns]]
        self.waiting += zip(np.hstack((raws, memory.targets[slots])), memory.keys_of(slots))
        self.take_in()

    def retire_class(self, name: str, successor: str | None) -> None:
        self.take_in()
        if self.probes is not None:
            self.probes.retire_class(name, successor)
        self.reset_caches()
