"""How a classifier's answers behave for whoever acts on them: how honest, calm and prompt."""

from collections import Counter
from collections.abc import Sequence
from operator import ne
from typing import Any

import numpy as np

BINS = 10
MOST_PAIRS = 100_000


class Calibration:
    """Confidence against accuracy.

    >>> calibration = Calibration()
    >>> calibration.add([0.75, 0.75], [True, False])
    >>> calibration.summary()['error']
    0.25
    """

    def __init__(self) -> None:
        # The count, the summed confidence and the right answers of each bin.
        self._sums = np.zeros((3, BINS))

    def add(self, confidences: Sequence[float], right: Sequence[bool]) -> None:
        sure = np.nan_to_num(confidences).clip(0, 1)
        bins = np.minimum(sure * BINS, BINS - 1).astype(int)
        self._sums += [np.bincount(bins, each, BINS) for each in (None, sure, np.array(right))]

    def summary(self) -> dict[str, Any]:
        counts, sure, right = self._sums[:, self._sums[0] > 0]
        return {
            'error': float(np.abs(sure - right).sum() / counts.sum()),
            'bins': [
                {'count': int(n), 'confidence': float(s / n), 'accuracy': float(r / n)}
                for n, s, r in zip(counts, sure, right)
            ],
        }


class LabelCourse:
    """Every answer against the label at its own moment, also where a window spans a change.

    >>> course = LabelCourse()
    >>> course.add(range(4), 'aaab', 'abbb')
    >>> course.summary(seconds=60)['accuracy'], course.summary(seconds=60)['median_delay']
    (0.5, 2.0)
    """

    def __init__(self) -> None:
        self._pairs: Counter[tuple[str | None, str | None]] = Counter()
        # Counted to three digits, which bounds their number.
        self._delays: Counter[float] = Counter()
        self._changes = self._true_changes = 0
        self.start_over()

    def start_over(self) -> None:
        """Another recording begins, which is no change of the label."""
        self._answer: str | None = None
        self._truth: str | None = None
        # When the truth changed, while the answer has yet to follow.
        self._changed_at: float | None = None

    def add(
        self, times: Sequence[float], answers: Sequence[str | None], truths: Sequence[str | None]
    ) -> None:
        if len(self._pairs) < MOST_PAIRS:
            self._pairs.update(zip(truths, answers))
        self._changes += sum(map(ne, answers, [self._answer or answers[0], *answers]))
        self._answer = answers[-1]
        known, changed_at, delays = self._truth, self._changed_at, []
        for time, answer, truth in zip(times, answers, truths):
            if truth is None:
                continue
            if truth != known and known is not None:
                self._true_changes += 1
                changed_at = time
            known = truth
            if changed_at is not None and answer == truth:
                delays.append(max(time - changed_at, 0.0))
                changed_at = None
        self._truth, self._changed_at = known, changed_at
        for delay, count in Counter(delays).items():
            self._delays[float(f'{delay:.3g}')] += count

    def summary(self, seconds: float) -> dict[str, Any]:
        totals: Counter[str] = Counter()
        for (truth, _), count in self._pairs.items():
            if truth is not None:
                totals[truth] += count
        summary: dict[str, Any] = {
            'scored': totals.total(),
            'changes_per_minute': 60 * self._changes / seconds if seconds else None,
        }
        if totals.total():
            hits = {truth: self._pairs[truth, truth] for truth in totals}
            summary.update(
                accuracy=sum(hits.values()) / totals.total(),
                balanced_accuracy=sum(hits[name] / n for name, n in totals.items()) / len(totals),
                true_changes=self._true_changes,
                true_changes_followed=self._delays.total(),
                median_delay=_median(self._delays),
            )
        return summary


def _median(counts: Counter[float]) -> float | None:
    values = sorted(counts)
    if not values:
        return None
    return values[np.searchsorted(np.cumsum([counts[v] for v in values]), counts.total() / 2)]
