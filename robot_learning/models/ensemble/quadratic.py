"""Gaussian classes with a covariance each."""

import numpy as np
from scipy.linalg.lapack import dtrtri

from robot_learning.models.ensemble.expert import Expert, tempered
from robot_learning.models.ensemble.lesson import Lesson
from robot_learning.numerics.gaussians import add_to_diagonal, cholesky

MOST_COLUMNS = 96
MOST_VALUES = 400_000


class Quadratic(Expert):
    """Reads the most relevant columns. A class's covariance is shrunk towards the pooled one."""

    name = 'quadratic'
    saved = ('columns', 'means', 'pooled', 'whiteners', 'offsets', 'steps')

    def __init__(self, lesson: Lesson) -> None:
        super().__init__(lesson)
        classes = lesson.targets.shape[1]
        count = min(MOST_COLUMNS, int((MOST_VALUES / classes) ** 0.5))
        self.columns = lesson.most_relevant(count)
        width = len(self.columns)
        self.means, self.pooled = np.zeros((classes, width), np.float32), np.zeros((width, width))
        self.whiteners = np.zeros((classes, width, width), np.float32)
        self.offsets = np.zeros(classes)
        self.steps = 0

    def step(self, lesson: Lesson, random: np.random.Generator) -> float:
        """Each fold is left out in turn, then none: a step to pool, then one for each class."""
        classes = len(self.means)
        fold, part = divmod(self.steps, classes + 1)
        self.steps += 1
        weights = lesson.weights
        if fold < lesson.fold_count:
            weights = np.where(lesson.folds == fold, 0.0, weights)
        if not part:
            self._pool(lesson, weights)
            return 0.2 + len(weights) * len(self.columns) * 1.2e-5
        self._fit_class(lesson, weights, part - 1)
        unseen = lesson.folds[lesson.checked] == fold
        rows = lesson.rows[lesson.checked[unseen]][:, self.columns] - self.means[part - 1]
        distances = np.square(rows @ self.whiteners[part - 1].T).sum(axis=1)
        self.held_out[unseen, part - 1] = self.offsets[part - 1] - 0.5 * distances
        if fold == lesson.fold_count and part == classes:
            self.held_out, self.done = tempered(self.held_out), True
        return 0.3 + len(weights) * len(self.columns) * 5e-6

    def _pool(self, lesson: Lesson, weights: np.ndarray) -> None:
        rows = lesson.rows.take(self.columns, axis=1)
        members = lesson.targets * weights[:, None].astype(np.float32)
        self.means = members.T @ rows / (members.sum(axis=0)[:, None] + np.float32(1e-9))
        rows -= lesson.targets @ self.means
        rows *= np.sqrt(weights / weights.sum()).astype(np.float32)[:, None]
        self.pooled = (rows.T @ rows).astype(float)

    def _fit_class(self, lesson: Lesson, weights: np.ndarray, number: int) -> None:
        mine = np.flatnonzero(lesson.targets[:, number] * weights)
        mass = weights[mine].sum() + 1e-9
        rows = lesson.rows[mine][:, self.columns] - self.means[number]
        rows *= np.sqrt(weights[mine] / mass).astype(np.float32)[:, None]
        shrinkage = max(0.2, len(self.columns) / (len(self.columns) + len(mine)))
        covariance = (1 - shrinkage) * (rows.T @ rows) + shrinkage * self.pooled
        factor = cholesky(add_to_diagonal(covariance, 0.01 + 5 / lesson.effective_rows))
        self.whiteners[number] = np.tril(dtrtri(factor, lower=1)[0])
        self.offsets[number] = np.log(mass) - np.log(factor.diagonal()).sum()

    def answer(self, row: np.ndarray) -> np.ndarray:
        white = self.whiteners @ (row[self.columns] - self.means)[:, :, None]
        return tempered(self.offsets - 0.5 * np.square(white).sum(axis=(1, 2)))
