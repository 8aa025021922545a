"""The `learner` node: a shell of topics, parameters and services around the engine."""

import gc
import sys
import time
from importlib import import_module

from diagnostic_msgs.msg import DiagnosticArray

from robot_learning.answers.sample import Sample
from robot_learning.config import Config
from robot_learning.engine import Engine, Listener
from robot_learning.errors import RobotLearningError
from robot_learning.nodes.learner.health import Health, metrics
from robot_learning.nodes.learner.inputs import LearnerInputs
from robot_learning.nodes.learner.outputs import Header, ModelTopics, NamedValues, Outlet
from robot_learning.nodes.learner.services import LearnerServices, keeper_for
from robot_learning.nodes.parameters import Parameters, overrides
from robot_learning.nodes.running import SteppedNode, run

REFRESH_SECONDS, REPORT_SECONDS = 0.25, 1.0
# Publishers take a moment to be discovered, so their absence is not logged at once.
DISCOVERY_SECONDS = 3.0


class Learner(SteppedNode, Listener):
    def __init__(self) -> None:
        super().__init__('learner')
        given = overrides(self)
        if not given:
            raise RobotLearningError(
                f'{self.get_fully_qualified_name()} was given no settings. Start it with a config '
                'whose first line is `/**:`, or has that name.'
            )
        config = Config(given)
        keeper = keeper_for(self, config.options.model_file)
        saved = keeper.load() if keeper and keeper.exists else None
        self._engine = engine = Engine(config, self, saved)
        # Imported at first use, or once messages queue up, this would hold up predictions.
        import_module('scipy.optimize')
        self._inputs = LearnerInputs(self, engine)
        if keeper and saved:
            keeper.adopt()
            self.get_logger().info(
                f'Loaded {keeper.path}: {saved.samples_learned} samples learned.'
            )
        if keeper and not keeper.writable and engine.options.learning:
            self.warn(f'{keeper.path} cannot be written, so what is learned will not be kept.')
        self._settings = Parameters(self, config.declared(), engine.config.values(), Config)
        self._controls = LearnerServices(self, engine, keeper, self._work)
        self._health = Health(self.get_fully_qualified_name(), engine, self._inputs)
        self._model_topics = [ModelTopics(self, entry) for entry in config.models]
        self._features = NamedValues(self, '~/features')
        self._metrics = NamedValues(self, '~/metrics')
        self._diagnostics = Outlet(self, DiagnosticArray, '/diagnostics', 10)
        self._header: Header = 0, 0, ''
        self._interval, self._rows = 0.0, 0
        self._started = self._answered_at = self._next_refresh = self._next_report = (
            time.monotonic()
        )
        # A full collection would hold up predictions for as long as it has the imports to visit.
        gc.freeze()
        # By default the thread that saves may keep Python for 5 ms, several times a prediction.
        sys.setswitchinterval(0.0005)

    def warn(self, text: str) -> None:
        self.get_logger().warning(text)

    def step(self) -> None:
        started = time.monotonic()
        self.period = 0.0 if self._work() else self._engine.options.batch_period
        now = time.monotonic()
        # Just after a sample is when the next one is furthest away.
        if self._answered_at >= started or now - self._answered_at > REPORT_SECONDS:
            self._controls.save_if_due()
        if now < self._next_refresh:
            return
        self._next_refresh = now + REFRESH_SECONDS
        self._inputs.inbox.refresh()
        self._announce_silence(now)
        if now >= self._next_report:
            self._next_report = max(self._next_report + REPORT_SECONDS, now)
            self._report(now)

    def _announce_silence(self, now: float) -> None:
        engine = self._engine
        if not self._interval and engine.tally.rows != self._rows:
            # One sample does not tell when the next is due, so until then rows are the heartbeat.
            self._answered_at, self._rows = now, engine.tally.rows
        if now - self._answered_at > max(engine.options.max_age, 3 * self._interval):
            for topics in self._model_topics:
                topics.answer(self._header, None)

    def _work(self) -> bool:
        if changes := self._settings.take_changes():
            self._engine.configure(self._engine.config.changed(changes))
            if any('.' in name for name in changes):
                self._controls.note_edit()
        return self._inputs.work()

    def answered(self, sample: Sample) -> None:
        self._header = (*self._inputs.stamp_of(sample.time), self._inputs.router.frame)
        self._answered_at, self._interval = time.monotonic(), sample.interval or self._interval
        for topics, prediction in zip(self._model_topics, sample.predictions):
            topics.answer(self._header, prediction)
        self._show_alarms()
        if self._features.wanted():
            chain = self._controls.pipeline.chain
            if (values := sample.views[chain.end]) is not None:
                self._features.publish(self._header, chain.names_at(chain.end), values.tolist())

    def concluding(self, sample: Sample) -> None:
        if self._engine.options.learning:
            self._controls.history.before_learning(self._controls.pipeline, sample)

    def concluded(self, sample: Sample) -> None:
        for topics, prediction in zip(self._model_topics, sample.predictions):
            if prediction is not None and prediction.asks:
                topics.ask(prediction.label or '')
        self._show_alarms()

    def _show_alarms(self, *, unchanged_too: bool = False) -> None:
        pipeline = self._engine.pipeline
        for number, topics in enumerate(self._model_topics):
            alarm = pipeline.heads[number].alarm if pipeline else None
            on = alarm is not None and alarm.on
            if on != topics.alarm or unchanged_too:
                topics.show_alarm(self._header, on, alarm.causes if alarm else {})

    def _report(self, now: float) -> None:
        stamp = self.get_clock().now().to_msg()
        self._show_alarms(unchanged_too=True)
        if self._metrics.wanted():
            values = metrics(self._engine, self._inputs)
            self._metrics.publish((stamp.sec, stamp.nanosec, ''), list(values), values.values())
        statuses = self._health.statuses(self._controls.save_problem)
        if self._diagnostics.wanted():
            report = DiagnosticArray(status=statuses)
            report.header.stamp = stamp
            self._diagnostics.publish(report)
        problems = [self._controls.save_problem, *self._inputs.router.problems()]
        if now - self._started > DISCOVERY_SECONDS:
            absent = self._inputs.inbox.problems()
            problems += [text for topic, text in absent.items() if topic not in self._inputs.heard]
        for problem in filter(None, problems):
            self._engine.warn(problem)

    def close(self) -> None:
        try:
            self._engine.finish()
        finally:
            self._controls.save_at_exit()


def main() -> int:
    return run(Learner)
