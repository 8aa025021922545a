"""The directions in which data varies most."""

from typing import NamedTuple

import numpy as np

from robot_learning.numerics.alignment import steady_mixing
from robot_learning.numerics.jobs import Sliced

# Up to this width, a whole eigendecomposition fits in one slice of work.
DIRECT_WIDTH = 128
# Directions followed beyond those asked for. They speed up the iteration and show ties at the cut.
SPARE = 12
ROUNDS = 24


class LeadingAxes(NamedTuple):
    """Eigenvectors in columns, and their eigenvalues, the largest first."""

    axes: np.ndarray
    variances: np.ndarray

    def lined_up(self, overlap: np.ndarray, samples: float) -> np.ndarray:
        """Return leading axes, (d, k), that stay close to k old ones.

        `overlap` has a row for each old axis: its cosines with `axes`, or zeros if it has no
        meaning to keep.
        """
        kept = len(overlap) + SPARE
        mixing = steady_mixing(overlap[:, :kept], self.variances[:kept], samples)
        return self.axes[:, :kept] @ mixing


def leading_axes(
    covariance: np.ndarray, count: int, random: np.random.Generator
) -> Sliced[LeadingAxes]:
    """Find at least `count` leading eigenvectors of a covariance.

    >>> from robot_learning.numerics.jobs import finish
    >>> leading = finish(leading_axes(np.diag([1.0, 4.0]), 1, np.random.default_rng(0)))
    >>> leading.variances, leading.axes[:, 0]
    (array([4., 1.]), array([0., 1.]))
    """
    width = len(covariance)
    if width <= max(DIRECT_WIDTH, 2 * (count + SPARE)):
        axes = np.eye(width)
    else:
        axes = random.normal(size=(width, count + SPARE))
        for _ in range(ROUNDS):
            yield None
            axes = np.linalg.qr(covariance @ axes)[0]
    yield None
    variances, turn = np.linalg.eigh(axes.T @ covariance @ axes)
    axes = axes @ turn[:, ::-1]
    # LAPACK's signs are arbitrary, and differ between machines.
    axes *= np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(axes.shape[1])])
    yield None
    return LeadingAxes(axes, np.maximum(variances[::-1], 0.0))
