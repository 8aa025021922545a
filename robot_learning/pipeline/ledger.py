"""Where a model's shared samples came from, so that each counts once and can be taken back."""

from collections.abc import Sequence
from typing import NamedTuple

from robot_learning.numerics import spans
from robot_learning.saving.state import Saved

MOST_LESSONS = 4096
# The `end` of a lesson of which nothing has been withdrawn.
ENDLESS = 2**32 - 1
Labels = tuple[str | None, ...]


class Lesson(NamedTuple):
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

    def joined(self, other: 'Lesson') -> 'Lesson':
        """Return what two accounts of a lesson come to."""
        renames, names = max((self.renames, self.names), (other.renames, other.names))
        turn, size = max(self.turn, other.turn), max(self.size, other.size)
        end = min(self.end, other.end)
        return Lesson(self.id, self.robot, self.inherited, turn, names, renames, size, end)


class Ledger(Saved):
    """The lessons that a model knows of. It stays empty until the model is shared."""

    saved = ('lessons', 'had', 'dropped')

    def __init__(self) -> None:
        self.lessons: dict[int, Lesson] = {}
        # For each lesson, the spans of its samples that have been learned or are beyond recall.
        self.had: dict[int, list[int]] = {}
        # The robots whose lessons this one does not learn.
        self.dropped: list[str] = []
        self.reset_caches()

    def reset_caches(self) -> None:
        self.lessons = {key: Lesson(*fields) for key, fields in self.lessons.items()}
        self._edits = 0

    @property
    def edits(self) -> int:
        """Rises when this robot withdraws or renames a lesson."""
        return self._edits

    def begin(
        self, key: int, robot: str, labels: Sequence[str | None], *, inherited: bool = False
    ) -> None:
        turn = 1 + max((lesson.turn for lesson in self.lessons.values()), default=0)
        self.enter(Lesson(key, robot, inherited, turn, tuple(name or '' for name in labels)))

    def extend(self, key: int, start: int, end: int) -> None:
        """Record that this robot has been taught these samples of a lesson itself."""
        lesson = self.lessons[key]
        self.lessons[key] = lesson._replace(size=max(lesson.size, end))
        self.receive(key, start, end)

    def enter(self, lesson: Lesson) -> None:
        """Take in an account of a lesson. Past the limit, the oldest lesson is retired."""
        known = self.lessons.get(lesson.id)
        self.lessons[lesson.id] = lesson if known is None else known.joined(lesson)
        if len(self.lessons) > MOST_LESSONS:
            oldest = min(self.lessons.values(), key=lambda each: (each.turn, each.id))
            del self.lessons[oldest.id]
            self.had.pop(oldest.id, None)

    def receive(self, key: int, start: int, end: int) -> None:
        spans.include(self.had.setdefault(key, []), start, end)

    def has(self, key: int, number: int) -> bool:
        return spans.holds(self.had.get(key, ()), number)

    def lacking(self, lesson: Lesson) -> list[spans.Span]:
        return spans.gaps(self.had.get(lesson.id, ()), min(lesson.size, lesson.end))

    def forget(self, name: str) -> None:
        """Withdraw every lesson of a class, whoever taught it."""
        for lesson in self._lessons_of(name):
            self.lessons[lesson.id] = lesson._replace(end=0)
        self._edits += 1

    def rename(self, old: str, new: str) -> None:
        for lesson in self._lessons_of(old):
            names = tuple(new if name == old else name for name in lesson.names)
            self.lessons[lesson.id] = lesson._replace(names=names, renames=lesson.renames + 1)
        self._edits += 1

    def _lessons_of(self, name: str) -> list[Lesson]:
        return [lesson for lesson in self.lessons.values() if name in lesson.names]
