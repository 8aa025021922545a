"""Running scores and drift, kept by the block."""

from typing import Any

import numpy as np

from robot_learning.answers.sample import Sample
from robot_learning.monitoring.drift import InputDrift
from robot_learning.pipeline.head import Head
from robot_learning.pipeline.oddities import LEAST_TAUGHT, MOST_NAMED, RECENT_SECONDS
from robot_learning.pipeline.trainer import Trainer

# From the middle of a target's taught range, in widths of it.
FAR_ANSWER = 2.5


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
        for number, head in enumerate(self._heads):
            if head.model.task == 'describe':
                continue
            answered = [sample for sample in samples if sample.predictions[number] is not None]
            answers: list[Any] = [sample.predictions[number] for sample in answered]
            truths = [sample.truths[number] for sample in answered]
            if head.model.task == 'classify':
                head.monitor.add_labels([answer.label for answer in answers], truths)
            elif answers:
                values = np.array([answer.values for answer in answers])
                head.monitor.add_values(values, truths)
                self._check_answers(head, values, samples[-1].time)
        rows = [sample.row for sample in samples if sample.complete]
        seconds = sum([sample.interval for sample in samples])
        if rows and self._drift.add(np.array(rows), seconds):
            for head in self._heads:
                head.monitor.end_stretch()
        self._room = self._drift.room

    def _check_answers(self, head: Head, values: np.ndarray, time: float) -> None:
        taught = self._trainer.quarantine.targets
        if taught.rows >= LEAST_TAUGHT:
            extremes = np.full((2, len(taught.low)), np.nan)
            extremes[:, head.targets] = np.fmin.reduce(values), np.fmax.reduce(values)
            far = taught.distances(extremes).max(axis=0)[head.targets] >= FAR_ANSWER
            for index in far.nonzero()[0]:
                self._far_answers[head.name, head.model.answer_names[index]] = time

    def far_answers(self, now: float | None) -> list[str]:
        """Say which answers were far outside the taught range; given the time, only lately."""
        return [
            f'{model} has answered far outside the taught range of {target}. {model}.output_min '
            f'and {model}.output_max bound its answers.'
            for (model, target), time in self._far_answers.items()
            if now is None or abs(now - time) <= RECENT_SECONDS
        ][:MOST_NAMED]
