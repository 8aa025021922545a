"""Serialised messages from several topics, in the order in which they arrived."""

import math
import time
from collections.abc import Iterable
from operator import itemgetter
from typing import Any

from rclpy.node import Node

from robot_learning.nodes.learner.subscribing import Topic
from robot_learning.stream.backlog import Message

MESSAGES_PER_TAKE = 256


class Inbox:
    """Subscribes to topics of any type. Topics keep the names given here, whatever the remapping.

    Call `refresh` a few times a second and `take` at every step. The middleware keeps the newest
    `queue_size` messages of each topic in between.
    """

    def __init__(self, node: Node, topics: Iterable[str], queue_size: int) -> None:
        self._topics = {name: Topic(node, name, queue_size) for name in topics}
        self._newest_held = -math.inf
        # Whether the last `take` stopped at its limit and left messages waiting.
        self.behind = False
        self.refresh()

    def refresh(self) -> None:
        """Follow the publishers that are on the graph now."""
        for topic in self._topics.values():
            topic.refresh()

    def take(self, limit: int = MESSAGES_PER_TAKE) -> list[Message]:
        """Return (received seconds, topic, CDR bytes), at most `limit` for each subscription.

        A message is held back while an earlier one may still wait in another queue, so the order
        also holds from one call to the next.
        """
        # What is already held arrived before this call, even if the clock has since been set back
        # or the time is that of a sender whose clock runs ahead.
        watermark = max(time.time_ns() / 1e9, self._newest_held)
        queues = []
        for topic in self._topics.values():
            topic.drain(limit)
            queues += topic.queues
        horizon = min((queue.horizon for queue in queues), default=math.inf)
        self.behind = horizon < math.inf
        watermark = min(watermark, horizon)
        messages = []
        for queue in queues:
            messages += queue.release(watermark)
        self._newest_held = max((q.held[-1][0] for q in queues if q.held), default=-math.inf)
        messages.sort(key=itemgetter(0))
        return messages

    def message_class(self, topic: str) -> Any:
        """Return a topic's message class, or None until one has been found and imported."""
        return self._topics[topic].message_class

    def lost(self) -> dict[str, int]:
        """Return how many messages of each topic were sent but never taken. Humble cannot tell."""
        return {name: topic.gaps.lost for name, topic in self._topics.items()}

    def problems(self) -> dict[str, str]:
        """Return cause and remedy for each topic that could not be heard at the last refresh."""
        found = {name: topic.problem() for name, topic in self._topics.items()}
        return {name: problem for name, problem in found.items() if problem}
