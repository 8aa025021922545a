"""Class covariances that borrow from each other, and how much they should."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg.blas import daxpy

from robot_learning.numerics.em import pooled_variance
from robot_learning.numerics.gaussians import (
    Gaussians,
    SharedGaussians,
    add_to_diagonal,
    extend_whitener,
    variance_floor,
    whitener,
)
from robot_learning.numerics.moments import Moments
from robot_learning.saving.state import Saved

# A class's own covariance counts as much as the pooled one at this many independent samples a
# column. The pooled one is pulled to its diagonal far more weakly.
SAMPLES_PER_COLUMN = 3.0
DIAGONAL_PULL = 0.03
MOST_AUTO_SHRINKAGE = 0.85
SLICE_OPERATIONS, WIDE_OPERATIONS = 2e7, 1.2e9


class Independence(Saved):
    """The share of samples that are worth a whole one: overlapping windows are near copies."""

    saved = ('roughness', 'pairs')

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
            self.roughness += (
                (min(float(ratios.mean()), 2.0) - self.roughness) * len(steps) / self.pairs
            )

    @property
    def share(self) -> float:
        """(1 - rho) / (1 + rho), as for a first-order autoregression."""
        roughness = min(max(self.roughness, 0.02), 1.0)
        return roughness / (2 - roughness)


class ShrunkFit(Saved):
    """Factorises each class's shrunk covariance, spreading wide ones over several calls."""

    saved = ('amount', 'floor', 'pooled', 'whiteners', 'done', 'rows_done')

    def __init__(self, parts: Sequence[Moments], priors: np.ndarray, independent: float) -> None:
        within, overall = pooled_variance(parts)
        width, full = len(within), parts[0].full
        weights = np.array([part.weight for part in parts])
        count = sum(min(part.effective_count, part.weight * independent) for part in parts) + 1e-9
        # One amount serves all classes. Unequal ones would tilt the boundaries between them.
        imagined = SAMPLES_PER_COLUMN * width if full else 1.0
        self.amount = min(imagined / (imagined + count / len(parts)), MOST_AUTO_SHRINKAGE)
        # Classes are pooled by their priors, once they have enough samples to show their spread.
        shares = priors * weights / (weights + 2.0)
        pull = DIAGONAL_PULL * width / (DIAGONAL_PULL * width + count) if full else 0.0
        pooled = np.zeros(parts[0].scatter.size)
        for part, share in zip(parts, (1 - pull) * shares / shares.sum() / weights):
            pooled = daxpy(part.scatter.ravel(), pooled, a=share)
        self.floor = variance_floor(overall)
        # A trace of the overall spread covers classes that have one sample each.
        lift = pull * within + overall / (1 + weights.sum()) ** 2 + self.floor
        self.pooled = add_to_diagonal(pooled.reshape(parts[0].scatter.shape), lift)
        self.whiteners = np.zeros((0, *self.pooled.shape))
        # How many classes have their whitener, and how many rows the next one has.
        self.done = self.rows_done = 0

    @property
    def wide(self) -> bool:
        """Whether one class is too much for one slice."""
        return self.pooled.size * len(self.pooled) > WIDE_OPERATIONS

    def covariance_of(self, part: Moments, shrinkage: float | str) -> np.ndarray:
        # Too few samples to fill a covariance at all, as when a class has just appeared.
        too_few = len(self.pooled) if part.full else 2.0
        auto = max(self.amount, too_few / (too_few + part.effective_count))
        amount = auto if isinstance(shrinkage, str) else shrinkage
        own = part.scatter.ravel() * ((1 - amount) / part.weight)
        covariance = daxpy(self.pooled.ravel(), own, a=amount).reshape(self.pooled.shape)
        return add_to_diagonal(covariance, self.floor)

    def advance(
        self, parts: Sequence[Moments], priors: np.ndarray, shrinkage: float | str
    ) -> Gaussians | SharedGaussians | None:
        """Return the densities once all are factorised."""
        if shrinkage == 1:
            return SharedGaussians(np.array([part.mean for part in parts]), self.pooled, priors)
        if not len(self.whiteners):
            self.whiteners = np.zeros((len(parts), *self.pooled.shape))
        if self.wide:
            self._extend(parts[self.done], shrinkage)
        else:
            count = max(int(SLICE_OPERATIONS / self.pooled.size / len(self.pooled)), 1)
            for part in parts[self.done : self.done + count]:
                self.whiteners[self.done] = whitener(self.covariance_of(part, shrinkage))
                self.done += 1
        if self.done < len(parts):
            return None
        whiteners, self.whiteners = self.whiteners, self.whiteners[:0].copy()
        return Gaussians(np.array([part.mean for part in parts]), whiteners, priors)

    def _extend(self, part: Moments, shrinkage: float | str) -> None:
        """Add a slice of rows to one whitener. The first n rows cost n cubed."""
        start, width = self.rows_done, len(self.pooled)
        end = min(int((start**3 + WIDE_OPERATIONS) ** (1 / 3)), width)
        if not start:
            # The class may learn on meanwhile, so its covariance waits where the whitener will be.
            self.whiteners[self.done] = self.covariance_of(part, shrinkage)
        white = self.whiteners[self.done]
        rows = white[start:end, :end].copy()
        white[start:end] = 0.0
        extend_whitener(white, start, rows)
        self.done, self.rows_done = (self.done + 1, 0) if end == width else (self.done, end)
