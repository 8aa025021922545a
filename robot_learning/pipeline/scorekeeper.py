"""Running scores and drift, kept by the block."""

from collections.abc import Sequence
from itertools import compress
from operator import attrgetter
from typing import Any

import numpy as np

from robot_learning.answers.sample import Sample
from robot_learning.monitoring.drift import InputDrift
from robot_learning.numerics.stacking import stacked, table_of
from robot_learning.pipeline.head import Head
from robot_learning.pipeline.oddities import LEAST_TAUGHT, MOST_NAMED, RECENT_SECONDS
from robot_learning.pipeline.trainer import Trainer

# From the middle of a target's taught range, in widths of it.
FAR_ANSWER = 2.5
PARTS = attrgetter('time', 'interval', 'row', 'complete', 'predictions', 'truths')


class Scorekeeper:
    """Concluded samples wait here. Whoever reads a score calls `catch_up` first.

    That may be at any moment, and changes no result: blocks end where a drift's stretch can.
    """

    def __init__(self, trainer: Trainer, drift: InputDrift) -> None:
        self._trainer, self._heads, self._drift = trainer, trainer.heads, drift
        self._waiting: list[Sample] = []
        self._room = drift.room
        # When each model last gave a far answer for each target.
        self._far_answers: dict[tuple[str, str], float] = {}

    def add(self, sample: Sample) -> None:
        self._waiting.append(sample)
        if len(self._waiting) >= self._room:
            self.catch_up()

    def catch_up(self) -> None:
        samples, self._waiting = self._waiting, []
        if not samples:
            return
        times, intervals, rows, complete, predictions, truths = zip(*map(PARTS, samples))
        for head, answers, own_truths in zip(self._heads, zip(*predictions), zip(*truths)):
            self._score(head, answers, own_truths, times[-1])
        if any(complete) and self._drift.add(stacked([*compress(rows, complete)]), sum(intervals)):
            for head in self._heads:
                head.monitor.end_stretch()
        self._room = self._drift.room

    def _score(
        self, head: Head, answers: Sequence[Any], truths: Sequence[Any], time: float
    ) -> None:
        if head.model.task == 'describe':
            return
        truths, answers = [*compress(truths, answers)], [*filter(None, answers)]
        if head.model.task == 'classify':
            head.monitor.add([answer.label for answer in answers], truths, learning=head.learning)
        elif answers:
            values = table_of([answer.values for answer in answers])
            head.monitor.add(values, truths, learning=head.learning)
            self._check_answers(head, values, time)

    def _check_answers(self, head: Head, values: np.ndarray, time: float) -> None:
        taught = self._trainer.quarantine.targets
        if taught.rows < LEAST_TAUGHT:
            return
        extremes = np.fmin.reduce(values).tolist(), np.fmax.reduce(values).tolist()
        for target, name, *ends in zip(head.targets, head.model.answer_names, *extremes):
            if any(taught.distance_in(target, end) >= FAR_ANSWER for end in ends):
                self._far_answers[head.name, name] = time

    def far_answers(self, now: float | None) -> list[str]:
        """Say which answers were far outside the taught range; given the time, only lately."""
        return [
            f'{model} has answered far outside the taught range of {target}. {model}.output_min '
            f'and {model}.output_max bound its answers.'
            for (model, target), time in self._far_answers.items()
            if now is None or abs(now - time) <= RECENT_SECONDS
        ][:MOST_NAMED]
