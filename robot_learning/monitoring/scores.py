"""Running scores, each beside the baselines that show whether it means anything."""

import math
from collections.abc import Sequence
from typing import Any

from robot_learning.saving.state import Saved

# The recent scores cover about this many samples.
RECENT_SAMPLES = 100
MOST_CLASSES = 1024


class ClassScores(Saved):
    """Labels come in runs, so repeating the last one is the baseline to beat.

    >>> scores = ClassScores()
    >>> for answer, truth in [('ice', 'ice'), ('ice', 'snow'), ('snow', 'snow'), ('snow', 'snow')]:
    ...     scores.add(answer, truth)
    >>> scores.summary()['accuracy'], scores.summary()['baseline_repeat_last']
    (0.75, 0.5)
    """

    saved = ('confusion', 'count', 'correct', 'repeats', 'last', 'recent')

    def __init__(self) -> None:
        # confusion[truth][answer]
        self.confusion: dict[str, dict[str, int]] = {}
        self.count = self.correct = self.repeats = 0
        self.last = ''
        self.recent = 0.0

    def add(self, answer: str, truth: str) -> None:
        self.count += 1
        right = answer == truth
        self.correct += right
        self.repeats += truth == self.last
        self.last = truth
        self.recent += (right - self.recent) / min(self.count, RECENT_SAMPLES)
        if truth in self.confusion or len(self.confusion) < MOST_CLASSES:
            answers = self.confusion.setdefault(truth, {})
            answers[answer] = answers.get(answer, 0) + 1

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
    saved = ('count', 'squared_error', 'repeat_error', 'recent', 'mean', 'scatter', 'last')

    def __init__(self) -> None:
        self.count = 0
        self.squared_error = self.repeat_error = self.recent = 0.0
        self.mean = self.scatter = self.last = 0.0

    def add(self, value: float, truth: float) -> None:
        self.count = count = self.count + 1
        error = (value - truth) ** 2
        self.squared_error += error
        self.recent += (error - self.recent) / (count if count < RECENT_SAMPLES else RECENT_SAMPLES)
        if count > 1:
            self.repeat_error += (truth - self.last) ** 2
        self.last = truth
        # Welford's update
        shift = truth - self.mean
        self.mean += shift / count
        self.scatter += shift * (truth - self.mean)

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

    saved = ('names', 'targets', 'count')

    def __init__(self) -> None:
        self.names: list[str] = []
        self.targets: list[TargetScores] = []
        self.count = 0

    def add_targets(self, names: Sequence[str]) -> None:
        self.names += names
        self.targets += [TargetScores() for _ in names]

    def add(self, values: Sequence[float], truths: Sequence[float]) -> None:
        self.count += 1
        for scores, value, truth in zip(self.targets, values, truths):
            if value == value and truth == truth:
                scores.add(value, truth)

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
