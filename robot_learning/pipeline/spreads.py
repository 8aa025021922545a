"""How widely the robot's rows and targets vary, which is what a rest is small beside."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from robot_learning.numerics.row_store import LEAST_ROWS, RowStore
from robot_learning.pipeline.queue import Labels
from robot_learning.pipeline.rest import NOISY_FILL, WHITE_JITTER, fills_of, jitter_of, mean_fill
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
# The robot has got under way when all its probes, at least this many, fill less than this of the
# spread of the latest few.
LEAST_DWARFED, DWARFED, LATEST = 20, 0.12, 5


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
        self.waiting: list[tuple[np.ndarray, Labels, Any]] = []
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

    def take_in(self, *, now: bool = False) -> None:
        """Let the waiting probes count, if they are enough to matter."""
        if not self.waiting:
            return
        due = min(self.count(self.waiting[-1][1]) // GROWTH, MOST_WAITING)
        if len(self.waiting) < due and not now:
            return
        raws, labels, targets = zip(*self.waiting)
        values = np.hstack((np.array(raws), np.array(targets)))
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
        self.waiting += zip(raws, memory.keys_of(slots), memory.targets[slots].tolist())

    def retire_class(self, name: str, successor: str | None) -> None:
        self.take_in(now=True)
        if self.probes is not None:
            self.probes.retire_class(name, successor)
        self.reset_caches()

    def dwarfed_by(self, latest: list[np.ndarray], labels: Labels) -> bool:
        """Whether all the probes were of one rest, to judge by the raw rows of the latest."""
        if self.probes is None or self.probes.size < LEAST_DWARFED or len(latest) < LATEST:
            return False
        ordered, probes = np.sort(latest, axis=0), self.probes
        # The middle three of five values span about a third of their spread.
        now = 3 * (ordered[-2] - ordered[1])
        spread = self.of((None,) * len(labels))
        assert spread is not None
        before = spread[: len(now)]
        if mean_fill(fills_of(WHITE_JITTER * before, np.fmax(now, before))) >= DWARFED:
            return False
        # A small smooth motion is no noise.
        rows = probes.targets[probes.births[: probes.size, 0].argsort(), : len(now)]
        fills = fills_of(jitter_of(rows), before)
        return not len(fills) or bool(np.median(fills) > NOISY_FILL)
