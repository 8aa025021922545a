"""Scores over one fixed set of rows, in which a row without an answer is never an advantage."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from robot_learning.errors import RobotLearningError
from robot_learning.models.base import Prediction
from robot_learning.offline.tuning.holdout import Holdout
from robot_learning.text import listed

Answers = Sequence[Prediction | None]
REMEDY = 'Name recordings to score on with --test.'


class Measure:
    title: str
    layout = '.3f'
    lower_is_better = False
    baseline_name: str
    baseline: float
    warnings: Sequence[str] = ()

    def score(self, answers: Answers) -> float:
        """Take one answer, or None, for each held-out row."""
        raise NotImplementedError


class MeanRecall(Measure):
    """No answer is a wrong answer."""

    title, layout, baseline_name = 'mean recall', '.1%', 'always the same class'

    def __init__(self, holdout: Holdout) -> None:
        self.truths, self.totals = holdout.truths, Counter(holdout.truths)
        self.baseline = 1 / len(self.totals)
        taught, tested = set(holdout.taught_truths), set(self.totals)
        if not taught & tested:
            raise RobotLearningError(
                f'Holding out {holdout.description} tests only {listed(sorted(tested))}, '
                f'which would never be taught. {REMEDY}'
            )
        self.warnings = [
            f'{wording}: {listed(sorted(names))}. {REMEDY}'
            for wording, names in (
                ('Not in the held-out rows, so not scored', taught - tested),
                ('Only in the held-out rows, so always wrong', tested - taught),
            )
            if names
        ]

    def score(self, answers: Answers) -> float:
        right = Counter(
            t for t, answer in zip(self.truths, answers) if answer and answer.label == t
        )
        return sum(right[name] / total for name, total in self.totals.items()) / len(self.totals)


class NormalisedError(Measure):
    """Squared error over variance, averaged over the targets. No answer is the taught mean."""

    title, layout, baseline_name = 'normalised error', '.4g', 'the mean of what was taught'
    lower_is_better = True

    def __init__(self, holdout: Holdout) -> None:
        names = sorted(set().union(*holdout.truths) & set().union(*holdout.taught_truths))
        truths = _table(holdout.truths, names)
        varies = np.nanmax(truths, axis=0) > np.nanmin(truths, axis=0)
        if not varies.any():
            raise RobotLearningError(f'No taught target changes in the held-out rows. {REMEDY}')
        self.names = [name for name, used in zip(names, varies) if used]
        if still := sorted(set(names) - set(self.names)):
            self.warnings = [f'Constant in the held-out rows, so not scored: {listed(still)}.']
        self.truths = truths[:, varies]
        self.means = np.nanmean(_table(holdout.taught_truths, self.names), axis=0)
        self.baseline = self.score([None] * len(truths))

    def score(self, answers: Answers) -> float:
        values = _table([dict(zip(a.names, a.values)) if a else {} for a in answers], self.names)
        errors = np.where(np.isnan(values), self.means, values) - self.truths
        return float(np.mean(np.nanmean(errors**2, axis=0) / np.nanvar(self.truths, axis=0)))


def _table(rows: Sequence[dict[str, Any]], names: Sequence[str]) -> np.ndarray:
    return np.array([[row.get(name, np.nan) for name in names] for row in rows])


class Auroc(Measure):
    """The chance that a faulty row is more novel than a normal one. No answer loses every pair."""

    title, baseline_name, baseline = 'AUROC', 'chance', 0.5

    def __init__(self, holdout: Holdout) -> None:
        self.faults = np.array(holdout.truths, dtype=bool)
        if self.faults.all() or not self.faults.any():
            raise RobotLearningError(
                f'AUROC needs faulty and normal rows, but `alarm_truth` never changes in '
                f'{holdout.description}. {REMEDY}'
            )

    def score(self, answers: Answers) -> float:
        novelty = np.array([answer and answer.novelty for answer in answers], dtype=float)
        known = ~np.isnan(novelty)
        normal, faulty = np.sort(novelty[known & ~self.faults]), novelty[known & self.faults]
        wins = (normal.searchsorted(faulty, 'left') + normal.searchsorted(faulty, 'right')) / 2
        return float(wins.sum() / self.faults.sum() / (~self.faults).sum())


MEASURES = {'classify': MeanRecall, 'regress': NormalisedError, 'describe': Auroc}
