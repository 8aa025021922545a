"""Where a model's shared samples came from, so that each counts once and can be taken back."""

from collections.abc import Callable, Sequence
from itertools import starmap
from typing import Any, NamedTuple

from robot_learning.numerics import spans
from robot_learning.pipeline.taught import Labels
from robot_learning.saving.state import Record, Saved, fields, migration

MOST_COURSES = 4096
# The `end` of a course of which nothing has been withdrawn.
ENDLESS = 2**40
# The bits of a course's id below its lineage.
SERIAL_BITS = 32
# Gives labels as this robot's classes are written.
Spelling = Callable[[Labels], Labels]


class Course(NamedTuple):
    """The samples, numbered from 0, that one robot was taught under one label in one run.

    Each field only ever moves one way, so robots agree in whatever order they hear of changes.
    """

    id: int
    robot: str
    # Whether it was cut from a memory that had no origins. Other robots may hold its rows too.
    inherited: bool
    # One more than the highest that its robot knew of. The lowest are retired first.
    turn: int
    # '' stands for no label.
    names: tuple[str, ...]
    renames: int = 0
    size: int = 0
    # The samples from this number on have been withdrawn.
    end: int = ENDLESS

    @property
    def labels(self) -> Labels:
        return tuple(name or None for name in self.names)

    def joined(self, other: 'Course') -> 'Course':
        """Return what two accounts of a course come to."""
        renames, names = max((self.renames, self.names), (other.renames, other.names))
        turn, size = max(self.turn, other.turn), max(self.size, other.size)
        end = min(self.end, other.end)
        return Course(self.id, self.robot, self.inherited, turn, names, renames, size, end)


class Ledger(Saved):
    """The courses that a model knows of. It stays empty until the model is shared."""

    saved = fields('courses', 'had', 'dropped', 'owner', 'lineage')

    def __init__(self) -> None:
        self.courses: dict[int, Course] = {}
        # For each course, the spans of its samples that have been learned or are beyond recall.
        self.had: dict[int, list[int]] = {}
        # The robots whose courses this one does not learn.
        self.dropped: list[str] = []
        # The robot that shared the model last, and the upper bits of the ids of the courses that
        # it has taught this model. A reset model, or another robot's, gets other bits.
        self.owner, self.lineage = '', 0
        self.reset_caches()

    @classmethod
    def of(cls, courses: Sequence[Sequence[Any]], dropped: Sequence[str]) -> 'Ledger':
        """Make one that has learned nothing, from the fields of courses as JSON gives them."""
        ledger = cls()
        ledger.dropped = list(dropped)
        for course in starmap(Course, courses):
            ledger.enter(course._replace(names=tuple(course.names)))
        return ledger

    def reset_caches(self) -> None:
        self.courses = {key: Course(*parts) for key, parts in self.courses.items()}
        self._edits = 0

    @property
    def edits(self) -> int:
        """Rises when this robot withdraws or renames a course."""
        return self._edits

    def begin(
        self, key: int, robot: str, labels: Sequence[str | None], *, inherited: bool = False
    ) -> None:
        turn = 1 + max((course.turn for course in self.courses.values()), default=0)
        self.enter(Course(key, robot, inherited, turn, tuple(name or '' for name in labels)))

    def extend(self, key: int, start: int, end: int) -> None:
        """Record that this robot has been taught these samples of a course itself."""
        course = self.courses[key]
        self.courses[key] = course._replace(size=max(course.size, end))
        self.receive(key, start, end)

    def enter(self, course: Course) -> None:
        """Take in an account of a course. Past the limit, the oldest course is retired."""
        known = self.courses.get(course.id)
        self.courses[course.id] = course if known is None else known.joined(course)
        if len(self.courses) > MOST_COURSES:
            oldest = min(self.courses.values(), key=lambda each: (each.turn, each.id))
            del self.courses[oldest.id]
            self.had.pop(oldest.id, None)

    def receive(self, key: int, start: int, end: int) -> None:
        spans.include(self.had.setdefault(key, []), start, end)

    def has(self, key: int, number: int) -> bool:
        return spans.holds(self.had.get(key, ()), number)

    def lacking(self, course: Course) -> list[spans.Span]:
        return spans.gaps(self.had.get(course.id, ()), min(course.size, course.end))

    def forget(self, name: str, spelled: Spelling) -> None:
        """Withdraw every course of a class, whoever taught it and however they typed it."""
        for course in self._courses_of(name, spelled):
            self.courses[course.id] = course._replace(end=0)
        self._edits += 1

    def rename(self, old: str, new: str, spelled: Spelling) -> None:
        for course in self._courses_of(old, spelled):
            pairs = zip(course.names, spelled(course.labels))
            names = tuple(new if known == old else name for name, known in pairs)
            self.courses[course.id] = course._replace(names=names, renames=course.renames + 1)
        self._edits += 1

    def _courses_of(self, name: str, spelled: Spelling) -> list[Course]:
        return [course for course in self.courses.values() if name in spelled(course.labels)]


@migration(Ledger, to=1)
def _from_format_2(state: Record) -> None:
    state.update(owner='', lineage=0)
