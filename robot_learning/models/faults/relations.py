"""Tell a regime that was never taught from a fault, by the relations that all regimes share."""

import numpy as np

from robot_learning.models.faults.features import FrameFeatures
from robot_learning.models.faults.regimes import OVERLAP, groups_of, least_variance
from robot_learning.saving.state import Saved, fields

# No column is taken to follow the others more closely than this share of its variance. So a little
# of any move stays unexplained, and one that goes far enough is a fault after all.
LEAST_VARIANCE = 0.03
# A new regime begins where a value has left the nearest one by so many deviations, and the other
# columns say that it should have. It is wholly new at twice that.
NEW_DEVIATIONS = 1.5
# What they leave of a move is multiplied by this, so one that they barely explain counts in full.
DOUBT = 1.4


class Relations(Saved):
    """A regression of each of a frame's own values on all the values of the other columns."""

    saved = fields('means', 'deviations', 'slopes')

    def __init__(
        self, values: np.ndarray, members: np.ndarray, features: FrameFeatures, heat: np.ndarray
    ) -> None:
        """Columns marked in `heat` do not explain each other: all of them rise in a fire."""
        groups, size, present = groups_of(values, members), values.shape[1], features.present
        self.means = np.array([group.mean(axis=0) for group in groups])
        self.deviations = np.sqrt([group[:, :present].var(axis=0) + OVERLAP for group in groups])
        centred = values - values.mean(axis=0)
        least = LEAST_VARIANCE + least_variance(values, features.rounding)
        precision = np.linalg.inv(centred.T @ centred / len(values) + np.diag(least))
        # The error of predicting the values b of one column from the rest is inv(P_bb) (P x)_b.
        own = np.arange(size).reshape(-1, features.width).T
        errors = np.zeros((size, size))
        errors[own] = np.linalg.solve(precision[own[:, :, None], own[:, None]], precision[own])
        heat = np.resize(heat, size)
        self.slopes = np.where(np.outer(heat, heat), 0.0, np.eye(size) - errors.T)[
            :, :present
        ].copy()

    def unexplained(
        self, values: np.ndarray, regime: np.ndarray | int
    ) -> tuple[np.ndarray, np.ndarray] | None:
        """Return the share that counts of each value's departure from its regime, and of all.

        It takes one frame or many. None means that all counts in full.
        """
        departures, deviations = values - self.means[regime], self.deviations[regime]
        actual = departures[..., : deviations.shape[-1]] / deviations
        expected = departures.dot(self.slopes) / deviations
        agreed = np.maximum(np.minimum(actual, expected), -np.maximum(actual, expected))
        if agreed.max() <= NEW_DEVIATIONS:
            return None
        newness = (agreed.max(axis=-1, keepdims=True) / NEW_DEVIATIONS - 1).clip(0, 1)
        sizes = np.abs(actual) + 1e-9
        shares = 1 - newness * np.maximum(1 - DOUBT * np.abs(actual - expected) / sizes, 0)
        left = shares * sizes
        return shares, np.sqrt((left * left).sum(axis=-1) / (sizes * sizes).sum(axis=-1))
