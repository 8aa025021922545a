"""Everything that watches one model."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from robot_learning.models.base import Alarming, Prediction
from robot_learning.monitoring.alarm import Alarm
from robot_learning.monitoring.drift import DriftDetector
from robot_learning.monitoring.known import KnownClasses
from robot_learning.monitoring.novelty import Novelty, quantile
from robot_learning.monitoring.scores import ClassScores, ValueScores
from robot_learning.numerics.memory import SampleMemory
from robot_learning.pipeline.sample import Doubt, Sample
from robot_learning.saving.state import Saved

UNKNOWN = 'unknown'
LEAST_SCORES_FOR_ALARM = 30


class Monitor(Saved):
    def __init__(self, task: str) -> None:
        self.class_scores = ClassScores() if task == 'classify' else None
        self.value_scores = ValueScores() if task == 'regress' else None
        self.drift = DriftDetector(1, rises_only=True, least_deviation=0.25)
        # The summed errors and counts at the end of the last spell, for each score.
        self.spell_marks: list[tuple[float, int]] = []
        self.novelty = Novelty()
        # Seconds learned since the start or the last `accept`.
        self.learned_seconds = 0.0
        self.accepting = False
        self.residual_variances: list[float] = []
        self.known: KnownClasses | None = None
        self.ask_credit = 1.0
        self.reset_caches()

    def reset_caches(self) -> None:
        self._alarm = Alarm()

    @property
    def alarm(self) -> Alarm:
        return self._alarm

    def add_targets(self, names: Sequence[str]) -> None:
        assert self.value_scores is not None
        self.value_scores.add_targets(names)
        self.residual_variances += [0.0] * len(names)

    def armed(self, model: Alarming) -> bool:
        enough = len(self.novelty.ranked) >= LEAST_SCORES_FOR_ALARM
        return enough and self.learned_seconds >= model.alarm_after

    def judge(self, model: Any, prediction: Prediction, surprise: float, sample: Sample) -> None:
        """Rank a surprise, and move the alarm."""
        prediction.novelty = self.novelty.rank(surprise)
        if not getattr(model, 'alarm', False):
            return
        watching = sample.gate_open and self.armed(model)
        over = watching and surprise > quantile(self.novelty.ranked, model.alarm_quantile)
        doubt = self._alarm.update(over, sample.interval, hold=model.alarm_hold)
        prediction.alarm = doubt is Doubt.ALARM
        sample.doubt = max(sample.doubt, doubt)

    def residuals(self, prediction: Prediction, truth: Sequence[float]) -> list[float]:
        """Return each target's error in units of its usual one; 0 where there is none."""
        terms = zip(prediction.values, truth, self.residual_variances)
        sizes = [abs(v - y) / (math.sqrt(usual) + 1e-9 * abs(y) + 1e-30) for v, y, usual in terms]
        return [0.0 if math.isnan(size) else size for size in sizes]

    def review(self, model: Any, prediction: Prediction, truth: Any, sample: Sample) -> None:
        """Hold a published prediction against its truth, which may be None."""
        if self.class_scores is not None:
            if truth is not None:
                self.class_scores.add(prediction.label or '', truth)
            elif model.ask_per_minute:
                self._consider_asking(model, prediction, sample.interval)
        elif self.value_scores is not None and truth is not None:
            self.value_scores.add(prediction.values, truth)
            if model.alarm:
                prediction.surprise = max(self.residuals(prediction, truth))
                self.judge(model, prediction, prediction.surprise, sample)

    def _consider_asking(self, model: Any, prediction: Prediction, interval: float) -> None:
        self.ask_credit = min(self.ask_credit + interval * model.ask_per_minute / 60, 1.0)
        unsure = prediction.label == UNKNOWN or prediction.confidence < model.ask_below
        if unsure and self.ask_credit >= 1:
            self.ask_credit, prediction.asks = 0.0, True

    def recognise(
        self,
        prediction: Prediction,
        row: np.ndarray,
        memory: SampleMemory,
        label: int,
        share: float,
    ) -> None:
        """Change a classifier's answer to `unknown` if the row is unlike every class."""
        if self.known is None or self.known.outdated(memory):
            self.known = KnownClasses(memory, label)
        if self.known.is_unknown(row, share):
            prediction.label = UNKNOWN

    def learned(self, model: Any, prediction: Prediction, truth: Any, interval: float) -> None:
        """Record the surprise of a sample that has been learned as normal."""
        assert prediction.surprise is not None
        self.learned_seconds += interval
        # Just after `accept` the model has not caught up, and its surprises would dull the alarm.
        if self.accepting and self.learned_seconds < model.alarm_after / 2:
            return
        self.accepting = False
        self.novelty.add(prediction.surprise, model.period, model.half_life)
        if truth is not None:
            rate = max(8 / (self.novelty.count + 7), 0.002)
            for index, (value, y) in enumerate(zip(prediction.values, truth)):
                if not math.isnan(value - y):
                    usual = self.residual_variances[index]
                    self.residual_variances[index] += rate * ((value - y) ** 2 - usual)

    def accept(self) -> None:
        self.learned_seconds, self.accepting = 0.0, True
        self.reset_caches()

    def end_spell(self) -> None:
        """Show the drift detector the mean log error since the last call."""
        if self.class_scores is not None:
            marks, least = [(self.class_scores.loss, self.class_scores.count)], 0.1
        elif self.value_scores is not None:
            marks, least = [(t.squared_error, t.count) for t in self.value_scores.targets], 1e-30
        else:
            return
        spells = zip(marks, self.spell_marks)
        errors = [(loss - before) / (n - m) for (loss, n), (before, m) in spells if n - m >= 10]
        if errors:
            self.drift.add(np.log(np.array(errors) + least).mean(keepdims=True))
        if errors or len(marks) != len(self.spell_marks):
            self.spell_marks = marks

    def summary(self) -> dict[str, Any]:
        scores = self.class_scores or self.value_scores
        return {} if scores is None else {**scores.summary(), 'drifts': self.drift.detections}
