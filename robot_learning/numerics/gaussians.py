"""Covariances, kept as Cholesky factors, and shares, kept as logs."""

import numpy as np
from scipy.linalg import lapack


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
