"""Directions of large variance that each use few columns."""

import numpy as np

from robot_learning.numerics.jobs import Sliced

ITERATIONS = 30


def sparse_axes(covariance: np.ndarray, count: int, sparsity: float) -> Sliced[np.ndarray]:
    """Find one axis a slice, each in the variance that the earlier ones left. The rest are 0."""
    rounding, axes = 1e-12 * covariance.diagonal(), np.zeros((len(covariance), count))
    for number in range(count):
        yield None
        varies = covariance.diagonal() > rounding
        if not varies.any():
            break
        axes[:, number] = axis = sparse_axis(covariance * np.outer(varies, varies), sparsity)
        covariance = deflate(covariance, axis)
    return axes


def sparse_axis(covariance: np.ndarray, sparsity: float) -> np.ndarray:
    """Return a unit direction of large variance, or zeros if there is no variance.

    Power iteration with an L1 step chooses the columns: loadings below `sparsity` times the
    largest are dropped. Iterating on without it undoes the shrinkage of those that stay.

    >>> sparse_axis(np.array([[2.0, 2.0, 0.1], [2.0, 2.0, 0.1], [0.1, 0.1, 1.0]]), 0.3).round(2)
    array([0.71, 0.71, 0.  ])
    """
    size = covariance.diagonal().max()
    if size <= 0:
        return np.zeros(len(covariance))
    covariance = covariance / size
    # Starting from one column keeps two groups of equal variance apart.
    axis = covariance[np.einsum('ij,ij->i', covariance, covariance).argmax()]
    for _ in range(ITERATIONS):
        threshold = sparsity * np.abs(axis).max()
        sparse = axis - axis.clip(-threshold, threshold)
        axis = covariance @ (sparse / np.abs(sparse).max())
    used = sparse != 0
    for _ in range(ITERATIONS):
        sparse = np.where(used, covariance @ sparse, 0.0)
        sparse /= np.linalg.norm(sparse)
    return sparse * np.sign(sparse[np.abs(sparse).argmax()]) + 0.0


def deflate(covariance: np.ndarray, axis: np.ndarray) -> np.ndarray:
    """Return the covariance that is left once the value along `axis` is known."""
    # C - C v v^T C / (v^T C v) stays positive semi-definite though v is no eigenvector.
    shared = covariance @ axis
    return covariance - np.outer(shared, shared / (axis @ shared))
