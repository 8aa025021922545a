"""How a classifier's answers behave for whoever acts on them: how honest, calm and prompt."""

from collections import Counter
from collections.abc import Sequence
from itertools import compress, count
from operator import ne
from typing import Any

import numpy as np

from robot_learning.scores.running import ClassScores

BINS = 10


class Calibration:
    """Confidence against accuracy.

    >>> calibration = Calibration()
    >>> calibration.add([0.75, 0.75], ['ice', 'ice'], ['ice', 'snow'])
    >>> calibration.summary()['error']
    0.25
    """

    def __init__(self) -> None:
        # The count, the summed confidence and the right answers of each bin.
        self._sums = np.zeros((3, BINS))

    def add(self, confidences: list[float], answers: list[Any], truths: list[Any]) -> None:
        """Answers without a truth do not count."""
        known = np.frombuffer(bytes(map(bool, truths)), bool)
        right = ~_differ(answers, truths)[known]
        sure = np.nan_to_num(confidences)[known].clip(0, 1)
        bins = np.minimum(sure * BINS, BINS - 1).astype(int)
        self._sums += [np.bincount(bins, each, BINS) for each in (None, sure, right)]

    def summary(self) -> dict[str, Any]:
        counts, sure, right = self._sums[:, self._sums[0] > 0]
        return {
            'error': float(np.abs(sure - right).sum() / counts.sum()),
            'bins': [
                {'count': int(n), 'confidence': float(s / n), 'accuracy': float(r / n)}
                for n, s, r in zip(counts, sure, right)
            ],
        }


class LabelTimeline:
    """Every answer against the label at its own moment, also where a window spans a change.

    >>> timeline = LabelTimeline()
    >>> timeline.add(np.arange(4), list('aaab'), list('abbb'))
    >>> timeline.summary(seconds=60)['accuracy'], timeline.summary(seconds=60)['median_delay']
    (0.5, 2.0)
    """

    def __init__(self) -> None:
        self.classes = ClassScores()
        # Counted to three digits, which bounds their number.
        self._delays: Counter[float] = Counter()
        self._changes = self._true_changes = 0
        self.start_over()

    def start_over(self) -> None:
        """Another recording begins, which is no change of the label."""
        self._answer: str | None = None
        self._truth: str | None = None
        # When the truth changed, or NaN unless the answer has yet to follow.
        self._changed_at = np.nan

    def add(self, times: np.ndarray, answers: list[Any], truths: list[Any]) -> None:
        self._changes += sum(map(ne, answers, [self._answer or answers[0], *answers]))
        self._answer = answers[-1]
        if None in truths:
            times = times[list(compress(count(), truths))]
            answers, truths = list(compress(answers, truths)), list(filter(None, truths))
        if truths:
            self.classes.add_many(answers, truths)
            self._time_changes(times, answers, truths)

    def _time_changes(self, times: np.ndarray, answers: list[Any], truths: list[str]) -> None:
        changed = _differ(truths, [self._truth or truths[0], *truths])
        self._true_changes += int(changed.sum())
        self._truth = truths[-1]
        # Each run of one truth is followed at its first right answer. Run 0 began before these.
        began = np.append(self._changed_at, times[changed])
        right = ~_differ(answers, truths)
        followed, firsts = np.unique(changed.cumsum()[right], return_index=True)
        delays = np.maximum(times[right][firsts] - began[followed], 0.0)
        for delay, number in zip(*np.unique(delays[~np.isnan(delays)], return_counts=True)):
            self._delays[float(f'{delay:.3g}')] += int(number)
        began[followed] = np.nan
        self._changed_at = began[-1]

    def summary(self, seconds: float) -> dict[str, Any]:
        scores = self.classes.summary()
        summary: dict[str, Any] = {
            'scored': scores['scored'],
            'changes_per_minute': 60 * self._changes / seconds if seconds else None,
        }
        if scores['scored']:
            summary.update(
                {key: scores[key] for key in ('accuracy', 'balanced_accuracy', 'recall')},
                true_changes=self._true_changes,
                true_changes_followed=self._delays.total(),
                median_delay=_median(self._delays),
            )
        return summary


def _differ(one: Sequence[Any], other: Sequence[Any]) -> np.ndarray:
    return np.frombuffer(bytes(map(ne, one, other)), bool)


def _median(counts: Counter[float]) -> float | None:
    values = sorted(counts)
    if not values:
        return None
    return values[np.searchsorted(np.cumsum([counts[v] for v in values]), counts.total() / 2)]
