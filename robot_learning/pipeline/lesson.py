"""What is kept of a sample while it waits to be learned."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from robot_learning.saving.state import Record, Saved, fields, migration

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

    saved = fields('parts')

    def __init__(self) -> None:
        self.parts: list[Any] = []
        self.reset_caches()

    def reset_caches(self) -> None:
        # Stacking the rows' own arrays would take three times as long.
        self._values = bytearray().join([row.tobytes() for row in self.parts[::PARTS]])

    def __len__(self) -> int:
        return len(self.parts) // PARTS

    def __iter__(self) -> Iterator[Lesson]:
        return zip(*[self.parts[part::PARTS] for part in range(PARTS)])

    def append(self, lesson: Lesson) -> None:
        self.parts += lesson
        self._values += lesson[0].tobytes()

    def columns(self, first: int = 0) -> list[Any]:
        """Return an array of the rows, then lists of the labels and so on, from lesson `first`."""
        sample = self.parts[0]
        rows = np.frombuffer(self._values[first * sample.nbytes :]).reshape(-1, len(sample))
        return [rows, *[self.parts[first * PARTS + part :: PARTS] for part in range(1, PARTS)]]


def note_from_format_2(notes: dict[str, Any]) -> dict[str, Any]:
    """A note was a surprise, alone or with an interval and errors."""
    return {
        name: (note[0], note[2]) if isinstance(note, tuple) else (note, None)
        for name, note in notes.items()
    }


@migration(LessonBlock, to=1)
def _from_format_2(state: Record) -> None:
    state['parts'][4::PARTS] = map(note_from_format_2, state['parts'][4::PARTS])
