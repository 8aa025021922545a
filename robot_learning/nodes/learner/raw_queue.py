"""One subscription whose serialised messages are taken in batches, past the executor."""

import time
from typing import Any, NamedTuple

from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from robot_learning.nodes.middleware import usable_depth
from robot_learning.stream.arrivals import Arrivals

# A message's date, its bytes and the middleware's message info.
Taken = tuple[float, bytes, dict[str, Any]]


class Quality(NamedTuple):
    reliable: bool
    latched: bool = False

    @classmethod
    def of(cls, endpoint: Any) -> 'Quality':
        profile = endpoint.qos_profile
        return cls(
            profile.reliability == ReliabilityPolicy.RELIABLE,
            profile.durability == DurabilityPolicy.TRANSIENT_LOCAL,
        )

    def profile(self, depth: int) -> QoSProfile:
        profile = QoSProfile(depth=depth)
        if not self.reliable:
            profile.reliability = ReliabilityPolicy.BEST_EFFORT
        if self.latched:
            profile.durability = DurabilityPolicy.TRANSIENT_LOCAL
        return profile


class NeverExecuted(MutuallyExclusiveCallbackGroup):
    """Keeps subscriptions out of the executor, which spends ten times a take on each message."""

    def can_execute(self, entity: Any) -> bool:
        return False


class RawQueue:
    def __init__(
        self, node: Node, message_class: Any, topic: str, quality: Quality, depth: int
    ) -> None:
        self.quality = quality
        self.arrivals = Arrivals(time.time())
        self.subscription = node.create_subscription(
            message_class,
            topic,
            lambda message: None,
            quality.profile(usable_depth(depth)),
            callback_group=NeverExecuted(),
            raw=True,
        )
        self._message_class = message_class
        self._handle: Any = self.subscription.handle

    def take(self, limit: int) -> list[Taken]:
        raws, infos, began = [], [], time.time()
        take_message, message_class = self._handle.take_message, self._message_class
        for _ in range(limit):
            if (message := take_message(message_class, True)) is None:
                break
            raws.append(message[0])
            infos.append(message[1])
        dates = self.arrivals.date(infos, began, time.time(), more=len(infos) == limit)
        return list(zip(dates, raws, infos))
