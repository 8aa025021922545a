"""The learner's link to its fleet: a topic, a clock and an identity for the sharing core."""

import secrets
import time
from array import array
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from rclpy.exceptions import InvalidTopicNameException
from std_msgs.msg import UInt8MultiArray

from robot_learning.answers.sample import Sample
from robot_learning.decisions.base import Finding, Severity
from robot_learning.errors import RobotLearningError
from robot_learning.fleet.comparable import why_samples_differ
from robot_learning.fleet.member import Member
from robot_learning.fleet.rewinding import Rewind
from robot_learning.nodes.learner.editing import Editing
from robot_learning.nodes.learner.outlets import Outlet
from robot_learning.nodes.learner.part import NodePart
from robot_learning.nodes.learner.raw_queue import NeverExecuted, Quality
from robot_learning.nodes.learner.services import Services
from robot_learning.nodes.learner.status import Status
from robot_learning.pipeline.ledger import Ledger
from robot_learning.text import listed, printable
from robot_learning.upkeep.model_keeper import FLEET_NOTE
from robot_learning.upkeep.versions import Action, Cause

# Best effort never blocks a publisher, and the core asks again for what is lost.
QOS = Quality(reliable=False).profile(depth=256)
# The fleet gets the processor for this share of `batch_period`, so the next look is not late.
SHARE_OF_STEP = 0.4
RECENT_SECONDS = 5.0
MOST_NAMED = 20


class Fleet(NodePart):
    def setup(self) -> None:
        self._member: Member | None = None
        # The ledger of the model that was replaced last.
        self._replaced = Ledger()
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
        self._editing, services = self.learner.part(Editing), self.learner.part(Services)
        services.offer_topic('drop_peer', partial(self._order, Action.DROP_PEER, Member.drop))
        services.offer_topic('admit_peer', partial(self._order, Action.ADMIT_PEER, Member.admit))
        if self.engine.pipeline is not None:
            self._resume(self._join())

    def _resume(self, member: Member) -> None:
        """While no learner ran, a backup may have taken the place of the file."""
        note = self.learner.autosave.keeper.history.note(FLEET_NOTE)
        if note and (note.get('restored') or not note.get('reset')):
            later = Ledger.of(note['courses'], member.dropped)
            member.rewind(later, Rewind(if_kin=not note.get('restored')))

    def _join(self) -> Member:
        """Follow the engine's model, which is made at the first row and replaced by a load."""
        pipeline = self.learner.pipeline
        if self._member is None:
            name = self.node.get_fully_qualified_name()
            self._member = Member(name, secrets.randbits(63), pipeline)
            self._member.before_correction = self._before_correction
        elif self._member.pipeline is not pipeline:
            self._member.attach(pipeline)
        return self._member

    def _before_correction(self, robot: str) -> None:
        self._editing.keep_present(Cause(Action.CORRECTION, robot))

    def answered(self, sample: Sample) -> None:
        if self._topic:
            self._join()

    def model_replaced(self) -> None:
        # Samples come while a version is written, so the member has moved on before `rewound`.
        self._replaced = self._member.pipeline.ledger if self._member else Ledger()

    def rewound(self, how: Rewind) -> None:
        if self._topic:
            self._join().rewind(self._replaced, how)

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
            self.learner.autosave.note_edit()

    def _order(self, action: Action, order: Callable[[Member, str], None], robot: str) -> str:
        self._editing.edit(Cause(action, robot), partial(order, self._join(), robot))
        if action is Action.DROP_PEER:
            return f'Dropped all that came from {robot!r}.'
        return f'Learning from {robot!r} again.'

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
