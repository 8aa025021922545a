"""Hold back a label that was left on, and one that was given only by a slip."""

from typing import TYPE_CHECKING

import numpy as np

from robot_learning.pipeline.intake.class_judge import AGREES, CONTRADICTS
from robot_learning.pipeline.intake.held import CLASS, STRAY
from robot_learning.pipeline.tally import HELD_BACK
from robot_learning.pipeline.taught import NOTHING, Labels, Taught
from robot_learning.saving.state import Saved, fields

if TYPE_CHECKING:
    from robot_learning.pipeline.intake import Intake

# A label is glanced at so often, and is held back once it has been wrong for so long. Each is in
# seconds, kept between two counts of samples.
GLANCE, PATIENCE = (0.5, 8, 64), (5.0, 25, 250)
# A class of so few samples is a stray once so many others have followed, if it lies within a
# class that has so many.
STRAY_SAMPLES, STRAY_PATIENCE, WELL_TAUGHT = 3, 8, 50


class LabelWatch(Saved):
    """Only a sample now and then is judged, until one contradicts its label. Then all are."""

    saved = fields('labels', 'unjudged', 'absent', 'meant')

    def __init__(self) -> None:
        # The latest labels, and whether the operator has said that they are right.
        self.labels: Labels = ()
        self.meant = False
        # The samples with them since the last glance, and those with none since they were on.
        self.unjudged = self.absent = 0

    def is_doubted(self, intake: 'Intake') -> bool:
        case = intake.held.cases.get((CLASS, self.labels))
        return bool(case and case.doubt)

    def sift(self, samples: Taught, intake: 'Intake') -> Taught:
        labels = next(filter(any, reversed(samples.labels)), None)
        if labels is None:
            self.absent += len(samples)
            ended = self.absent > intake.trainer.samples_in(*PATIENCE)
            return self.close(intake) + samples if ended else samples
        self.absent, earlier = 0, NOTHING
        start = _start_of_run(samples.labels, labels)
        if start and self.is_doubted(intake):
            earlier, samples, start = self._weigh(samples[:start], intake), samples[start:], 0
        if labels != self.labels:
            earlier += self.close(intake)
            self.labels, self.meant, self.unjudged = labels, False, 0
        if self.is_doubted(intake) or self._glance(samples, start, intake):
            return earlier + samples[:start] + self._weigh(samples[start:], intake)
        return earlier + samples

    def _glance(self, samples: Taught, start: int, intake: 'Intake') -> bool:
        """Return whether one of a few contradicts the label, which has been on from `start`."""
        trainer, judges, labels = intake.trainer, intake.judges, self.labels
        gap = trainer.samples_in(*GLANCE)
        first = start + max(gap - 1 - (0 if start else self.unjudged), 0)
        self.unjudged = (gap + len(samples) - 1 - first) % gap
        glances = [n for n in range(first, len(samples), gap) if samples.labels[n] == labels]
        if self.meant or not glances:
            return False
        rows = samples.rows[glances]
        for row, (verdict, _) in zip(
            rows, judges.on_labels(rows, labels, trainer.memory, own=True)
        ):
            if verdict == CONTRADICTS:
                return True
            if verdict == AGREES:
                judges.follow(row, labels)
        return False

    def _weigh(self, samples: Taught, intake: 'Intake') -> Taught:
        trainer, judges, own = intake.trainer, intake.judges, samples.labelled(self.labels)
        verdicts = judges.on_labels(samples.rows[own], self.labels, trainer.memory, own=True)
        source, patience = (CLASS, self.labels), trainer.samples_in(*PATIENCE)
        learned = intake.held.weigh(
            source, samples[own], verdicts, patience, judges, trainer.memory
        )
        # A class that drifts is followed closely. Between close classes, that would lead astray.
        agreeing = [row for row, each in zip(samples.rows[own], verdicts) if each[0] == AGREES]
        proven = source in intake.held.cases and intake.held.cases[source].proven
        if agreeing and not (proven or judges.are_close(self.labels, max(verdicts)[1])):
            for row in agreeing:
                judges.follow(row, self.labels)
        return samples[~own] + learned

    def close(self, intake: 'Intake') -> Taught:
        """The label has ended. Return what was never proven wrong."""
        return intake.held.close((CLASS, self.labels))


def _start_of_run(labels: list[Labels], latest: Labels) -> int:
    """Return the position after the last sample of another class."""
    if labels.count(latest) == len(labels):
        return 0
    others = (n for n in reversed(range(len(labels))) if labels[n] != latest and any(labels[n]))
    return next(others, -1) + 1


def small_classes(intake: 'Intake') -> list[Labels]:
    """Return those that may be strays, or were held back as such and are being taught again."""
    counts = intake.trainer.queue.counts
    if max((count for key, count in counts.items() if any(key)), default=0) < WELL_TAUGHT:
        return []
    return [
        key
        for key, count in counts.items()
        if len(key) == 1 and key[0] and (STRAY, key) not in intake.meant
        if count <= STRAY_SAMPLES or (STRAY, key) in intake.held.cases
    ]


def hold_strays(intake: 'Intake') -> None:
    """Classes count alike, so one slip of a label would take many answers of its true class."""
    trainer, memory = intake.trainer, intake.trainer.memory
    classifiers = [head for head in trainer.heads if head.model.task == 'classify']
    if not all(head.model.built_in for head in classifiers):
        return
    for key in small_classes(intake):
        if earlier := intake.held.give_up((STRAY, key)):
            intake.tally.withhold(HELD_BACK, -len(earlier))
            trainer.learn(earlier)
            trainer.flush()
        slots = np.array(memory.groups[key].slots)
        if trainer.queue.counts[key] > min(len(slots), STRAY_SAMPLES):
            continue
        since = memory.arrivals - memory.births[slots, 0].max()
        if since >= STRAY_PATIENCE and (host := intake.judges.host_of(memory.rows[slots], memory)):
            intake.held.keep((STRAY, key), host, Taught.stored(memory, slots))
            intake.tally.withhold(HELD_BACK, len(slots))
            trainer.retire_class(str(key[0]), None, classifiers, uncount=True)
