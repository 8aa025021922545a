"""The panel that learns numbers."""

from typing import Any

import numpy as np

from robot_learning.models.ensemble.lesson import Lesson
from robot_learning.models.ensemble.nearby import Nearby
from robot_learning.models.ensemble.number_committee import NumberCommittee, with_era
from robot_learning.models.ensemble.panel import Panel
from robot_learning.models.ensemble.standard import Standard

# Targets share a committee if that leaves each of them this share of its rows.
TOGETHER_SHARE = 0.6
# At shorter intervals between samples, in seconds, only the best experts are asked.
HURRIED_PERIOD = 0.006


def companies(known: np.ndarray) -> list[list[int]]:
    """Group the targets that are mostly known in the same rows, leaving out those never known.

    >>> companies(np.array([[True, True, False], [True, True, False], [False, True, True]]))
    [[1, 0], [2]]
    """
    counts = known.sum(axis=0)
    groups: list[list[int]] = []
    for target in np.argsort(-counts, kind='stable')[: np.count_nonzero(counts)].tolist():
        for group in groups:
            if known[:, [*group, target]].all(axis=1).sum() >= TOGETHER_SHARE * counts[group[0]]:
                group.append(target)
                break
        else:
            groups.append([target])
    return groups


class NumberPanel(Panel[NumberCommittee]):
    """Has a committee for each company of targets."""

    stand_in_share = 0.6

    def reset_caches(self) -> None:
        super().reset_caches()
        for committee in self.stand_ins or self.committees:
            committee.recall(self.memory.rows, self.memory.truths, self.memory.births)
        # The latest question and its answer, which `learn` would otherwise work out again.
        self._asked: tuple[bytes, np.ndarray] | None = None

    def convene(self, *, stand_in: bool) -> list[NumberCommittee]:
        memory = self.memory
        known, trusts = np.isfinite(memory.truths), memory.trusts()
        era = memory.eras[-1] if memory.eras else None
        groups, committees = companies(known), []
        for targets in groups:
            mine = known[:, targets].all(axis=1)
            rows, truths, weights = (
                with_era(memory.rows, memory.births, era)[mine],
                memory.truths[mine][:, targets],
                trusts[mine],
            )
            standard, target_standard = Standard(rows, weights), Standard(truths, weights)
            lesson = Lesson(
                standard.apply(rows),
                target_standard.unbounded(truths),
                weights,
                classifies=False,
                budget=self.budget / len(groups),
                hurried=self.period < HURRIED_PERIOD * len(groups) / self.budget,
            )
            if not stand_in:
                lesson.hold_out()
            experts = list(self.experts) if lesson.fold_count else [Nearby.name]
            committees.append(
                NumberCommittee(
                    standard, lesson, experts, targets, target_standard, memory.births[mine], era
                )
            )
        return committees

    def review(self) -> None:
        stood_in = bool(self.stand_ins)
        super().review()
        if stood_in or self.stand_ins:
            self.reset_caches()

    def answer(self, row: np.ndarray) -> np.ndarray | None:
        """Return the values and, below them, the deviations. A target not yet met has NaN."""
        committees = self.stand_ins or self.committees
        if not committees:
            return None
        if self._asked is None or self._asked[0] != row.tobytes():
            answer = np.full((2, self.memory.truths.shape[1]), np.nan)
            for committee in committees:
                answer[:, committee.targets] = committee.answer(row)
            self._asked = row.tobytes(), answer
        return self._asked[1]

    def learn(self, row: np.ndarray, truths: list[float]) -> None:
        targets = np.array(truths)
        answer = None if self.stand_ins else self.answer(row)
        if answer is not None:
            misses = np.abs(answer[0] - targets) / (answer[1] + 1e-100)
            misses = misses[np.isfinite(misses)]
            if len(misses):
                self.notice(bool(np.square(misses).mean() > 4), 0.0)
        thinned = self.remember(row, 0, truths, 1.0)
        answering, self._asked = self.stand_ins or self.committees, None
        if self._speaks_first(targets, answering) or (thinned and self._has_lost_a_target()):
            self.committees, self.successors, self.fitted_to = [], [], 0
            self.taught, self.reviewed = [1], [0]
        elif thinned:
            self.reset_caches()
        else:
            for committee in answering:
                committee.append(row, targets)
        self.review_if_due(0)

    @staticmethod
    def _speaks_first(targets: np.ndarray, committees: list[NumberCommittee]) -> bool:
        answered = [target for committee in committees for target in committee.targets]
        return len(answered) < len(targets) and bool(
            np.isfinite(np.delete(targets, np.array(answered, dtype=int))).any()
        )

    def _has_lost_a_target(self) -> bool:
        """Whether the last rows of a target that hardly ever speaks have been dropped."""
        known = np.isfinite(self.memory.truths)
        committees = (*self.committees, *self.stand_ins, *self.successors)
        return not all(known[:, each.targets].all(axis=1).any() for each in committees)

    def held_out(self, names: list[str]) -> dict[str, Any]:
        errors: list[float] = []
        each: dict[str, float] = {}
        for committee in (each for each in self.committees if each.checks):
            errors += committee.scores.tolist()
            sizes = np.sqrt(committee.scores) * committee.target_standard.deviation
            each.update(zip((names[target] for target in committee.targets), sizes.tolist()))
        return {
            'measure': 'normalised_error',
            'score': float(np.mean(errors)) if errors else None,
            'each': each,
        }
