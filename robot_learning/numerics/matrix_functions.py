"""Functions of a symmetric matrix, from products alone, so that the work can be cut anywhere."""

import math

import numpy as np

from robot_learning.saving.state import Saved

# Multiplications in one slice of work: a millisecond or two on one desktop core.
SLICE = 20_000_000


class MatrixFunction(Saved):
    """A chain of matrix products. Call `advance` until it returns True, then read `result`."""

    saved: tuple[str, ...] = ('result', 'products_left', 'partial')

    def __init__(self, start: np.ndarray, products: int) -> None:
        self.result = start
        self.products_left = products
        self.partial = np.empty((0, len(start)))

    def operands(self) -> tuple[np.ndarray, np.ndarray]:
        return self.result, self.result

    def accept(self, product: np.ndarray) -> None:
        self.result = product

    def advance(self) -> bool:
        size = len(self.result)
        rows_left = max(SLICE // max(size, 64) ** 2, 1)
        while self.products_left and rows_left > 0:
            left, right = self.operands()
            block = left[len(self.partial) :][:rows_left]
            self.partial = np.concatenate((self.partial, block @ right))
            rows_left -= max(len(block), 64)
            if len(self.partial) == size:
                product, self.partial = self.partial, np.empty((0, size))
                self.products_left -= 1
                self.accept(product)
        return not self.products_left


class Diffusion(MatrixFunction):
    """exp(-time L) for the Laplacian L = I - `affinity`, by squaring a short step.

    With a non-negative `affinity`, no entry is ever negative, not even by rounding.
    """

    def __init__(self, affinity: np.ndarray, time: float) -> None:
        squarings = math.ceil(math.log2(max(time, 1.0))) + 6
        step = time / 2**squarings
        super().__init__((1 - step) * np.eye(len(affinity)) + step * affinity, squarings)

    def accept(self, product: np.ndarray) -> None:
        # Denormal numbers would slow the next product down a hundredfold.
        self.result = np.where(product > 1e-100, product, 0.0)


class InverseRoot(MatrixFunction):
    """(K + ridge I)^(-1/2) by the coupled Newton-Schulz iteration.

    >>> root = InverseRoot(np.diag([4.0, 0.25]), ridge=1e-6)
    >>> while not root.advance():
    ...     pass
    >>> root.result.diagonal().round(3)
    array([0.5, 2. ])
    """

    saved = ('root', 'correction')

    def __init__(self, matrix: np.ndarray, ridge: float) -> None:
        identity = np.eye(len(matrix))
        bound = float(np.abs(matrix).sum(axis=1).max()) + ridge
        # A round multiplies the smallest eigenvalue of Z Y by 9/4, until it closes in on 1.
        rounds = math.ceil(math.log(bound / ridge, 2.25)) + 4
        super().__init__(identity / math.sqrt(bound), 3 * rounds)
        self.root = (matrix + ridge * identity) / math.sqrt(bound)
        self.correction = identity

    def operands(self) -> tuple[np.ndarray, np.ndarray]:
        # T = (3 I - Z Y) / 2, then Y = Y T, then Z = T Z
        steps = (
            (self.result, self.root),
            (self.root, self.correction),
            (self.correction, self.result),
        )
        return steps[-self.products_left % 3]

    def accept(self, product: np.ndarray) -> None:
        if self.products_left % 3 == 2:
            self.correction = 1.5 * np.eye(len(product)) - 0.5 * product
        elif self.products_left % 3 == 1:
            self.root = product
        else:
            self.result = product
