"""Boosted trees."""

import numpy as np

from robot_learning.models.ensemble.ensemble import Ensemble
from robot_learning.models.ensemble.expert import tempered
from robot_learning.models.ensemble.growth import Growth
from robot_learning.models.ensemble.lesson import FOLDS, Lesson

BOOSTING_ROUNDS, BOOSTING_DEPTH, BOOSTING_ROWS = 100, 5, 700
BOOSTING_RATE, BOOSTING_PATIENCE = 0.2, 30


class Boosting(Ensemble):
    """Shallow trees that each mend what those before got wrong: one chain for each fold.

    A tree's leaves hold all classes or targets. The chains end where their held-out loss is least.
    """

    name = 'boosted_trees'
    saved = ('totals', 'best_rounds', 'best_loss')
    depth = BOOSTING_DEPTH

    def __init__(self, lesson: Lesson) -> None:
        super().__init__(lesson)
        # Each chain's answers so far, with shape (targets, chains, rows).
        self.totals: np.ndarray = np.zeros(
            (lesson.targets.shape[1], FOLDS, len(lesson.rows)), np.float32
        )
        self.best_rounds, self.best_loss = 0, 1e30

    def _slopes_and_curvatures(self, lesson: Lesson) -> tuple[np.ndarray, np.ndarray]:
        weights = lesson.training_weights(np.arange(FOLDS)).astype(np.float32)
        truths = np.ascontiguousarray(lesson.targets.T)[:, None]
        if not self.classifies:
            return (truths - self.totals) * weights, weights[None]
        shares = np.exp(self.totals - self.totals.max(axis=0))
        shares /= shares.sum(axis=0)
        return (truths - shares) * weights, shares * (1 - shares) * weights

    def plant(self, lesson: Lesson, random: np.random.Generator) -> Growth:
        slopes, curvatures = self._slopes_and_curvatures(lesson)
        masses = curvatures.mean(axis=0)
        # Splits are sought among a sample that favours the rows which are still wrong.
        needs = np.sqrt(np.einsum('tcn,tcn->cn', slopes, slopes)) + 0.1 * masses
        rows = BOOSTING_ROWS * lesson.effort
        chances = np.minimum(needs * (rows / (needs.sum(axis=1, keepdims=True) + 1e-12)), 0.9)
        picked = random.random(chances.shape) < chances
        width = lesson.rows.shape[1]
        return Growth(
            picked,
            (slopes[:, picked] / chances[picked]).T,
            masses[picked] / chances[picked],
            self.menus(np.arange(FOLDS), width, random),
            random,
            tries=min(2 * width + 2, 32),
            least_rows=2 if self.classifies else 4,
            damping=1.0,
        )

    def harvest(self, lesson: Lesson, growth: Growth, leaves: np.ndarray) -> None:
        grove = growth.grove
        slopes, curvatures = self._slopes_and_curvatures(lesson)
        damping = 0.5 if self.classifies else 3.0
        steps = grove.sums(leaves, slopes) / (grove.sums(leaves, curvatures) + damping)
        steps = (BOOSTING_RATE * steps.clip(-10, 10)).astype(np.float32)
        self.totals += steps.T.take(leaves, axis=1)
        grove.values = steps / FOLDS
        self.batches.append(grove)
        self.gains += growth.gains
        unseen = self.totals[:, lesson.folds[lesson.checked], lesson.checked].T.astype(float)
        loss = self._loss(lesson, unseen)
        if loss < 0.998 * self.best_loss - 1e-4:
            self.best_rounds, self.best_loss = len(self.batches), loss
            self.held_out = self._scores(unseen)
        rounds = len(self.batches)
        if rounds >= min(BOOSTING_ROUNDS * lesson.effort, self.best_rounds + BOOSTING_PATIENCE):
            self.done, self.totals = True, np.zeros(0)
            del self.batches[self.best_rounds :]

    def _loss(self, lesson: Lesson, unseen: np.ndarray) -> float:
        if not lesson.fold_count:
            return 0.0
        if self.classifies:
            unseen = np.exp(unseen - unseen.max(axis=1, keepdims=True))
            unseen /= unseen.sum(axis=1, keepdims=True)
        errors = np.square(unseen - lesson.targets[lesson.checked]).mean(axis=1)
        return float(lesson.checked_weights @ errors)

    def _scores(self, totals: np.ndarray) -> np.ndarray:
        return 2 * tempered(totals) if self.classifies else totals

    def answer(self, row: np.ndarray) -> np.ndarray:
        return self._scores(self.batches[0].total(row))
