"""What a report needs to know about a run, gathered in bounded memory."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from robot_learning import limits
from robot_learning.answers.sample import Sample
from robot_learning.models.base import Prediction
from robot_learning.offline.replay import Replay
from robot_learning.pipeline.head import Head
from robot_learning.recordings.thinning import Thinned

MOST_SPANS = 512
MOST_KEPT = 2000


class Spans:
    """Numbers gathered over equal runs of samples, which double in length when there are too many.

    >>> spans = Spans(1, np.add)
    >>> for number in range(2 * MOST_SPANS):
    ...     spans.add([1.0])
    >>> spans.values.shape, float(spans.values[0, 0])
    ((512, 1), 2.0)
    """

    def __init__(self, width: int, combine: np.ufunc) -> None:
        self._table = np.zeros((MOST_SPANS, width))
        self._combine, self._count, self._length = combine, 0, 1

    def add(self, numbers: Sequence[float] | None) -> None:
        table = self._table
        if self._count == MOST_SPANS * self._length:
            table[: MOST_SPANS // 2] = self._combine(table[::2], table[1::2])
            table[MOST_SPANS // 2 :] = 0
            self._length *= 2
        if numbers is not None:
            span = table[self._count // self._length]
            self._combine(span, numbers, out=span)
        self._count += 1

    @property
    def values(self) -> np.ndarray:
        return self._table[: math.ceil(self._count / self._length)]


class ModelTrace:
    """One model's course through the run. Every sample counts, so no short alarm is lost."""

    def __init__(self, head: Head) -> None:
        self.head = head
        # Classes: scored, then right by the model, by the last label and by the commonest so far.
        # Targets: for each, scored and the squared errors of the model and of the last value.
        self.scores = Spans(4 if head.model.task == 'classify' else 3 * len(head.targets), np.add)
        # How many had a novelty, and its sum.
        self.novelty = Spans(2, np.add)
        # The highest novelty, and whether there was an alarm or a real fault.
        self.peaks = Spans(3, np.maximum)
        self.gives_health = False
        self._last_label = self._commonest = ''
        self._labels: Counter[str] = Counter()
        self._last_targets = [math.nan] * len(head.targets)

    def add(self, sample: Sample, prediction: Prediction | None, truth: Any) -> None:
        task = self.head.model.task
        if prediction is None or truth is None or task == 'describe':
            self.scores.add(None)
        elif task == 'classify':
            self.scores.add(self._hits(prediction.label, truth))
        else:
            self.scores.add(self._errors(prediction.values, truth))
        if prediction is not None and prediction.health is not None:
            self.gives_health = True
        novelty = None if prediction is None else prediction.novelty
        self.novelty.add(None if novelty is None else (1.0, novelty))
        alarm, fault = bool(prediction and prediction.alarm), bool(sample.fault)
        self.peaks.add((novelty or 0.0, alarm, fault) if novelty or alarm or fault else None)

    def _hits(self, answer: str | None, truth: str) -> Sequence[float]:
        hits = (1.0, answer == truth, self._last_label == truth, self._commonest == truth)
        self._last_label, labels = truth, self._labels
        if truth in labels or len(labels) < MOST_KEPT:
            labels[truth] += 1
        if labels[truth] > labels[self._commonest]:
            self._commonest = truth
        return hits

    def _errors(self, values: Sequence[float], truths: Sequence[float]) -> Sequence[float]:
        errors = [0.0] * (3 * len(truths))
        for index, (value, truth) in enumerate(zip(values, truths)):
            if not math.isnan(value - truth):
                last, self._last_targets[index] = self._last_targets[index], truth
                repeated = 0.0 if math.isnan(last) else (last - truth) ** 2
                errors[3 * index : 3 * index + 3] = 1.0, (value - truth) ** 2, repeated
        return errors


class Kept(NamedTuple):
    played: float
    row: np.ndarray
    labels: tuple[str | None, ...]
    targets: Sequence[float]
    # Each model's class, cluster or target values, as it was published.
    answers: list[Any]


def answer_of(head: Head, prediction: Prediction | None) -> Any:
    if prediction is None:
        return None
    if head.model.task == 'regress':
        return np.array(prediction.values)
    return prediction.label if prediction.cluster is None else prediction.cluster


class Trace:
    """Observes a replay. Its clock is the time played, so recordings may overlap or jump."""

    def __init__(self, replay: Replay) -> None:
        self.replay, pipeline = replay, replay.pipeline
        self.models = [ModelTrace(head) for head in pipeline.heads]
        width = len(pipeline.chain.names) + len(pipeline.target_columns)
        self.kept: Thinned[Kept] = Thinned(min(MOST_KEPT, limits.MEMORY_VALUES // width))
        self.played = 0.0
        self.has_fractions = False
        # When each recording began.
        self.starts: list[float] = []
        self._ends = Spans(1, np.maximum)
        self._playing: object = None
        self._interval = 0.0
        replay.observers.append(self._add)

    def _add(self, sample: Sample) -> None:
        if self._playing is not self.replay.playing:
            self._playing = self.replay.playing
            self.starts.append(self.played)
        # The first sample after a gap has no interval of its own.
        self._interval = sample.interval or (self._interval if sample.start < sample.time else 0.0)
        self.played += self._interval
        self.has_fractions |= sample.time % 1 != 0
        self._ends.add((self.played,))
        answers = []
        for model, prediction in zip(self.models, sample.predictions):
            model.add(sample, prediction, model.head.truth(sample.labels, sample.targets))
            answers.append(answer_of(model.head, prediction))
        targets = tuple(sample.targets)
        self.kept.add(Kept(self.played, sample.row.copy(), sample.labels, targets, answers))

    @property
    def ends(self) -> np.ndarray:
        """When each span ended."""
        return self._ends.values[:, 0]
