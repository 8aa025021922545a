"""Bounded stores of samples."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from robot_learning.numerics.row_store import COURSE, FROM_PEER, NUMBER, RowStore
from robot_learning.saving.state import Saved

__all__ = ['COURSE', 'FROM_PEER', 'NUMBER', 'Block', 'SampleMemory']
SampleMemory = RowStore


class Block(Saved):
    """Rows that wait to be handled together, which is far cheaper than one at a time."""

    saved = ('rows', 'truths')

    def __init__(self, width: int, capacity: int) -> None:
        self.rows = np.zeros((capacity, width))
        self.truths: list[Any] = []

    def add(self, row: np.ndarray, truth: Any, seen: float) -> bool:
        """Add one row, and return whether the block is `due`."""
        self.rows[len(self.truths)] = row
        self.truths.append(truth)
        return self.due(seen)

    def fill(self, rows: np.ndarray, truths: Sequence[Any]) -> int:
        """Add as many of the rows as there is room for, and return how many that is."""
        held = len(self.truths)
        count = min(len(rows), len(self.rows) - held)
        self.rows[held : held + count] = rows[:count]
        self.truths += truths[:count]
        return count

    def due(self, seen: float) -> bool:
        """Whether the rows should be taken.

        That is at an eighth of the `seen` so far, so that the first samples count at once.
        """
        return 8 * len(self.truths) >= seen or len(self.truths) == len(self.rows)

    def take(self) -> tuple[np.ndarray, list[Any]]:
        """Empty the block. The rows are a view, good until the next `add`."""
        truths, self.truths = self.truths, []
        return self.rows[: len(truths)], truths

    def reexpress(self, gain: np.ndarray, offset: np.ndarray) -> None:
        self.rows[: len(self.truths)] *= gain
        self.rows[: len(self.truths)] += offset
