"""Encodes live pictures on a thread of its own, so that nothing else waits for them."""

import math
import threading
import time
from collections import deque

from robot_learning import limits
from robot_learning.errors import RobotLearningError
from robot_learning.messages.schema import Schema
from robot_learning.pictures.errors import BadPictureError
from robot_learning.pictures.eye import Eye
from robot_learning.pictures.messages import PictureMessage, encoded_schema
from robot_learning.stream.backlog import Arrival
from robot_learning.stream.wiring import Sight

# Frames that came in a burst are all answered. One that is older gives way to a newer one.
STALE_SECONDS = 0.04


class PictureWorker:
    """Serves one topic. Its thread loads the encoder, which may have to be downloaded."""

    def __init__(self, sight: Sight, schema: Schema) -> None:
        # That of the messages that `take` gives.
        self.schema: Schema | None = None
        self.dropped = 0
        self._waiting: deque[Arrival] = deque()
        # The date of the frame that is being encoded.
        self._busy_with = math.inf
        self._done: list[Arrival] = []
        self._bad: list[BadPictureError] = []
        self._failure: Exception | None = None
        self._closed = False
        self._changed = threading.Condition()
        self._thread = threading.Thread(target=self._run, args=(sight, schema), daemon=True)
        self._thread.start()

    def put(self, frames: list[Arrival]) -> None:
        with self._changed:
            self._waiting += frames
            self._drop_stale()
            self._changed.notify_all()

    def _drop_stale(self) -> None:
        waiting, stale = self._waiting, time.time() - STALE_SECONDS
        while len(waiting) > 1 and (
            waiting[0][0] < stale
            or sum(len(raw) for _, _, raw in waiting) > limits.WAITING_PICTURE_BYTES
        ):
            waiting.popleft()
            self.dropped += 1

    def take(self) -> tuple[list[Arrival], float]:
        """Return the encoded frames, and the date of the oldest that is still to come."""
        with self._changed:
            if isinstance(self._failure, RobotLearningError):
                raise self._failure
            if self._failure:
                raise RuntimeError(
                    'The thread that encodes pictures has failed.'
                ) from self._failure
            done, self._done = self._done, []
            return done, self._oldest

    def take_bad(self) -> list[BadPictureError]:
        with self._changed:
            bad, self._bad = self._bad, []
            return bad

    @property
    def _oldest(self) -> float:
        return min(self._busy_with, self._waiting[0][0] if self._waiting else math.inf)

    def wait(self, seconds: float) -> None:
        """Give the frames that have come some time to be encoded."""
        with self._changed:
            self._changed.wait_for(lambda: self._failure or self._oldest == math.inf, seconds)

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        # onnxruntime aborts if Python ends under it. A download need not be waited for.
        self._thread.join(2.0)

    def _run(self, sight: Sight, schema: Schema) -> None:
        try:
            eye = Eye(sight)
            self.schema = encoded_schema(schema, eye)
            while frame := self._next():
                date, topic, raw = frame
                try:
                    message = PictureMessage(schema, raw)
                    encoded = message.holding(eye.encode(message.frame))
                except BadPictureError as error:
                    with self._changed:
                        self._bad.append(BadPictureError(error.reason, str(error)))
                else:
                    with self._changed:
                        self._done.append((date, topic, encoded))
                        self._busy_with = math.inf
        except Exception as error:  # It is raised again on the node's thread.
            with self._changed:
                self._failure = error
                self._changed.notify_all()

    def _next(self) -> Arrival | None:
        with self._changed:
            self._busy_with = math.inf
            self._changed.notify_all()
            self._changed.wait_for(lambda: self._waiting or self._closed)
            if self._closed:
                return None
            self._drop_stale()
            self._busy_with = self._waiting[0][0]
            return self._waiting.popleft()
