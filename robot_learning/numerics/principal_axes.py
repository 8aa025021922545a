"""The directions in which data varies most."""

import numpy as np

from robot_learning.numerics.alignment import steady_mixing
from robot_learning.saving.state import Saved

# Up to this width, a whole eigendecomposition fits in one slice of work.
DIRECT_WIDTH = 128
# Directions followed beyond those asked for. They speed up the iteration and show ties at the cut.
SPARE = 12
ROUNDS = 24


class LeadingAxes(Saved):
    """Finds at least `count` leading eigenvectors of a covariance, a slice at a time.

    >>> leading = LeadingAxes(np.diag([1.0, 4.0]), 1, np.random.default_rng(0))
    >>> leading.advance(), leading.variances, leading.axes[:, 0]
    (True, array([4., 1.]), array([0., 1.]))
    """

    saved = ('covariance', 'rounds_left', 'axes', 'variances')

    def __init__(self, covariance: np.ndarray, count: int, random: np.random.Generator) -> None:
        self.covariance = covariance
        width = len(covariance)
        direct = width <= max(DIRECT_WIDTH, 2 * (count + SPARE))
        self.rounds_left = 0 if direct else ROUNDS
        self.axes = np.eye(width) if direct else random.normal(size=(width, count + SPARE))
        self.variances = np.empty(0)

    @property
    def found(self) -> bool:
        return len(self.variances) > 0

    def advance(self) -> bool:
        if self.rounds_left:
            self.axes = np.linalg.qr(self.covariance @ self.axes)[0]
            self.rounds_left -= 1
            return False
        variances, turn = np.linalg.eigh(self.axes.T @ self.covariance @ self.axes)
        axes = self.axes @ turn[:, ::-1]
        # LAPACK's signs are arbitrary, and differ between machines.
        self.axes = axes * np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(axes.shape[1])])
        self.variances = np.maximum(variances[::-1], 0.0)
        return True

    def lined_up(self, overlap: np.ndarray, samples: float) -> np.ndarray:
        """Return leading axes, (d, k), that stay close to k old ones.

        `overlap` has a row for each old axis: its cosines with `axes`, or zeros if it has no
        meaning to keep.
        """
        kept = len(overlap) + SPARE
        mixing = steady_mixing(overlap[:, :kept], self.variances[:kept], samples)
        return self.axes[:, :kept] @ mixing
