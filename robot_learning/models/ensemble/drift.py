"""Notice from a few labels that the sensors have drifted, and tell that from a new state."""

import math

import numpy as np

from robot_learning.models.ensemble.folded import FOLDS
from robot_learning.numerics.folds import time_folds
from robot_learning.numerics.sampling import spread_over
from robot_learning.saving.state import Saved, fields

# Log odds. Five to seven misses in a row reach it.
ENOUGH_EVIDENCE = 9.0
# The share of otherwise right answers that a drift is taken to spoil.
SPOILT_SHARE = 0.4
LEAST_MISS_RATE = 0.05
MOST_WITNESSES = 200
# The share of the witnesses that the old rows have to spoil.
LEAST_SPOILT = 0.08


class DriftWatch(Saved):
    """A cumulative sum of the log odds that misses have become more frequent.

    >>> watch = DriftWatch()
    >>> [watch.notice(True, birth, expected=0.02) for birth in range(100, 105)]
    [None, None, None, None, 100]
    """

    saved = fields('evidence', 'since', 'miss_rate')

    def __init__(self) -> None:
        self.evidence, self.since, self.miss_rate = 0.0, 0, LEAST_MISS_RATE

    def notice(self, missed: bool, birth: int, expected: float) -> int | None:
        """Return the birth of the sample with which a drift began, once that is clear."""
        usual = max(self.miss_rate, expected, LEAST_MISS_RATE)
        self.miss_rate += 0.005 * (float(missed) - self.miss_rate)
        if not self.evidence:
            self.since = birth
        odds = 1 + SPOILT_SHARE * (1 - usual) / usual if missed else 1 - SPOILT_SHARE
        self.evidence = max(self.evidence + math.log(odds), 0.0)
        if self.evidence < ENOUGH_EVIDENCE:
            return None
        self.evidence = 0.0
        return self.since


def old_rows_mislead(
    rows: np.ndarray, groups: np.ndarray, targets: np.ndarray, old: np.ndarray
) -> bool:
    """Whether a new row's nearest neighbour tells its class or a target better without the old.

    A new state adds to what the old rows say. Only a drift contradicts them.

    >>> before = np.linspace(0, 2, 80, endpoint=False)
    >>> groups, old = np.r_[before, before[::2]].astype(int), np.arange(120) < 80
    >>> shifted = [np.r_[before, before[::2] + shift][:, None] for shift in (0, 1, 5)]
    >>> [old_rows_mislead(rows, groups, np.zeros((120, 0)), old) for rows in shifted]
    [False, True, False]
    """
    if old.all():
        return False
    # With fewer classes to choose from, the new rows would do better for that alone.
    retaught = np.isin(groups, groups[~old])
    rows, groups, new = rows[retaught], groups[retaught], np.flatnonzero(~old[retaught])
    targets = targets[retaught]
    folds = np.full(len(rows), -1)
    folds[new] = time_folds(groups[new], FOLDS)
    witnesses = new[spread_over(np.ones(len(new)), MOST_WITNESSES)]
    distances = np.square(rows).sum(axis=1) - rows[witnesses] @ (2 * rows.T)
    # A row's neighbours in time would vouch for it.
    distances[(folds[witnesses, None] == folds) & (groups[witnesses, None] == groups)] = np.inf
    with_old, without = (
        np.c_[groups[nearest] != groups[witnesses], np.abs(targets[nearest] - targets[witnesses])]
        for nearest in (distances.argmin(axis=1), new[distances[:, new].argmin(axis=1)])
    )
    # McNemar's test, at two deviations
    spoilt, helped = np.sum(with_old > without, axis=0), np.sum(without > with_old, axis=0)
    least = np.maximum(2 * np.sqrt(spoilt + helped), LEAST_SPOILT * len(witnesses))
    return bool((spoilt - helped > least).any())
