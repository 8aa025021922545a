"""What the pipeline holds back is named to the operator, who may say that it was meant."""

from functools import partial

from robot_learning.decisions.base import Severity
from robot_learning.nodes.learner.editing import Editing
from robot_learning.nodes.learner.part import NodePart
from robot_learning.nodes.learner.services import Services
from robot_learning.nodes.learner.status import Status
from robot_learning.text import printable
from robot_learning.upkeep.versions import Action, Cause

MOST_NAMED = 20


class Contradictions(NodePart):
    def setup(self) -> None:
        self._editing, services = self.learner.part(Editing), self.learner.part(Services)
        services.offer('learn_held_back', partial(self._learn, ''))
        services.offer_topic('meant', self._learn)

    def _learn(self, name: str) -> str:
        name, pipeline, counts = name.strip(), self.learner.pipeline, list[int]()
        cause = Cause(Action.LEARN_HELD_BACK, name)
        self._editing.edit(cause, lambda: counts.append(pipeline.learn_held_back(name)))
        return f'Learned {counts[0]:,} samples that were held back. ~/undo takes that back.'

    def statuses(self) -> list[Status]:
        status = Status('held back', well='nothing')
        held = self.engine.pipeline.held_back() if self.engine.pipeline else []
        for each in sorted(held, key=lambda each: not each.ongoing)[:MOST_NAMED]:
            self.engine.warn(each.text)
            severity = Severity.WARN if each.ongoing else Severity.OK
            status.findings.append((severity, printable(each.text)))
            status.values[printable(f'samples of {each.kind} {each.name}')] = each.samples
        return [status]
