"""Raw subscriptions to one topic that suit whoever publishes it."""

import math
import time
from collections import deque
from difflib import get_close_matches
from importlib import import_module
from typing import Any

from rclpy.node import Node

from robot_learning.errors import suggest
from robot_learning.nodes.entities import checked_topic
from robot_learning.nodes.learner.cameras import Cameras
from robot_learning.nodes.learner.raw_queue import Quality, RawQueue, Taken
from robot_learning.nodes.learner.sequence_gaps import SequenceGaps
from robot_learning.stream.arrivals import Arrivals
from robot_learning.stream.backlog import Arrival

# After this many messages, a change of publishers or subscriptions has taken full effect.
SETTLING_MESSAGES = 200
REMEMBERED_MESSAGES = 4096
# A stream that has stalled this often, within this time, goes on without resending. That is if
# the next message is soon there to stand in for a lost one, and each fits in one packet.
MOST_STALLS, STALLS_SECONDS = 3, 60.0
FAST_PERIOD, PACKET_BYTES = 0.25, 1400
# The middleware counts messages, and `queue_size` pictures would fill any memory.
QUEUED_PICTURES = 8


class Topic:
    """Keeps a volatile subscription for each reliability on offer, and a latched one as needed.

    A volatile subscription also hears latched publishers, apart from what they sent before it
    matched. It is there already when `ros2 topic pub --once` comes, which no poll would catch.
    """

    def __init__(
        self, node: Node, name: str, queue_size: int, is_stream: bool, cameras: Cameras | None
    ) -> None:
        self._cameras = cameras
        self._resolved = node.resolve_topic_name(checked_topic(node, name))
        self._node = node
        self._name = name
        self._queue_size = queue_size
        self._type = ''
        self._import_error = ''
        self._publishers: list[Any] = []
        self._known_publishers: set[bytes] = set()
        self._since_change = SETTLING_MESSAGES
        # Source times. A new latched subscription repeats messages that were already handed on.
        self._recent: deque[int] = deque(maxlen=max(REMEMBERED_MESSAGES, queue_size))
        self._seen: set[int] = set()
        self.message_class: Any = None
        self.queues: list[RawQueue] = []
        self.gaps = SequenceGaps()
        self._is_stream = is_stream
        # When a message was last taken, on the monotonic clock.
        self.heard_at: float | None = None
        self.gave_up_resends = False
        self._stalls: deque[float] = deque(maxlen=MOST_STALLS)
        self._message_bytes = 0
        # Whether a latched publisher has been seen. What those sent up to this source time is
        # passed over, and the last says that there was some.
        self.is_latched, self.spent_until, self.passed_over = False, 0, False

    @property
    def has_publisher(self) -> bool:
        return bool(self._publishers)

    @property
    def last_sent(self) -> int:
        """The source time of the latest message, or 0."""
        return self._recent[-1] if self._recent else 0

    def refresh(self) -> None:
        self._publishers = self._node.get_publishers_info_by_topic(self._name)
        endpoints = self._publishers
        if not endpoints and not self.queues:
            # Another subscriber gives the type away, and a short-lived publisher that finds that
            # one will not wait for us.
            endpoints = self._node.get_subscriptions_info_by_topic(self._name)
        if endpoints and self.message_class is None:
            self._import(endpoints[0].topic_type)
        if self.message_class is None:
            return
        endpoints = [endpoint for endpoint in endpoints if endpoint.topic_type == self._type]
        needed = {Quality(Quality.of(endpoint).reliable) for endpoint in endpoints}
        self.gave_up_resends = self.gave_up_resends or self._stalls_too_often()
        if self.gave_up_resends:
            needed = {Quality(reliable=False)}
        newcomers = self._note_newcomers()
        # Volatile ones first, so that nothing falls between them and the latched history.
        for quality in [*needed, *map(Quality.of, newcomers)]:
            if all(queue.quality != quality for queue in self.queues):
                self._subscribe(quality)
        if needed:
            self._retire_all_but(needed)

    def drain(self, limit: int) -> list[Arrival]:
        """Take messages from the middleware, one copy of each."""
        taken: list[Taken] = []
        overlapping = len(self.queues) > 1 or self._since_change < SETTLING_MESSAGES
        for queue in self.queues:
            batch = queue.take(limit)
            if self.spent_until and queue.quality.latched:
                batch = self._unspent(batch)
            taken += self._first_copies(batch) if overlapping else batch
        if not taken:
            return []
        self.heard_at, self._message_bytes = time.monotonic(), len(taken[-1][1])
        self._since_change += len(taken)
        self._recent.extend([info['source_timestamp'] for _, _, info in taken])
        if len(self._seen) > 2 * len(self._recent):
            self._seen = set(self._recent)
        if taken[0][2].get('publication_sequence_number') is not None:
            infos = [info for _, _, info in taken]
            if overlapping:
                infos.sort(key=lambda info: info['source_timestamp'])
            self.gaps.count([info['publication_sequence_number'] for info in infos])
        return [(date, self._name, raw) for date, raw, _ in taken]

    def awaited(self) -> list[Arrivals]:
        """Return the subscriptions whose silence may mean that a lost message is to be resent."""
        reliable = [queue.arrivals for queue in self.queues if queue.quality.reliable]
        return [each for each in reliable if self._is_stream or each.period <= FAST_PERIOD]

    def lateness(self, within: float) -> float:
        """Return by how many seconds the network has held a message up, if it did so lately."""
        since = time.time() - within
        late = [queue.arrivals for queue in self.queues if queue.arrivals.late_at > since]
        return max((arrivals.lateness for arrivals in late), default=0.0)

    def problem(self) -> str:
        if self._import_error:
            return (
                f'{self._resolved} has type {self._type}, which cannot be imported '
                f'({self._import_error}). Build its package and source that workspace.'
            )
        if not self._publishers:
            text = f'Nothing publishes {self._resolved}. Start its node, or mend the name.'
            return f'{text} {self.nearest_name()}'.rstrip()
        if others := {publisher.topic_type for publisher in self._publishers} - {self._type}:
            return (
                f'{self._resolved} is read as {self._type}, so its publishers of '
                f'{", ".join(sorted(others))} are not heard. Give each type its own topic.'
            )
        return ''

    def nearest_name(self) -> str:
        """Suggest a published topic that this one may be a misspelling of, if there is any."""
        own = f'{self._node.get_fully_qualified_name()}/'
        topics = self._node.get_topic_names_and_types()
        # A shared namespace does not make two names alike.
        namespace = self._node.get_namespace()
        others = {name: name.removeprefix(namespace) for name, _ in topics}
        close = get_close_matches(self._resolved.removeprefix(namespace), list(others.values()), 10)
        names = [name for name in others if others[name] in close and not name.startswith(own)]
        published = list(filter(self._node.count_publishers, names))
        return suggest(self._resolved, published) if published else ''

    def _import(self, type_name: str) -> None:
        if type_name == self._type:
            return
        self._type = type_name
        module, _, name = type_name.replace('/', '.').rpartition('.')
        try:
            self.message_class = getattr(import_module(module), name)
            self._import_error = ''
        except (ImportError, AttributeError, ValueError) as error:
            self._import_error = str(error)

    def _note_newcomers(self) -> list[Any]:
        present = {
            bytes(publisher.endpoint_gid): publisher
            for publisher in self._publishers
            if publisher.topic_type == self._type
        }
        newcomers = [present[gid] for gid in present.keys() - self._known_publishers]
        self._known_publishers = set(present)
        self.gaps.publishers += len(newcomers)
        if newcomers:
            self._unsettle()
        return newcomers

    def _stalls_too_often(self) -> bool:
        """Behind each lost message a reliable topic stalls for seconds, and so do the answers."""
        now = time.monotonic()
        for queue in self.queues:
            if queue.arrivals.take_stall() and queue.arrivals.period <= FAST_PERIOD:
                self._stalls.append(now)
        often = len(self._stalls) == MOST_STALLS and now - self._stalls[0] < STALLS_SECONDS
        return often and self._is_stream and self._message_bytes <= PACKET_BYTES

    def _subscribe(self, quality: Quality) -> None:
        is_picture = self._cameras is not None and self._cameras.watches(
            self._name, self.message_class
        )
        depth = min(self._queue_size, QUEUED_PICTURES) if is_picture else self._queue_size
        self.queues.append(RawQueue(self._node, self.message_class, self._name, quality, depth))
        self.is_latched |= quality.latched
        # Of two copies the first drained is kept, so reliable queues go first.
        self.queues.sort(key=lambda queue: queue.quality, reverse=True)
        self._unsettle()

    def _retire_all_but(self, needed: set[Quality]) -> None:
        """Stop paying twice for each message of a busy topic, such as latched joint states."""
        waiting = any(queue.arrivals.horizon < math.inf for queue in self.queues)
        if waiting or self._since_change < SETTLING_MESSAGES:
            return
        for queue in [queue for queue in self.queues if queue.quality not in needed]:
            self._node.destroy_subscription(queue.subscription)
            self.queues.remove(queue)
            self._unsettle()

    def _unsettle(self) -> None:
        self._since_change = 0
        self._seen = set(self._recent)

    def _unspent(self, taken: list[Taken]) -> list[Taken]:
        """One that is sent now, by a clock that is behind, still comes by the volatile queue."""
        fresh = [message for message in taken if message[2]['source_timestamp'] > self.spent_until]
        self.passed_over |= len(fresh) < len(taken)
        return fresh

    def _first_copies(self, taken: list[Taken]) -> list[Taken]:
        fresh = [message for message in taken if message[2]['source_timestamp'] not in self._seen]
        self._seen.update(info['source_timestamp'] for _, _, info in fresh)
        return fresh
