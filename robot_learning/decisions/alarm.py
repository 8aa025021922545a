"""Turn a model's evidence into an alarm, with its causes."""

from collections.abc import Iterator, Sequence
from typing import Any, cast

import numpy as np

from robot_learning.answers.block import Answers
from robot_learning.answers.evidence import Evidence, EvidenceSource
from robot_learning.answers.prediction import Doubt, Prediction
from robot_learning.answers.sample import Sample, Samples
from robot_learning.decisions.base import Decision, Finding, Host, Severity
from robot_learning.decisions.latch import Latch
from robot_learning.models.base import Alarming, Model, StreamModel
from robot_learning.numerics.causes import blame_inputs, by_input, leading_shares
from robot_learning.settings import Flag, Number
from robot_learning.text import listed

# Causes are renewed only when the health has risen by this factor, so that they stand still while
# a fault lasts.
CLEAR_RISE = 1.2


class Alarm(Decision):
    """A model that follows the stream gives its own evidence. For others, `Threshold` does."""

    alarm = Flag(False, 'Raise alarms. Learning pauses while one is on.', live=True)
    alarm_hold = Number(
        0.5,
        'Seconds over the threshold before an alarm, and under it to end one.',
        low=0,
        live=True,
    )

    _dead_inputs: Sequence[str] = ()

    @classmethod
    def fits(cls, kind: type[Model]) -> bool:
        return issubclass(kind, Alarming)

    @classmethod
    def serves(cls, task: str) -> bool:
        return task != 'classify'

    def clear_stream(self) -> None:
        self._latch = Latch()
        self._causes: dict[str, float] = {}
        # The health when the causes were found, and the taught fault that the alarm looks like.
        self._worst, self._fault = 0.0, ''

    def settings_changed(self) -> None:
        if not self.alarm:
            self.clear_stream()

    def active(self, model: Model) -> bool:
        # Its suspect and its fault are given even with the alarm off.
        return self.alarm or isinstance(model, StreamModel)

    def refresh(self, host: Host) -> None:
        self._host = host
        names = host.model.inputs
        groups = by_input(names, host.columns)
        self._columns = {names[n]: column for column, members in groups.items() for n in members}

    @property
    def _source(self) -> EvidenceSource:
        return cast(EvidenceSource, self._host.decisions.get('threshold', self._host.model))

    @property
    def enabled(self) -> bool:
        return self.alarm

    @property
    def armed(self) -> bool:
        return self.alarm and self._source.armed

    @property
    def on(self) -> bool:
        return self.alarm and (self._latch.on or bool(self._dead_inputs))

    @property
    def causes(self) -> dict[str, float]:
        """The columns behind the present alarm, with their shares."""
        if self.on and self._dead_inputs:
            return dict.fromkeys(self._dead_inputs, 1 / len(self._dead_inputs))
        return self._causes if self.on else {}

    def set_dead_inputs(self, names: Sequence[str]) -> None:
        """Be on while these give no values. Only a shell with a clock can tell that none come."""
        self._dead_inputs = names

    def decide(self, host: Host, prediction: Prediction, sample: Sample) -> None:
        if prediction.evidence is not None:
            self._follow(prediction, sample)
        if prediction.suspect:
            prediction.suspect = self._columns[prediction.suspect]

    def review(self, host: Host, prediction: Prediction, truth: Any, sample: Sample) -> None:
        # A regressor's evidence comes with its truth.
        if prediction.errors is not None:
            self._follow(prediction, sample)

    def needs_single_steps(self, host: Host) -> bool:
        """Its doubt holds samples back from learning, and a regressor's waits for their truths."""
        return host.learning or host.model.task == 'regress'

    def decide_many(self, host: Host, answers: Answers, samples: Samples) -> None:
        alarms: list[bool | None] = [None] * len(answers)
        doubts: list[Doubt | None] = [None] * len(answers)
        for number, evidence in enumerate(answers['evidence']):
            if evidence is None:
                continue
            alarms[number], doubts[number] = False, Doubt.NONE
            if evidence.over or not self._latch.idle:
                prediction = Prediction((), [], evidence=evidence)
                self._follow(prediction, samples.sample(number))
                alarms[number], doubts[number] = prediction.alarm, prediction.doubt
        answers['alarm'], answers['doubt'] = alarms, doubts

    def _follow(self, prediction: Prediction, sample: Sample) -> None:
        evidence, latch, doubt = prediction.evidence, self._latch, Doubt.NONE
        if evidence.over or not latch.idle:
            source, hold = self._source, self.alarm_hold
            latch.update(evidence.over, sample.interval, rise=hold, fall=max(hold, source.linger))
            if not evidence.judged:
                self.clear_stream()
            elif latch.on:
                self._explain(prediction, sample)
            else:
                self._causes, self._worst, self._fault = {}, 0.0, ''
            if source.pauses_learning:
                doubt = self._latch.doubt
        if prediction.fault is not None:
            prediction.fault = self._fault
        if self.alarm:
            prediction.alarm = self._latch.on
            prediction.doubt = max(prediction.doubt or doubt, doubt)

    def _explain(self, prediction: Prediction, sample: Sample) -> None:
        evidence, health = prediction.evidence, prediction.health or 0.0
        self._fault = prediction.fault or self._fault
        if evidence.over and (not self._causes or health > CLEAR_RISE * self._worst):
            weights = {**self._weigh_inputs(evidence, sample), **(evidence.targets or {})}
            self._causes, self._worst = leading_shares(weights), health

    def _weigh_inputs(self, evidence: Evidence, sample: Sample) -> dict[str, float]:
        host = self._host
        if evidence.inputs is not None:
            # Of a column's features, the one that weighs most comes last, and stays.
            ranked = sorted(evidence.inputs, key=evidence.inputs.__getitem__)
            return {self._columns[name]: evidence.inputs[name] for name in ranked}

        def surprise(row: np.ndarray) -> float:
            x = host.view_of(row)
            prediction = None if x is None else host.model.predict(x)
            return (prediction and prediction.surprise) or 0.0

        measure = None if evidence.targets else surprise
        return blame_inputs(sample.row, host.row_names, host.columns, host.memory, measure)

    def accept(self) -> None:
        self.clear_stream()

    def findings(self, host: Host) -> Iterator[Finding]:
        source = self._source
        if self.on and self._dead_inputs:
            yield Severity.ERROR, f'alarm, since no values come from {listed(self._dead_inputs)}'
        elif self.on:
            kind = f'alarm, {self._fault},' if self._fault else 'alarm,'
            causes = listed(list(self.causes)) or 'no single column'
            advice = 'Learning is paused; call' if source.pauses_learning else 'Call'
            yield Severity.ERROR, f'{kind} from {causes}. {advice} ~/accept if this is normal'
        for text in source.warnings(host.learning):
            yield Severity.WARN, text
