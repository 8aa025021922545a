"""Takes pictures aside to be encoded, and gives them back among the other messages."""

import ctypes
import math
import time
from typing import Any

from robot_learning.messages.schema import Schema, schema_of_class
from robot_learning.messages.topics import TopicRouter
from robot_learning.pictures.messages import is_watched, skipping
from robot_learning.pictures.worker import PictureWorker
from robot_learning.stream.backlog import Arrival
from robot_learning.stream.wiring import Sight

# Labels wait this long at most for the frames that came before them.
PATIENCE_SECONDS = 2.0
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3


class Cameras:
    def __init__(self, router: TopicRouter, sight: Sight) -> None:
        self._router, self._sight = router, sight
        self._workers: dict[str, PictureWorker] = {}
        self._plain: set[str] = set()
        # While set, frames are let go unseen.
        self.resting = False
        # The date of the leading input's oldest frame that is still to come.
        self._awaited = math.inf

    def __bool__(self) -> bool:
        return bool(self._workers)

    @property
    def dropped(self) -> int:
        return sum(worker.dropped for worker in self._workers.values())

    def watches(self, topic: str, message_class: Any) -> bool:
        return is_watched(self._router, topic, schema_of_class(message_class))

    def exchange(self, topic: str, message_class: Any, messages: list[Arrival]) -> list[Arrival]:
        """Take a topic's new messages, and return those that can be read now."""
        if topic in self._plain or message_class is None:
            return messages
        if (worker := self._workers.get(topic)) is None:
            if not self.watches(topic, message_class):
                self._plain.add(topic)
                return messages
            _give_back_large_blocks()
            worker = self._workers[topic] = PictureWorker(
                self._sight, schema_of_class(message_class)
            )
        if messages and not self.resting:
            worker.put(messages)
        for error in worker.take_bad():
            self._router.sink.skip(error.reason)
            self._router.sink.warn(skipping(topic, error))
        encoded, oldest = worker.take()
        if topic == self._router.leading_topic:
            self._awaited = oldest
        return encoded

    def complete_until(self) -> float:
        """Other topics take effect at the next row, so they lose nothing by waiting for it.

        Rows never wait for a camera that does not lead.
        """
        return max(self._awaited, time.time() - PATIENCE_SECONDS)

    def schema_of(self, topic: str, message_class: Any) -> Schema:
        """Describe the messages that `exchange` returns."""
        worker = self._workers.get(topic)
        return worker.schema if worker and worker.schema else schema_of_class(message_class)

    def wait(self, seconds: float) -> None:
        for worker in self._workers.values():
            worker.wait(seconds)

    def close(self) -> None:
        for worker in self._workers.values():
            worker.close()


def _give_back_large_blocks() -> None:
    """Left to itself, glibc mixes frames and a model's copies in one heap, 50 MB of it holes."""
    library = ctypes.CDLL(None)
    library.mallopt(M_MMAP_THRESHOLD, 2 * 2**20)
    library.mallopt(M_TRIM_THRESHOLD, 8 * 2**20)
