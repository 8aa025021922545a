"""Experts that solve a penalised normal equation: a linear one and a sparse Gaussian process."""

import numpy as np
from scipy.linalg import cho_solve

from robot_learning.numerics.experts.lesson import Expert, Lesson, spread_over, tempered
from robot_learning.numerics.gaussians import add_to_diagonal, cholesky

LANDMARKS = 512
MOST_LINEAR_COLUMNS = 400
# Multiplications that take about a millisecond.
MILLISECOND = 1.5e7


def matern(squared_distances: np.ndarray) -> np.ndarray:
    """Return the Matérn 3/2 kernel, for distances in units of its width."""
    distances = np.sqrt(3 * np.maximum(squared_distances, 0))
    return (1 + distances) * np.exp(-distances)


class Solved(Expert):
    """A weighted sum of features. The sums of each fold are kept apart, so that leaving a fold
    out is a subtraction. The penalty's strength is the one that does best on the checked rows.
    """

    saved = ('landmarks', 'penalty', 'grams', 'moments', 'summed', 'trials', 'tried', 'slopes')
    strengths: tuple[float, ...]

    def __init__(self, lesson: Lesson) -> None:
        super().__init__(lesson)
        self.landmarks = np.zeros((0, lesson.rows.shape[1]), dtype=np.float32)
        self.penalty = self.grams = self.moments = self.slopes = np.zeros(0)
        self.summed = 0
        # The slopes for each fold and strength, and then their answers for the checked rows.
        self.trials: list[np.ndarray] = []
        self.tried: list[np.ndarray] = []

    def features(self, rows: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def choose_basis(self, lesson: Lesson) -> None:
        """Set `landmarks` and `penalty`."""
        raise NotImplementedError

    def solve(
        self, lesson: Lesson, gram: np.ndarray, moments: np.ndarray, strength: float
    ) -> np.ndarray:
        """Return slopes with the biases as their last row. The last feature is a constant 1."""
        mean, count = gram[-1, :-1] / gram[-1, -1], gram[-1, -1]
        scatter = gram[:-1, :-1] - count * np.outer(mean, mean) + strength * self.penalty
        slopes = _solve(scatter, moments[:-1] - np.outer(mean, moments[-1]))
        return np.vstack((slopes, moments[-1] / count - mean @ slopes))

    def scores(self, sums: np.ndarray) -> np.ndarray:
        return sums

    def step(self, lesson: Lesson, random: np.random.Generator) -> float:
        if not self.penalty.size:
            self.choose_basis(lesson)
            size, folds = len(self.penalty) + 1, max(lesson.fold_count, 1)
            self.grams = np.zeros((folds, size, size))
            self.moments = np.zeros((folds, size, lesson.targets.shape[1]))
            return 0.1 + len(self.landmarks) ** 2 * 2e-5
        size = len(self.penalty)
        row_cost = (size * (size + self.landmarks.shape[1]) / 2 + 200 * size) / MILLISECOND
        count = int(3 / row_cost) + 1
        if self.summed < len(lesson.rows):
            return 0.2 + row_cost * self._add_rows(lesson, count)
        solving_cost = 0.15 + size**2 * (size + 800) / 4 / MILLISECOND
        if len(self.trials) < lesson.fold_count * len(self.strengths):
            fold, choice = divmod(len(self.trials), len(self.strengths))
            gram, moments = (sums.sum(axis=0) - sums[fold] for sums in (self.grams, self.moments))
            self.trials.append(self.solve(lesson, gram, moments, self.strengths[choice]))
            return solving_cost
        if sum(map(len, self.tried)) < len(lesson.checked):
            return 0.2 + row_cost * self._check_rows(lesson, count)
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
        self.grams[fold] += features.T @ features
        self.moments[fold] += features.T @ (lesson.targets[rows] * roots)
        self.summed += len(rows)
        return len(rows)

    def _check_rows(self, lesson: Lesson, count: int) -> int:
        rows = lesson.checked[sum(map(len, self.tried)) :][:count]
        sums = self._extended(lesson.rows[rows]) @ np.hstack(self.trials)
        sums = sums.reshape(len(rows), lesson.fold_count, len(self.strengths), -1)
        self.tried.append(sums[np.arange(len(rows)), lesson.folds[rows]])
        return len(rows)

    def losses(self, sums: np.ndarray, truths: np.ndarray) -> np.ndarray:
        return np.square(sums - truths).sum(axis=-1)

    def _finish(self, lesson: Lesson) -> None:
        choice = len(self.strengths) // 2
        if self.tried:
            tried = np.concatenate(self.tried)
            losses = self.losses(tried, lesson.targets[lesson.checked, None])
            choice = int(np.argmin(lesson.checked_weights @ losses))
            self.held_out = self.scores(tried[:, choice])
        gram, moments = self.grams.sum(axis=0), self.moments.sum(axis=0)
        self.slopes = self.solve(lesson, gram, moments, self.strengths[choice])
        self.penalty = self.grams = self.moments = np.zeros(0)
        self.trials, self.tried, self.done = [], [], True

    def answer(self, row: np.ndarray) -> np.ndarray:
        return self.scores(self.features(row[None])[0] @ self.slopes[:-1] + self.slopes[-1])


def _solve(matrix: np.ndarray, right: np.ndarray) -> np.ndarray:
    floor = 1e-10 * matrix.diagonal().mean() + 1e-12
    return cho_solve((cholesky(add_to_diagonal(matrix, floor)), True), right, check_finite=False)


class Ridge(Solved):
    """Ridge regression. Very wide rows are read through their products with landmarks."""

    name = 'linear'
    strengths: tuple[float, ...] = (0.01, 1.0, 10.0, 300.0)

    def choose_basis(self, lesson: Lesson) -> None:
        width = lesson.rows.shape[1]
        if width <= MOST_LINEAR_COLUMNS:
            self.penalty = np.eye(width)
            return
        count = min(MOST_LINEAR_COLUMNS, int((4e8 / width) ** 0.5))
        self.landmarks = lesson.rows[spread_over(lesson.weights, count)] / np.float32(width**0.5)
        self.penalty = add_to_diagonal(self.features(self.landmarks).astype(float), 1e-4)

    def features(self, rows: np.ndarray) -> np.ndarray:
        return rows @ self.landmarks.T if len(self.landmarks) else rows


class Discriminant(Ridge):
    """Gaussian classes that share one covariance."""

    strengths = (3.0, 30.0, 300.0)

    def solve(
        self, lesson: Lesson, gram: np.ndarray, moments: np.ndarray, strength: float
    ) -> np.ndarray:
        counts = np.maximum(moments[-1], 1e-9)
        means = moments[:-1] / counts
        scatter = gram[:-1, :-1] - means @ moments[:-1].T + strength * self.penalty
        slopes = _solve(scatter, means) * (counts.sum() + strength)
        biases = np.log(counts) - 0.5 * (means * slopes).sum(axis=0)
        return np.vstack((slopes, biases))

    def scores(self, sums: np.ndarray) -> np.ndarray:
        return tempered(sums)

    def losses(self, sums: np.ndarray, truths: np.ndarray) -> np.ndarray:
        shares = np.exp(2 * tempered(sums))
        return super().losses(shares / shares.sum(axis=-1, keepdims=True), truths)


class SparseProcess(Solved):
    """A Gaussian process through landmarks. For classes it regresses each one's indicator."""

    name = 'gaussian_process'
    saved = ('scales', 'lengths', 'classifies')
    strengths = (0.001, 0.01, 0.1, 1.0)

    def __init__(self, lesson: Lesson) -> None:
        super().__init__(lesson)
        self.classifies = lesson.classifies
        width = 2.0 if lesson.classifies else 3.0
        self.scales = (np.sqrt(lesson.relevance / len(lesson.relevance)) / width).astype(np.float32)
        self.lengths = np.zeros(0, dtype=np.float32)

    def choose_basis(self, lesson: Lesson) -> None:
        count = min(LANDMARKS * lesson.budget**0.5, (4e8 / lesson.rows.shape[1]) ** 0.5)
        rows = lesson.rows[spread_over(np.sqrt(lesson.weights), int(count))]
        self.landmarks = rows * self.scales
        self.lengths = np.square(self.landmarks).sum(axis=1)
        self.penalty = add_to_diagonal(self.features(rows).astype(float), 1e-4)

    def features(self, rows: np.ndarray) -> np.ndarray:
        scaled = rows * self.scales
        lengths = np.square(scaled).sum(axis=1, keepdims=True)
        return matern(lengths + self.lengths - 2 * (scaled @ self.landmarks.T))

    def scores(self, sums: np.ndarray) -> np.ndarray:
        return 4 * sums if self.classifies else sums
