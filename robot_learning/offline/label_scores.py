"""How a classifier's answers behave for whoever acts on them: how honest, calm and prompt."""

import math
from collections import Counter
from statistics import median
from typing import Any

from robot_learning.recordings.thinning import Thinned

BINS = 10
MOST_DELAYS = 500
MOST_PAIRS = 100_000


class Calibration:
    """Confidence against accuracy.

    >>> calibration = Calibration()
    >>> for right in (True, False):
    ...     calibration.add(0.75, right)
    >>> calibration.summary()['error']
    0.25
    """

    def __init__(self) -> None:
        # The count, the summed confidence and the right answers of each bin.
        self._bins = [[0, 0.0, 0] for _ in range(BINS)]

    def add(self, confidence: float, right: bool) -> None:
        own = self._bins[int(confidence * BINS) if 0 <= confidence < 1 else -1]
        own[0] += 1
        own[1] += confidence
        own[2] += right

    def summary(self) -> dict[str, Any]:
        used = [own for own in self._bins if own[0]]
        return {
            'error': sum(abs(sure - right) for _, sure, right in used) / sum(n for n, _, _ in used),
            'bins': [
                {'count': n, 'confidence': sure / n, 'accuracy': right / n}
                for n, sure, right in used
            ],
        }


class LabelCourse:
    """Every answer against the label at its own moment, also where a window spans a change.

    >>> course = LabelCourse()
    >>> for time, (answer, truth) in enumerate(['aa', 'ab', 'ab', 'bb']):
    ...     course.add(time, answer, truth)
    >>> course.summary(seconds=60)['accuracy'], course.summary(seconds=60)['median_delay']
    (0.5, 2)
    """

    def __init__(self) -> None:
        self._pairs: Counter[tuple[str, str | None]] = Counter()
        self._delays: Thinned[float] = Thinned(MOST_DELAYS)
        self._changes = self._true_changes = self._followed = self._repeats = 0
        self._answer: str | None = None
        self._truth: str | None = None
        self.start_over()

    def start_over(self) -> None:
        """Another recording begins, which is no change of the label."""
        self._count_repeats()
        self._answer = self._truth = None
        self._last_known: str | None = None
        self._changed_at = math.nan

    def add(self, time: float, answer: str | None, truth: str | None) -> None:
        if answer != self._answer or truth != self._truth:
            self._change(time, answer, truth)
        self._repeats += 1

    def _change(self, time: float, answer: str | None, truth: str | None) -> None:
        self._count_repeats()
        if answer != self._answer and self._answer is not None:
            self._changes += 1
        if truth is not None and truth != self._last_known:
            if self._last_known is not None:
                self._true_changes += 1
                self._changed_at = time
            self._last_known = truth
        if truth is not None and answer == truth and not math.isnan(self._changed_at):
            self._followed += 1
            self._delays.add(max(time - self._changed_at, 0.0))
            self._changed_at = math.nan
        self._answer, self._truth = answer, truth

    def _count_repeats(self) -> None:
        if self._truth is not None and len(self._pairs) < MOST_PAIRS:
            self._pairs[self._truth, self._answer] += self._repeats
        self._repeats = 0

    def summary(self, seconds: float) -> dict[str, Any]:
        self._count_repeats()
        totals: Counter[str] = Counter()
        for (truth, _), count in self._pairs.items():
            totals[truth] += count
        summary: dict[str, Any] = {
            'scored': totals.total(),
            'changes_per_minute': 60 * self._changes / seconds if seconds else None,
        }
        if totals.total():
            hits = {truth: self._pairs[truth, truth] for truth in totals}
            delays = self._delays.items()
            summary.update(
                accuracy=sum(hits.values()) / totals.total(),
                balanced_accuracy=sum(hits[name] / n for name, n in totals.items()) / len(totals),
                true_changes=self._true_changes,
                true_changes_followed=self._followed,
                median_delay=median(delays) if delays else None,
            )
        return summary
