"""Serialised messages from several topics, in the order that a clean link would have given."""

import math
import time
from collections.abc import Collection, Iterable
from typing import Any

from rclpy.node import Node

from robot_learning.nodes.learner.cameras import Cameras
from robot_learning.nodes.learner.subscribing import Topic
from robot_learning.stream.arrivals import Arrivals
from robot_learning.stream.backlog import Arrival
from robot_learning.stream.ordering import Ordering, complete_until

MESSAGES_PER_TAKE = 256


class Inbox:
    """Subscribes to topics of any type. Topics keep the names given here, whatever the remapping.

    Call `refresh` a few times a second and `take` at every step. The middleware keeps the newest
    `queue_size` messages of each topic in between. `streams` are the topics on which each message
    outdates the last, unlike labels. The `leading` topic's messages make the rows.
    """

    def __init__(
        self,
        node: Node,
        topics: Iterable[str],
        queue_size: int,
        *,
        leading: str = '',
        streams: Collection[str] = (),
        cameras: Cameras | None = None,
    ) -> None:
        self._cameras = cameras
        self.topics = {
            name: Topic(node, name, queue_size, name in streams, cameras) for name in topics
        }
        self._leading_topic = leading
        self._ordering = Ordering()
        self._leading: list[Arrivals] = []
        self._awaited: list[Arrivals] = []
        # Whether the last `take` stopped at its limit and left messages waiting.
        self.behind = False
        self.refresh()

    def refresh(self) -> None:
        """Follow the publishers that are on the graph now."""
        self._leading, self._awaited = [], []
        for name, topic in self.topics.items():
            topic.refresh()
            if name == self._leading_topic:
                self._leading = [queue.arrivals for queue in topic.queues]
            self._awaited += topic.awaited()

    def take(self, limit: int = MESSAGES_PER_TAKE, *, patient: bool = True) -> list[Arrival]:
        """Take at most `limit` messages from each subscription, and return those that are due.

        The order also holds from one call to the next. Unless `patient`, no message waits for a
        topic that may be held up on the network.
        """
        now, until = time.time(), math.inf
        for name, topic in self.topics.items():
            messages = topic.drain(limit)
            if self._cameras is not None:
                messages = self._cameras.exchange(name, topic.message_class, messages)
            self._ordering.add(messages)
            for queue in topic.queues:
                until = min(until, queue.arrivals.horizon)
        self.behind = until < math.inf
        if patient:
            until = min(until, complete_until(now, self._leading, self._awaited))
            if self._cameras:
                until = min(until, self._cameras.complete_until())
        return self._ordering.release(now, until)

    def message_class(self, topic: str) -> Any:
        """Return a topic's message class, or None until one has been found and imported."""
        return self.topics[topic].message_class

    def lost(self) -> dict[str, int]:
        """Return how many messages of each topic were sent but never taken.

        Humble and Cyclone DDS cannot tell.
        """
        return {name: topic.gaps.lost for name, topic in self.topics.items()}

    def problems(self) -> dict[str, str]:
        """Return cause and remedy for each topic that could not be heard at the last refresh."""
        found = {name: topic.problem() for name, topic in self.topics.items()}
        return {name: problem for name, problem in found.items() if problem}
