"""Gaussian densities, kept as logs and Cholesky factors."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import lapack

from robot_learning.numerics.products import by_row
from robot_learning.saving.state import Saved

# Bounds the rows times Gaussians times columns that are worked on at once.
MOST_VALUES = 2**18


def cholesky(matrix: np.ndarray) -> np.ndarray:
    """Return the lower factor of a symmetric matrix, adding to the diagonal until there is one.

    A robot cannot act on a collapsed covariance, so this does not raise for a finite matrix.
    """
    factor, failed = lapack.dpotrf(matrix.T, lower=True)
    jitter = 1e-12 * (np.abs(matrix).max() or 1.0) if failed else 0.0
    while failed and np.isfinite(jitter):
        factor, failed = lapack.dpotrf(matrix + jitter * np.eye(len(matrix)), lower=True)
        jitter *= 100
    return factor


def whitener(covariance: np.ndarray) -> np.ndarray:
    """Return U such that U (x - mean) is white: (d, d) for a matrix, (d,) for variances."""
    if covariance.ndim == 1:
        return covariance**-0.5
    return lapack.dtrtri(cholesky(covariance), lower=True, overwrite_c=True)[0]


def extend_whitener(white: np.ndarray, start: int, rows: np.ndarray) -> None:
    """Fill in the whitener's rows from `start`, given the same rows of the covariance.

    Those reach as far as the diagonal, so their shape is (n, start + n).
    """
    end, known = start + len(rows), white[:start, :start]
    # L21 = C21 U11', U22 whitens C22 - L21 L21', and U21 = -U22 L21 U11
    factor = rows[:, :start] @ known.T
    white[start:end, start:end] = corner = whitener(rows[:, start:] - factor @ factor.T)
    white[start:end, :start] = (-corner @ factor) @ known


def add_to_diagonal(covariance: np.ndarray, amounts: np.ndarray | float) -> np.ndarray:
    """Add in place to a matrix's diagonal, or to a vector of variances."""
    diagonal = covariance if covariance.ndim == 1 else np.einsum('ii->i', covariance)
    diagonal += amounts
    return covariance


def variance_floor(variance: np.ndarray) -> np.ndarray:
    """Return what to add to variances so that dead and repeated columns stay invertible."""
    return 1e-6 * (variance + 1e-3 * variance.mean()) + 1e-18


def normalise(logs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Turn (n, k) log weights into shares that sum to 1, and the (n,) logs of their sums."""
    top = logs.max(axis=1, keepdims=True)
    shares = np.exp(logs - top)
    total = shares.sum(axis=1, keepdims=True)
    return shares / total, (top + np.log(total))[:, 0]


class Gaussians(Saved):
    """Weighted Gaussians, each with a covariance of its own.

    >>> one = Gaussians(np.zeros((1, 1)), [whitener(np.eye(1))], np.ones(1))
    >>> np.exp(one.scores(np.zeros(1))).round(4)
    array([0.3989])
    """

    saved = ('means', 'whiteners', 'log_peaks')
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

    def reorder(self, order: list[int]) -> None:
        self.means, self.whiteners = self.means[order], self.whiteners[order]
        self.log_peaks = self.log_peaks[order]
        self.reset_caches()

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
        if rows.ndim == 1:
            return self.scores(rows)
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

    saved = ('slopes', 'intercepts')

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
