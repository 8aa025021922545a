"""From the learner's subscriptions into its engine."""

import math
import struct
import time

from rclpy.exceptions import NameValidationException
from rclpy.node import Node

from robot_learning.engine import Engine
from robot_learning.errors import RobotLearningError
from robot_learning.messages.topics import Handler, TopicRouter
from robot_learning.nodes.learner.cameras import Cameras
from robot_learning.nodes.learner.inbox import Inbox
from robot_learning.nodes.middleware import Hearing
from robot_learning.stream.backlog import Arrival, Backlog
from robot_learning.stream.signals import SignalSink
from robot_learning.stream.wiring import Role

# After this long at work, parameters, services and signals get their turn.
WORK_SECONDS = 0.05
# An operator's request, or a stop, waits this long for the messages that came before it.
CATCH_UP_SECONDS = 2.0
MOST_TAKES = 16
# Stands for the topic of a label that an operator gives. No real topic has such a name.
OPERATOR = '<operator>'
STREAM_ROLES = {Role.INPUT, Role.TARGET}
# The leading input is never held, so it may be slower than `max_age`, by this many of its periods.
SILENT_PERIODS = 3


class LearnerInputs:
    def __init__(self, node: Node, engine: Engine) -> None:
        self._node, self._engine = node, engine
        sink = SignalSink(engine.wiring(), engine, lambda: engine.options.max_age)
        self.router = TopicRouter(engine.wiring(), sink, self._expand)
        self.roles: dict[str, set[Role]] = {topic: set() for topic in self.router.topics}
        for group in self.router.groups:
            self.roles[group.topic].add(group.role)
        leading = self.router.leading_topic
        self.cameras = Cameras(self.router, engine.wiring().sight)
        self.inbox = Inbox(
            node,
            self.router.topics,
            engine.options.queue_size,
            # The end of an episode is answered at once, and not at the next row.
            leading='' if engine.wiring().episode else leading,
            streams=[topic for topic, roles in self.roles.items() if roles & STREAM_ROLES],
            cameras=self.cameras,
        )
        self.backlog = Backlog(leading, engine.options.queue_size)
        # The latest message that could not be used.
        self.error, self.error_at = '', -math.inf
        self._handlers: dict[str, Handler] = {}
        self._raw = b''
        self._while_idle: dict[str, Arrival] = {}
        # The label topic, while an operator's label takes its place.
        self._overruled = ''
        # Whether labels have come from elsewhere, so that their topic is not missed.
        self.has_operator = False
        if labels := engine.config.labels:
            self._push_label = engine.connect(Role.LABEL, labels[:1], [])
            self._label_group = next(g for g in self.router.groups if g.connects_as is Role.LABEL)
            self._handlers[OPERATOR] = self._on_operator_label

    def _expand(self, topic: str) -> str:
        # The subscription applies the remapping, so it must not be applied here too.
        try:
            return self._node.resolve_topic_name(topic, only_expand=True)
        except (NameValidationException, RuntimeError, ValueError) as error:
            raise RobotLearningError(
                f'{topic!r} is not a valid topic name. A selector is a topic, a dot and a field, '
                "as in 'imu/data.angular_velocity'."
            ) from error

    @property
    def dropped(self) -> int:
        """Messages that were sent but never handled, whether lost on the way or let go here."""
        return self.backlog.dropped + self.cameras.dropped + sum(self.inbox.lost().values())

    def is_silent(self, topic: str, now: float) -> bool:
        """Whether a topic has never spoken, or not for so long that its values are stale."""
        heard_at, patience = self.inbox.topics[topic].heard_at, self._engine.options.max_age
        if topic == self.router.leading_topic:
            patience = max(patience, SILENT_PERIODS * self._engine.clock.period)
        return heard_at is None or now - heard_at > patience

    @property
    def _input_topics(self) -> list[str]:
        return [topic for topic, roles in self.roles.items() if Role.INPUT in roles]

    def silent_inputs(self, now: float) -> list[str]:
        return [topic for topic in self._input_topics if self.is_silent(topic, now)]

    def hearing(self) -> Hearing:
        topics = [self.inbox.topics[name] for name in self._input_topics]
        if any(topic.has_publisher for topic in topics):
            return Hearing.SOME
        heard = any(topic.heard_at is not None for topic in topics)
        return Hearing.NO_LONGER if heard else Hearing.NEVER

    def work(self, *, patient: bool = True) -> bool:
        """Take what has arrived, and handle it for a bounded time. Return True if more waits."""
        now, engine, backlog = time.monotonic(), self._engine, self.backlog
        for _ in range(MOST_TAKES):
            backlog.add(self.inbox.take(patient=patient), now)
            if not self.inbox.behind:
                break
        kept = backlog.trim(now, engine.options.max_lag)
        engine.overloaded = backlog.overloaded
        if kept is not None:
            self._skip_rows(kept)
        return self._handle_backlog(WORK_SECONDS) or self.inbox.behind

    def _handle_backlog(self, seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        for message in self.backlog:
            self._handle(message)
            if time.monotonic() > deadline:
                return True
        return False

    def catch_up(self) -> None:
        self.work(patient=False)
        self._handle_backlog(CATCH_UP_SECONDS)

    def finish(self) -> None:
        """Handle what has come. Rows for which there is no time count as dropped."""
        if self.cameras:
            self.work()
            self.cameras.wait(CATCH_UP_SECONDS)
        self.catch_up()
        if self.backlog.size:
            self._skip_rows(self.backlog.drop_rows())

    def give_label(self, name: str) -> None:
        """Label the rows that come from now on. Until '' is given, the label topic is not heard."""
        now, self.has_operator = time.monotonic(), True
        self.backlog.add(self.inbox.take(), now)
        self.backlog.add([(time.time(), OPERATOR, name.encode())], now)

    def _on_operator_label(self, name: bytes, received: float) -> None:
        topic = self._label_group.topic
        self._overruled = topic if name and self.roles[topic] == {Role.LABEL} else ''
        # It shares the topic's queue, so the two keep their order.
        self._push_label(None, received, name.decode())

    def idle(self) -> bool:
        """Let the rows go, and keep each other topic's latest. Return True if more waits."""
        self.cameras.resting = True
        for message in (*self.backlog, *self.inbox.take(patient=False)):
            if message[1] != self.router.leading_topic:
                self._while_idle[message[1]] = message
        return self.inbox.behind

    def resume(self) -> None:
        self.cameras.resting = False
        kept, self._while_idle = sorted(self._while_idle.values()), {}
        self._skip_rows(kept)

    def _skip_rows(self, others: list[Arrival]) -> None:
        """Go on after a stretch of which only these messages are left."""
        for message in others:
            self._handle(message)
        if (pipeline := self._engine.pipeline) is not None:
            pipeline.stream.clear_windows()
            self.backlog.may_thin = not pipeline.chain.temporal

    def _handle(self, message: Arrival) -> None:
        received, topic, self._raw = message
        if topic == self._overruled:
            return
        try:
            handler = self._handlers.get(topic)
            if handler is None:
                schema = self.cameras.schema_of(topic, self.inbox.message_class(topic))
                handler = self._handlers[topic] = self.router.handler(topic, schema)
            handler(self._raw, received)
        except RobotLearningError as error:
            # Before the first sample this is a wrong config. After it, the robot relies on us.
            if not self._engine.tally.samples:
                raise
            self._engine.skip('unusable message')
            self.error, self.error_at = str(error), time.monotonic()
            self._engine.warn(self.error)

    def stamp_of(self, seconds: float) -> tuple[int, int]:
        """Return the time of the row being handled, with the digits that a float cannot hold."""
        if len(self._raw) >= 12:
            sec, nanosec = struct.unpack_from('<iI' if self._raw[1] else '>iI', self._raw, 4)
            if sec + nanosec / 1e9 == seconds:
                return sec, nanosec
        return math.floor(seconds), min(round(seconds % 1 * 1e9), 10**9 - 1)
