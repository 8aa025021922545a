"""What an operator does to a pipeline, and asks of it."""

from collections.abc import Mapping
from typing import Any

from robot_learning.decisions.modes import Modes
from robot_learning.errors import RobotLearningError, suggest
from robot_learning.features.base import TemporalStage
from robot_learning.models.gaussian.clusterer import cluster_called
from robot_learning.pipeline import arguments
from robot_learning.pipeline.intake import naming
from robot_learning.pipeline.intake.naming import HeldBack
from robot_learning.pipeline.ledger import Spelling
from robot_learning.pipeline.parts import Parts
from robot_learning.pipeline.taught import Labels
from robot_learning.pipeline.troubles import describe_far, describe_wild
from robot_learning.saving.state import clone

# Before this many samples, what seems wild is often only the robot getting under way.
LEAST_FOR_WILD = 200


class Operations(Parts):
    """The methods of a `Pipeline` that take no rows."""

    def set(self, changes: Mapping[str, Any]) -> None:
        """Change live settings, by dotted name, keeping what has been learned."""
        config = self._config.retuned(changes)
        if freezes := self._options.learning and not config.options.learning:
            self.finish()
        self.configure(config)
        if freezes:
            self.finish()

    def forget(self, name: Any) -> None:
        """Drop one class from every classifier."""
        name = self._known_class(name)
        spelled = self._spelling_of_courses()
        self.retire_class(name)
        self.ledger.forget(name, spelled)

    def rename(self, old: Any, new: Any) -> None:
        """Give a class another name. If that is a class already, the two become one.

        `old` may be a cluster, as in `cluster2`, of the first model that has clusters.
        """
        new = (arguments.as_label(new) or '').strip()
        if new and self._name_cluster(arguments.as_label(old) or '', self.class_named(new)):
            return
        old = self._known_class(old)
        if not new or new == old:
            raise RobotLearningError(f'{old!r} needs another name than {new!r}.')
        others = [name for classes in self.classes for name in classes if name != old]
        new, spelled = self._step.class_list.find(new, others), self._spelling_of_courses()
        self.retire_class(old, new)
        self.ledger.rename(old, new, spelled)

    def _name_cluster(self, old: str, new: str) -> bool:
        head = next((head for head in self.heads if 'modes' in head.decisions), None)
        if head is None or cluster_called(old) < 0 or any(old in own for own in self.classes):
            return False
        modes = head.decisions['modes']
        assert isinstance(modes, Modes)
        if not (self.classes and modes.named):
            raise RobotLearningError(f'To name clusters, set `label` and {head.name}.named.')
        slots = modes.slots_in(head, cluster_called(old))
        if why := self.admit_classes((new, *[None] * (len(self.classes) - 1))):
            raise RobotLearningError(f'{new!r} would make {why}.')
        modes.name_cluster(head, cluster_called(old), new, slots)
        return True

    def _spelling_of_courses(self) -> Spelling:
        """As it is now, before a class goes."""
        self.intake.share()
        courses = self.ledger.courses.values()
        return {course.labels: self.spelled(course.labels) for course in courses}.__getitem__

    def retire_class(
        self, name: str, successor: str | None = None, *, uncount: bool = False
    ) -> None:
        """Forget or rename a class on this robot alone. If any model refuses, nothing changes."""
        self._step.scorekeeper.catch_up()
        # The copy goes first, and meets any refusal.
        for intake in (clone(self).intake, self.intake):
            intake.retire_class(name, successor, uncount=uncount)
        self._step.class_list.drop(name, successor)

    def admit_classes(self, labels: Labels) -> str:
        """Add any new classes, or say why not."""
        return self._step.class_list.admit(labels)

    def spelled(self, labels: Labels) -> Labels:
        """Return a sample's labels as their classes are written."""
        return self._step.class_list.spelled(labels)

    def class_named(self, name: str) -> str:
        """Return the class that a name stands for, however it is typed, or else the name."""
        return self._step.class_list.find(name, [each for own in self.classes for each in own])

    def _known_class(self, label: Any) -> str:
        name = self.class_named(arguments.as_label(label) or '')
        known = [known for classes in self.classes for known in classes]
        if name not in known:
            raise RobotLearningError(f'There is no class {name!r}. {suggest(name, known)}')
        return name

    def accept(self) -> None:
        """End any alarm, and learn the present state as normal."""
        for head in self.heads:
            head.accept()

    def held_back(self) -> list[HeldBack]:
        """Name each class, peer and target that has contradicted the model and was not learned."""
        return naming.held_back(self.intake, self.target_columns)

    def learn_held_back(self, name: str = '') -> int:
        """Say that one of those was meant, or all. Return how many samples that teaches."""
        if not self._options.learning:
            raise RobotLearningError('Learning is off. Turn it on to learn what was held back.')
        return naming.learn_held_back(self.intake, self.target_columns, name)

    def want_answers(self, wanted: bool) -> None:
        """While nobody scores them, answers may be None and refits wait. Then they catch up."""
        for head in self.heads:
            head.want_answers(wanted)
        self.trainer.plan()
        if wanted:
            self.finish()

    def finish(self) -> None:
        """Let the stages and models use all that they have been taught. This takes time."""
        if self._options.learning:
            self.intake.finish()
        self.trainer.finish(self._options.learning)

    def flush(self) -> None:
        """Let no taught sample wait: the models, the stages and the memory all have them then."""
        self.intake.flush()

    # Queries

    def scores(self, *, frozen: bool | None = None) -> dict[str, dict[str, Any]]:
        """Return each model's running scores and their baselines.

        With `frozen` they are those since learning was last turned off, or those made with it on.
        """
        self._step.scorekeeper.catch_up()
        return {head.name: head.monitor.summary(frozen) for head in self.heads}

    def far_inputs(self, *, recent: bool = False) -> dict[str, int]:
        """Count by column the untaught samples that lay far from all that was taught."""
        now = self._step.last_time if recent else None
        return self._step.far_inputs.counts(now, self.trainer.ranges.taught)

    def wild_values(self) -> dict[str, int]:
        """Count by column the values that were not learned, because they were glitches."""
        refusals = self.intake.glitches.refusals(self.intake)
        return self._step.far_inputs.by_name(refusals, self.target_columns)

    def stage_troubles(self) -> list[str]:
        """Say which stages are not working as they should, and why."""
        stages = zip(self._options.features, self.chain.stages)
        troubles = [
            (name, stage.trouble()) for name, stage in stages if isinstance(stage, TemporalStage)
        ]
        return [f'{name}: {trouble}' for name, trouble in troubles if trouble]

    def data_troubles(self, *, recent: bool = False) -> list[str]:
        """Say what has been odd about the inputs, labels and answers of this run, or lately."""
        self._step.scorekeeper.catch_up()
        troubles = describe_far(self.far_inputs(recent=recent))
        troubles += self._step.scorekeeper.far_answers(self._step.last_time if recent else None)
        if not recent and self.samples_learned >= LEAST_FOR_WILD:
            troubles += describe_wild(self.wild_values())
        troubles += [each.text for each in self.held_back() if each.ongoing or not recent]
        return troubles + self._step.class_list.troubles()
