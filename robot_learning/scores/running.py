"""Running scores, each beside the baselines that show whether it means anything."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from operator import eq
from typing import Any

import numpy as np
from scipy.linalg.blas import ddot

from robot_learning.numerics.stacking import table_of
from robot_learning.saving.state import Saved, fields

# The recent scores cover about this many samples.
RECENT_SAMPLES = 100
MOST_CLASSES = 1024


@lru_cache(maxsize=128)
def _fading(count: int) -> np.ndarray:
    """Return what the mean before a block counts for after it, and then each of its values."""
    kept = (1 - 1 / RECENT_SAMPLES) ** np.arange(count, -1, -1)
    kept[1:] /= RECENT_SAMPLES
    return kept


def recent_mean(mean: float, before: int, values: np.ndarray) -> float:
    """Extend a mean of `before` values: plainly over the first hundred, and fading from then on."""
    if before < RECENT_SAMPLES:
        first, values = np.split(values, [RECENT_SAMPLES - before])
        mean += float((first - mean).sum()) / (before + len(first))
    weights = _fading(len(values))
    return float(weights[0] * mean + weights[1:].dot(values))


class ClassScores(Saved):
    """Labels come in runs, so repeating the last one is the baseline to beat.

    >>> scores = ClassScores()
    >>> scores.add_many(['ice', 'ice', 'snow', 'snow'], ['ice', 'snow', 'snow', 'snow'])
    >>> scores.summary()['accuracy'], scores.summary()['baseline_repeat_last']
    (0.75, 0.5)
    """

    saved = fields('confusion', 'count', 'correct', 'repeats', 'last', 'recent')

    def __init__(self) -> None:
        # confusion[truth][answer]
        self.confusion: dict[str, dict[str, int]] = {}
        self.count = self.correct = self.repeats = 0
        self.last = ''
        self.recent = 0.0

    def add_many(self, answers: Sequence[str | None], truths: Sequence[str | None]) -> None:
        """Score answers in order. Those without a truth do not count."""
        if None in truths:
            answers = [answer for answer, truth in zip(answers, truths) if truth is not None]
        names = list(filter(None, truths))
        if not names:
            return
        right = np.frombuffer(bytes(map(eq, names, answers)), np.uint8)
        self.recent = recent_mean(self.recent, self.count, right)
        self.count += len(names)
        self.repeats += sum(map(eq, names, [self.last, *names]))
        self.last = names[-1]
        for (truth, label), count in Counter(zip(names, answers)).items():
            self._count(truth, label or '', count)

    def _count(self, truth: str, answer: str, count: int) -> None:
        if answer == truth:
            self.correct += count
        if truth in self.confusion or len(self.confusion) < MOST_CLASSES:
            given = self.confusion.setdefault(truth, {})
            given[answer] = given.get(answer, 0) + count

    def merge(self, other: 'ClassScores') -> None:
        """Count the answers of another run too."""
        self.count += other.count
        self.repeats += other.repeats
        for truth, answers in other.confusion.items():
            for answer, count in answers.items():
                self._count(truth, answer, count)

    def emptied(self) -> 'ClassScores':
        return ClassScores()

    def rename(self, old: str, new: str) -> None:
        """Count one class as another, as if it always had been."""
        names, before, self.confusion = {old: new}, self.confusion, {}
        for truth, answers in before.items():
            given = self.confusion.setdefault(names.get(truth, truth), {})
            for answer, count in answers.items():
                if {truth, answer} == {old, new}:
                    self.correct += count
                answer = names.get(answer, answer)
                given[answer] = given.get(answer, 0) + count
        self.last = names.get(self.last, self.last)

    @property
    def loss(self) -> float:
        """Summed over all samples."""
        return self.count - self.correct

    def summary(self) -> dict[str, Any]:
        if not self.count:
            return {'scored': 0}
        totals = {truth: sum(answers.values()) for truth, answers in self.confusion.items()}
        recalls = {truth: self.confusion[truth].get(truth, 0) / n for truth, n in totals.items()}
        return {
            'scored': self.count,
            'accuracy': self.correct / self.count,
            'balanced_accuracy': sum(recalls.values()) / len(recalls),
            'recent_accuracy': self.recent,
            'baseline_repeat_last': self.repeats / self.count,
            'baseline_most_common': max(totals.values()) / self.count,
            'recall': recalls,
            'confusion': self.confusion,
        }


class TargetScores(Saved):
    saved = fields('count', 'squared_error', 'repeat_error', 'recent', 'mean', 'scatter', 'last')

    def __init__(self) -> None:
        self.count = 0
        self.squared_error = self.repeat_error = self.recent = 0.0
        self.mean = self.scatter = self.last = 0.0

    def add(self, values: np.ndarray, truths: np.ndarray) -> None:
        """Score one or more answers in order, none of them missing."""
        count, before = len(truths), self.count
        errors, steps = values - truths, truths[1:] - truths[:-1]
        self.squared_error += ddot(errors, errors)
        self.recent = recent_mean(self.recent, before, errors * errors)
        self.repeat_error += ddot(steps, steps) if count > 1 else 0.0
        if before:
            self.repeat_error += (float(truths[0]) - self.last) ** 2
        self.last = float(truths[-1])
        # Chan's formula, about the block's last value so that a constant target stays constant.
        offsets = truths - self.last
        offset = float(np.add.reduce(offsets)) / count
        offsets -= offset
        self._pool(count, self.last + offset, ddot(offsets, offsets))

    def _pool(self, count: int, mean: float, scatter: float) -> None:
        before, shift = self.count, mean - self.mean
        self.count += count
        self.mean += shift * count / self.count
        self.scatter += scatter + shift * shift * before * count / self.count

    def merge(self, other: 'TargetScores') -> None:
        self.squared_error += other.squared_error
        self.repeat_error += other.repeat_error
        if other.count:
            self._pool(other.count, other.mean, other.scatter)

    def summary(self) -> dict[str, float]:
        return {
            'scored': self.count,
            'rmse': math.sqrt(self.squared_error / self.count),
            'recent_rmse': math.sqrt(self.recent),
            'baseline_repeat_last': math.sqrt(self.repeat_error / max(self.count - 1, 1)),
            'baseline_mean': math.sqrt(self.scatter / self.count),
        }


class ValueScores(Saved):
    """Errors in each target's own units, beside those of its last value and of its mean."""

    saved = fields('names', 'count', targets=TargetScores)

    def __init__(self) -> None:
        self.names: list[str] = []
        self.targets: list[TargetScores] = []
        self.count = 0

    def emptied(self) -> 'ValueScores':
        empty = ValueScores()
        empty.add_targets(self.names)
        return empty

    def add_targets(self, names: Sequence[str]) -> None:
        self.names += names
        self.targets += [TargetScores() for _ in names]

    def add_many(self, values: np.ndarray, truths: Sequence[Sequence[float] | None]) -> None:
        """Score (n, targets) answers in order. NaN on either side, or no truth, does not count."""
        if None in truths:
            values = values[[truth is not None for truth in truths]]
            truths = [truth for truth in truths if truth is not None]
        if truths:
            self.add(values, table_of(truths))

    def add(self, values: np.ndarray, truths: np.ndarray) -> None:
        """Score one or more answers, each of which has a truth for some target."""
        self.count += len(truths)
        for scores, given, true in zip(self.targets, values.T, truths.T):
            if math.isnan(ddot(given, true)):
                known = ~np.isnan(given + true)
                given, true = given[known], true[known]
            if len(true):
                scores.add(given, true)

    def merge(self, other: 'ValueScores') -> None:
        """Count the answers of another run too."""
        self.add_targets([name for name in other.names if name not in self.names])
        self.count += other.count
        for name, scores in zip(other.names, other.targets):
            self.targets[self.names.index(name)].merge(scores)

    def summary(self) -> dict[str, Any]:
        each = {name: t.summary() for name, t in zip(self.names, self.targets) if t.count}
        if not each:
            return {'scored': 0}
        overall = {
            key: math.sqrt(sum(scores[key] ** 2 for scores in each.values()) / len(each))
            for key in ('rmse', 'recent_rmse', 'baseline_repeat_last', 'baseline_mean')
        }
        shares = [t.squared_error / t.scatter for t in self.targets if t.scatter]
        if shares:
            overall['normalised_mse'] = sum(shares) / len(shares)
        return {'scored': self.count, **overall, 'targets': each}
