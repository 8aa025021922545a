"""The label being taught: shown to all, and lent to an operator's console or gamepad."""

import math
import time
from functools import partial

from rclpy.qos import qos_profile_sensor_data
from std_msgs.msg import String

from robot_learning.decisions.base import Severity
from robot_learning.errors import RobotLearningError
from robot_learning.nodes.learner.handover import Handover
from robot_learning.nodes.learner.outlets import DEPTH, LATCHED, PlainValue
from robot_learning.nodes.learner.part import NodePart
from robot_learning.nodes.learner.status import Status
from robot_learning.stream.marking import mark_event
from robot_learning.stream.wiring import Role
from robot_learning.text import class_key

# An operator's label ends unless it is repeated within this time, so it dies with its sender.
LEASE_SECONDS = 1.5
# After a restart, its sender has first to find the learner again.
REDISCOVERY_SECONDS = 10.0
# A label that flickers must not wear the disk out.
SAVED_STRETCH_SECONDS = 1.0


class Teaching(NodePart):
    """All of this is about the config's first label selector."""

    def setup(self) -> None:
        self._selector = next(iter(self.engine.config.labels), '')
        self._topic = PlainValue(self.node, '~/teaching', str, LATCHED)
        self._shown: str | None = None
        self._shown_at = self._ticked_at = 0.0
        self._marks = 0
        self._leased, self._lease_end, self._withheld = '', math.inf, False
        self._learning, self._leased_before_pause = self.engine.options.learning, False
        # Best-effort, since waiting for a lost repetition would let the lease run out.
        self.node.create_subscription(String, '~/teach', self._on_teach, qos_profile_sensor_data)
        self.node.create_subscription(String, '~/mark', lambda name: self.mark(name.data), DEPTH)

    @property
    def label(self) -> str:
        """The label that holds. With learning off it only scores the answers."""
        return self.engine.sides.present_label(self._selector) if self._selector else ''

    @property
    def taught(self) -> str:
        return self.label if self.learner.active and self.engine.options.learning else ''

    @property
    def seconds(self) -> float:
        """For how long that has been taught without a break."""
        return time.monotonic() - self._shown_at if self._shown else 0.0

    @property
    def background(self) -> str:
        """The class between events, if those are marked afterwards. That takes a `label_delay`."""
        models = (each for each in self.engine.config.models if each.label == self._selector)
        names = (each.settings.get('background') for each in models if 'event' in each.decisions)
        return next(filter(None, names), '') if self.engine.options.label_delay else ''

    def is_marked(self, name: str) -> bool:
        return bool(self.background) and class_key(name) != class_key(self.background)

    def mark(self, name: str) -> None:
        """Teach an event that has just happened."""
        self.learner.attempt(partial(self._mark, self.engine.sides.class_in(name)))

    def _mark(self, name: str) -> str:
        if not name or not self.is_marked(name):
            raise RobotLearningError(
                f"Cannot mark {name!r}. That takes an event's class, a `background` and a "
                '`label_delay`.'
            )
        if not self.learner.active or not mark_event(self.engine.waiting, name):
            raise RobotLearningError(
                f'Cannot mark {name!r}: nothing stands out in the last `label_delay` seconds. '
                'Check the inputs, or raise it.'
            )
        self._marks += 1
        return f'Marked {name!r}: mark {self._marks} of this run.'

    def lease(self, name: str) -> None:
        """Give a label in place of the label topic's, for a short while. '' ends it."""
        name = name.strip()
        if not self._selector:
            return
        self._lease_end = time.monotonic() + LEASE_SECONDS if name else math.inf
        if name != self._leased:
            self._leased, self._withheld, self._leased_before_pause = name, False, False
        if self.learner.active and not self._withheld:
            self.learner.inputs.give_label(name)

    def _withhold(self) -> None:
        """End an operator's label, so that a mere repetition does not bring it back."""
        if self._leased and not self._withheld:
            self._withheld = True
            self.learner.inputs.give_label('')

    def _on_teach(self, name: String) -> None:
        self.lease(name.data)

    def model_replaced(self) -> None:
        # No label holds after an undo, and a mere repetition must not bring it back.
        self._withheld = bool(self._leased)

    def class_retired(self, name: str) -> None:
        self._withheld |= self.engine.is_same_class(name, self._leased)

    def settings_changed(self) -> None:
        """A label from before a freeze scores the answers during it, and ends with it."""
        if self._learning == self.engine.options.learning:
            return
        self._learning = self.engine.options.learning
        if not self._learning:
            self.engine.sides.pause_labels()
            self._leased_before_pause = True
            return
        self.engine.sides.end_paused_labels()
        if self._leased_before_pause:
            self._withhold()

    def hand_over(self, handover: Handover) -> None:
        """Nobody has asked for the restart, so it ends no label. An operator's is repeated."""
        sides = self.engine.sides
        sides.end_paused_labels()
        handover.labels = sides.present_labels()
        if self._leased and not self._withheld:
            handover.labels.pop(self._selector, None)
        is_ending = self._withheld or (self._leased_before_pause and not self._learning)
        handover.withheld = self._leased if is_ending else ''

    def carry_on(self, handover: Handover) -> None:
        for selector, name in handover.labels.items():
            if selector in self.engine.config.labels:
                self.engine.connect(Role.LABEL, [selector], [])(None, time.time(), name)
        self._leased, self._withheld = handover.withheld, bool(handover.withheld)
        if self._leased:
            self._lease_end = time.monotonic() + REDISCOVERY_SECONDS
        handover.labels, handover.withheld = {}, ''

    def tick(self, now: float) -> None:
        # By the tick before, so that a repetition that waited while the node was busy counts.
        if self._ticked_at > self._lease_end:
            self.log.warning(f'The label {self._leased!r} has ended: its sender fell silent.')
            self.lease('')
        self._ticked_at = now
        self._show(self.taught)

    def stopped(self) -> None:
        self._withhold()
        self._show('')

    def _show(self, taught: str) -> None:
        if taught != self._shown:
            # A robot is often switched off as soon as it has been taught.
            if not taught and self.seconds >= SAVED_STRETCH_SECONDS:
                self.learner.autosave.hasten()
            self._shown, self._shown_at = taught, time.monotonic()
            self._topic.publish(taught)

    def statuses(self) -> list[Status]:
        if not self._selector:
            return []
        status = Status('teaching', well='no label holds', values={'label': self.taught})
        if self.taught:
            status.findings = [(Severity.OK, f'teaching {self.taught!r} for {self.seconds:.0f} s')]
        elif self.label:
            status.well = f'scoring against {self.label!r}; learning is off'
        return [status]
