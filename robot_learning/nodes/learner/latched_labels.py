"""A label ends with its learner's run, though its publisher hands it to each new subscription."""

import math
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor

from robot_learning.nodes.learner.part import NodePart
from robot_learning.stream.wiring import Role

NOTE = 'labels'
# A label that is only repeated is noted no more often than this, to spare the disk.
REPEAT_SECONDS = 10.0


class LatchedLabels(NodePart):
    """Notes in the model's history when each label topic's latest message was sent.

    That is on the sender's clock, so the two machines need not agree on the time.
    """

    def setup(self) -> None:
        inputs = self.learner.inputs
        self._topics = {
            name: inputs.inbox.topics[name]
            for name, roles in inputs.roles.items()
            if roles == {Role.LABEL}
        }
        self._writer = ThreadPoolExecutor(1)
        self.heard: dict[str, int] = {}
        note = self.learner.autosave.keeper.history.note(NOTE)
        self.pass_over(note if isinstance(note, dict) else {})
        self._noted, self._noted_at = dict(self.heard), -math.inf
        self._noted_labels: dict[str, str] = {}

    def pass_over(self, heard: Mapping[str, int]) -> None:
        """Take no latched message that an earlier run has had."""
        for name, topic in self._topics.items():
            if isinstance(sent := heard.get(name), int):
                self.heard[name] = topic.spent_until = sent

    def tick(self, now: float) -> None:
        labels = self.engine.sides.present_labels()
        is_due = labels != self._noted_labels or now - self._noted_at >= REPEAT_SECONDS
        if self._look() and is_due:
            self._noted_labels, self._noted_at = labels, now
            self._write()

    def stopped(self) -> None:
        if self._look():
            self._write()

    def _look(self) -> bool:
        """Return whether there is something new to note."""
        for name, topic in self._topics.items():
            if topic.is_latched and topic.last_sent:
                self.heard[name] = topic.last_sent
            elif topic.passed_over:
                self.engine.warn(
                    f'The label latched on {name} is from an earlier run, and has ended. '
                    'Publish it again to teach it.'
                )
        return self.heard != self._noted

    def _write(self) -> None:
        # A disk that fails here fails the model's saves too, and those report it.
        self._noted = dict(self.heard)
        self._writer.submit(self.learner.autosave.keeper.history.set_note, NOTE, self._noted)

    def close(self) -> None:
        self._writer.shutdown()
