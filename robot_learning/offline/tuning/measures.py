"""Scores over one fixed set of rows, in which a row without an answer is never an advantage."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from robot_learning.answers.prediction import Prediction
from robot_learning.errors import RobotLearningError
from robot_learning.offline.tuning.holdout import Fold, Holdout
from robot_learning.text import listed

Answers = Sequence[Prediction | None]
REMEDY = 'Name recordings to score on with --test.'


class Measure:
    """A trial turns its answers into one mark for each row. Any set of marks gives a score."""

    title: str
    layout = '.3f'
    perfect = 1.0
    baseline_name: str
    baseline: float
    warnings: Sequence[str] = ()

    def marks(self, answers: Answers, fold: Fold) -> np.ndarray:
        """Take one answer, or None, for each of the fold's rows."""
        raise NotImplementedError

    def score(self, marks: np.ndarray, rows: range) -> float:
        """Take the marks of these rows. The score is NaN if they cannot give one."""
        raise NotImplementedError

    def shortfall(self, score: float) -> float:
        """Return how far a score is from perfect, whichever way it counts."""
        return abs(score - self.perfect)


class MeanRecall(Measure):
    """No answer is a wrong answer."""

    title, layout, baseline_name = 'mean recall', '.1%', 'always the same class'

    def __init__(self, holdout: Holdout) -> None:
        self.classes = sorted(set(holdout.truths))
        numbers = {name: number for number, name in enumerate(self.classes)}
        self.truths = np.array([numbers[name] for name in holdout.truths])
        self.baseline = 1 / len(self.classes)
        lessons = [set(truths) for truths in holdout.taught_truths]
        tests = [{holdout.truths[row] for row in fold.rows} for fold in holdout.folds]
        untested = set().union(*lessons).difference(self.classes)
        untaught = set().union(*(tested - taught for tested, taught in zip(tests, lessons)))
        if untaught == set(self.classes):
            raise RobotLearningError(
                f'Holding out {holdout.description} tests only {listed(self.classes)}, '
                f'which would never be taught. {REMEDY}'
            )
        self.warnings = [
            f'{wording}: {listed(sorted(names))}. {REMEDY}'
            for wording, names in (
                ('Not in the held-out rows, so not scored', untested),
                ('Only in the held-out rows, so always wrong', untaught),
            )
            if names
        ]

    def marks(self, answers: Answers, fold: Fold) -> np.ndarray:
        labels = [answer and (answer.steady_label or answer.label) for answer in answers]
        truths = [self.classes[number] for number in self.truths[fold.rows]]
        return np.array([label == truth for label, truth in zip(labels, truths)])

    def score(self, marks: np.ndarray, rows: range) -> float:
        right, totals = np.bincount(self.truths[rows], marks), np.bincount(self.truths[rows])
        return float(np.mean(right[totals > 0] / totals[totals > 0]))


class NormalisedError(Measure):
    """Squared error over variance, averaged over the targets. No answer is the taught mean."""

    title, layout, baseline_name = 'normalised error', '.4g', 'the mean of what was taught'
    perfect = 0.0

    def __init__(self, holdout: Holdout) -> None:
        lessons = [set().union(*truths) for truths in holdout.taught_truths]
        names = sorted(set().union(*holdout.truths).intersection(*lessons))
        truths = _table(holdout.truths, names)
        varies = np.nanmax(truths, axis=0) > np.nanmin(truths, axis=0)
        if not varies.any():
            raise RobotLearningError(f'No taught target changes in the held-out rows. {REMEDY}')
        self.names = [name for name, used in zip(names, varies) if used]
        if still := sorted(set(names) - set(self.names)):
            self.warnings = [f'Constant in the held-out rows, so not scored: {listed(still)}.']
        self.truths = truths[:, varies]
        self.means = [np.nanmean(_table(own, self.names), axis=0) for own in holdout.taught_truths]
        # Every target counts alike, however large it is and however often it has a value.
        present = np.mean(~np.isnan(self.truths), axis=0)
        self.weights = 1 / (np.nanvar(self.truths, axis=0) * present * len(self.names))
        unanswered = [self.marks([None] * len(fold.rows), fold) for fold in holdout.folds]
        self.baseline = float(np.concatenate(unanswered).mean())

    def marks(self, answers: Answers, fold: Fold) -> np.ndarray:
        values = _table([dict(zip(a.names, a.values)) if a else {} for a in answers], self.names)
        values = np.where(np.isnan(values), self.means[fold.number], values)
        return np.nansum((values - self.truths[fold.rows]) ** 2 * self.weights, axis=1)

    def score(self, marks: np.ndarray, rows: range) -> float:
        return float(marks.mean())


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

    def marks(self, answers: Answers, fold: Fold) -> np.ndarray:
        return np.array([answer and answer.novelty for answer in answers], dtype=float)

    def score(self, marks: np.ndarray, rows: range) -> float:
        faults, known = self.faults[rows], ~np.isnan(marks)
        normal, faulty = np.sort(marks[known & ~faults]), marks[known & faults]
        wins = (normal.searchsorted(faulty, 'left') + normal.searchsorted(faulty, 'right')) / 2
        pairs = int(faults.sum()) * int((~faults).sum())
        return float(wins.sum() / pairs) if pairs else math.nan


MEASURES = {'classify': MeanRecall, 'regress': NormalisedError, 'describe': Auroc}
