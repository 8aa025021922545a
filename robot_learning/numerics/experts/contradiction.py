"""Find the rows from before a drift that lie where another class is now."""

import numpy as np

from robot_learning.numerics.experts.sampling import spread_over

MOST_WITNESSES = 200
# A new row speaks for the ground up to this neighbour of its own class.
NEIGHBOUR = 2


def contradicted(rows: np.ndarray, groups: np.ndarray, old: np.ndarray) -> np.ndarray:
    """Mark the old rows whose nearest new row is of another class, and is close.

    Old rows elsewhere may be a state that comes back, so nothing speaks against them.

    >>> rows = np.array([[0.0], [5.0], [9.0], [4.0], [5.5], [6.0]])
    >>> contradicted(rows, np.array([0, 0, 0, 1, 1, 1]), np.arange(6) < 3).tolist()
    [False, True, False, False, False, False]
    """
    new = np.flatnonzero(~old)
    new = new[spread_over(np.ones(len(new)), MOST_WITNESSES)]
    if len(new) <= NEIGHBOUR:
        return np.zeros(len(rows), dtype=bool)
    lengths = np.square(rows).sum(axis=1)
    squares = lengths[:, None] + lengths[new] - 2 * (rows @ rows[new].T)
    to_own_class = np.where(groups[new, None] == groups[new], squares[new], np.inf)
    reach = np.sort(to_own_class, axis=1)[:, NEIGHBOUR]
    reach[np.isinf(reach)] = -np.inf
    nearest = squares.argmin(axis=1)
    return old & (groups[new[nearest]] != groups) & (squares.min(axis=1) < reach[nearest])
