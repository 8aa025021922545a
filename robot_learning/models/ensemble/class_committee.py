"""The committee that answers with classes."""

import numpy as np

from robot_learning.models.ensemble.committee import Committee
from robot_learning.models.ensemble.lesson import Lesson
from robot_learning.models.ensemble.pools import ClassPool
from robot_learning.models.ensemble.standard import Standard


class ClassCommittee(Committee):
    """Its `scores` are the accuracy, and then each class's recall, or -1 if it was not checked."""

    saved = ('classes', 'pool')

    def __init__(self, standard: Standard, lesson: Lesson, names: list[str]) -> None:
        super().__init__(standard, lesson, names)
        # For each of its own classes, the number that the class has now, or -1 if forgotten.
        self.classes = np.arange(lesson.targets.shape[1])
        self.pool = ClassPool(len(names))

    def pool_experts(self, lesson: Lesson) -> bool:
        if lesson.fold_count:
            scores = np.array([expert.held_out for expert in self.experts])
            truths, shares = lesson.targets[lesson.checked], lesson.checked_weights
            if not self.pool.improve(scores, truths, shares):
                return False
            right = shares * (self.pool.probabilities(scores).argmax(1) == truths.argmax(1))
            masses = shares @ truths
            recalls = right @ truths / (masses + 1e-30)
            recalls[masses == 0] = -1.0
            self.checks, self.scores = len(shares), np.array([right.sum(), *recalls])
        weights = self.pool.weights + 1e-12
        self.shares = weights / weights.sum()
        return True

    def answer(self, row: np.ndarray, classes: int) -> np.ndarray:
        """Return a probability for each of the present classes: 0 for one that it never met."""
        row = self.standard.apply(row)
        scores = np.zeros((len(self.experts), len(self.classes)))
        for number in np.flatnonzero(self.pool.weights):
            scores[number] = self.experts[number].answer(row)
        answers = self.pool.probabilities(scores)
        answers = np.bincount(self.classes + 1, answers + 1e-12, classes + 1)[1:]
        return answers / (answers.sum() or 1.0)

    def recalls(self, classes: int) -> np.ndarray:
        """Return the held-out recall of each of the present classes, or NaN."""
        recalls = np.full(classes + 1, np.nan)
        if self.checks:
            recalls[self.classes] = self.scores[1:]
        return np.where(recalls < 0, np.nan, recalls)[:-1]

    def drop_class(self, number: int, heir: int | None) -> None:
        self.classes[self.classes == number] = -1 if heir is None else heir
        self.classes[self.classes > number] -= 1
