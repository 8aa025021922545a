"""The steps of expectation-maximisation, shared by its online and its batch form."""

from collections.abc import Sequence

import numpy as np

from robot_learning.models.gaussian.densities import Gaussians
from robot_learning.numerics.gaussians import (
    add_to_diagonal,
    normalise,
    variance_floor,
    whitener,
)
from robot_learning.numerics.moments import Moments
from robot_learning.saving.state import Record, Saved, fields, migration


def pooled_variance(parts: Sequence[Moments]) -> tuple[np.ndarray, np.ndarray]:
    """Return each column's variance within the parts, and over all of them."""
    weights = np.array([part.weight for part in parts])
    weights /= weights.sum()
    means = np.array([part.mean for part in parts])
    within = weights @ np.array([part.variance for part in parts])
    return within, within + weights @ (means - weights @ means) ** 2


class GaussianFamily(Saved):
    """Components with full or diagonal covariances, which share rows softly."""

    saved = fields('width', 'full', 'resolution')

    def __init__(self, width: int, *, full: bool, resolution: float = 0.0) -> None:
        self.width, self.full, self.resolution = width, full, resolution

    @property
    def parameters(self) -> float:
        """The number of free parameters in one component."""
        return 1 + self.width + (self.width * (self.width + 1) / 2 if self.full else self.width)

    def empty(self, count: int) -> list[Moments]:
        return [Moments(self.width, full=self.full) for _ in range(count)]

    def densities(self, parts: Sequence[Moments]) -> Gaussians:
        """The M step."""
        within, overall = pooled_variance(parts)
        # A few imagined rows of the usual spread keep a small component from collapsing.
        imagined = 1 + self.width / 8 if self.full else 1
        floor = variance_floor(overall) + self.resolution**2 * overall.sum()
        whiteners = []
        for part in parts:
            covariance = add_to_diagonal(part.scatter.copy(), imagined * within)
            covariance /= part.weight + imagined
            whiteners.append(whitener(add_to_diagonal(covariance, floor)))
        weights = np.array([part.weight for part in parts])
        return Gaussians(np.array([part.mean for part in parts]), whiteners, weights)

    def expect(self, densities: Gaussians, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The E step: (n, k) shares and (n,) log likelihoods."""
        return normalise(densities.log_joint(rows))


class CentreFamily(GaussianFamily):
    """Round components of one size, each row going to the nearest: k-means."""

    def __init__(self, width: int) -> None:
        super().__init__(width, full=False)

    def densities(self, parts: Sequence[Moments]) -> Gaussians:
        within, overall = pooled_variance(parts)
        common = whitener(np.full(self.width, (within + variance_floor(overall)).mean()))
        means = np.array([part.mean for part in parts])
        return Gaussians(means, [common] * len(parts), np.ones(len(parts)))

    def expect(self, densities: Gaussians, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        logs = densities.log_joint(rows)
        return np.eye(logs.shape[1])[logs.argmax(axis=1)], logs.max(axis=1)


@migration(GaussianFamily, to=1)
def _from_format_2(state: Record) -> None:
    state['resolution'] = 0.0


FAMILIES = {'gaussian_family': GaussianFamily, 'centre_family': CentreFamily}


def accumulate(
    parts: Sequence[Moments], rows: np.ndarray, shares: np.ndarray, weights: np.ndarray | None
) -> None:
    """Add (n, d) rows to each part by their (n, k) shares."""
    for part, share in zip(parts, shares.T):
        mine = share > 1e-6
        if mine.any():
            part.add(rows[mine], (share if weights is None else share * weights)[mine])
