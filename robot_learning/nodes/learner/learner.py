"""A loaded learner: the engine, fed from topics, with its model file and its parts."""

import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import TypeVar

from rclpy.node import Node

from robot_learning.answers.prediction import Prediction
from robot_learning.answers.sample import Sample
from robot_learning.config import Config
from robot_learning.engine import Listener
from robot_learning.errors import RobotLearningError
from robot_learning.nodes.entities import owning_new_entities
from robot_learning.nodes.learner.autosave import Autosave
from robot_learning.nodes.learner.inputs import LearnerInputs
from robot_learning.nodes.learner.outlets import Header
from robot_learning.nodes.learner.part import NodePart
from robot_learning.nodes.learner.sleep import LONGEST_SLEEP, SleepPlan
from robot_learning.nodes.parameters import Parameters
from robot_learning.pipeline import Pipeline

TICK_SECONDS = 0.25
# A save starts just after a sample, when the next is furthest away, or after this long without one.
QUIET_SECONDS = 1.0
# No answer for this many of the usual intervals is silence, if it is also longer than `max_age`.
SILENT_INTERVALS = 3

Kind = TypeVar('Kind', bound=NodePart)


class Learner(Listener):
    """Making one loads the model. It answers and learns between `start` and `stop`."""

    def __init__(
        self, node: Node, config: Config, parameters: Parameters, parts: Sequence[type[NodePart]]
    ) -> None:
        self.node, self._parameters = node, parameters
        self.active = False
        # The stamp and frame of the latest sample.
        self.header: Header = 0, 0, ''
        self._answered_at = self._next_tick = self._interval = 0.0
        self._rows = 0
        self._sleep_plan = SleepPlan(config.options.queue_size)
        self._answers: Sequence[Prediction | None] = ()
        # What came of an operator's latest request.
        self.last_outcome = ''
        with ExitStack() as resources:
            resources.enter_context(owning_new_entities(node))
            self.autosave = Autosave(node, config, parameters.changed, self)
            resources.callback(self.autosave.release)
            self.engine = self.autosave.engine
            parameters.show(self.engine.config.values())
            self.inputs = LearnerInputs(node, self.engine)
            resources.callback(self.inputs.cameras.close)
            self.parts: list[NodePart] = []
            for kind in parts:
                self.parts.append(kind(self))
                resources.callback(self.parts[-1].close)
            self._resources = resources.pop_all()

    def start(self) -> None:
        self.active, self._answered_at, self._answers = True, time.monotonic(), ()
        for part in self.parts:
            part.started()
        self.inputs.resume()

    def step(self) -> float:
        """Do a bounded amount of work. Return the seconds from its start to the next step."""
        started = time.monotonic()
        more = self.work()
        if self.active:
            for part in self.parts:
                part.stepped(not more)
        now = time.monotonic()
        if self._answered_at >= started or now - self._answered_at > QUIET_SECONDS:
            self.autosave.save_if_due(now)
        if now >= self._next_tick:
            self._next_tick = now + TICK_SECONDS
            self._tick(now)
        if more:
            return 0.0
        if not self.active:
            return LONGEST_SLEEP
        options = self.engine.options
        # A fleet's work is done in small slices between steps, so it needs many of them.
        # A frame must be taken well before its answer is due.
        return (
            options.batch_period
            if options.share or self.inputs.cameras
            else self._sleep_plan.sleep(started, options.batch_period)
        )

    def work(self) -> bool:
        """Take new settings, and handle the messages that wait. Return True if more do."""
        self._take_settings()
        return self.inputs.work() if self.active else self.inputs.idle()

    def catch_up(self) -> None:
        """Like `work`, but for longer, and no message waits for a topic that may be held up."""
        self._take_settings()
        if self.active:
            self.inputs.catch_up()

    def _take_settings(self) -> None:
        if changes := self._parameters.take_changes():
            self.engine.configure(self.engine.config.changed(changes))
            self.autosave.note_settings(changes)
            for part in self.parts:
                part.settings_changed()

    def _tick(self, now: float) -> None:
        self.inputs.inbox.refresh()
        for part in self.parts:
            part.attend()
        if not self.active:
            return
        if not self._interval and self.engine.tally.rows != self._rows:
            # One sample does not tell when the next is due, so until then rows are the heartbeat.
            self._answered_at, self._rows = now, self.engine.tally.rows
        for part in self.parts:
            part.tick(now)

    def stop(self) -> None:
        """Conclude what has come, and fall silent."""
        self._take_settings()
        if not self.active:
            return
        try:
            self.inputs.finish()
            self.engine.finish()
            self.engine.sides.end_labels()
        finally:
            for part in self.parts:
                part.stopped()
            self.active = False

    def close(self) -> None:
        """Free the model file and all that was made on the node. Nothing is saved."""
        self._resources.close()

    # For parts

    @property
    def pipeline(self) -> Pipeline:
        if self.engine.pipeline is None:
            raise RobotLearningError('There is no model yet: not every input has spoken.')
        return self.engine.pipeline

    @property
    def patience(self) -> float:
        """The seconds without a sample after which the latest answer no longer holds."""
        return max(self.engine.options.max_age, SILENT_INTERVALS * self._interval)

    def is_silent(self, now: float) -> bool:
        return now - self._answered_at > self.patience

    def answers(self, now: float) -> Sequence[Prediction | None]:
        """Return each model's latest prediction, while that holds."""
        if not self._answers or self.is_silent(now):
            return [None] * len(self.engine.config.models)
        return self._answers

    def part(self, kind: type[Kind]) -> Kind:
        """Return another part. During `setup`, only those listed earlier exist."""
        return next(each for each in self.parts if isinstance(each, kind))

    def replace(self, pipeline: Pipeline | None, *, keep_inputs: bool = False) -> None:
        """Carry on with another model or, given None, with an empty one."""
        self.engine.replace(pipeline, keep_inputs=keep_inputs)
        self._parameters.show(self.engine.config.values())
        for part in self.parts:
            part.model_replaced()

    def attempt(self, action: Callable[[], str]) -> tuple[bool, str]:
        """Do what an operator asks, after the messages that came before, and log the outcome."""
        self.catch_up()
        try:
            self.last_outcome = action()
        except RobotLearningError as error:
            self.last_outcome = str(error)
            self.node.get_logger().error(self.last_outcome)
            return False, self.last_outcome
        self.node.get_logger().info(self.last_outcome)
        return True, self.last_outcome

    # For the engine

    def warn(self, text: str) -> None:
        self.node.get_logger().warning(text)

    def answered(self, sample: Sample) -> None:
        self.header = (*self.inputs.stamp_of(sample.time), self.inputs.router.frame)
        self._answers = sample.predictions
        self._answered_at, self._interval = time.monotonic(), sample.interval or self._interval
        self._sleep_plan.note_sample(self._answered_at, self.engine.rows)
        for part in self.parts:
            part.answered(sample)

    def concluding(self, sample: Sample) -> None:
        for part in self.parts:
            part.concluding(sample)

    def concluded(self, sample: Sample) -> None:
        for part in self.parts:
            part.concluded(sample)
