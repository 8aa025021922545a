"""Standard scores, so that no expert depends on the units of a column."""

import numpy as np

from robot_learning.saving.state import Saved, fields

# Past this many deviations a value grows with its logarithm, so that one column cannot rule.
LINEAR_DEVIATIONS = 5.0


def drawn_in(scores: np.ndarray, reach: float) -> np.ndarray:
    """Change in place the scores that lie past `reach`."""
    far = np.abs(scores) > reach
    if np.count_nonzero(far):
        excess = np.minimum(np.abs(scores[far]) - reach, 1e9)
        scores[far] = np.copysign(reach + np.log1p(excess), scores[far])
    return scores


class Standard(Saved):
    """The weighted mean and deviation of each column."""

    saved = fields('mean', 'deviation')

    def __init__(self, rows: np.ndarray, weights: np.ndarray) -> None:
        shares = (weights / weights.sum()).astype(rows.dtype)
        # Measuring from the first row keeps a constant column exactly constant.
        centred = rows - rows[0]
        offset = shares @ centred
        centred -= offset
        self.mean = rows[0] + offset
        size = np.abs(centred).max(axis=0) + np.finfo(rows.dtype).tiny
        # Squares of the values themselves can leave the range of a 32-bit float.
        centred /= size
        self.deviation = size * np.sqrt(shares @ np.square(centred, out=centred))
        self.reset_caches()

    def reset_caches(self) -> None:
        self._divisor = np.where(self.deviation > 0, self.deviation, np.inf)

    def rescale(self, deviation: np.ndarray) -> None:
        self.deviation = deviation
        self.reset_caches()

    def unbounded(self, rows: np.ndarray) -> np.ndarray:
        """Return standard scores, with 0 for a column that never varied."""
        return (rows - self.mean) / self._divisor

    def apply(self, rows: np.ndarray) -> np.ndarray:
        """Return standard scores as 32-bit floats, with the far ones drawn in."""
        # A filtered signal at rest can vary by 1e-40, and then move.
        with np.errstate(over='ignore'):
            scores = self.unbounded(rows)
        return drawn_in(scores, LINEAR_DEVIATIONS).astype(np.float32, copy=False)
