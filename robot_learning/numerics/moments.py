"""Running means and covariances."""

import math

import numpy as np
from scipy.linalg.blas import dgemm

from robot_learning import limits
from robot_learning.saving.state import Saved, fields


class Moments(Saved):
    """The weighted mean and scatter of a stream of rows, either per column or in full.

    Blocks are combined around their own means (Chan's formula), never as a difference of
    squares, so that a pressure of 101325 +- 0.01 keeps its variance.

    >>> moments = Moments(1)
    >>> moments.add(np.array([[1.0], [3.0]]))
    >>> moments.mean, moments.variance
    (array([2.]), array([1.]))
    """

    saved = fields('weight', 'squared_weight', 'mean', 'scatter')

    def __init__(self, width: int, *, full: bool = False) -> None:
        if full:
            remedy = 'Select fewer columns, or reduce them first, for example with `sectors`.'
            limits.require_within(width, limits.COVARIANCE_COLUMNS, 'Covariance columns', remedy)
        self.weight = 0.0
        self.squared_weight = 0.0
        self.mean = np.zeros(width)
        self.scatter = np.zeros((width, width) if full else width)

    @property
    def full(self) -> bool:
        return self.scatter.ndim == 2

    @property
    def covariance(self) -> np.ndarray:
        """Shape (d, d) if full, else (d,)."""
        return self.scatter / (self.weight or 1.0)

    @property
    def variance(self) -> np.ndarray:
        return (self.scatter.diagonal() if self.full else self.scatter) / (self.weight or 1.0)

    @property
    def deviation(self) -> np.ndarray:
        """Standard deviations, with 0 for a column that varies by rounding alone."""
        deviation = np.sqrt(self.variance)
        return np.where(deviation > 1e-14 * np.abs(self.mean) + 1e-100, deviation, 0.0)

    @property
    def effective_count(self) -> float:
        """The number of equally weighted rows that would be as informative."""
        return self.weight**2 / self.squared_weight if self.squared_weight > 0 else 0.0

    def add(self, rows: np.ndarray, weights: np.ndarray | None = None) -> None:
        """Take in rows of shape (n, d), with weights of shape (n,)."""
        weight = float(len(rows) if weights is None else weights.sum())
        if weight < 1e-100:
            return
        if len(rows) == 1:
            self._add_squares(self._move(weight, weight * weight, rows[0])[None])
            return
        # Measuring from the first row keeps a constant column exactly constant.
        centred = rows - rows[0]
        offset = (np.ones(len(rows)) if weights is None else weights).dot(centred) / weight
        centred -= offset
        if weights is not None:
            centred *= np.sqrt(weights)[:, None]
        squared_weight = weight if weights is None else float(weights @ weights)
        between = self._move(weight, squared_weight, rows[0] + offset)
        self._add_squares(np.concatenate((centred, between[None])))

    def merge(self, other: 'Moments') -> None:
        if other.weight:
            self._add_squares(self._move(other.weight, other.squared_weight, other.mean)[None])
            self.scatter += other.scatter

    def _move(self, weight: float, squared_weight: float, mean: np.ndarray) -> np.ndarray:
        """Take in another part's mean. Return the row whose square is the scatter between the two.

        S = S_a + S_b + (w_a w_b / w) (m_b - m_a)(m_b - m_a)^T
        """
        total, shift = self.weight + weight, mean - self.mean
        between = shift * math.sqrt(self.weight * weight / total)
        self.mean = self.mean + shift * (weight / total)
        self.weight = total
        self.squared_weight += squared_weight
        return between

    def _add_squares(self, rows: np.ndarray) -> None:
        if self.full:
            # In place, since a wide matrix takes longer to copy than to update.
            self.scatter = dgemm(
                1.0, rows.T, rows.T, 1.0, self.scatter.T, trans_b=True, overwrite_c=True
            ).T
        elif len(rows) == 1:
            self.scatter += np.square(rows[0])
        else:
            self.scatter += np.ones(len(rows)).dot(rows * rows)

    def fade(self, retention: float) -> None:
        """Multiply the weight of everything seen so far."""
        if retention < 1.0:
            self.weight *= retention
            self.squared_weight *= retention**2
            self.scatter *= retention

    def reexpress(self, gain: np.ndarray, offset: np.ndarray) -> None:
        """Become the moments of `gain * row + offset`."""
        self.mean = gain * self.mean + offset
        self.scatter *= gain
        self.scatter *= gain[:, None] if self.full else gain
