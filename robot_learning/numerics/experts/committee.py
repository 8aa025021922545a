"""Experts that are fitted to one snapshot of the memory, one after another, and then pooled."""

from typing import Any

import numpy as np

from robot_learning.numerics.experts.ensembles import Boosting, Ensemble, Forest
from robot_learning.numerics.experts.lesson import Expert, Lesson, Standard
from robot_learning.numerics.experts.nearby import Nearby
from robot_learning.numerics.experts.pools import ClassPool
from robot_learning.numerics.experts.quadratic import Quadratic
from robot_learning.numerics.experts.solved import Ridge, SparseProcess
from robot_learning.saving.state import Saved

EXPERTS = {kind.name: kind for kind in (Boosting, Forest, Ridge, SparseProcess, Quadratic, Nearby)}


class Committee(Saved):
    """Call `step` until `ready`. The lesson is dropped then, and the held-out scores remain.

    `waiting` names the experts. Trees go first, as they find which columns matter to the others.
    A list of columns in place of a name stands for a `Nearby` that reads only those.
    """

    saved: tuple[str, ...] = (
        'standard',
        'lesson',
        'waiting',
        'experts',
        'shares',
        'checks',
        'scores',
    )

    def __init__(self, standard: Standard, lesson: Lesson, waiting: list[Any]) -> None:
        self.standard, self.waiting = standard, waiting
        self.lesson: Lesson | None = lesson
        self.experts: list[Expert] = []
        # Each expert's part in the answers, the number of checked rows, and the scores on those.
        self.shares = np.zeros(0)
        self.checks = 0
        self.scores = np.zeros(0)

    @property
    def ready(self) -> bool:
        return self.lesson is None

    def step(self, random: np.random.Generator) -> float:
        """Do a little work; return about how many milliseconds it takes."""
        lesson = self.lesson
        assert lesson is not None
        if self.experts and not self.experts[-1].done:
            cost = self.experts[-1].step(lesson, random)
            if self.experts[-1].done and isinstance(self.experts[-1], Ensemble):
                self._weigh_columns(lesson)
            return cost
        if self.waiting:
            name = self.waiting.pop(0)
            begun = Nearby(lesson, name) if isinstance(name, list) else EXPERTS[name](lesson)
            self.experts.append(begun)
            return 0.1
        cost = 0.2 + len(self.experts) * self.experts[0].held_out.size * 6e-5
        if self.pool_experts(lesson):
            self.lesson = None
            for expert in self.experts:
                expert.held_out = np.zeros(0)
        return cost

    def pool_experts(self, lesson: Lesson) -> bool:
        """Improve the experts' weights; return True when they are final."""
        raise NotImplementedError

    def _weigh_columns(self, lesson: Lesson) -> None:
        gains = [e.gains.sum(axis=0) + 1e-12 for e in self.experts if isinstance(e, Ensemble)]
        relevance = np.sqrt(sum(gain / gain.sum() for gain in gains))
        # With few rows for each column the gains are chance, and would flatter the checks.
        rows, width = lesson.rows.shape
        belief = 0.85 * rows / (rows + 3 * width)
        relevance = np.square(1 - belief + belief * relevance / relevance.mean())
        lesson.relevance = relevance / relevance.mean()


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
