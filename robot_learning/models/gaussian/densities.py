"""Gaussian densities, kept as logs and Cholesky factors."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import lapack

from robot_learning.numerics.gaussians import cholesky
from robot_learning.numerics.products import by_row
from robot_learning.saving.state import Saved, fields

# Bounds the rows times Gaussians times columns that are worked on at once.
MOST_VALUES = 2**18


class Gaussians(Saved):
    """Weighted Gaussians, each with a covariance of its own.

    >>> one = Gaussians(np.zeros((1, 1)), [np.eye(1)], np.ones(1))
    >>> np.exp(one.scores(np.zeros(1))).round(4)
    array([0.3989])
    """

    saved = fields('means', 'whiteners', 'log_peaks')
    _polynomial: tuple[np.ndarray, ...] | None

    def __init__(
        self, means: np.ndarray, whiteners: Sequence[np.ndarray] | np.ndarray, weights: np.ndarray
    ) -> None:
        self.means = means
        self.whiteners = np.ascontiguousarray(whiteners)
        self.reset_caches()
        self.weigh(weights)

    def weigh(self, weights: np.ndarray) -> None:
        self.log_peaks = np.log(np.maximum(weights / weights.sum(), 1e-300)) + self._log_heights
        self._polynomial = None

    def put(self, index: int, mean: np.ndarray, whitener: np.ndarray) -> None:
        """Replace one Gaussian, or append one. Call `weigh` afterwards."""
        if index == len(self.means):
            self.means = np.concatenate((self.means, mean[None]))
            self.whiteners = np.concatenate((self.whiteners, whitener[None]))
            self.reset_caches()
        else:
            self.means[index], self.whiteners[index] = mean, whitener
            self._derive(slice(index, index + 1))

    def reexpress(self, gain: np.ndarray, offset: np.ndarray) -> None:
        self.means = gain * self.means + offset
        self.whiteners *= 1 / gain
        self.log_peaks -= np.log(gain).sum()
        self.reset_caches()

    def reset_caches(self) -> None:
        width = self.means.shape[1]
        self._halves = np.full(width, 0.5)
        self._stacked = self.whiteners.reshape(-1, width)
        self._white_means, self._log_heights = np.empty_like(self.means), np.empty(len(self.means))
        self._derive(slice(None))
        self._polynomial = None

    def _derive(self, some: slice) -> None:
        whiteners, means = self.whiteners[some], self.means[some]
        if whiteners.ndim == 2:
            diagonals = whiteners
        else:
            diagonals = np.einsum('kii->ki', whiteners)
            self._white_means[some] = (whiteners @ means[:, :, None])[:, :, 0]
        # -1/2 log det(2 pi C), where det C = 1 / (prod diag U)^2
        self._log_heights[some] = np.log(diagonals / np.sqrt(2 * np.pi)).sum(axis=1)

    def log_joint(self, rows: np.ndarray) -> np.ndarray:
        """Return log(weight * density) for (n, d) rows, with shape (n, k)."""
        offsets = rows - self.means[:, None]
        if self.whiteners.ndim == 2:
            white = offsets * self.whiteners[:, None]
        else:
            white = offsets @ self.whiteners.transpose(0, 2, 1)
        return self.log_peaks - 0.5 * np.einsum('kni,kni->nk', white, white)

    def scores(self, x: np.ndarray) -> np.ndarray:
        """The same for one row or many, with the same rounding. Answers come from this."""
        if self.whiteners.ndim == 2:
            return self._diagonal_scores(x)
        if x.ndim == 2 and len(x) > 1 and len(x) * self.means.size > MOST_VALUES:
            return np.vstack([self.scores(half) for half in np.array_split(x, 2)])
        white = by_row(x, self._stacked.T).reshape(x.shape[:-1] + self.means.shape)
        white -= self._white_means
        white *= white
        return self.log_peaks - white @ self._halves

    def _diagonal_scores(self, x: np.ndarray) -> np.ndarray:
        """It is a polynomial in each column, so one product gives it for every Gaussian."""
        centre, factors, terms, offsets, squares = self._polynomial or self._expand()
        if x.ndim == 2:
            x = x - centre
            return by_row(np.hstack((x, x * x, np.ones((len(x), 1)))), factors)
        np.square(np.subtract(x, centre, offsets), squares)
        return terms.dot(factors)

    def _expand(self) -> tuple[np.ndarray, ...]:
        # About a point among the means, the terms stay small enough to cancel.
        precisions = np.square(self.whiteners)
        centre = (precisions * self.means).sum(axis=0) / precisions.sum(axis=0)
        offsets = self.means - centre
        constants = self.log_peaks - (precisions * offsets * offsets).dot(self._halves)
        factors = np.concatenate((precisions * offsets, -0.5 * precisions, constants[:, None]), 1)
        # Room for one row's offsets, their squares and a 1.
        terms, width = np.ones(factors.shape[1]), len(centre)
        self._polynomial = centre, factors.T, terms, terms[:width], terms[width:-1]
        return self._polynomial


class SharedGaussians(Saved):
    """Weighted Gaussians with one covariance, which makes their differences linear in x."""

    saved = fields('slopes', 'intercepts')

    def __init__(self, means: np.ndarray, covariance: np.ndarray, weights: np.ndarray) -> None:
        if covariance.ndim == 1:
            self.slopes = means / covariance
        else:
            self.slopes = lapack.dpotrs(cholesky(covariance), means.T, lower=True)[0].T.copy()
        self.intercepts = np.log(weights) - 0.5 * np.einsum('ki,ki->k', self.slopes, means)

    def reexpress(self, gain: np.ndarray, offset: np.ndarray) -> None:
        self.slopes /= gain
        self.intercepts -= self.slopes @ offset

    def log_joint(self, x: np.ndarray) -> np.ndarray:
        """As `Gaussians.log_joint`, less a term that is the same for every Gaussian."""
        return by_row(x, self.slopes.T) + self.intercepts

    scores = log_joint


Densities = Gaussians | SharedGaussians
