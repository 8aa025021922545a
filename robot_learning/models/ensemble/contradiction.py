"""Tell sensors that have drifted from a state that had not been taught yet."""

import math

import numpy as np

from robot_learning.models.ensemble.folded import FOLDS
from robot_learning.numerics.folds import time_folds
from robot_learning.numerics.sampling import spread_over

MOST_WITNESSES = 200
# The share of the witnesses that the old rows have to spoil.
LEAST_SPOILT = 0.08


def old_rows_mislead(rows: np.ndarray, groups: np.ndarray, old: np.ndarray) -> bool:
    """Whether new rows are classed better by their nearest neighbour if the old ones are left out.

    A new state adds to what the old rows say. Only a drift contradicts them.

    >>> before = np.linspace(0, 2, 80, endpoint=False)
    >>> groups, old = np.r_[before, before[::2]].astype(int), np.arange(120) < 80
    >>> [
    ...     old_rows_mislead(np.r_[before, before[::2] + shift][:, None], groups, old)
    ...     for shift in (0, 1, 5)
    ... ]
    [False, True, False]
    """
    if old.all():
        return False
    # With fewer classes to choose from, the new rows would do better for that alone.
    retaught = np.isin(groups, groups[~old])
    rows, groups, new = rows[retaught], groups[retaught], np.flatnonzero(~old[retaught])
    folds = np.full(len(rows), -1)
    folds[new] = time_folds(groups[new], FOLDS)
    witnesses = new[spread_over(np.ones(len(new)), MOST_WITNESSES)]
    distances = np.square(rows).sum(axis=1) - rows[witnesses] @ (2 * rows.T)
    # A row's neighbours in time would vouch for it.
    distances[(folds[witnesses, None] == folds) & (groups[witnesses, None] == groups)] = np.inf
    right_with_old = groups[distances.argmin(axis=1)] == groups[witnesses]
    right_without = groups[new[distances[:, new].argmin(axis=1)]] == groups[witnesses]
    # McNemar's test, at two deviations
    spoilt, helped = np.sum(right_without > right_with_old), np.sum(right_with_old > right_without)
    least = max(2 * math.sqrt(spoilt + helped), LEAST_SPOILT * len(witnesses))
    return bool(spoilt - helped > least)
