"""The ensemble that answers with classes, and the job that fits it."""

from dataclasses import dataclass

import numpy as np

from robot_learning.models.ensemble.blending import (
    fit_class_weights,
    normalised_exp,
    usual_class_weights,
)
from robot_learning.models.ensemble.expert import Expert
from robot_learning.models.ensemble.familiarity import Familiarity
from robot_learning.models.ensemble.fitted import FittedEnsemble, fit_experts
from robot_learning.models.ensemble.folded import FoldedData
from robot_learning.models.ensemble.standard import Standard
from robot_learning.numerics.jobs import Job, Sliced
from robot_learning.saving.state import fields


def _without(rows: np.ndarray, columns: list[int]) -> np.ndarray:
    return np.ascontiguousarray(np.delete(rows, columns, axis=1)) if columns else rows


class ClassEnsemble(FittedEnsemble):
    """Its `scores` are the accuracy, and then each class's recall, or -1 if it was not checked."""

    saved = fields('classes', 'weights', 'context', familiarity=Familiarity)

    def __init__(self, standard: Standard, experts: list[Expert], classes: int) -> None:
        super().__init__(standard, experts)
        # For each of its own classes, the number that the class has now, or -1 if forgotten.
        self.classes = np.arange(classes)
        self.weights = usual_class_weights(len(experts))
        self.familiarity: Familiarity | None = None
        # The columns that the experts do not read.
        self.context: list[int] = []

    def answer(self, rows: np.ndarray, classes: int) -> np.ndarray:
        """Return a probability for each of the present classes: 0 for one that it never met."""
        rows, count = self.standard.apply(rows), len(rows)
        scores, read = np.zeros((count, len(self.classes))), _without(rows, self.context)
        for weight, expert in zip(self.weights.tolist(), self.experts):
            if weight:
                scores += weight * expert.answer(read)
        shares = normalised_exp(scores)
        if self.familiarity:
            # Away from all that was taught it is left to guess, though the order stays.
            known = self.familiarity.of(rows)
            shares = known * shares + (1 - known) / len(self.classes)
        cells = np.arange(1, count * (classes + 1), classes + 1)[:, None] + self.classes
        sums = np.bincount(cells.ravel(), shares.ravel() + 1e-12, count * (classes + 1))
        answers = sums.reshape(count, -1)[:, 1:]
        return answers / np.maximum(answers.sum(axis=1, keepdims=True), 1e-300)

    def recalls(self, classes: int) -> np.ndarray:
        """Return the held-out recall of each of the present classes, or NaN."""
        recalls = np.full(classes + 1, np.nan)
        if self.checks:
            recalls[self.classes] = self.scores[1:]
        return np.where(recalls < 0, np.nan, recalls)[:-1]

    def drop_class(self, number: int, heir: int | None) -> None:
        self.classes[self.classes == number] = -1 if heir is None else heir
        self.classes[self.classes > number] -= 1


@dataclass(eq=False)
class ClassRefit(Job[list[ClassEnsemble]]):
    """With `checks`, the experts are weighed on held-out rows."""

    saved = fields(
        'rows', 'numbers', 'weights', 'classes', 'experts', 'checks', 'budget', 'seed', 'context'
    )
    rows: np.ndarray
    numbers: np.ndarray
    weights: np.ndarray
    classes: int
    experts: list[str]
    checks: bool
    budget: float
    seed: int
    context: list[int]

    def work(self) -> Sliced[list[ClassEnsemble]]:
        standard = Standard(self.rows, self.weights)
        truths = np.eye(self.classes, dtype=np.float32)[self.numbers]
        rows = standard.apply(self.rows)
        data = FoldedData(
            _without(rows, self.context), truths, self.weights, classifies=True, budget=self.budget
        )
        if self.checks:
            data.hold_out()
        yield 0.5 + self.rows.size * 1.5e-5
        fits = yield from fit_experts(data, self.experts, np.random.default_rng(self.seed))
        ensemble = ClassEnsemble(standard, [fit.expert for fit in fits], self.classes)
        ensemble.context = self.context
        if not data.fold_count:
            return [ensemble]
        scores = np.array([fit.held_out for fit in fits])
        truths, shares = data.targets[data.checked], data.checked_weights
        ensemble.weights = weights = yield from fit_class_weights(scores, truths, shares)
        ensemble.familiarity = Familiarity(data, rows)
        right = shares * (np.tensordot(weights, scores, 1).argmax(1) == truths.argmax(1))
        masses = shares @ truths
        recalls = np.where(masses > 0, right @ truths / (masses + 1e-30), -1.0)
        ensemble.checks, ensemble.scores = len(shares), np.array([right.sum(), *recalls])
        ensemble.shares = (weights + 1e-12) / (weights + 1e-12).sum()
        return [ensemble]
