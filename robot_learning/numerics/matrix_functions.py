"""Functions of a symmetric matrix, from products alone, so that the work can be cut anywhere."""

import math

import numpy as np

from robot_learning.numerics.jobs import Sliced

# Multiplications in one slice of work: a millisecond or two on one desktop core.
SLICE = 20_000_000


class _Products:
    """Multiplies square matrices, and pauses whenever it has done a slice of work."""

    def __init__(self, size: int) -> None:
        self.rows_in_a_slice = self.rows_left = max(SLICE // max(size, 64) ** 2, 1)

    def of(self, left: np.ndarray, right: np.ndarray) -> Sliced[np.ndarray]:
        product, done = np.empty_like(left), 0
        while done < len(left):
            if self.rows_left <= 0:
                yield None
                self.rows_left = self.rows_in_a_slice
            block = left[done : done + self.rows_left]
            product[done : done + len(block)] = block @ right
            done += len(block)
            self.rows_left -= max(len(block), 64)
        return product


def heat_kernel(affinity: np.ndarray, time: float) -> Sliced[np.ndarray]:
    """Return exp(-time L) for the Laplacian L = I - `affinity`, by squaring a short step.

    With a non-negative `affinity`, no entry is ever negative, not even by rounding.
    """
    squarings = math.ceil(math.log2(max(time, 1.0))) + 6
    step, products = time / 2**squarings, _Products(len(affinity))
    heat = (1 - step) * np.eye(len(affinity)) + step * affinity
    for _ in range(squarings):
        square = yield from products.of(heat, heat)
        # Denormal numbers would slow the next product down a hundredfold.
        heat = np.where(square > 1e-100, square, 0.0)
    return heat


def inverse_root(matrix: np.ndarray, ridge: float) -> Sliced[np.ndarray]:
    """Return (K + ridge I)^(-1/2) by the coupled Newton-Schulz iteration.

    >>> from robot_learning.numerics.jobs import finish
    >>> finish(inverse_root(np.diag([4.0, 0.25]), ridge=1e-6)).diagonal().round(3)
    array([0.5, 2. ])
    """
    identity, products = np.eye(len(matrix)), _Products(len(matrix))
    bound = float(np.abs(matrix).sum(axis=1).max()) + ridge
    inverse, root = identity / math.sqrt(bound), (matrix + ridge * identity) / math.sqrt(bound)
    # A round multiplies the smallest eigenvalue of Z Y by 9/4, until it closes in on 1.
    for _ in range(math.ceil(math.log(bound / ridge, 2.25)) + 4):
        # T = (3 I - Z Y) / 2, then Y = Y T, then Z = T Z
        correction = 1.5 * identity - 0.5 * (yield from products.of(inverse, root))
        root = yield from products.of(root, correction)
        inverse = yield from products.of(correction, inverse)
    return inverse
