"""Hold a model's surprise against those of the learned samples, as evidence for the alarm."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import zip_longest
from typing import Any

from robot_learning.answers.block import Answers
from robot_learning.answers.evidence import ALARM, NOVELTY, Evidence
from robot_learning.answers.outputs import Output, Pace
from robot_learning.answers.prediction import Prediction
from robot_learning.answers.sample import Sample, Samples
from robot_learning.decisions.alarm import Alarm
from robot_learning.decisions.base import Host, Published
from robot_learning.decisions.novelty import Novelty
from robot_learning.decisions.ranking import quantile
from robot_learning.models.base import Alarming, Model, StreamModel
from robot_learning.saving.state import Record, fields, migration
from robot_learning.settings import Number

LEAST_SCORES = 30


class Threshold(Novelty):
    """A regressor's surprise is its largest error, in units of that target's usual one."""

    alarm = Alarm.declared()['alarm']
    alarm_quantile = Number(
        0.9999,
        'The share of normal samples that stay under the threshold.',
        low=0.5,
        high=1 - 1e-12,
        live=True,
    )
    alarm_after = Number(
        60, 'Seconds of learning before the first alarm, and after `~/accept`.', low=0, live=True
    )
    linger, pauses_learning = 0.0, True
    saved_fit = fields('residual_variances')
    saved = fields('learned_seconds', 'accepting', 'muted_seconds')

    @classmethod
    def fits(cls, kind: type[Model]) -> bool:
        return issubclass(kind, Alarming) and not issubclass(kind, StreamModel)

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
        # For how long `accept` has muted it, learning or not. None once it may judge again.
        self.muted_seconds: float | None = None
        self.residual_variances: list[float] = []

    def active(self, model: Model) -> bool:
        return self.alarm or model.gives_surprise

    @property
    def armed(self) -> bool:
        enough = len(self.ranking.ranked) >= LEAST_SCORES
        return enough and self.learned_seconds >= self.alarm_after

    def decide(self, host: Host, prediction: Prediction, sample: Sample) -> None:
        if prediction.surprise is not None:
            self._weigh(prediction, prediction.surprise, sample)

    def review(self, host: Host, prediction: Prediction, truth: Any, sample: Sample) -> None:
        if truth is None or not self.alarm:
            return
        errors = [value - y for value, y in zip(prediction.values, truth)]
        sizes = self._sizes(errors, truth)
        prediction.surprise = max(sizes)
        self._weigh(prediction, prediction.surprise, sample)
        prediction.errors = errors
        if prediction.evidence.over:
            prediction.evidence.targets = {n: s * s for n, s in zip(prediction.names, sizes)}

    def _sizes(self, errors: Sequence[float], truth: Sequence[float]) -> list[float]:
        """Return each target's error in units of its usual one; 0 where there is none."""
        terms = zip_longest(errors, truth, self.residual_variances, fillvalue=0.0)
        sizes = [abs(e) / (math.sqrt(usual) + 1e-9 * abs(y) + 1e-30) for e, y, usual in terms]
        return [0.0 if math.isnan(size) else size for size in sizes]

    def _weigh(self, prediction: Prediction, surprise: float, sample: Sample) -> None:
        prediction.novelty = self.ranking.rank(surprise)
        if self.alarm:
            prediction.evidence = self._evidence(surprise, sample.interval, sample.gate_open)

    def decide_many(self, host: Host, answers: Answers, samples: Samples) -> None:
        super().decide_many(host, answers, samples)
        if self.alarm:
            columns = answers['surprise'], samples.interval.tolist(), samples.gate_open.tolist()
            answers['evidence'] = [
                None if surprise is None else self._evidence(surprise, interval, gate_open)
                for surprise, interval, gate_open in zip(*columns)
            ]

    def _evidence(self, surprise: float, interval: float, gate_open: bool) -> Evidence:
        if self.muted_seconds is not None and gate_open:
            self._stay_muted(self.muted_seconds + interval)
        judged = gate_open and self.armed
        return Evidence(
            judged, judged and surprise > quantile(self.ranking.ranked, self.alarm_quantile)
        )

    def _stay_muted(self, seconds: float) -> None:
        """An acceptance runs out even if nothing is learned, or the alarm would stay blind."""
        self.muted_seconds = seconds
        if seconds >= self.alarm_after:
            self.learned_seconds, self.muted_seconds = max(self.learned_seconds, seconds), None

    def learned(self, host: Host, samples: Sequence[Published]) -> None:
        for interval, surprise, errors in samples:
            if surprise is None:
                continue
            self.learned_seconds += interval
            # Just after `accept` the model has not caught up, and its surprises would dull the
            # alarm.
            if self.accepting and self.learned_seconds < self.alarm_after / 2:
                continue
            self.accepting = False
            self.ranking.add(surprise, host.model.period, host.model.half_life)
            self._follow_errors(errors or ())

    def _follow_errors(self, errors: Sequence[float]) -> None:
        variances, rate = self.residual_variances, max(8 / (self.ranking.count + 7), 0.002)
        variances += [0.0] * (len(errors) - len(variances))
        for index, error in enumerate(errors):
            if not math.isnan(error):
                variances[index] += rate * (error**2 - variances[index])

    def accept(self) -> None:
        if self.armed or self.muted_seconds is not None:
            self.muted_seconds = 0.0
        self.learned_seconds, self.accepting = 0.0, True

    def warnings(self, learning: bool) -> Iterator[str]:
        if self.muted_seconds is not None and not self.armed:
            yield 'the alarm is not armed until alarm_after seconds after ~/accept'
        elif not self.armed:
            yield 'the alarm is not armed until it has learned for alarm_after seconds'


@migration(Threshold, to=1)
def _from_format_2(state: Record) -> None:
    state.pop('alarm_hold', None)
    state['muted_seconds'] = state['learned_seconds'] if state['accepting'] else None
