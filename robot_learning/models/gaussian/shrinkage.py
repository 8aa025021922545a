"""Class covariances that borrow from each other, and how much they should."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg.blas import daxpy

from robot_learning.models.gaussian.densities import Densities, Gaussians, SharedGaussians
from robot_learning.models.gaussian.em import pooled_variance
from robot_learning.numerics.gaussians import (
    add_to_diagonal,
    extend_whitener,
    variance_floor,
    whitener,
)
from robot_learning.numerics.jobs import Job, Sliced
from robot_learning.numerics.moments import Moments
from robot_learning.saving.state import Saved, fields

# A class's own covariance counts as much as the pooled one at this many independent samples a
# column. The pooled one is pulled to its diagonal far more weakly.
SAMPLES_PER_COLUMN = 3.0
DIAGONAL_PULL = 0.03
# Where the classes have no covariance of their own, the pooled one's errors decide alone, and
# they grow with its entries. The pull rises to this, at rows as wide as a picture's.
SHARED_DIAGONAL_PULL, WIDE_COLUMNS = 0.5, 512
MOST_AUTO_SHRINKAGE = 0.85
SLICE_OPERATIONS, WIDE_OPERATIONS = 2e7, 1.2e9


class Independence(Saved):
    """The share of samples that are worth a whole one: overlapping windows are near copies."""

    saved = fields('roughness', 'pairs', 'squares', 'new_pairs')

    def __init__(self, width: int) -> None:
        self.roughness, self.pairs = 1.0, 0
        # The summed squares of the steps that are still to be judged, and their number.
        self.squares, self.new_pairs = np.zeros(width), 0

    def add(self, steps: np.ndarray) -> None:
        """Take the (n, d) differences between successive samples of the same class."""
        self.squares += np.einsum('ni,ni->i', steps, steps)
        self.new_pairs += len(steps)

    def judge(self, parts: Sequence[Moments]) -> None:
        """Compare the new steps with the spread within the classes."""
        if not self.new_pairs:
            return
        count, variance = self.new_pairs, pooled_variance(parts)[0]
        if (alive := variance > variance_floor(variance)).any():
            # E[step^2] = 2 variance (1 - rho), where rho is the correlation of neighbours
            ratio = float((self.squares[alive] / (2 * count * variance[alive])).mean())
            self.pairs = max(min(self.pairs + count, 2000), count)
            self.roughness += (min(ratio, 2.0) - self.roughness) * count / self.pairs
        self.discard()

    def discard(self) -> None:
        self.squares[:], self.new_pairs = 0.0, 0

    @property
    def share(self) -> float:
        """(1 - rho) / (1 + rho), as for a first-order autoregression."""
        roughness = min(max(self.roughness, 0.02), 1.0)
        return roughness / (2 - roughness)


class PooledCovariance(Saved):
    """The covariance within all classes, and how far each class's own should move towards it."""

    saved = fields('amount', 'floor', 'pooled')

    def __init__(
        self, parts: Sequence[Moments], priors: np.ndarray, independent: float, shared: bool = False
    ) -> None:
        within, overall = pooled_variance(parts)
        width, full = len(within), parts[0].full
        weights = np.array([part.weight for part in parts])
        count = sum(min(part.effective_count, part.weight * independent) for part in parts) + 1e-9
        # One amount serves all classes. Unequal ones would tilt the boundaries between them.
        imagined = SAMPLES_PER_COLUMN * width if full else 1.0
        self.amount = min(imagined / (imagined + count / len(parts)), MOST_AUTO_SHRINKAGE)
        # Classes are pooled by their priors, once they have enough samples to show their spread.
        shares = priors * weights / (weights + 2.0)
        wide = min(width / WIDE_COLUMNS, 1.0) ** 2 if shared else 0.0
        diagonal = max(DIAGONAL_PULL, SHARED_DIAGONAL_PULL * wide) * width
        pull = diagonal / (diagonal + count) if full else 0.0
        pooled = np.zeros(parts[0].scatter.size)
        for part, share in zip(parts, (1 - pull) * shares / shares.sum() / weights):
            pooled = daxpy(part.scatter.ravel(), pooled, a=share)
        self.floor = variance_floor(overall)
        # A trace of the overall spread covers classes that have one sample each.
        lift = pull * within + overall / (1 + weights.sum()) ** 2 + self.floor
        self.pooled = add_to_diagonal(pooled.reshape(parts[0].scatter.shape), lift)

    def covariance_of(self, part: Moments, shrinkage: float | str) -> np.ndarray:
        # Too few samples to fill a covariance at all, as when a class has just appeared.
        too_few = len(self.pooled) if part.full else 2.0
        auto = max(self.amount, too_few / (too_few + part.effective_count))
        amount = auto if isinstance(shrinkage, str) else shrinkage
        own = part.scatter.ravel() * ((1 - amount) / part.weight)
        covariance = daxpy(self.pooled.ravel(), own, a=amount).reshape(self.pooled.shape)
        return add_to_diagonal(covariance, self.floor)


@dataclass(eq=False)
class ShrunkFit(Job[tuple[Densities, PooledCovariance]]):
    """Factorises each part's shrunk covariance. Narrow ones are all done in one slice.

    Wide parts are slow to copy, so it is for the caller to leave them alone meanwhile.
    """

    saved = fields('owners', 'priors', 'independent', 'shrinkage', parts=Moments)
    parts: list[Moments]
    owners: list[int]
    priors: np.ndarray
    independent: float
    shrinkage: float | str

    def work(self) -> Sliced[tuple[Densities, PooledCovariance]]:
        basis = PooledCovariance(self.parts, self.priors, self.independent, self.shrinkage == 1)
        means = np.array([part.mean for part in self.parts])
        operations = basis.pooled.size * len(basis.pooled)
        if operations > WIDE_OPERATIONS:
            yield None
        if self.shrinkage == 1:
            return SharedGaussians(means, basis.pooled, self.priors), basis
        whiteners = np.zeros((len(means), *basis.pooled.shape))
        for number, part in enumerate(self.parts):
            if number and not number % max(int(SLICE_OPERATIONS / operations), 1):
                yield None
            covariance = basis.covariance_of(part, self.shrinkage)
            if operations > WIDE_OPERATIONS and part.full:
                yield from _whiten(covariance, whiteners[number])
            else:
                whiteners[number] = whitener(covariance)
        return Gaussians(means, whiteners, self.priors), basis


def _whiten(covariance: np.ndarray, white: np.ndarray) -> Sliced[None]:
    """Fill in a whitener some rows at a time. The first n rows cost n cubed."""
    start = 0
    while start < len(white):
        end = min(int((start**3 + WIDE_OPERATIONS) ** (1 / 3)), len(white))
        extend_whitener(white, start, covariance[start:end, :end].copy())
        start = end
        yield None
