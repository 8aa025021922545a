"""Class covariances that borrow from each other, and how much they should."""

from collections.abc import Sequence

import numpy as np

from robot_learning.numerics.em import pooled_variance
from robot_learning.numerics.gaussians import (
    Gaussians,
    SharedGaussians,
    add_to_diagonal,
    variance_floor,
    whitener,
)
from robot_learning.numerics.moments import Moments
from robot_learning.state import Saved

# A class's own covariance counts as much as the pooled one at this many independent samples a
# column. The pooled one is pulled to its diagonal far more weakly.
SAMPLES_PER_COLUMN = 6.0
DIAGONAL_PULL = 0.1
SLICE_OPERATIONS = 2e7


class Independence(Saved):
    """The share of samples that are worth a whole one: overlapping windows are near copies."""

    def __init__(self) -> None:
        self.roughness = 1.0
        self.pairs = 0

    def add(self, steps: np.ndarray, variance: np.ndarray) -> None:
        """Take the (n, d) differences between successive samples of the same class."""
        alive = variance > variance_floor(variance)
        if len(steps) and alive.any():
            # E[step^2] = 2 variance (1 - rho), where rho is the correlation of neighbours
            ratios = (steps[:, alive] ** 2).mean(axis=0) / (2 * variance[alive])
            self.pairs = min(self.pairs + len(steps), 2000)
            self.roughness += (min(ratios.mean(), 2.0) - self.roughness) * len(steps) / self.pairs

    @property
    def share(self) -> float:
        """(1 - rho) / (1 + rho), as for a first-order autoregression."""
        roughness = min(max(self.roughness, 0.02), 1.0)
        return roughness / (2 - roughness)


class ShrunkFit(Saved):
    """Factorises each class's shrunk covariance, spreading wide ones over several calls."""

    def __init__(self, parts: Sequence[Moments], independent: float) -> None:
        self.independent = independent
        within, overall = pooled_variance(parts)
        self.pooled = np.zeros_like(parts[0].scatter)
        for part in parts:
            self.pooled += part.scatter
        weight = sum(part.weight for part in parts)
        count = sum(map(self._count, parts))
        imagined = DIAGONAL_PULL * len(within) if parts[0].full else 0.0
        pull = imagined / (imagined + count)
        self.pooled *= (1 - pull) / weight
        # One imagined row of the overall spread covers classes that have one sample each.
        lift = pull * within + overall / (1 + weight) ** 2 + variance_floor(overall)
        add_to_diagonal(self.pooled, lift)
        self.floor = variance_floor(overall)
        self.whiteners: list[np.ndarray] = []

    def _count(self, part: Moments) -> float:
        return min(part.effective_count, part.weight * self.independent) + 1e-9

    def advance(
        self, parts: Sequence[Moments], priors: np.ndarray, shrinkage: float | str
    ) -> Gaussians | SharedGaussians | None:
        """Return the densities once all are factorised."""
        means = np.array([part.mean for part in parts])
        if shrinkage == 1:
            return SharedGaussians(means, self.pooled, priors)
        width = len(self.pooled)
        imagined = SAMPLES_PER_COLUMN * width if parts[0].full else 2.0
        done = len(self.whiteners)
        for part in parts[done : done + max(int(SLICE_OPERATIONS / self.pooled.size / width), 1)]:
            auto = imagined / (imagined + self._count(part))
            amount = auto if isinstance(shrinkage, str) else shrinkage
            covariance = (1 - amount) * part.covariance + amount * self.pooled
            self.whiteners.append(whitener(add_to_diagonal(covariance, self.floor)))
        if len(self.whiteners) < len(parts):
            return None
        return Gaussians(means, self.whiteners, priors)
