"""Experts that solve a penalised normal equation: a linear one and a sparse Gaussian process."""

import numpy as np
from scipy.linalg.blas import dsyrk
from scipy.linalg.lapack import dpotrs, dtpttr, dtrttp

from robot_learning.models.ensemble.expert import Expert, tempered
from robot_learning.models.ensemble.lesson import Lesson
from robot_learning.models.ensemble.pools import normalised_exp
from robot_learning.numerics.gaussians import add_to_diagonal, cholesky
from robot_learning.numerics.sampling import spread_over

LANDMARKS = 512
MOST_LINEAR_COLUMNS = 400
# Bounds the work of comparing all landmarks with one another, in multiplications.
MOST_LANDMARK_WORK = 2e8
# Multiplications that take about a millisecond.
MILLISECOND = 8e6


def matern(squared_distances: np.ndarray) -> np.ndarray:
    """Return the Matérn 3/2 kernel, for distances in units of its width."""
    distances = np.sqrt(3 * np.maximum(squared_distances, 0))
    return (1 + distances) * np.exp(-distances)


class Solved(Expert):
    """A weighted sum of features: ridge regression for numbers, a discriminant for classes.

    The sums of each fold are kept apart, so that leaving a fold out is a subtraction. The
    penalty's strength is the one that does best on the checked rows.
    """

    saved: tuple[str, ...] = (
        *('landmarks', 'penalty', 'grams', 'moments', 'summed', 'trials', 'tried', 'slopes'),
    )

    def __init__(self, lesson: Lesson) -> None:
        super().__init__(lesson)
        self.landmarks = np.zeros((0, lesson.rows.shape[1]), dtype=np.float32)
        # For each fold, the upper triangle of F'F and F'Y. The last feature is a constant 1.
        self.grams = self.moments = np.zeros(0)
        self.penalty = self.slopes = np.zeros(0)
        self.summed = 0
        # The slopes for each fold and strength, and then their answers for the checked rows.
        self.trials: list[np.ndarray] = []
        self.tried: list[np.ndarray] = []

    @property
    def strengths(self) -> tuple[float, ...]:
        raise NotImplementedError

    def features(self, rows: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def choose_basis(self, lesson: Lesson) -> np.ndarray:
        """Set `landmarks`, and return the matrix of the penalty."""
        raise NotImplementedError

    def step(self, lesson: Lesson, random: np.random.Generator) -> float:
        if not self.penalty.size:
            self.penalty = add_to_diagonal(self.choose_basis(lesson), 1e-4)
            size, folds = len(self.penalty) + 1, max(lesson.fold_count, 1)
            self.grams = np.zeros((folds, size * (size + 1) // 2))
            self.moments = np.zeros((folds, size, lesson.targets.shape[1]))
            return 0.2 + len(self.landmarks) ** 2 * 3e-5
        size = len(self.penalty)
        row_cost = size * (size + self.landmarks.shape[1] + 300) / 2 / MILLISECOND
        count = int(5 / row_cost) + 1
        if self.summed < len(lesson.rows):
            return 0.4 + row_cost * self._add_rows(lesson, count)
        solving_cost = 0.3 + size**2 * (size + 500) / 4 / MILLISECOND
        if len(self.trials) < lesson.fold_count * len(self.strengths):
            fold, choice = divmod(len(self.trials), len(self.strengths))
            self.trials.append(self._solve(np.arange(len(self.grams)) != fold, choice))
            return solving_cost
        if sum(map(len, self.tried)) < len(lesson.checked):
            return 0.4 + row_cost * self._check_rows(lesson, count)
        self._finish(lesson)
        return solving_cost

    def _extended(self, rows: np.ndarray) -> np.ndarray:
        features = np.ones((len(rows), len(self.penalty) + 1))
        features[:, :-1] = self.features(rows)
        return features

    def _add_rows(self, lesson: Lesson, count: int) -> int:
        rows = np.argsort(lesson.folds, kind='stable')[self.summed :][:count]
        fold = lesson.folds[rows[0]]
        rows = rows[lesson.folds[rows] == fold]
        roots = np.sqrt(lesson.weights[rows])[:, None]
        features = self._extended(lesson.rows[rows]) * roots
        self.grams[fold] += dtrttp(dsyrk(1.0, features.T))[0]
        self.moments[fold] += features.T @ (lesson.targets[rows] * roots)
        self.summed += len(rows)
        return len(rows)

    def _solve(self, folds: np.ndarray, choice: int) -> np.ndarray:
        """Return the slopes that fit the marked folds, with the biases as their last row."""
        moments, strength = self.moments[folds].sum(axis=0), self.strengths[choice]
        gram = dtpttr(len(moments), folds @ self.grams)[0]
        count, mean = gram[-1, -1], gram[:-1, -1] / gram[-1, -1]
        # Only the upper triangles are right from here on, and only those are read.
        scatter = gram[:-1, :-1] + strength * self.penalty.T
        if not self.classifies:
            scatter -= np.outer(count * mean, mean).T
            slopes = _divide(moments[:-1] - np.outer(mean, moments[-1]), scatter)
            return np.vstack((slopes, moments[-1] / count - mean @ slopes))
        counts = np.maximum(moments[-1], 1e-9)
        means = moments[:-1] / counts
        scatter -= (means @ moments[:-1].T).T
        slopes = _divide(means - mean[:, None], scatter) * (count + strength)
        biases = np.log(counts) - 0.5 * ((means + mean[:, None]) * slopes).sum(axis=0)
        return np.vstack((slopes, biases))

    def _check_rows(self, lesson: Lesson, count: int) -> int:
        rows = lesson.checked[sum(map(len, self.tried)) :][:count]
        sums = self._extended(lesson.rows[rows]) @ np.hstack(self.trials)
        sums = sums.reshape(len(rows), lesson.fold_count, len(self.strengths), -1)
        self.tried.append(sums[np.arange(len(rows)), lesson.folds[rows]])
        return len(rows)

    def _finish(self, lesson: Lesson) -> None:
        choice = len(self.strengths) // 2
        if self.tried:
            tried = self._scores(np.concatenate(self.tried))
            answers = normalised_exp(2 * tried) if self.classifies else tried
            losses = np.square(answers - lesson.targets[lesson.checked, None]).sum(axis=2)
            choice = int(np.argmin(lesson.checked_weights @ losses))
            self.held_out = tried[:, choice].copy()
        self.slopes = self._solve(np.ones(len(self.grams), dtype=bool), choice)
        self.penalty = self.grams = self.moments = np.zeros(0)
        self.trials, self.tried, self.done = [], [], True

    def _scores(self, sums: np.ndarray) -> np.ndarray:
        return tempered(sums) if self.classifies else sums

    def answer(self, row: np.ndarray) -> np.ndarray:
        return self._scores(self.features(row) @ self.slopes[:-1] + self.slopes[-1])


def _divide(right: np.ndarray, upper: np.ndarray) -> np.ndarray:
    """Solve a system whose symmetric matrix is given by its upper triangle."""
    floor = 1e-10 * upper.diagonal().mean() + 1e-12
    return dpotrs(cholesky(add_to_diagonal(upper, floor)), right, lower=1)[0]


class Ridge(Solved):
    """Linear in the columns. Very wide rows are read through their products with landmarks."""

    name = 'linear'

    @property
    def strengths(self) -> tuple[float, ...]:
        return (3.0, 30.0, 300.0) if self.classifies else (0.01, 1.0, 10.0, 300.0)

    def choose_basis(self, lesson: Lesson) -> np.ndarray:
        width = lesson.rows.shape[1]
        if width <= MOST_LINEAR_COLUMNS:
            return np.eye(width, dtype=np.float32)
        count = min(MOST_LINEAR_COLUMNS, int((MOST_LANDMARK_WORK / width) ** 0.5))
        self.landmarks = lesson.rows[spread_over(lesson.weights, count)] / np.float32(width**0.5)
        return self.features(self.landmarks)

    def features(self, rows: np.ndarray) -> np.ndarray:
        return rows @ self.landmarks.T if len(self.landmarks) else rows


class SparseProcess(Solved):
    """A Gaussian process with a Matérn kernel, seen through landmarks."""

    name = 'gaussian_process'
    saved = ('scales', 'lengths')

    def __init__(self, lesson: Lesson) -> None:
        super().__init__(lesson)
        width = 1.5 if lesson.classifies else 3.0
        self.scales = (np.sqrt(lesson.relevance / len(lesson.relevance)) / width).astype(np.float32)
        self.lengths = np.zeros(0, dtype=np.float32)

    @property
    def strengths(self) -> tuple[float, ...]:
        return (0.01, 0.1, 1.0) if self.classifies else (0.001, 0.01, 0.1, 1.0)

    def choose_basis(self, lesson: Lesson) -> np.ndarray:
        count = min(LANDMARKS * lesson.effort, (MOST_LANDMARK_WORK / len(self.scales)) ** 0.5)
        rows = lesson.rows[spread_over(np.sqrt(lesson.weights), int(count))]
        self.landmarks = rows * self.scales
        self.lengths = np.square(self.landmarks).sum(axis=1)
        return self.features(rows)

    def features(self, rows: np.ndarray) -> np.ndarray:
        scaled = rows * self.scales
        lengths = np.square(scaled).sum(axis=-1, keepdims=True)
        return matern(lengths + self.lengths - 2 * (scaled @ self.landmarks.T))
