"""Running scores and drift, kept by the block."""

from itertools import chain, compress
from typing import Any

import numpy as np

from robot_learning.answers.block import Answers
from robot_learning.answers.sample import Sample
from robot_learning.numerics.stacking import table_of
from robot_learning.pipeline.head import Head
from robot_learning.pipeline.taught import Labels
from robot_learning.pipeline.trainer import Trainer
from robot_learning.pipeline.troubles import LEAST_TAUGHT, MOST_NAMED, RECENT_SECONDS
from robot_learning.scores.drift import InputDrift

# From the middle of a target's taught range, in widths of it.
FAR_ANSWER = 2.5
LONGEST_BLOCK, BLOCK_VALUES = 1000, 2**17


def _labels_or_values(answers: Answers) -> list[Any]:
    return [label or values for label, values in zip(answers['label'], answers['values'])]


class Scorekeeper:
    """Concluded samples wait here. Whoever reads a score calls `catch_up` first.

    That may be at any moment, and changes no result, since a block is cut where stretches end.
    """

    def __init__(self, trainer: Trainer, drift: InputDrift) -> None:
        self._trainer, self._drift = trainer, drift
        self._room = min(BLOCK_VALUES // len(drift.total), LONGEST_BLOCK)
        # When each model last gave a far answer for each target.
        self._far_answers: dict[tuple[str, str], float] = {}
        self._time = 0.0
        self._empty()

    def _empty(self) -> None:
        self._intervals: list[float] = []
        self._values = bytearray()
        # Each head's in turn. Whole predictions would keep the garbage collector busy.
        self._answers: list[Any] = []
        self._labels: list[Labels] = []
        self._targets: list[Any] = []

    def add(self, sample: Sample) -> None:
        self._time = sample.time
        self._intervals.append(sample.interval)
        self._values += sample.row.tobytes()
        for prediction in sample.predictions:
            self._answers.append(prediction and (prediction.label or prediction.values))
        self._labels.append(sample.labels)
        self._targets.append(sample.targets)
        if len(self._labels) >= self._room:
            self.catch_up()

    def add_many(
        self,
        times: np.ndarray,
        intervals: list[float],
        rows: np.ndarray,
        labels: list[Labels],
        targets: list[Any],
        answers: list[Answers],
    ) -> None:
        """Sums are cut where `add` would cut them, and so round alike."""
        given = [
            each['label'] if all(each['label']) else _labels_or_values(each) for each in answers
        ]
        at = 0
        while at < len(rows):
            part = slice(at, at := min(at + self._room - len(self._labels), len(rows)))
            self._time = times.item(at - 1)
            self._intervals += intervals[part]
            self._values += rows[part].tobytes()
            self._answers += chain.from_iterable(zip(*[each[part] for each in given]))
            self._labels += labels[part]
            self._targets += targets[part]
            if len(self._labels) >= self._room:
                self.catch_up()

    def catch_up(self) -> None:
        if not self._labels:
            return
        rows = np.frombuffer(self._values).reshape(len(self._labels), -1)
        incomplete = np.flatnonzero(np.isnan(rows.dot(np.ones(rows.shape[1])))).tolist()
        ends = self._drift.add(rows, self._intervals, incomplete)
        heads = self._trainer.heads
        for number, head in enumerate(heads):
            if head.model.task != 'describe':
                self._score(head, self._answers[number :: len(heads)], ends)
        self._empty()

    def _score(self, head: Head, answers: Any, ends: list[int]) -> None:
        truths = head.truths(self._labels, self._targets)
        if None in answers:
            answered = [answer is not None for answer in answers]
            ends = [sum(answered[:end]) for end in ends]
            truths, answers = [*compress(truths, answered)], [*compress(answers, answered)]
        if head.model.task == 'classify':
            if list in set(map(type, answers)):
                answers = [answer if isinstance(answer, str) else None for answer in answers]
        elif answers:
            answers = table_of(answers)
            self._check_answers(head, answers)
        head.monitor.add(answers, truths, ends, learning=head.learning)

    def _check_answers(self, head: Head, values: np.ndarray) -> None:
        taught = self._trainer.ranges.targets
        if taught.rows < LEAST_TAUGHT:
            return
        extremes = np.fmin.reduce(values).tolist(), np.fmax.reduce(values).tolist()
        for target, name, *ends in zip(head.targets, head.model.answer_names, *extremes):
            if any(taught.distance_in(target, end) >= FAR_ANSWER for end in ends):
                self._far_answers[head.name, name] = self._time

    def far_answers(self, now: float | None) -> list[str]:
        """Say which answers were far outside the taught range; given the time, only lately."""
        return [
            f'{model} has answered far outside the taught range of {target}. {model}.output_min '
            f'and {model}.output_max bound its answers.'
            for (model, target), time in self._far_answers.items()
            if now is None or abs(now - time) <= RECENT_SECONDS
        ][:MOST_NAMED]
