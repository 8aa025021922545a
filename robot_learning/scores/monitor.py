"""A model's running scores, and the drift in them."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from robot_learning.saving.state import Saved, clone, fields
from robot_learning.scores.drift import DriftDetector
from robot_learning.scores.running import ClassScores, ValueScores

Scores = ClassScores | ValueScores
KINDS = {'class_scores': ClassScores, 'value_scores': ValueScores}


class Monitor(Saved):
    saved = fields(
        'stretch_marks',
        scores=KINDS,
        learning_scores=KINDS,
        frozen_scores=KINDS,
        drift=DriftDetector,
    )

    def __init__(self, task: str) -> None:
        kinds: dict[str, type[Scores]] = {'classify': ClassScores, 'regress': ValueScores}
        self.scores = kinds[task]() if task in kinds else None
        # Until the model is first frozen, `scores` are those of learning too.
        self.learning_scores: Scores | None = None
        self.frozen_scores: Scores | None = None
        self.drift = DriftDetector(1, rises_only=True, least_deviation=0.25)
        # The summed errors and counts at the end of the last stretch, for each score.
        self.stretch_marks: list[tuple[float, int]] = []

    @property
    def all_scores(self) -> list[Any]:
        return list(filter(None, (self.scores, self.learning_scores, self.frozen_scores)))

    def freeze(self) -> None:
        """Begin the scores of a frozen model."""
        if self.scores is not None:
            self.learning_scores = self.learning_scores or clone(self.scores)
            self.frozen_scores = self.scores.emptied()

    def add(self, answers: Any, truths: Sequence[Any], ends: list[int], *, learning: bool) -> None:
        """Score labels, or an array of values. Stretches end after each of `ends` of them."""
        if not learning and self.frozen_scores is None:
            self.freeze()
        if apart := self.learning_scores if learning else self.frozen_scores:
            apart.add_many(answers, truths)
        assert self.scores is not None
        start = 0
        for end in ends:
            self.scores.add_many(answers[start:end], truths[start:end])
            self._end_stretch()
            start = end
        self.scores.add_many(answers[start:], truths[start:])

    def _end_stretch(self) -> None:
        """Show the drift detector the mean log error since the last call."""
        if isinstance(self.scores, ClassScores):
            marks, least = [(self.scores.loss, self.scores.count)], 0.1
        elif isinstance(self.scores, ValueScores):
            marks, least = [(t.squared_error, t.count) for t in self.scores.targets], 1e-30
        else:
            return
        pairs = zip(marks, self.stretch_marks)
        errors = [(loss - before) / (n - m) for (loss, n), (before, m) in pairs if n - m >= 10]
        if errors:
            logs = [math.log(max(error, 0.0) + least) for error in errors]
            self.drift.add(np.array([sum(logs) / len(logs)]))
        if errors or len(marks) != len(self.stretch_marks):
            self.stretch_marks = marks

    def summary(self, frozen: bool | None = None) -> dict[str, Any]:
        if self.scores is None:
            return {}
        if frozen:
            return (self.frozen_scores or self.scores.emptied()).summary()
        scores = self.scores if frozen is None else self.learning_scores or self.scores
        return {**scores.summary(), 'drifts': self.drift.detections}
