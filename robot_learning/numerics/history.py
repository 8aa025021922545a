"""Recent rows, looked up by time."""

from bisect import bisect_left
from collections.abc import Sequence

import numpy as np

from robot_learning import limits

# Stamps near 1.7e9 s are rounded to a quarter of a microsecond.
SAME_TIME = 1e-6


def _require_room(values: int) -> None:
    remedy = 'Lower `seconds`, or choose fewer `columns`.'
    limits.require_within(values, limits.WINDOW_VALUES, 'Values of history', remedy)


class History:
    """The rows of the last `seconds`, and one before them. Of equal stamps, the last row stands.

    >>> history = History(1.0)
    >>> for time in (0.0, 0.5, 1.0, 1.5):
    ...     history.add(time, np.array([10 * time]))
    >>> history.full, history.nearest(0.6)
    (True, (0.5, array([5.])))
    """

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self.times: list[float] = []
        self.rows: list[np.ndarray] = []

    @property
    def full(self) -> bool:
        """Whether there is a row older than the newest, and by at least `seconds`."""
        return len(self.times) > 1 and self.times[-1] - self.times[0] >= self.seconds - SAME_TIME

    def add(self, time: float, row: np.ndarray) -> None:
        if self.times and time - self.times[-1] < SAME_TIME:
            self.rows[-1] = row.copy()
            return
        expired = max(bisect_left(self.times, time - self.seconds) - 1, 0)
        _require_room((len(self.times) - expired + 1) * len(row))
        # Dropping from the front moves the whole list, so wait until it is worth it.
        if 16 * expired > len(self.times):
            del self.times[:expired], self.rows[:expired]
        self.times.append(time)
        self.rows.append(row.copy())

    def rate(self, time: float, row: np.ndarray) -> np.ndarray | None:
        """Add a row, and return its change per second over `seconds`, once that is known."""
        self.add(time, row)
        if not self.full:
            return None
        then, earlier = self.nearest(time - self.seconds)
        return (row - earlier) / (time - then)

    def nearest(self, time: float) -> tuple[float, np.ndarray]:
        """Return the time and values of the row nearest to `time`, other than the newest."""
        times = self.times
        at = bisect_left(times, time, 0, len(times) - 2)
        if at and time - times[at - 1] <= times[at] - time + SAME_TIME:
            at -= 1
        return times[at], self.rows[at]

    def rates(self, times: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Do as `rate` for each row. Only the first rows can lack one, and they are left out."""
        then, earlier = self.look_back(times, rows, [self.seconds])
        first = len(rows) - len(then)
        return (rows[first:] - earlier[:, 0]) / (times[first:, None] - then)

    def look_back(
        self, times: np.ndarray, rows: np.ndarray, ages: Sequence[float]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Add each row, and once `full`, find the row that is `nearest` to each age before it.

        Return their times, of shape (m, ages), and their values, of shape (m, ages, columns).
        """
        earlier = np.reshape(self.rows, (len(self.rows), rows.shape[1]))
        slots = np.empty(len(times), dtype=int)
        for number, time in enumerate(times.tolist()):
            if not self.times or time - self.times[-1] >= SAME_TIME:
                self.times.append(time)
            slots[number] = len(self.times) - 1
        stamps = np.array(self.times)
        last = np.flatnonzero(np.diff(slots, append=len(stamps)))
        table = np.concatenate((earlier[: slots[0]] if len(slots) else earlier, rows[last]))

        expired = np.maximum(np.searchsorted(stamps, stamps[slots] - self.seconds) - 1, 0)
        _require_room(int((slots + 1 - expired).max(initial=0)) * rows.shape[1])
        first = expired.max(initial=0)
        self.times, self.rows = self.times[first:], list(table[first:].copy())

        full = (slots > 0) & (stamps[slots] - stamps[:1] >= self.seconds - SAME_TIME)
        wanted = times[full, None] - ages
        at = np.minimum(np.searchsorted(stamps, wanted), slots[full, None] - 1)
        at -= (at > 0) & (wanted - stamps[at - 1] <= stamps[at] - wanted + SAME_TIME)
        return stamps[at], table[at]
