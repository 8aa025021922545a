"""The panel that learns classes."""

from typing import Any

import numpy as np

from robot_learning.models.ensemble.class_committee import ClassCommittee
from robot_learning.models.ensemble.contradiction import old_rows_mislead
from robot_learning.models.ensemble.lesson import Lesson
from robot_learning.models.ensemble.panel import Panel
from robot_learning.models.ensemble.solved import Ridge
from robot_learning.models.ensemble.standard import Standard
from robot_learning.numerics.sampling import evenly, inclusion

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


class ClassPanel(Panel[ClassCommittee]):
    """Classes are numbered in the order that they were met."""

    saved = ('last_class', 'run_length')
    stand_in_share = 0.6

    def __init__(self, width: int, experts: list[Any], budget: float, seed: int) -> None:
        super().__init__(width, experts, budget, seed)
        self.last_class, self.run_length = -1, 0

    def convene(self, *, stand_in: bool) -> list[ClassCommittee]:
        memory, classes = self.memory, len(self.taught)
        rows, groups = memory.rows, memory.groups
        # A stand-in answers for a short while, and may act on the mere suspicion of a drift.
        trusts = memory.trusts() if stand_in or self._has_drifted() else memory.freshness
        # How long a class was taught says something of how common it is, but not all.
        priors = np.sqrt(np.bincount(groups, memory.counts, classes))
        weights = trusts * (priors / (np.bincount(groups, trusts, classes) + 1e-12))[groups]
        most = max(STAND_IN_ROWS, 4 * classes) if stand_in else MOST_SCORES / classes
        if len(rows) > most:
            chances = inclusion(np.sqrt(weights / priors[groups]), most)
            few = evenly(chances)
            rows, groups, weights = rows[few], groups[few], (weights / chances)[few]
        standard = Standard(rows, weights)
        truths = np.eye(classes, dtype=np.float32)[groups]
        lesson = Lesson(standard.apply(rows), truths, weights, classifies=True, budget=self.budget)
        if stand_in or classes == 1:
            return [ClassCommittee(standard, lesson, [Ridge.name])]
        lesson.hold_out()
        return [ClassCommittee(standard, lesson, list(self.experts))]

    def _has_drifted(self) -> bool:
        memory = self.memory
        if not memory.eras:
            return False
        rows = Standard(memory.rows, memory.freshness).apply(memory.rows)
        return old_rows_mislead(rows, memory.groups, memory.births < memory.eras[-1])

    def answer(self, row: np.ndarray) -> np.ndarray | None:
        """Return each class's probability."""
        classes = len(self.taught)
        if not self.stand_ins:
            return self.committees[0].answer(row, classes) if self.committees else None
        quick = self.stand_ins[0].answer(row, classes)
        if not self.committees:
            return quick
        # The stand-in says how likely the unseen classes are, and the committee shares the rest.
        say = ((self.unseen - self.stand_in_share) / (WHOLLY_UNSEEN - self.stand_in_share)).clip(
            0, 1
        )
        rest = (1 - say) * self.committees[0].answer(row, classes) + 1e-30 * quick
        return say * quick + max(1 - say @ quick, 0.0) * rest / rest.sum()

    def learn(self, row: np.ndarray, number: int) -> None:
        same_run = number == self.last_class and self.idle < RUN_BREAK
        self.run_length = self.run_length + 1 if same_run else 0
        self.last_class = number
        known = number < len(self.unseen) and self.unseen[number] <= MOST_UNSEEN_FOR_DRIFT
        if known and self.run_length in EVIDENCE_POSITIONS:
            committee, classes = self.committees[0], len(self.taught)
            recall = float(committee.recalls(classes)[number])
            if np.isfinite(recall):
                self.notice(bool(committee.answer(row, classes).argmax() != number), 1 - recall)
        self.remember(row, number, [], 1.0)
        self.review_if_due(number)

    def drop_class(self, number: int, heir: int | None = None) -> None:
        """Forget a class, or count it as its heir from now on."""
        self.memory.drop_group(number, heir)
        for committee in self.committees:
            committee.drop_class(number, heir)
        del self.taught[number], self.reviewed[number]
        self.last_class = -1
        if not self.taught:
            self.committees = []
        self.invalidate()

    def held_out(self, names: list[str]) -> dict[str, Any]:
        committee = self.committees[0]
        recalls = zip(names, committee.recalls(len(names)).tolist())
        return {
            'measure': 'accuracy',
            'score': float(committee.scores[0]) if committee.checks else None,
            'each': {name: recall for name, recall in recalls if np.isfinite(recall)},
        }
