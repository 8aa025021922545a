"""Move rows from before a drift to where the sensors would read them now."""

import numpy as np

# A class's own shift counts as much as the one common to all when it has this many new rows.
COMMON_ROWS = 3.0


def realigned(rows: np.ndarray, groups: np.ndarray, old: np.ndarray) -> np.ndarray:
    """Shift each class's old rows towards its new ones. A class without any follows the others.

    >>> rows = np.array([[0.0], [0.0], [10.0], [10.0], [3.0], [3.0]])
    >>> realigned(rows, np.array([0, 0, 1, 1, 0, 0]), np.arange(6) < 4).ravel().tolist()
    [3.0, 3.0, 13.0, 13.0, 3.0, 3.0]
    """
    members = np.eye(groups.max() + 1, dtype=rows.dtype)[groups]
    before = members[old].sum(axis=0)
    new = ~old & (before[groups] > 0)
    if not new.any():
        return rows
    means = members[old].T @ rows[old] / np.maximum(before, 1)[:, None]
    offsets = (rows - means[groups]).astype(float)
    scatter = np.square(offsets[old]).mean(axis=0)
    common = _believed(offsets[new].mean(axis=0), scatter / new.sum())
    since = members[new].sum(axis=0)[:, None] + COMMON_ROWS
    own = _believed(members[new].T @ (offsets[new] - common) / since, scatter / since)
    moved = rows.copy()
    moved[old] += (common + own).astype(rows.dtype)[groups[old]]
    return moved


def _believed(shifts: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """Shrink shifts that are no larger than chance would make them."""
    return shifts * shifts**2 / (shifts**2 + variances + 1e-300)
