"""Watch the stream for a fault detector, and pass on to it what an operator marks."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from robot_learning.answers.outputs import Output
from robot_learning.answers.prediction import Prediction
from robot_learning.answers.sample import Sample
from robot_learning.decisions.alarm import ALARM
from robot_learning.decisions.base import AlarmDecision, Finding, Host, Severity
from robot_learning.decisions.novelty import NOVELTY
from robot_learning.models.base import Model
from robot_learning.models.faults.detector import (
    FALSE_ALARM,
    LEAST_FRAMES,
    LEAST_ROWS,
    NORMAL_LABELS,
    FaultDetector,
)
from robot_learning.models.faults.frames import Frame, Framer
from robot_learning.models.faults.lessons import MOST_FAULTS
from robot_learning.models.faults.state import FaultState
from robot_learning.settings import Flag, Number
from robot_learning.text import listed

WARNING_HEALTH = 0.8
RATE_RATIO = 1.5


def _row(host: Host, sample: Sample) -> np.ndarray:
    row = sample.views[host.tap]
    assert row is not None
    return row


class FaultAlarm(AlarmDecision):
    """It pauses no learning: its reference is fixed anyway, and faults are taught during alarms."""

    alarm = Flag(True, 'Raise alarms. The health is given either way.', live=True)
    sensitivity = Number(
        1, 'Multiplies the health: 2 halves every limit.', low=0.1, high=10, live=True
    )

    @classmethod
    def fits(cls, kind: type[Model]) -> bool:
        return issubclass(kind, FaultDetector)

    @classmethod
    def declare_outputs(cls, task: str, settings: Mapping[str, Any]) -> list[Output]:
        return [
            NOVELTY,
            ALARM.used_if(settings['alarm']),
            Output('health', float, 'health'),
            Output('suspect', str, 'suspect', absent=''),
            Output('fault', str, 'fault', absent=''),
        ]

    def clear_stream(self) -> None:
        self._framer: Framer | None = None
        self._state = FaultState()
        # The label of the frame being filled, and that of the one before.
        self._label: str | None = None
        self._last_label: str | None = None
        # Whether the present alarm has been marked as a fault. No label can excuse its end.
        self._real_alarm = False

    def active(self, model: Model) -> bool:
        return True

    def refresh(self, host: Host) -> None:
        assert isinstance(host.model, FaultDetector)
        self._model = host.model
        if not host.learning:
            self._model.fix()

    @property
    def enabled(self) -> bool:
        return self.alarm

    @property
    def armed(self) -> bool:
        return self._model.armed and not (self._framer and self._framer.starved)

    @property
    def on(self) -> bool:
        return self.alarm and self._state.on

    @property
    def causes(self) -> dict[str, float]:
        return self._state.causes if self.on else {}

    def decide(self, host: Host, prediction: Prediction, sample: Sample) -> None:
        model, state = self._model, self._state
        if not sample.gate_open:
            state.rest()
        elif model.opening is None:
            if self._framer is None:
                self._framer = Framer(model.pacing)
            if frame := self._framer.add(sample.time, _row(host, sample)):
                state.follow(model, frame, self.sensitivity, host.columns)
                sample.notes[host.name] = frame.parts, frame.age, state.on
        if self.alarm:
            prediction.alarm = state.on
        prediction.health, prediction.novelty = state.health, state.health / (1 + state.health)
        prediction.suspect, prediction.fault = state.suspect, state.fault

    def review(self, host: Host, prediction: Prediction, truth: Any, sample: Sample) -> None:
        model = self._model
        note = sample.notes.pop(host.name, None)
        model.go_on_fitting()
        if not (sample.gate_open and sample.complete):
            return
        if not host.learning:
            truth = None
        # A fault that lasts one row gives its name to the whole frame.
        if not model.is_fault(self._label):
            self._label = truth
        if note:
            parts, age, alarmed = note
            self._teach(Frame(parts, age), self._label, alarmed, host.learning)
            self._label, self._last_label = None, self._label
        if host.learning and not model.fixed:
            if model.opening is not None:
                model.teach_early_row(sample.time, _row(host, sample), truth)
            if not model.is_fault(truth):
                model.count_normal_row(sample.interval)

    def _teach(self, frame: Frame, label: str | None, alarmed: bool, learning: bool) -> None:
        model, changed = self._model, label != self._last_label
        word = '' if label is None else label.lower()
        self._real_alarm = alarmed and (self._real_alarm or model.is_fault(label))
        if model.is_fault(label):
            self._state.take_last_alarm()
        elif changed and word == FALSE_ALARM:
            model.excuse(self._state.take_last_alarm())

        if model.frames_to_accept and not model.is_fault(label):
            model.teach_accepted(frame)
        elif alarmed and word in NORMAL_LABELS and not self._real_alarm:
            model.excuse([frame])
        elif learning:
            model.teach(frame, label)
        model.refit_if_due(ended=changed or label is None)

    def accept(self) -> None:
        self._model.accept()
        self._state.rest()

    def findings(self, host: Host) -> Iterator[Finding]:
        model, state = self._model, self._state
        if self.on:
            kind = f'alarm, {state.fault},' if state.fault else 'alarm,'
            text = f'{kind} from {listed(list(state.causes))}. Call ~/accept if this is normal'
            yield Severity.ERROR, text
        elif not self.armed:
            yield Severity.WARN, f'the alarm is not armed: {self._wait(host.learning)}'
        elif state.health > WARNING_HEALTH:
            yield Severity.WARN, f'health {state.health:.2f} of the limit, from {state.suspect}'
        if (
            self._framer
            and not 1 / RATE_RATIO < self._framer.period / model.pacing.period < RATE_RATIO
        ):
            yield (
                Severity.WARN,
                f'rows come at another rate, so its limits do not hold. {self._taught_rate}',
            )
        if model.fixed and (self._last_label or '').lower() in NORMAL_LABELS:
            yield (
                Severity.WARN,
                f'any fault is learned as normal until the label {self._last_label} ends',
            )
        if len(model.lessons.faults) == MOST_FAULTS:
            yield Severity.WARN, f'it knows {MOST_FAULTS} faults, and will learn no other'

    @property
    def _taught_rate(self) -> str:
        return f'It was taught at {1 / self._model.pacing.period:.3g} Hz'

    def _wait(self, learning: bool) -> str:
        model = self._model
        if model.armed:
            return f'rows come too seldom, or with too many gaps. {self._taught_rate}'
        if model.accepting:
            return 'it is learning the accepted state'
        if model.fixed:
            return 'it is setting its limits'
        if learning:
            text = (
                f'it has learned {model.normal_seconds:.0f} s of normal running, '
                f'and alarm_after is {model.alarm_after:g}'
            )
        else:
            text = 'learning is off'
        if model.normal_rows < LEAST_ROWS:
            text += f'. It has {model.normal_rows} of the {LEAST_ROWS} normal rows that it needs'
        elif model.opening is None and model.lessons.normal.size < LEAST_FRAMES:
            text += '. Too few of its normal rows came in unbroken stretches'
        if faults := list(model.lessons.faults):
            text += f'. The labels {listed(faults)} count as faults; `faults` chooses which do'
        return text
