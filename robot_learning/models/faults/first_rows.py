"""The first rows of teaching, held until they show how many make a frame."""

import numpy as np

from robot_learning.limits import MEMORY_VALUES
from robot_learning.models.faults.frames import LEAST_GAP_SECONDS, FrameTiming
from robot_learning.saving.state import Saved, fields

# Frames are made shorter where teaching would otherwise give fewer than this.
WANTED_FRAMES = 200
ROWS_TO_TIME, SECONDS_TO_TIME = 32, 1.0


class FirstRows(Saved):
    saved = fields('timed_rows', 'labels', 'wanted')

    def __init__(self, width: int) -> None:
        self.timed_rows = np.zeros((ROWS_TO_TIME, 1 + width))
        self.labels: list[str | None] = []
        self.wanted = ROWS_TO_TIME

    @property
    def times(self) -> np.ndarray:
        return self.timed_rows[: len(self.labels), 0]

    @property
    def rows(self) -> np.ndarray:
        return self.timed_rows[: len(self.labels), 1:]

    def add(self, time: float, row: np.ndarray, label: str | None) -> bool:
        """Return whether there are now enough rows."""
        count = len(self.labels)
        if count == len(self.timed_rows):
            self.timed_rows = np.pad(self.timed_rows, [(0, count), (0, 0)])
        self.timed_rows[count, 0], self.timed_rows[count, 1:] = time, row
        self.labels.append(label)
        if count + 1 == self.wanted:
            self.wanted = self._rows_wanted()
        return count + 1 >= self.wanted or self.rows.size >= MEMORY_VALUES

    def _rows_wanted(self) -> int:
        if self._intervals().sum() < SECONDS_TO_TIME:
            return 2 * self.wanted
        size = FrameTiming.at(self._period()).rows
        return WANTED_FRAMES * size if size > 1 else 0

    def timing(self) -> FrameTiming:
        rows, period = FrameTiming.at(self._period())
        # The rounding leaves the size whole where the first_rows was just long enough.
        return FrameTiming(max(min(rows, round(len(self.labels) / WANTED_FRAMES)), 1), period)

    def _intervals(self) -> np.ndarray:
        """Return the seconds from row to row, without those at gaps and between recordings."""
        intervals = np.diff(self.times)
        usual = np.median(intervals[intervals > 0]) if (intervals > 0).any() else 0.0
        return intervals[(intervals >= 0) & (intervals <= max(5 * usual, LEAST_GAP_SECONDS))]

    def _period(self) -> float:
        """Take a mean, because rows may be stamped in batches."""
        intervals = self._intervals()
        return float(intervals.mean()) if intervals.any() else 1.0
