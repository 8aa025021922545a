"""A bounded memory that keeps its rows in order of time."""

import numpy as np

from robot_learning.numerics.sampling import evenly, inclusion
from robot_learning.saving.state import Saved

KEPT_SHARE = 7 / 8
# After a drift, the rows since then are to weigh this many times as much as those before...
NEW_ERA_LEAD = 3.0
# ...but those still count for this many rows, so that the first few new ones do not rule.
LEAST_OLD_WEIGHT = 8.0
MOST_ERAS = 4


class Timeline(Saved):
    """Takes every row, and when full thins out the largest groups evenly over time.

    So it always has the latest rows, and a group that was met briefly stays whole.

    >>> memory = Timeline(width=1, capacity=80)
    >>> for group in [0] * 5 + [1] * 1000:
    ...     _ = memory.add(np.zeros(1), group, [], np.random.default_rng(0))
    >>> int((memory.groups == 0).sum()), memory.size <= 80
    (5, True)
    """

    saved = ('capacity', 'size', 'arrivals', 'eras', 'all_rows', 'targets', 'all_notes')

    def __init__(self, width: int, capacity: int) -> None:
        self.capacity, self.size, self.arrivals = capacity, 0, 0
        # The arrivals with which the sensors were found to have drifted.
        self.eras: list[int] = []
        self.all_rows: np.ndarray = np.zeros((0, width), dtype=np.float32)
        self.targets: np.ndarray = np.zeros((0, 0))
        self.all_notes: np.ndarray = np.zeros((0, 4))

    @property
    def rows(self) -> np.ndarray:
        return self.all_rows[: self.size]

    @property
    def truths(self) -> np.ndarray:
        """Each row's targets, with NaN for a missing one."""
        return self.targets[: self.size]

    @property
    def groups(self) -> np.ndarray:
        return self.all_notes[: self.size, 0].astype(np.int64)

    @property
    def births(self) -> np.ndarray:
        """How many rows had arrived before each."""
        return self.all_notes[: self.size, 1]

    @property
    def counts(self) -> np.ndarray:
        """How many samples each row stands for."""
        return self.all_notes[: self.size, 2]

    @property
    def freshness(self) -> np.ndarray:
        """The share of its weight that `fade` has left each row."""
        return self.all_notes[: self.size, 3]

    def widen_targets(self, count: int) -> None:
        missing = ((0, 0), (0, count - self.targets.shape[1]))
        self.targets = np.pad(self.targets, missing, constant_values=np.nan)

    def add(
        self,
        row: np.ndarray,
        group: int,
        targets: list[float],
        random: np.random.Generator,
        count: float = 1.0,
    ) -> bool:
        """Return whether older rows were dropped to make room."""
        full = self.size >= self.capacity
        if full:
            self._thin(random)
        if self.size == len(self.all_rows):
            more = ((0, min(self.size + 16, self.capacity - self.size)), (0, 0))
            self.all_rows, self.targets, self.all_notes = (
                np.pad(array, more) for array in (self.all_rows, self.targets, self.all_notes)
            )
        self.all_rows[self.size], self.targets[self.size] = row, targets
        self.all_notes[self.size] = group, self.arrivals, count, 1.0
        self.size += 1
        self.arrivals += 1
        return full

    def fade(self, group: int, retention: float) -> None:
        mine = self.groups == group
        self.freshness[mine] = np.maximum(self.freshness[mine] * retention, 1e-9)

    def begin_era(self, birth: int) -> None:
        """Trust the rows from this one on more than those before."""
        self.eras = [*self.eras, birth][-MOST_ERAS:]

    def trusts(self) -> np.ndarray:
        """Return each row's weight within its group: 1, unless it has faded or predates a drift."""
        return self._favouring_new(self.freshness.copy(), NEW_ERA_LEAD)

    def _favouring_new(self, weights: np.ndarray, lead: float) -> np.ndarray:
        groups = self.groups
        for era in self.eras:
            old = self.births < era
            before = np.bincount(groups, np.where(old, weights, 0.0))
            since = np.bincount(groups, np.where(old, 0.0, weights))
            shares = np.minimum(np.maximum(since / lead, LEAST_OLD_WEIGHT) / (before + 1e-12), 1)
            weights[old] *= shares[groups[old]]
        return weights

    def _thin(self, random: np.random.Generator) -> None:
        # A drift may have been only a new state, so the rows before it keep half of the room.
        groups, weights = self.groups, self._favouring_new(self.counts * self.freshness, 1.0)
        sizes = np.bincount(groups)
        kept = []
        share = _fair_share(sizes, KEPT_SHARE * self.capacity)
        for group in np.flatnonzero(sizes):
            mine = np.flatnonzero(groups == group)
            chances = inclusion(weights[mine], share)
            self.counts[mine] /= chances
            kept.append(mine[evenly(chances, random.random())])
        self._keep(np.sort(np.concatenate(kept))[1 - self.capacity :])

    def _keep(self, positions: np.ndarray) -> None:
        self.size = len(positions)
        for array in (self.all_rows, self.targets, self.all_notes):
            array[: self.size] = array[positions]

    def drop_group(self, group: int, heir: int | None = None) -> None:
        """Drop a group's rows, or give them to an heir. The groups above it move down by one."""
        if heir is None:
            self._keep(np.flatnonzero(self.groups != group))
        else:
            self.all_notes[np.flatnonzero(self.groups == group), 0] = heir
        self.all_notes[np.flatnonzero(self.groups > group), 0] -= 1


def _fair_share(sizes: np.ndarray, room: float) -> int:
    """Return the largest limit on each size with which their sum fits the room."""
    rising = np.sort(sizes)
    limits = (room - (np.cumsum(rising) - rising)) / np.arange(len(sizes), 0, -1)
    return max(int(limits.max()), 1)
