"""A random forest."""

import numpy as np

from robot_learning.models.ensemble.ensemble import Ensemble
from robot_learning.models.ensemble.growth import Growth
from robot_learning.models.ensemble.lesson import FOLDS, Lesson
from robot_learning.numerics.sampling import inclusion

FOREST_TREES, FOREST_DEPTH, FOREST_ROWS = 32, 16, 2000
# Bounds the size of the leaves where there are many classes or targets.
FOREST_VALUES = 20_000


class Forest(Ensemble):
    """Deep trees on random rows and columns, averaged."""

    name = 'forest'
    saved = ('planted', 'wanted')
    depth = FOREST_DEPTH

    def __init__(self, lesson: Lesson) -> None:
        super().__init__(lesson)
        self.planted = 0
        # Small trees are cheap, and need more company.
        trees = FOREST_TREES * lesson.effort * min(max(1500 / len(lesson.rows), 1), 6)
        self.wanted = FOLDS * max(int(trees / FOLDS), 2)

    def _rows_for_a_tree(self, lesson: Lesson) -> float:
        most = min(FOREST_ROWS * lesson.effort, FOREST_VALUES / lesson.targets.shape[1])
        return min(max(most, 500), len(lesson.rows))

    def _training_weights(self, lesson: Lesson, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the fold that each of the next trees leaves out, and its weights of the rows."""
        folds = (self.planted + np.arange(count)) % FOLDS
        return folds, lesson.training_weights(folds)

    def plant(self, lesson: Lesson, random: np.random.Generator) -> Growth:
        rows, width = self._rows_for_a_tree(lesson), lesson.rows.shape[1]
        count = min(max(int(6000 / len(lesson.rows)), 1), self.wanted - self.planted)
        folds, weights = self._training_weights(lesson, count)
        chances = 0.9 * inclusion(np.sqrt(lesson.weights), rows / 0.75)
        picked = (random.random(weights.shape) < chances) & (weights > 0)
        masses = (weights / chances)[picked]
        slopes = lesson.targets[np.nonzero(picked)[1]] * masses[:, None]
        tries = width**0.5 if self.classifies else min(width / 2, 2 * width**0.5 + 4)
        return Growth(
            picked,
            slopes,
            masses,
            self.menus(folds, width // 3, random),
            random,
            tries=int(min(tries, 40)) + 2,
            least_rows=1 if self.classifies or len(lesson.rows) < 500 else 3,
            damping=1e-3,
        )

    def harvest(self, lesson: Lesson, growth: Growth, leaves: np.ndarray) -> None:
        grove = growth.grove
        folds, weights = self._training_weights(lesson, len(leaves))
        sums = grove.sums(leaves, lesson.targets.T[:, None] * weights)
        means = sums / (grove.sums(leaves, weights[None]) + 1e-12)
        grove.values = (means / self.wanted).astype(np.float32)
        for fold, tree, gains in zip(folds, leaves, growth.gains):
            unseen = lesson.folds[lesson.checked] == fold
            self.held_out[unseen] += FOLDS * grove.values[tree[lesson.checked[unseen]]]
            self.gains[fold] += gains
        self.batches.append(grove)
        self.planted += len(leaves)
        self.done = self.planted == self.wanted
        if self.done:
            self.held_out = self._scores(self.held_out)

    def _scores(self, means: np.ndarray) -> np.ndarray:
        return np.log(means + 0.02) if self.classifies else means

    def answer(self, row: np.ndarray) -> np.ndarray:
        return self._scores(self.batches[0].total(row))
