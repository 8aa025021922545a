"""Tell whether a target is far from what a robot's own samples lead one to expect."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from robot_learning.numerics.kernels import squared_distances
from robot_learning.saving.state import GAPS, Saved, fields

MOST_COLUMNS, RIDGE, ROBUST_ROUNDS, NEIGHBOURS = 64, 1e-3, 4, 3
# A target may miss by so many usual errors, and by this share of its own deviation besides.
ERRORS, DEVIATIONS = 6.0, 0.25
# All but the rarest of the robot's own errors.
MOST_ERRORS = 0.99


class Expectation(NamedTuple):
    """Each of shape (rows, targets). The tolerance is NaN for a target that cannot be judged."""

    values: np.ndarray
    tolerance: np.ndarray


class TargetJudge(Saved):
    """A robust linear fit to a few samples, corrected by the nearest of them.

    >>> rows = np.linspace(0, 1, 50)[:, None]
    >>> expected = TargetJudge(rows, 2 * rows).expect(np.array([[0.5], [9.0]]))
    >>> expected.values.round().tolist(), (expected.tolerance < 1).tolist()
    ([[1.0], [18.0]], [[True], [False]])
    """

    saved = fields('rows', targets=GAPS)

    def __init__(self, rows: np.ndarray, targets: np.ndarray) -> None:
        self.rows, self.targets = rows, targets

    @cached_property
    def _scaling(self) -> tuple[np.ndarray, np.ndarray]:
        mean = self.rows.mean(axis=0)
        return mean, self.rows.std(axis=0) + 1e-9 * np.abs(mean) + 1e-30

    def scaled(self, rows: np.ndarray) -> np.ndarray:
        return (rows - self._scaling[0]) / self._scaling[1]

    @cached_property
    def _middle(self) -> np.ndarray:
        return _quantile(self.targets, 0.5)

    @cached_property
    def _deviation(self) -> np.ndarray:
        """Of each target. It is NaN for one that mostly stands still, which is not judged."""
        deviation = _usual(self.targets - self._middle)
        return np.where(deviation > 0, deviation, np.nan)

    @cached_property
    def _line(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The weights and the offsets, and the residuals as if each row had been left out."""
        x, y = self.scaled(self.rows), self.targets - self._middle
        fitted, residuals = np.zeros_like(y), y
        likeness = np.abs(x.T @ np.sign(np.nan_to_num(y))).max(axis=1)
        columns = np.argsort(-likeness, kind='stable')[: min(MOST_COLUMNS, len(x) // 2)]
        design = np.column_stack((x[:, columns], np.ones(len(x))))
        ridge = RIDGE * len(x) * np.eye(design.shape[1])
        solver = np.linalg.solve(design.T @ design + ridge, design.T)
        for _ in range(ROBUST_ROUNDS):
            # Huber's fit: a far target pulls no harder than one at two usual errors.
            most = 2 * _usual(residuals)
            solution = solver @ np.nan_to_num(fitted + np.nan_to_num(residuals.clip(-most, most)))
            fitted = design @ solution
            residuals = y - fitted
        weights = np.zeros((x.shape[1], y.shape[1]))
        weights[columns] = solution[:-1]
        leverage = (design * solver.T).sum(axis=1, keepdims=True)
        return weights, solution[-1] + self._middle, residuals / (1 - leverage)

    @cached_property
    def _rough_tolerance(self) -> np.ndarray:
        return ERRORS * _usual(self._line[2]) + DEVIATIONS * self._deviation

    def may_miss(self, rows: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Return which targets lie far from the line. That is quick, and right near known rows."""
        weights, offsets, _ = self._line
        return np.abs(targets - offsets - self.scaled(rows) @ weights) > self._rough_tolerance

    @cached_property
    def _points(self) -> np.ndarray:
        return self.scaled(self.rows)

    def _corrections(self, squares: np.ndarray) -> np.ndarray:
        nearest = np.argpartition(squares, NEIGHBOURS, axis=1)[:, :NEIGHBOURS]
        return np.sort(np.nan_to_num(self._line[2][nearest]), axis=1)[:, NEIGHBOURS // 2]

    @cached_property
    def _trial(self) -> tuple[np.ndarray, float, np.ndarray]:
        """The usual errors, the distance to known rows at which they hold, and the large errors."""
        squares = squared_distances(self._points, self._points)
        np.fill_diagonal(squares, np.inf)
        errors = np.abs(self._line[2] - self._corrections(squares))
        distance = float(np.sqrt(_usual(squares.min(axis=1, keepdims=True))[0]))
        return _usual(errors), distance, _quantile(errors, MOST_ERRORS)

    @property
    def large_errors(self) -> np.ndarray:
        """For each target, how far the robot's own samples miss now and then, as in a jolt."""
        return self._trial[2]

    def margin(self, errors: float, deviations: float | np.ndarray) -> np.ndarray:
        """Return so many usual errors plus so many deviations, for each target."""
        return errors * self._trial[0] + deviations * self._deviation

    def expect(self, rows: np.ndarray) -> Expectation:
        """The tolerance grows fast away from the known rows, as anything may be true there."""
        weights, offsets, _ = self._line
        points = self.scaled(rows)
        squares = squared_distances(points, self._points)
        distance = np.maximum(np.sqrt(squares.min(axis=1, keepdims=True)) - self._trial[1], 0.0)
        tolerance = self.margin(ERRORS, DEVIATIONS + distance + distance**3)
        return Expectation(offsets + points @ weights + self._corrections(squares), tolerance)


def _quantile(values: np.ndarray, share: float) -> np.ndarray:
    """Of each column. Missing values sort last, and are left out."""
    counts = np.maximum(len(values) - np.isnan(values).sum(axis=0) - 1, 0)
    return np.sort(values, axis=0)[(share * counts).astype(int), np.arange(values.shape[1])]


def _usual(errors: np.ndarray) -> np.ndarray:
    """Return the deviation of each column if it is normal, unmoved by the worst third."""
    return _quantile(np.abs(errors), 0.68)
