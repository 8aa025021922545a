"""How the experts give way to the trend, and the deviations grow, away from the taught rows."""

import numpy as np

from robot_learning.saving.state import Saved, fields

# Distances are in deviations of a usual column. At its range, an answer counts half.
RANGES = np.geomspace(1 / 8, 4, 6)
# The share of the error that a range must gain for each doubling or halving from 1.
RANGE_PULL = 0.02
# With these, two deviations cover 85 to 99% of new motions on the arms of `benchmarks.arms`.
GROWTH, MOST_WORSE, BENDING = 4.0, 2.0, 0.4
# However good the fit, a unit outside the taught range costs this share of a target's deviation.
SLOPE_DOUBT = 0.1


def _kept(distances: np.ndarray, ranges: np.ndarray | float) -> np.ndarray:
    return 1 / (1 + np.square(np.square(distances / ranges)))


class Fading(Saved):
    """Works on what the trend leaves, in units of its deviation. `distances` are (rows, 1)."""

    saved = fields('ranges', 'sloping', 'growth', 'bending', 'vouched')

    def __init__(self, far_errors: np.ndarray, left: np.ndarray) -> None:
        """`far_errors` are the trend's squared errors in regions that it was not fitted to.

        `left` is the share of each target's deviation that it does not explain.
        """
        self.ranges, worse = np.ones(len(left)), np.maximum(far_errors - 1, 0)
        self.sloping = 1 + worse + np.square(SLOPE_DOUBT / (left + 1e-9))
        self.growth = GROWTH * left * np.minimum(worse, MOST_WORSE)
        # The truth bends if the trend does worse where it was not fitted, or experts do better.
        self.bending = BENDING * worse
        # Up to this distance, the checks have calibrated the deviations.
        self.vouched = 0.0

    def fit(
        self, values: np.ndarray, distances: np.ndarray, truths: np.ndarray, shares: np.ndarray
    ) -> None:
        errors = [shares @ np.square(values * _kept(distances, own) - truths) for own in RANGES]
        costs = np.array(errors) * (1 + RANGE_PULL * np.abs(np.log2(RANGES)))[:, None]
        self.ranges = RANGES[costs.argmin(axis=0)]
        self.bending += BENDING * np.maximum(shares @ np.square(truths) - costs.min(axis=0), 0)

    def values(self, values: np.ndarray, distances: np.ndarray) -> np.ndarray:
        return values * _kept(distances, self.ranges)

    def variances(self, distances: np.ndarray, outside: np.ndarray) -> np.ndarray:
        """Return what the trend's error adds, between the taught rows and beyond them."""
        between, outside = np.square(np.maximum(distances - self.vouched, 0)), np.square(outside)
        return self.growth * between + outside * (self.sloping + self.bending * outside)
