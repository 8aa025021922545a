"""One robot's part in a fleet."""

import math
from collections.abc import Callable

import numpy as np

from robot_learning.errors import RobotLearningError, suggest
from robot_learning.fleet import wire
from robot_learning.fleet.exchange import Exchange
from robot_learning.fleet.gossip import Gossip, fitting
from robot_learning.fleet.outbox import Outbox
from robot_learning.fleet.own_courses import OwnCourses
from robot_learning.fleet.peers import Peers
from robot_learning.fleet.rewinding import Rewind, rewound, would_cut
from robot_learning.fleet.structure import Structure
from robot_learning.fleet.traffic import Traffic
from robot_learning.fleet.wire import Message
from robot_learning.pipeline import Pipeline
from robot_learning.pipeline.ledger import SERIAL_BITS, Course, Ledger
from robot_learning.pipeline.taught import Labels, Origin

COUNTS = 'samples_received', 'bytes_sent', 'bytes_heard', 'messages_malformed'


class Member:
    """Sends what its pipeline is taught, and learns what the others send or hold.

    Every message goes to all. Beacons compare the robots' ledgers and ask for what is missing, so
    one path mends a lost message and brings a newcomer up to date. The caller supplies the time in
    seconds, and a `run` below 2**63 that no other member has ever had.
    """

    def __init__(self, robot: str, run: int, pipeline: Pipeline) -> None:
        self.robot, self.run = robot, run
        self.peers = Peers()
        self._counts = dict.fromkeys(COUNTS, 0)
        # What was wrong with the latest malformed message, and when it came.
        self.refusal, self.refused_at = '', -math.inf
        # Rises when the fleet changes the model, which then needs saving.
        self.changes = 0
        # Called with a peer's name just before its word withdraws or renames what was learned.
        self.before_correction: Callable[[str], None] = lambda robot: None
        self._random = np.random.default_rng(run)
        self._traffic = Traffic(self._random)
        self.attach(pipeline)

    def rewind(self, later: Ledger, how: Rewind) -> None:
        """The model is an earlier copy of one with this ledger. Take back what happened since."""
        is_own = self._former_owner == self.robot
        # A copy from before any sharing shows itself by the samples that the fleet has of it.
        is_source = self._was_unshared and any(
            key in later.courses for key in self.pipeline.ledger.had
        )
        if how.if_kin and not (is_own or is_source):
            return
        if how.keeps_dropped:
            self._exchange.keep_out(later.dropped)
        # An undo spares what this robot taught before a reset, and the model had yet to get back.
        lineage = self.pipeline.ledger.lineage if is_own and how.classes is not None else None
        self._exchange.follow(rewound(self.pipeline, later, how.classes, lineage))
        self._traffic.hurry()

    def attach(self, pipeline: Pipeline) -> None:
        """Go on with another model, which catches up with the fleet like a newcomer."""
        ledger = pipeline.ledger
        self._former_owner, self._was_unshared = ledger.owner, not ledger.courses
        if ledger.owner != self.robot:
            ledger.owner = self.robot
            ledger.lineage = int(self._random.integers(1, 2 ** (63 - SERIAL_BITS)))
        self._courses = OwnCourses(self.robot, self._random)
        self._exchange = Exchange(pipeline)
        self._exchange.join(self.robot, self._origin_of)
        self.pipeline, self._edits = pipeline, pipeline.ledger.edits
        self._gossip = Gossip(self._exchange, self._random)
        self._lay_out()

    def _lay_out(self) -> None:
        self._structure = Structure(self.pipeline)
        self._outbox = Outbox(self._exchange, self._structure.width)

    def _follow_targets(self) -> None:
        if len(self.pipeline.target_columns) != self._structure.target_count:
            self._lay_out()

    def _origin_of(self, labels: Labels, row: np.ndarray, targets: list[float]) -> Origin:
        key, number, _ = origin = self._courses.number(labels, targets, self.pipeline.ledger)
        if key:
            self._follow_targets()
            self._outbox.taught(key, number, row, targets)
        return origin

    @property
    def dropped(self) -> list[str]:
        return self.pipeline.ledger.dropped

    def drop(self, robot: str) -> None:
        """Unlearn all that came from a robot, and ignore it until `admit`."""
        ledger = self.pipeline.ledger
        known = {course.robot for course in ledger.courses.values()}
        known = (known | {peer.robot for peer in self.peers.by_run.values()}) - {self.robot}
        if robot not in known:
            raise RobotLearningError(f'There is no peer {robot!r}. {suggest(robot, sorted(known))}')
        self._exchange.keep_out(sorted({*ledger.dropped, robot}))
        self.changes += 1

    def admit(self, robot: str) -> None:
        dropped = self.dropped
        if robot not in dropped:
            raise RobotLearningError(f'{robot!r} has not been dropped. {suggest(robot, dropped)}')
        self._exchange.keep_out([name for name in dropped if name != robot])
        self.changes += 1

    def advance(self) -> bool:
        """Do a slice of the learning that the fleet has caused. Return True if more remains."""
        return self._exchange.advance()

    def counts(self) -> dict[str, int]:
        return {**self._counts, 'peers': len(self.peers.names()), **self._gossip.missing_samples()}

    @property
    def _learning(self) -> bool:
        return self.pipeline.config.options.learning

    def hear(self, data: bytes, now: float) -> None:
        """Take any bytes from the channel. A message that is refused changes no model."""
        self._follow_targets()
        try:
            if len(data) > wire.LARGEST_BYTES + self._structure.sample_bytes:
                raise wire.Malformed(f'it is oversized, at {len(data):,} bytes')
            message = wire.decode(data)
            if message.run != self.run:
                self._counts['bytes_heard'] += len(data)
                self._traffic.heard(len(data))
                peer = self.peers.note(message, self._structure.difference(message), now)
                if not peer.difference:
                    self._take(message)
        except wire.Malformed as error:
            self._counts['messages_malformed'] += 1
            self.refusal, self.refused_at = str(error), now

    def _take(self, message: Message) -> None:
        structure, samples = self._structure, None
        structure.check(message)
        if structure.has_targets_of(message.structure):
            if message.span is not None:
                samples = structure.unpack(message.values, *message.span)
            for want in message.wants:
                if want.run == self.run:
                    self._outbox.owe(want.course, want.spans)
        if self._learning and message.robot not in self.dropped:
            for selector, columns in message.targets:
                self.pipeline.connect_targets(selector, columns)
            if would_cut(self.pipeline.ledger, message.courses):
                self.before_correction(message.robot)
            if self._exchange.follow(message.courses):
                self.changes += 1
            if samples is not None and message.span is not None:
                key = message.courses[0].id
                learned = self._exchange.learn(key, message.span, samples)
                self._counts['samples_received'] += learned
                self.changes += learned
                self._outbox.overheard(key, *message.span)
                self._gossip.delivered(key, message.run)
        self._gossip.mentioned(message.courses)

    def speak(self, now: float) -> bytes | None:
        """Return the next message to send to all, if one is due and allowed."""
        self.pipeline.intake.share()
        self._follow_targets()
        traffic, edits = self._traffic, self.pipeline.ledger.edits
        traffic.advance(now, self.pipeline.config.options.share_rate, 1 + len(self.peers.by_run))
        if not traffic.may_send:
            return None
        if traffic.beacon_is_due or edits != self._edits:
            self.peers.expire(now - traffic.longest_silence)
            message, self._edits = self._beacon(), edits
        elif course := self._outbox.next_course(now):
            message = self._samples(course)
        else:
            return None
        data = wire.encode(message)
        traffic.sent(len(data), beacon=message.span is None)
        self._gossip.mentioned(message.courses)
        self._counts['bytes_sent'] += len(data)
        return data

    def _blank(self) -> Message:
        return Message(self.robot, self.run, self._structure.checksums, self._structure.millihertz)

    def _beacon(self) -> Message:
        structure, gossip, peers = self._structure, self._gossip, self.peers.alike()
        message = self._blank()
        ready = {run: p for run, p in peers.items() if structure.has_targets_of(p.checksums)}
        if not all(structure.has_targets_of(p.checksums) for p in self.peers.by_run.values()):
            message.targets = structure.targets
        digest = gossip.digest()
        if self._learning:
            message.digest = digest
            asked = {run: p for run, p in ready.items() if p.robot not in self.dropped}
            message.wants = fitting(gossip.to_ask(asked), wire.room_in(message) // 2)
        agreed = all(peer.digest in (None, digest) for peer in peers.values())
        message.courses = fitting(gossip.to_tell(in_agreement=agreed), wire.room_in(message))
        return message

    def _samples(self, course: Course) -> Message:
        structure = self._structure
        message = self._blank()
        message.courses, message.span = [course], (0, course.size)
        most = max(wire.room_in(message) // structure.sample_bytes, 1)
        message.span, samples = self._outbox.take(course.id, most)
        message.values = structure.pack(samples)
        return message
