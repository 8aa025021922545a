"""How a regressor goes on beyond the taught range, where it knows no physics."""

import numpy as np

from robot_learning.models.ensemble.fading import SLOPE_DOUBT
from robot_learning.models.ensemble.standard import Standard, drawn_in
from robot_learning.models.ensemble.trend import Trend
from robot_learning.numerics.products import by_row
from robot_learning.saving.state import Saved, fields

# The share of the rows that make each end of a column's range.
END_SHARE = 0.2
# An end that has kept the lesser share of a slope is flat. With the greater, it keeps all of it.
SLOPING = (0.1, 0.4)
# Likewise for the share of the variance that the trend explains where it was not fitted.
EARNING = (0.1, 0.5)
# Standard errors that are put down to chance.
CHANCE = 1.5


def _bends(
    design: np.ndarray, residuals: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the residuals' slopes at the top end of each column, and their standard errors."""
    ends = (design >= np.quantile(design, 1 - END_SHARE, axis=0)) * weights[:, None]
    ends /= ends.sum(axis=0)
    centred = design - (ends * design).sum(axis=0)
    spreads = (ends * np.square(centred)).sum(axis=0)[:, None] + 1e-9
    slopes = (ends * centred).T @ residuals / spreads
    noise = ends.T @ np.square(residuals) - np.square(ends.T @ residuals) - slopes**2 * spreads
    return slopes, np.sqrt(noise.clip(0) * np.square(ends).sum(axis=0)[:, None] / spreads)


class Extension(Saved):
    """The experts answer at the edge of the range. From there, it follows the trend's slopes.

    It drops a slope at an end of its column where the truths have levelled off.
    """

    saved = fields('divisor', 'reach', 'slopes', 'doubts', 'bends')

    def __init__(
        self,
        trend: Trend,
        far_errors: np.ndarray,
        rows: np.ndarray,
        truths: np.ndarray,
        weights: np.ndarray,
    ) -> None:
        """`far_errors` are the trend's squared errors in regions that it was not fitted to."""
        self.divisor, self.reach = trend.terms.divisor, trend.reach
        # The low end of a column is the top end of its negative.
        design, slopes = trend.terms.of(rows), np.vstack((trend.slopes, -trend.slopes))
        residuals = truths - design @ trend.slopes - trend.offsets
        bends, errors = _bends(np.hstack((design, -design)), residuals, weights)
        kept = 1 + (bends * np.sign(slopes) + CHANCE * errors) / (np.abs(slopes) + 1e-100)
        spreads = np.square(Standard(truths, weights).deviation)
        earned = np.interp(1 - far_errors / (spreads + 1e-300), EARNING, (0, 1))
        self.slopes = slopes * earned * np.interp(kept, SLOPING, (0, 1))
        self.doubts = far_errors + SLOPE_DOUBT**2 * spreads
        self.bends = np.square(slopes + bends - self.slopes) / 4

    def answer(self, excess: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return what the values and variances gain, for rows that lie so far past the edge."""
        steps = (np.hstack((excess, -excess)) / np.tile(self.divisor, 2)).clip(0, 1e6)
        squares = np.square(steps)
        variances = squares.max(axis=1, keepdims=True) * self.doubts
        variances += by_row(squares * (1 + squares), self.bends)
        return by_row(drawn_in(steps, self.reach), self.slopes), variances
