"""Publishers. A message that nobody subscribes to is never built."""

from array import array
from collections.abc import Iterable
from typing import Any

from rclpy.node import Node
from rclpy.publisher import PublisherEventCallbacks
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import JointState
from std_msgs.msg import Bool, Float64, Int32, String

DEPTH = 2000
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
# Seconds, nanoseconds and frame.
Header = tuple[int, int, str]
PLAIN_MESSAGES: dict[type, Any] = {bool: Bool, int: Int32, float: Float64, str: String}


class Outlet:
    """A publisher that outlives a refusal, which DDS can give while a subscriber lags."""

    def __init__(self, node: Node, message_class: Any, topic: str, qos: Any) -> None:
        # Each default handler of events would add to the cost of every look at the executor.
        no_events = PublisherEventCallbacks(use_default_callbacks=False)
        self._publisher = node.create_publisher(
            message_class, topic, qos, event_callbacks=no_events
        )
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


class PlainValue:
    """A topic of one truth value, number or text."""

    def __init__(self, node: Node, topic: str, kind: type, qos: Any = DEPTH) -> None:
        self._publisher = Outlet(node, PLAIN_MESSAGES[kind], topic, qos)
        self._message, self._kind = PLAIN_MESSAGES[kind](), kind
        self.wanted = self._publisher.wanted

    def publish(self, value: Any) -> None:
        # rclpy would publish a value of another type, such as 1 for 1.0, as garbage.
        self._message.data = self._kind(value)
        self._publisher.publish(self._message)
