"""Each model's alarm on topics and in the log."""

import math
import time

from rclpy.node import Node

from robot_learning.answers.evidence import ALARM
from robot_learning.answers.prediction import Prediction
from robot_learning.answers.sample import Sample
from robot_learning.decisions.alarm import Alarm
from robot_learning.nodes.learner.outlets import LATCHED, Header, NamedValues, PlainValue
from robot_learning.nodes.learner.part import NodePart
from robot_learning.text import listed

REPEAT_SECONDS = 1.0
# An input that has never spoken is given this long to start.
START_SECONDS = 10.0


class AlarmTopics:
    def __init__(self, node: Node, model: str) -> None:
        self._model, self._log = model, node.get_logger()
        self._alarm = PlainValue(node, f'~/{model}/alarm', bool, LATCHED)
        self._cause = NamedValues(node, f'~/{model}/alarm_cause', LATCHED)
        # Not latched, and repeated: a subscriber must not take an old `true` for the present.
        self._ok = PlainValue(node, f'~/{model}/ok', bool)
        self.on = self.ok = self._armed = False
        self._raised_at, self._fault = 0.0, ''
        # When the alarm last judged a sample.
        self.judged_at = -math.inf
        self.gate_open = True

    def note(self, sample: Sample, prediction: Prediction | None) -> None:
        self.gate_open = sample.gate_open
        if not sample.gate_open:
            self.judged_at = -math.inf
        elif prediction is not None and prediction.alarm is not None:
            self.judged_at, self._fault = time.monotonic(), prediction.fault or ''

    def follow(self, header: Header, alarm: Alarm | None, fed: bool) -> None:
        """Publish and log what has changed."""
        armed = alarm is not None and alarm.armed
        if armed and not self._armed:
            self._log.info(f'{self._model}: the alarm is armed.')
        self._armed = armed
        on = alarm is not None and alarm.on
        if (armed and fed and not on) != self.ok:
            self.ok = not self.ok
            self.repeat_ok()
        if on == self.on:
            return
        self.on = on
        if alarm is not None and on:
            self._raised_at = time.monotonic()
            causes = listed(list(alarm.causes)) or 'no single column'
            named = f' It looks like {self._fault!r}.' if self._fault else ''
            self._log.warning(f'{self._model}: alarm, from {causes}.{named}')
        else:
            seconds = time.monotonic() - self._raised_at
            self._log.info(f'{self._model}: the alarm has ended, after {seconds:.1f} s.')
            self._cause.publish(header, [], [])
        self.repeat_alarm(header, alarm)

    def repeat_alarm(self, header: Header, alarm: Alarm | None) -> None:
        if alarm is not None and self.on:
            self._cause.publish(header, list(alarm.causes), alarm.causes.values())
        self._alarm.publish(self.on)

    def repeat_ok(self) -> None:
        self._ok.publish(self.ok)


class Alarms(NodePart):
    def setup(self) -> None:
        self._topics = {
            number: AlarmTopics(self.node, entry.name)
            for number, entry in enumerate(self.engine.config.models)
            if any(output.name == ALARM.name for output in entry.outputs)
        }
        self._next_repeat = 0.0
        self._inputs_speak = True
        self.started()

    def started(self) -> None:
        self._started_at = time.monotonic()
        self._failing: list[str] = []

    def answered(self, sample: Sample) -> None:
        # A regressor's alarm waits for the truth, but any other is known now.
        for number, topics in self._topics.items():
            topics.note(sample, sample.predictions[number])
            self._follow(number, topics)

    concluded = answered

    def tick(self, now: float) -> None:
        silent = self.learner.inputs.silent_inputs(now)
        self._inputs_speak = not silent
        # After a stall of this node, every input seems silent at one tick.
        before, self._failing = self._failing, self._failing_inputs(silent, now)
        dead = self._failing if before else []
        repeat = now >= self._next_repeat
        if repeat:
            self._next_repeat = max(self._next_repeat + REPEAT_SECONDS, now)
        for number, topics in self._topics.items():
            if (alarm := self._alarm(number)) is not None:
                watches = alarm.armed and topics.gate_open and not self._is_fed(topics)
                alarm.set_dead_inputs(dead if watches else ())
            self._follow(number, topics)
            topics.repeat_ok()
            if repeat:
                topics.repeat_alarm(self.learner.header, self._alarm(number))

    def stopped(self) -> None:
        for number, topics in self._topics.items():
            topics.judged_at = -math.inf
            if (alarm := self._alarm(number)) is not None:
                alarm.set_dead_inputs(())
            self._follow(number, topics)

    def _failing_inputs(self, silent: list[str], now: float) -> list[str]:
        """Return the topics that are silent, or else the columns that hold no number."""
        if now - self._started_at < START_SECONDS:
            heard = self.learner.inputs.inbox.topics
            silent = [topic for topic in silent if heard[topic].heard_at is not None]
        return silent or self.engine.health.missing()

    def _alarm(self, number: int) -> Alarm | None:
        pipeline = self.engine.pipeline
        return pipeline.heads[number].alarm if pipeline else None

    def _is_fed(self, topics: AlarmTopics) -> bool:
        if self.engine.config.options.episode:
            # A verdict stands until the next episode has ended.
            return self._inputs_speak and topics.judged_at > -math.inf and not self._failing
        return self._inputs_speak and time.monotonic() - topics.judged_at <= self.learner.patience

    def _follow(self, number: int, topics: AlarmTopics) -> None:
        topics.follow(self.learner.header, self._alarm(number), self._is_fed(topics))
