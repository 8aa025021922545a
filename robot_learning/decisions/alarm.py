"""Raise an alarm when a model's surprise stays high."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import zip_longest
from typing import Any

import numpy as np

from robot_learning.answers.outputs import Output, Pace
from robot_learning.answers.prediction import Doubt, Prediction
from robot_learning.answers.sample import Sample
from robot_learning.decisions.base import AlarmDecision, Finding, Host, Severity
from robot_learning.decisions.latch import AlarmState
from robot_learning.decisions.novelty import NOVELTY, Novelty
from robot_learning.decisions.ranking import quantile
from robot_learning.models.base import Alarming, Model
from robot_learning.numerics.causes import blame_inputs, leading_shares
from robot_learning.settings import Flag, Number
from robot_learning.text import listed

LEAST_SCORES_FOR_ALARM = 30
ALARM = Output('alarm', bool, 'alarm', Pace.STATE)


class Alarm(Novelty, AlarmDecision):
    """A regressor's surprise is its largest error, in units of that target's usual one."""

    alarm = Flag(False, 'Raise alarms. Learning pauses while one is on.', live=True)
    alarm_quantile = Number(
        0.9999,
        'The share of normal samples that stay under the threshold.',
        low=0.5,
        high=1 - 1e-12,
        live=True,
    )
    alarm_hold = Number(
        0.5,
        'Seconds over the threshold before an alarm, and under it to end one.',
        low=0,
        live=True,
    )
    alarm_after = Number(
        60, 'Seconds of learning before the first alarm, and after `~/accept`.', low=0, live=True
    )
    saved = ('learned_seconds', 'accepting', 'residual_variances')

    @classmethod
    def fits(cls, kind: type[Model]) -> bool:
        return issubclass(kind, Alarming)

    @classmethod
    def serves(cls, task: str) -> bool:
        return task != 'classify'

    @classmethod
    def declare_outputs(cls, task: str, settings: Mapping[str, Any]) -> list[Output]:
        novelty = NOVELTY
        if task == 'regress':
            novelty = replace(NOVELTY, pace=Pace.CONCLUSION).used_if(settings['alarm'])
        return [novelty, ALARM.used_if(settings['alarm'])]

    def setup(self) -> None:
        super().setup()
        # Seconds learned since the start or the last `accept`.
        self.learned_seconds = 0.0
        self.accepting = False
        self.residual_variances: list[float] = []

    def clear_stream(self) -> None:
        self._state = AlarmState()

    def settings_changed(self) -> None:
        if not self.alarm:
            self.clear_stream()

    def active(self, model: Model) -> bool:
        return self.alarm or model.gives_surprise

    @property
    def enabled(self) -> bool:
        return self.alarm

    @property
    def on(self) -> bool:
        return self._state.on

    @property
    def causes(self) -> dict[str, float]:
        return self._state.causes

    @property
    def armed(self) -> bool:
        enough = len(self.ranking.ranked) >= LEAST_SCORES_FOR_ALARM
        return enough and self.learned_seconds >= self.alarm_after

    def decide(self, host: Host, prediction: Prediction, sample: Sample) -> None:
        if prediction.surprise is None:
            return
        self._weigh(prediction, prediction.surprise, sample)
        if prediction.alarm and not self.causes:
            self._explain(host, sample, {})

    def review(self, host: Host, prediction: Prediction, truth: Any, sample: Sample) -> None:
        if truth is None or not self.alarm:
            return
        errors = [value - y for value, y in zip(prediction.values, truth)]
        sizes = self._sizes(errors, truth)
        prediction.surprise = max(sizes)
        self._weigh(prediction, prediction.surprise, sample)
        prediction.errors = errors
        if prediction.alarm and not self.causes:
            self._explain(host, sample, {n: s * s for n, s in zip(prediction.names, sizes)})

    def _sizes(self, errors: Sequence[float], truth: Sequence[float]) -> list[float]:
        """Return each target's error in units of its usual one; 0 where there is none."""
        terms = zip_longest(errors, truth, self.residual_variances, fillvalue=0.0)
        sizes = [abs(e) / (math.sqrt(usual) + 1e-9 * abs(y) + 1e-30) for e, y, usual in terms]
        return [0.0 if math.isnan(size) else size for size in sizes]

    def _weigh(self, prediction: Prediction, surprise: float, sample: Sample) -> None:
        """Rank a surprise, and move the alarm."""
        prediction.novelty = self.ranking.rank(surprise)
        if not self.alarm:
            return
        watching = sample.gate_open and self.armed
        over = watching and surprise > quantile(self.ranking.ranked, self.alarm_quantile)
        doubt = self._state.update(over, sample.interval, hold=self.alarm_hold)
        prediction.alarm = doubt is Doubt.ALARM
        prediction.doubt = max(prediction.doubt or doubt, doubt)

    def _explain(self, host: Host, sample: Sample, targets: dict[str, float]) -> None:
        def surprise(row: np.ndarray) -> float:
            x = host.view_of(row)
            prediction = None if x is None else host.model.predict(x)
            return (prediction and prediction.surprise) or 0.0

        inputs = blame_inputs(
            sample.row, host.row_names, host.columns, host.memory, None if targets else surprise
        )
        self._state.causes = leading_shares({**inputs, **targets})

    def learned(
        self,
        host: Host,
        intervals: Sequence[float],
        surprises: Sequence[float | None],
        errors: Sequence[list[float] | None],
    ) -> None:
        for interval, surprise, own in zip(intervals, surprises, errors):
            if surprise is None:
                continue
            self.learned_seconds += interval
            # Just after `accept` the model has not caught up, and its surprises would dull the
            # alarm.
            if self.accepting and self.learned_seconds < self.alarm_after / 2:
                continue
            self.accepting = False
            self.ranking.add(surprise, host.model.period, host.model.half_life)
            self._follow_errors(own or ())

    def _follow_errors(self, errors: Sequence[float]) -> None:
        variances, rate = self.residual_variances, max(8 / (self.ranking.count + 7), 0.002)
        variances += [0.0] * (len(errors) - len(variances))
        for index, error in enumerate(errors):
            if not math.isnan(error):
                variances[index] += rate * (error**2 - variances[index])

    def accept(self) -> None:
        self.learned_seconds, self.accepting = 0.0, True
        self.clear_stream()

    def findings(self, host: Host) -> Iterator[Finding]:
        if self.on:
            causes = listed(list(self.causes)) or 'no single column'
            text = f'alarm, from {causes}. Learning is paused; call ~/accept if this is normal'
            yield Severity.ERROR, text
        elif self.alarm and not self.armed:
            text = 'the alarm is not armed until it has learned for alarm_after seconds'
            yield Severity.WARN, text
