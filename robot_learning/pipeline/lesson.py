"""What is kept of a sample while it waits to be learned."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from robot_learning.saving.state import Saved

Labels = tuple[str | None, ...]
# In a fleet: its course, its number in that, and whether a peer sent it.
Origin = tuple[int, int, bool]
NO_ORIGIN = 0, 0, False
# Its row, labels, targets, interval, notes and origin. A plain tuple is quick to make and to save.
Lesson = tuple[np.ndarray, Labels, Sequence[float], float, dict[str, Any], Origin]
PARTS = 6
# Stands for every empty set of notes. Nothing may be added to it.
NO_NOTES: dict[str, Any] = {}


class LessonBlock(Saved):
    """Lessons in order, with their parts in one list.

    That gives a column as a slice, and leaves the garbage collector no tuples to visit.
    """

    saved = ('parts',)

    def __init__(self) -> None:
        self.parts: list[Any] = []

    def __len__(self) -> int:
        return len(self.parts) // PARTS

    def __iter__(self) -> Iterator[Lesson]:
        return zip(*self.columns())

    def append(self, lesson: Lesson) -> None:
        self.parts += lesson

    def columns(self, first: int = 0) -> list[list[Any]]:
        """Return the rows, the labels and so on, of the lessons from `first`."""
        return [self.parts[first * PARTS + part :: PARTS] for part in range(PARTS)]
