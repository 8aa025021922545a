"""Samples going into and out of a pipeline with their origins, and being taken back."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from hashlib import blake2b
from typing import NamedTuple

import numpy as np

from robot_learning.errors import RobotLearningError
from robot_learning.fleet import amendments
from robot_learning.fleet.comparable import why_samples_differ
from robot_learning.numerics import spans
from robot_learning.numerics.row_store import COURSE, NUMBER
from robot_learning.pipeline.intake.held import PEER
from robot_learning.pipeline.intake.intake import Numbering
from robot_learning.pipeline.ledger import Course
from robot_learning.pipeline.pipeline import Pipeline
from robot_learning.pipeline.taught import Labels, Taught


class Samples(NamedTuple):
    """Some of one course."""

    numbers: np.ndarray
    rows: np.ndarray
    targets: np.ndarray


class Exchange:
    """Keeps a pipeline's ledger and its trainer in step."""

    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline, self._trainer, self.ledger = pipeline, pipeline.trainer, pipeline.ledger
        pipeline.memory.keep_origins()

    def join(self, robot: str, origin_of: Numbering) -> None:
        """Give an origin to every sample with a truth: to those in the memory, and from now on."""
        if reason := why_samples_differ(self._pipeline.config):
            raise RobotLearningError(f'This model cannot be shared: {reason}.')
        if self._pipeline.config.options.learning:
            self._pipeline.flush()
        self._pipeline.intake.trace_origins(origin_of)
        memory = self._pipeline.memory
        for labels, group in memory.groups.items():
            slots = np.array(group.slots, dtype=np.int64)
            slots = slots[memory.origins[slots, COURSE] == 0]
            if not any(labels):
                slots = slots[~np.isnan(memory.targets[slots]).all(axis=1)]
            if len(slots):
                self._adopt(robot, labels, slots[memory.births[slots, 0].argsort()])

    def _adopt(self, robot: str, labels: Labels, slots: np.ndarray) -> None:
        """Name the course after its content, so that every copy of a file comes to the same."""
        memory = self._pipeline.memory
        content = ascii(labels).encode() + memory.rows[slots].tobytes()
        digest = blake2b(content + memory.targets[slots].tobytes(), digest_size=7).digest()
        key = 1 + int.from_bytes(digest, 'little')
        self.ledger.begin(key, robot, labels, inherited=True)
        self.ledger.extend(key, 0, len(slots))
        memory.origins[slots, COURSE], memory.origins[slots, NUMBER] = key, np.arange(len(slots))

    def remembered(self, key: int, start: int, end: int, most: int) -> Samples:
        """Return the first few samples of a span of a course, from the memory and the block."""
        memory = self._pipeline.memory
        slots = amendments.slots_of(memory, key)
        numbers = memory.origins[slots, NUMBER]
        inside = np.flatnonzero((start <= numbers) & (numbers < end))
        slots = slots[inside[numbers[inside].argsort()[:most]]]
        found = list(zip(memory.origins[slots, NUMBER], memory.rows[slots], memory.targets[slots]))
        queued = self._trainer.queue.since(0)
        for (course, number, _), row, targets in zip(queued.origins, queued.rows, queued.targets):
            if course == key and start <= number < end:
                found.append((number, row, targets))
        found = sorted(found, key=lambda sample: sample[0])[:most]
        if not found:
            return Samples(numbers[:0], memory.rows[:0], memory.targets[:0])
        return Samples(*map(np.array, zip(*found)))

    def accepts(self, course: Course) -> bool:
        most = self._pipeline.config.options.max_classes
        return course.robot not in self.ledger.dropped and all(
            name is None or name in classes or len(classes) < most
            for name, classes in zip(self._pipeline.spelled(course.labels), self._pipeline.classes)
        )

    def learn(self, key: int, span: spans.Span, samples: Samples) -> int:
        """Learn what is new of all that a peer has left of a span. Return how many that is."""
        course = self.ledger.courses.get(key)
        if course is None or not self.accepts(course):
            return 0
        labels, numbers = self._pipeline.spelled(course.labels), samples.numbers.tolist()
        origins = [(key, number, True) for number in numbers]
        new = Taught.of(samples.rows, [labels] * len(numbers), samples.targets, origins)
        new = new[[number < course.end and not self.ledger.has(key, number) for number in numbers]]
        if course.inherited and new:
            self._pipeline.flush()
            new = new[
                [not self._holds_elsewhere(course, *own) for own in zip(new.rows, new.targets)]
            ]
        if new and self._pipeline.admit_classes(labels):
            return 0
        self.ledger.receive(key, *span)
        self._pipeline.intake.receive(course.robot, new)
        return len(new)

    def _take_held(self, courses: Sequence[Course]) -> list[tuple[Course, Taught]]:
        held = self._pipeline.intake.held
        return [(course, held.give_up((PEER, course.id))) for course in courses]

    def _holds_elsewhere(self, course: Course, row: np.ndarray, targets: np.ndarray) -> bool:
        """Copies of one file that learned on before sharing hold the same rows in other courses."""
        memory = self._pipeline.memory
        slots = np.flatnonzero(memory.rows[: memory.size, -1] == row[-1])
        slots = slots[(memory.rows[slots] == row).all(axis=1)]
        slots = slots[memory.origins[slots, COURSE] != course.id]
        return bool(len(slots)) and any(
            labels == self._pipeline.spelled(course.labels)
            and np.array_equal(held, targets, equal_nan=True)
            for labels, held in zip(memory.keys_of(slots), memory.targets[slots])
        )

    def follow(self, accounts: Iterable[Course]) -> bool:
        """Take in what others say of courses. Return True if that changes the model."""
        withdrawn, renamed = [], []
        for account in accounts:
            old = self.ledger.courses.get(account.id)
            self.ledger.enter(account)
            if old is not None and (had := self.ledger.had.get(old.id)):
                new = self.ledger.courses[old.id]
                if spans.within(had, new.end, old.end):
                    withdrawn.append(new)
                if new.names != old.names:
                    renamed.append(new)
        held = self._take_held(withdrawn + renamed)
        if withdrawn:
            amendments.withdraw(self._pipeline, withdrawn)
        if renamed:
            amendments.relabel(self._pipeline, renamed)
        # What is left of those that were held back is judged again, under its present label.
        for course, samples in held:
            labels = self._pipeline.spelled(course.labels)
            left = samples[[number < course.end for _, number, _ in samples.origins]]
            if left and not self._pipeline.admit_classes(labels):
                left = replace(left, labels=[labels] * len(left))
                self._pipeline.intake.receive(course.robot, left)
        return bool(withdrawn or renamed)

    def keep_out(self, robots: Sequence[str]) -> None:
        """Unlearn the courses of these robots, and accept those of all others."""
        ledger = self.ledger
        ledger.dropped = list(robots)
        unwanted = [ledger.courses[key] for key in ledger.had]
        unwanted = [course._replace(end=0) for course in unwanted if course.robot in robots]
        for course in unwanted:
            del ledger.had[course.id]
        self._take_held(unwanted)
        if unwanted:
            amendments.withdraw(self._pipeline, unwanted, stages_too=True)

    def catch_up(self) -> None:
        """Learn all that waits, and finish unlearning. This takes time."""
        self._pipeline.flush()
        self._trainer.finish_unlearning()

    def advance(self) -> bool:
        """Do a slice of background work, as a sample would. Return True if more remains."""
        return self._trainer.advance_unprompted(self._pipeline.config.options.learning)
