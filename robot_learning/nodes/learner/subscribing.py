"""Raw subscriptions to one topic that suit whoever publishes it."""

import math
import time
from bisect import bisect_right
from collections import deque
from importlib import import_module
from operator import itemgetter
from typing import Any

from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
from rclpy.exceptions import NameValidationException
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.validate_topic_name import validate_topic_name

from robot_learning.errors import RobotLearningError, suggest
from robot_learning.nodes.learner.sequence_gaps import SequenceGaps
from robot_learning.stream.backlog import Message

# Whether a subscription is reliable, and whether it asks for latched messages.
Quality = tuple[bool, bool]

# After this many messages, a change of publishers or subscriptions has taken full effect.
SETTLING_MESSAGES = 200
REMEMBERED_MESSAGES = 4096


class NeverExecuted(MutuallyExclusiveCallbackGroup):
    """Keeps subscriptions out of the executor, which spends ten times a take on each message."""

    def can_execute(self, entity: Any) -> bool:
        return False


class Queue:
    """One subscription, with the messages that were taken from it but not yet handed on."""

    def __init__(self, subscription: Any, quality: Quality) -> None:
        self.subscription = subscription
        self.quality = quality
        self.held: list[Message] = []
        # Whatever still waits in the middleware was received after this time.
        self.horizon = math.inf

    def take(self, limit: int) -> list[tuple[bytes, dict[str, Any]]]:
        room = limit - len(self.held)
        if room <= 0:
            self.horizon = self.held[-1][0]
            return []
        taken = []
        handle, message_class = self.subscription.handle, self.subscription.msg_type
        take_message = handle.take_message
        with handle:
            for _ in range(room):
                if (message := take_message(message_class, True)) is None:
                    break
                taken.append(message)
        self.horizon = _received(taken[-1][1]) if len(taken) == room else math.inf
        return taken

    def release(self, watermark: float) -> list[Message]:
        ready = bisect_right(self.held, watermark, key=itemgetter(0))
        released, self.held = self.held[:ready], self.held[ready:]
        return released


def _received(info: dict[str, Any]) -> float:
    # Some middlewares leave the receive time at zero.
    return (info['received_timestamp'] or info['source_timestamp'] or time.time_ns()) / 1e9


class Topic:
    """Keeps a volatile subscription for each reliability on offer, and a latched one as needed.

    A volatile subscription also hears latched publishers, apart from what they sent before it
    matched. It is there already when `ros2 topic pub --once` comes, which no poll would catch.
    """

    def __init__(self, node: Node, name: str, queue_size: int) -> None:
        try:
            validate_topic_name(name)
            self._resolved = node.resolve_topic_name(name)
        except (NameValidationException, RuntimeError) as error:
            raise RobotLearningError(
                f'{name!r} is not a valid topic name. Use letters, digits and underscores '
                'between slashes, and start no part with a digit.'
            ) from error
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
        self.queues: list[Queue] = []
        self.gaps = SequenceGaps()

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
        needed = {(_quality(endpoint)[0], False) for endpoint in endpoints}
        newcomers = self._note_newcomers()
        # Volatile ones first, so that nothing falls between them and the latched history.
        for quality in [*needed, *map(_quality, newcomers)]:
            if all(queue.quality != quality for queue in self.queues):
                self._subscribe(quality)
        if needed:
            self._retire_all_but(needed)

    def drain(self, limit: int) -> None:
        """Move messages from the middleware to the queues, one copy of each."""
        name, infos = self._name, []
        overlapping = len(self.queues) > 1 or self._since_change < SETTLING_MESSAGES
        for queue in self.queues:
            taken = queue.take(limit)
            if taken and overlapping:
                taken = self._first_copies(taken)
            if taken:
                queue.held += [(_received(info), name, raw) for raw, info in taken]
                queue.held.sort(key=itemgetter(0))
                infos += [info for _, info in taken]
        if not infos:
            return
        if overlapping:
            infos.sort(key=itemgetter('source_timestamp'))
        self._since_change += len(infos)
        self._recent.extend(map(itemgetter('source_timestamp'), infos))
        if len(self._seen) > 2 * len(self._recent):
            self._seen = set(self._recent)
        if infos[0].get('publication_sequence_number') is not None:
            self.gaps.count([info['publication_sequence_number'] for info in infos])

    def problem(self) -> str:
        if self._import_error:
            return (
                f'{self._resolved} has type {self._type}, which cannot be imported '
                f'({self._import_error}). Build its package and source that workspace.'
            )
        if not self._publishers:
            own = f'{self._node.get_fully_qualified_name()}/'
            topics = self._node.get_topic_names_and_types()
            names = [name for name, _ in topics if not name.startswith(own)]
            hint = suggest(self._resolved, filter(self._node.count_publishers, names))
            return f'Nothing publishes {self._resolved}. Start its node, or mend the name. {hint}'
        if others := {publisher.topic_type for publisher in self._publishers} - {self._type}:
            return (
                f'{self._resolved} is read as {self._type}, so its publishers of '
                f'{", ".join(sorted(others))} are not heard. Give each type its own topic.'
            )
        return ''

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

    def _subscribe(self, quality: Quality) -> None:
        reliable, latched = quality
        profile = QoSProfile(
            depth=self._queue_size,
            reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
            durability=DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
        )
        subscription = self._node.create_subscription(
            self.message_class,
            self._name,
            lambda message: None,
            profile,
            callback_group=NeverExecuted(),
            raw=True,
        )
        self.queues.append(Queue(subscription, quality))
        # Of two copies the first drained is kept, so reliable queues go first.
        self.queues.sort(key=lambda queue: queue.quality, reverse=True)
        self._unsettle()

    def _retire_all_but(self, needed: set[Quality]) -> None:
        """Stop paying twice for each message of a busy topic, such as latched joint states."""
        waiting = any(queue.held or queue.horizon < math.inf for queue in self.queues)
        if waiting or self._since_change < SETTLING_MESSAGES:
            return
        for queue in [queue for queue in self.queues if queue.quality not in needed]:
            self._node.destroy_subscription(queue.subscription)
            self.queues.remove(queue)
            self._unsettle()

    def _unsettle(self) -> None:
        self._since_change = 0
        self._seen = set(self._recent)

    def _first_copies(self, taken: list[tuple[bytes, Any]]) -> list[tuple[bytes, Any]]:
        fresh = [message for message in taken if message[1]['source_timestamp'] not in self._seen]
        self._seen.update(info['source_timestamp'] for _, info in fresh)
        return fresh


def _quality(endpoint: Any) -> Quality:
    profile = endpoint.qos_profile
    return (
        profile.reliability == ReliabilityPolicy.RELIABLE,
        profile.durability == DurabilityPolicy.TRANSIENT_LOCAL,
    )
