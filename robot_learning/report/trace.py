"""What a report needs to know about a run, gathered in bounded memory."""

import math
from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from robot_learning import limits
from robot_learning.answers.block import Answers
from robot_learning.answers.sample import Samples
from robot_learning.offline.replay import Replay
from robot_learning.pipeline.head import Head
from robot_learning.report.wrong_frames import WrongFrames
from robot_learning.text import encoder_of

MOST_SPANS = 512
MOST_KEPT = 2000


class Spans:
    """Numbers gathered over equal runs of samples, which double in length when there are too many.

    >>> spans = Spans(1, np.add)
    >>> spans.add(np.ones((2 * MOST_SPANS, 1)))
    >>> spans.values.shape, float(spans.values[0, 0])
    ((512, 1), 2.0)
    """

    def __init__(self, width: int, combine: np.ufunc) -> None:
        self._table = np.zeros((MOST_SPANS, width))
        self._combine, self._count, self._length = combine, 0, 1

    def add(self, numbers: np.ndarray) -> None:
        """Take a row for each of one or more samples."""
        table, first = self._table, self._count
        self._count += len(numbers)
        while self._count > MOST_SPANS * self._length:
            table[: MOST_SPANS // 2] = self._combine(table[::2], table[1::2])
            table[MOST_SPANS // 2 :] = 0
            self._length *= 2
        spans, starts = np.unique(np.arange(first, self._count) // self._length, return_index=True)
        table[spans] = self._combine(table[spans], self._combine.reduceat(numbers, starts))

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
        self._last_targets = np.full(len(head.targets), np.nan)

    def add(self, samples: Samples, answers: Answers) -> None:
        head = self.head
        if head.model.task == 'classify':
            labels = samples.last_labels or samples.labels
            self.scores.add(self._hits(answers, [own[head.label or 0] for own in labels]))
        elif head.model.task == 'regress' and head.targets:
            self.scores.add(self._errors(answers, samples.targets[:, head.targets]))
        self.gives_health |= answers['health'].count(None) < len(answers)
        novelty = np.array(answers['novelty'], float)
        known, novelty = ~np.isnan(novelty), np.nan_to_num(novelty)
        self.novelty.add(np.column_stack([known, novelty]))
        flags = np.array([answers['alarm'], samples.fault or [None] * len(samples)], bool)
        self.peaks.add(np.column_stack([novelty, *flags]))

    def _hits(self, answers: Answers, truths: list[str | None]) -> np.ndarray:
        given, true = np.array(answers['label'], object), np.array(truths, object)
        scored = given.astype(bool) & true.astype(bool)
        given, true = given[scored], true[scored]
        hits = np.zeros((len(scored), 4))
        if len(true):
            last = np.roll(true, 1)
            last[0], self._last_label = self._last_label, true[-1]
            by_commonest = list(map(self._is_commonest, true))
            hits[scored] = np.column_stack(
                [np.ones(len(true)), given == true, last == true, by_commonest]
            )
        return hits

    def _is_commonest(self, truth: str) -> bool:
        """Say whether it was so far, and count it."""
        before, labels = self._commonest, self._labels
        if truth in labels or len(labels) < MOST_KEPT:
            labels[truth] += 1
        if labels[truth] > labels[before]:
            self._commonest = truth
        return truth == before

    def _errors(self, answers: Answers, truths: np.ndarray) -> np.ndarray:
        blank = [math.nan] * truths.shape[1]
        misses = np.array([values or blank for values in answers['values']]) - truths
        errors = np.zeros((*truths.shape, 3))
        for index, scored in enumerate(~np.isnan(misses.T)):
            true = np.append(self._last_targets[index], truths[scored, index])
            self._last_targets[index], steps = true[-1], np.nan_to_num(np.diff(true))
            errors[scored, index, 0] = 1
            errors[scored, index, 1:] = np.column_stack([misses[scored, index], steps]) ** 2
        return errors.reshape(len(truths), -1)


class Kept(NamedTuple):
    draw: float
    played: float
    row: np.ndarray
    labels: tuple[str | None, ...]
    targets: list[float]
    # Each model's class, cluster or target values, as it was published.
    answers: list[Any]


def _main_column(head: Head, answers: Answers) -> list[Any]:
    """Return the column that says most about a model: its values, clusters or labels."""
    if head.model.task == 'regress':
        return answers['values']
    steady = answers['steady_cluster']
    clusters = steady if steady.count(None) < len(steady) else answers['cluster']
    return clusters if clusters.count(None) < len(clusters) else answers['label']


class Trace:
    """Observes a replay. Its clock is the time played, so recordings may overlap or jump."""

    def __init__(self, replay: Replay) -> None:
        self.replay, pipeline = replay, replay.pipeline
        self.models = [ModelTrace(head) for head in pipeline.heads]
        # By the number of each classifier, if an input is a picture.
        self.wrong_frames = {
            number: WrongFrames(replay, number)
            for number, head in enumerate(pipeline.heads)
            if head.model.task == 'classify' and encoder_of(pipeline.columns)
        }
        # A random `share` of the samples: every nth would fall in step with periodic data.
        self.kept: list[Kept] = []
        self.share = 1.0
        width = len(pipeline.chain.names) + len(pipeline.target_columns)
        self._room = min(MOST_KEPT, limits.MEMORY_VALUES // width)
        self._random = np.random.default_rng(0)
        self.played = 0.0
        self.has_fractions = False
        # When each recording began.
        self.starts: list[float] = []
        self._ends = Spans(1, np.maximum)
        self._playing = -1
        self._interval = 0.0
        replay.observers.append(self._add)

    def _add(self, samples: Samples) -> None:
        if self._playing != self.replay.playing:
            self._playing = self.replay.playing
            self.starts.append(self.played)
        # The first window after a gap has no interval of its own.
        intervals = np.append(self._interval, samples.interval)
        for number in np.flatnonzero((samples.interval == 0) & (samples.start < samples.time)):
            intervals[number + 1] = intervals[number]
        played = self.played + intervals[1:].cumsum()
        self._interval, self.played = intervals[-1], float(played[-1])
        self.has_fractions |= bool((samples.time % 1).any())
        self._ends.add(played[:, None])
        for model, answers in zip(self.models, samples.answers):
            model.add(samples, answers)
        self._keep(samples, played)

    def _keep(self, samples: Samples, played: np.ndarray) -> None:
        draws = self._random.random(len(samples))
        while len(self.kept) + np.sum(draws < self.share) > self._room:
            self.share /= 2
            self.kept = [each for each in self.kept if each.draw < self.share]
        columns = list(map(_main_column, self.replay.pipeline.heads, samples.answers))
        for n in np.flatnonzero(draws < self.share):
            truths, answers = (
                (samples.labels[n], samples.targets[n].tolist()),
                [c[n] for c in columns],
            )
            self.kept.append(Kept(draws[n], played[n], samples.rows[n].copy(), *truths, answers))

    @property
    def ends(self) -> np.ndarray:
        """When each span ended."""
        return self._ends.values[:, 0]
