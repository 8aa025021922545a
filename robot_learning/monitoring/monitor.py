"""A model's running scores, and the drift in them."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from robot_learning.monitoring.drift import DriftDetector
from robot_learning.monitoring.scores import ClassScores, ValueScores
from robot_learning.saving.state import Saved


class Monitor(Saved):
    saved = ('class_scores', 'value_scores', 'drift', 'stretch_marks')

    def __init__(self, task: str) -> None:
        self.class_scores = ClassScores() if task == 'classify' else None
        self.value_scores = ValueScores() if task == 'regress' else None
        self.drift = DriftDetector(1, rises_only=True, least_deviation=0.25)
        # The summed errors and counts at the end of the last stretch, for each score.
        self.stretch_marks: list[tuple[float, int]] = []

    def add_labels(self, answers: Sequence[str | None], truths: Sequence[str | None]) -> None:
        assert self.class_scores is not None
        self.class_scores.add_many(answers, truths)

    def add_values(self, values: np.ndarray, truths: Sequence[Sequence[float] | None]) -> None:
        assert self.value_scores is not None
        self.value_scores.add_many(values, truths)

    def end_stretch(self) -> None:
        """Show the drift detector the mean log error since the last call."""
        if self.class_scores is not None:
            marks, least = [(self.class_scores.loss, self.class_scores.count)], 0.1
        elif self.value_scores is not None:
            marks, least = [(t.squared_error, t.count) for t in self.value_scores.targets], 1e-30
        else:
            return
        pairs = zip(marks, self.stretch_marks)
        errors = [(loss - before) / (n - m) for (loss, n), (before, m) in pairs if n - m >= 10]
        if errors:
            logs = [math.log(error + least) for error in errors]
            self.drift.add(np.array([sum(logs) / len(logs)]))
        if errors or len(marks) != len(self.stretch_marks):
            self.stretch_marks = marks

    def summary(self) -> dict[str, Any]:
        scores = self.class_scores or self.value_scores
        return {} if scores is None else {**scores.summary(), 'drifts': self.drift.detections}
