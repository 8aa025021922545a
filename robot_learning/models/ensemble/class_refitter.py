"""The refitter for classes."""

from typing import Any

import numpy as np

from robot_learning.models.ensemble.class_ensemble import ClassEnsemble, ClassRefit
from robot_learning.models.ensemble.refitter import STAND_IN_SHARE, Refitter
from robot_learning.models.ensemble.solved import Ridge
from robot_learning.numerics.sampling import evenly, inclusion
from robot_learning.saving.state import fields

STAND_IN_ROWS = 500
# Bounds a refit's rows times classes, and so the length of its slices.
MOST_SCORES = 200_000
# The stand-in has the whole say on a class of which this share is unseen.
WHOLLY_UNSEEN = 0.9
# Neighbouring samples err together, so only these of a stretch with one label are evidence.
EVIDENCE_POSITIONS = (0, 4, 12, 32)
# Experts that lag further behind the teaching miss for want of samples, which is no drift.
MOST_UNSEEN_FOR_DRIFT = 0.3
# This many samples without a label end a stretch.
RUN_BREAK = 5


class ClassRefitter(Refitter[ClassEnsemble]):
    """Classes are numbered in the order that they were met."""

    saved_fit = fields(ensembles=ClassEnsemble, stand_ins=ClassEnsemble)
    saved = fields('last_class', 'run_length', 'context', job=ClassRefit)

    def __init__(self, width: int, experts: list[str], scale: float, seed: int) -> None:
        super().__init__(width, experts, scale, seed)
        self.last_class, self.run_length = -1, 0
        # The columns that only tell how familiar a row is.
        self.context: list[int] = []

    def refit(self, *, stand_in: bool) -> ClassRefit:
        memory, classes = self.memory, len(self.taught)
        rows, groups = memory.rows[: memory.size], memory.group_numbers()
        trusts = self.trusts(stand_in=stand_in)
        # How long a class was taught says something of how common it is, but not all.
        priors = np.sqrt(np.bincount(groups, memory.counts[: memory.size], classes))
        weights = trusts * (priors / (np.bincount(groups, trusts, classes) + 1e-12))[groups]
        most = max(STAND_IN_ROWS, 4 * classes) if stand_in else MOST_SCORES / classes
        if len(rows) > most:
            chances = inclusion(np.sqrt(weights / priors[groups]), most)
            few = evenly(chances)
            rows, groups, weights = rows[few], groups[few], (weights / chances)[few]
        quick = stand_in or classes == 1
        return ClassRefit(
            rows.copy(),
            groups,
            weights,
            classes=classes,
            experts=[Ridge.name] if quick else self.experts,
            checks=not quick,
            budget=self.scale,
            seed=int(memory.random.integers(2**32)),
            context=self.context,
        )

    def answer(self, rows: np.ndarray) -> np.ndarray:
        """Return each class's probability."""
        classes = len(self.taught)
        first = (self.stand_ins or self.ensembles)[0].answer(rows, classes)
        if not (self.stand_ins and self.ensembles):
            return first
        # The stand-in says how likely the unseen classes are, and the ensemble shares the rest.
        say = ((self.unseen - STAND_IN_SHARE) / (WHOLLY_UNSEEN - STAND_IN_SHARE)).clip(0, 1)
        rest = (1 - say) * self.ensembles[0].answer(rows, classes) + 1e-30 * first
        left = np.maximum(1 - (say * first).sum(axis=1, keepdims=True), 0.0)
        return say * first + left * rest / rest.sum(axis=1, keepdims=True)

    def learn(self, row: np.ndarray, number: int) -> None:
        same_run = number == self.last_class and self.idle < RUN_BREAK
        self.run_length = self.run_length + 1 if same_run else 0
        self.last_class = number
        known = number < len(self.unseen) and self.unseen[number] <= MOST_UNSEEN_FOR_DRIFT
        if known and self.run_length in EVIDENCE_POSITIONS:
            ensemble, classes = self.ensembles[0], len(self.taught)
            recall = float(ensemble.recalls(classes)[number])
            if np.isfinite(recall):
                self.notice(
                    bool(ensemble.answer(row[None], classes).argmax() != number), 1 - recall
                )
        self.remember(row, number, ())
        self.review_if_due(number)

    def drop_class(self, number: int, heir: int | None = None) -> None:
        """Forget a class, or count it as its heir from now on."""
        if heir is None:
            self.memory.remove(number)
        else:
            self.memory.rename(number, heir)
        self.memory.groups = dict(enumerate(self.memory.groups.values()))
        for ensemble in self.ensembles:
            ensemble.drop_class(number, heir)
        del self.taught[number], self.reviewed[number]
        self.last_class = -1
        if not self.taught:
            self.ensembles = []
        self.drop_job()
        self.urgent = True
        self.review()

    def held_out(self, names: list[str]) -> dict[str, Any]:
        ensemble = self.ensembles[0]
        recalls = zip(names, ensemble.recalls(len(names)).tolist())
        return {
            'measure': 'accuracy',
            'score': float(ensemble.scores[0]) if ensemble.checks else None,
            'each': {name: recall for name, recall in recalls if np.isfinite(recall)},
        }
