"""The learner's topics. A message that nobody subscribes to is never built."""

from array import array
from collections.abc import Iterable, Mapping
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import JointState
from std_msgs.msg import Bool, Int32, String

from robot_learning.config import Entry
from robot_learning.models.base import Prediction

DEPTH = 2000
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
# Seconds, nanoseconds and frame.
Header = tuple[int, int, str]


class Outlet:
    """A publisher that outlives a refusal, which DDS can give while a subscriber lags."""

    def __init__(self, node: Node, message_class: Any, topic: str, qos: Any) -> None:
        self._publisher = node.create_publisher(message_class, topic, qos)
        self._log = node.get_logger()
        self.wanted = self._publisher.get_subscription_count

    def publish(self, message: Any) -> None:
        try:
            self._publisher.publish(message)
        except RuntimeError as error:
            self._log.warning(
                f'A message on {self._publisher.topic_name} was lost ({error}). '
                'Check that its subscribers keep up.',
                throttle_duration_sec=10,
            )


class NamedValues:
    """A JointState topic. Building a message costs more than publishing it, so one is reused."""

    def __init__(self, node: Node, topic: str, qos: Any = DEPTH) -> None:
        self._publisher = Outlet(node, JointState, topic, qos)
        self._message = JointState()
        self.wanted = self._publisher.wanted

    def publish(self, header: Header, names: list[str], values: Iterable[float]) -> None:
        message = self._message
        message.header.stamp.sec, message.header.stamp.nanosec, message.header.frame_id = header
        if message.name != names:
            message.name = names
        message.position = array('d', values)
        self._publisher.publish(message)


class ModelTopics:
    def __init__(self, node: Node, entry: Entry) -> None:
        prefix = f'~/{entry.name}'
        self._prediction = NamedValues(node, f'{prefix}/prediction')
        self._label = self._ask = self._cluster = self._alarm = self._cause = None
        declared = {output.name for output in entry.outputs}
        if 'label' in declared:
            self._label = Outlet(node, String, f'{prefix}/label', DEPTH)
            self._ask = Outlet(node, String, f'{prefix}/ask', DEPTH)
        if 'alarm' in declared:
            self._alarm = Outlet(node, Bool, f'{prefix}/alarm', LATCHED)
            self._cause = NamedValues(node, f'{prefix}/alarm_cause', LATCHED)
        if 'cluster' in declared:
            self._cluster = Outlet(node, Int32, f'{prefix}/cluster', DEPTH)
        self.answering = False
        self.alarm = False

    def answer(self, header: Header, prediction: Prediction | None) -> None:
        """Publish a prediction or, given None, say once that there is none."""
        if prediction is None:
            if not self.answering:
                return
            prediction = Prediction([], [], label='', cluster=-1)
        self.answering = bool(prediction.values)
        if self._prediction.wanted():
            self._prediction.publish(header, *prediction.with_extras())
        if self._label is not None and self._label.wanted():
            self._label.publish(String(data=str(prediction.label)))
        if self._cluster is not None and self._cluster.wanted():
            self._cluster.publish(Int32(data=int(prediction.cluster or 0)))

    def ask(self, guess: str) -> None:
        if self._ask is not None:
            self._ask.publish(String(data=guess))

    def show_alarm(self, header: Header, on: bool, causes: Mapping[str, float]) -> None:
        if self._alarm is not None and self._cause is not None:
            if on or self.alarm:
                self._cause.publish(header, list(causes), causes.values())
            self._alarm.publish(Bool(data=bool(on)))
        self.alarm = on
