"""The learner's link to its fleet: a topic, a clock and an identity for the sharing core."""

import secrets
import time
from array import array
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from rclpy.exceptions import InvalidTopicNameException
from std_msgs.msg import String, UInt8MultiArray

from robot_learning.answers.sample import Sample
from robot_learning.decisions.base import Finding, Severity
from robot_learning.errors import RobotLearningError
from robot_learning.fleet.comparable import why_samples_differ
from robot_learning.fleet.member import Member
from robot_learning.nodes.learner.ability import Ability
from robot_learning.nodes.learner.outlets import Outlet
from robot_learning.nodes.learner.raw_queue import NeverExecuted, Quality
from robot_learning.nodes.learner.status import Status
from robot_learning.text import listed, printable

# Best effort never blocks a publisher, and the core asks again for what is lost.
QOS = Quality(reliable=False).profile(depth=256)
# The fleet gets the processor for this share of `batch_period`, so the next look is not late.
SHARE_OF_STEP = 0.4
RECENT_SECONDS = 5.0
MOST_NAMED = 20


class Fleet(Ability):
    def setup(self) -> None:
        self._member: Member | None = None
        self._changes, self._idle_at = 0, time.monotonic()
        self._topic = topic = self.engine.options.share
        if not topic:
            return
        if reason := why_samples_differ(self.engine.config):
            raise RobotLearningError(f'options.share cannot work: {reason}.')
        try:
            self._outlet = Outlet(self.node, UInt8MultiArray, topic, QOS)
        except InvalidTopicNameException as error:
            raise RobotLearningError(
                f'options.share must be a topic name such as /fleet, not {topic!r}.'
            ) from error
        self._arrivals: Any = self.node.create_subscription(
            UInt8MultiArray, topic, lambda message: None, QOS, callback_group=NeverExecuted()
        ).handle
        for name, action in (('drop_peer', Member.drop), ('admit_peer', Member.admit)):
            self.node.create_subscription(String, f'~/{name}', partial(self._order, action), 10)

    def _join(self) -> Member:
        """Follow the engine's model, which is made at the first row and replaced by a load."""
        pipeline = self.learner.pipeline
        if self._member is None:
            name = self.node.get_fully_qualified_name()
            self._member = Member(name, secrets.randbits(63), pipeline)
        elif self._member.pipeline is not pipeline:
            self._member.attach(pipeline)
        return self._member

    def answered(self, sample: Sample) -> None:
        if self._topic:
            self._join()

    def undone(self) -> None:
        if self._member is not None:
            self._member.undo(self.learner.pipeline)

    def stepped(self, idle: bool) -> None:
        if not self._topic or self.engine.pipeline is None:
            return
        member, now = self._join(), time.monotonic()
        deadline = time.thread_time() + SHARE_OF_STEP * self.engine.options.batch_period
        if idle:
            self._idle_at = now
        busy = True
        while busy and time.thread_time() < deadline:
            busy = self._send(member, now)
            # While the robot's own messages wait, the fleet's can.
            if idle:
                busy |= self._receive(member, now)
                busy |= member.advance()
            now = time.monotonic()
        self._note_changes(member)

    def _send(self, member: Member, now: float) -> bool:
        if (data := member.speak(now)) is not None:
            self._outlet.publish(UInt8MultiArray(data=array('B', data)))
        return data is not None

    def _receive(self, member: Member, now: float) -> bool:
        if (taken := self._arrivals.take_message(UInt8MultiArray, False)) is not None:
            member.hear(bytes(taken[0].data), now)
        return taken is not None

    def _note_changes(self, member: Member) -> None:
        if member.changes != self._changes:
            self._changes = member.changes
            self.learner.storage.note_edit()

    def _order(self, action: Callable[[Member, str], str], robot: String) -> None:
        if self.learner.attempt(lambda: action(self._join(), robot.data))[0]:
            self.learner.storage.note_edit()

    def metrics(self) -> dict[str, float]:
        counts = self._member.counts() if self._member else {}
        return {f'fleet_{name}': count for name, count in counts.items()}

    def statuses(self) -> list[Status]:
        if (member := self._member) is None:
            return [Status('fleet', [], 'waiting for every input to speak')] if self._topic else []
        peers = [name for name in member.peers.names() if name not in member.dropped]
        state = f'sharing with {listed(peers)}' if peers else 'no peer to share with'
        if member.dropped:
            state += f'; dropped {listed(member.dropped, MOST_NAMED)}'
        return [
            Status('fleet', list(self._findings(member)), printable(state), dict(member.counts()))
        ]

    def _findings(self, member: Member) -> Iterator[Finding]:
        now = time.monotonic()
        for part, names in member.peers.unlike().items():
            ignored = printable(listed(names, MOST_NAMED))
            yield Severity.WARN, f'ignoring {ignored}, with another structure: the {part} differ'
        if now - member.refused_at < RECENT_SECONDS:
            yield Severity.WARN, f'dropped a malformed message: {member.refusal}'
        if now - self._idle_at > RECENT_SECONDS:
            yield Severity.WARN, 'too busy with its own messages to hear the fleet'
