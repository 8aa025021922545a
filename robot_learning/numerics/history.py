"""Recent rows, looked up by time."""

from bisect import bisect_left

import numpy as np

from robot_learning import limits

# Stamps near 1.7e9 s are rounded to a quarter of a microsecond.
SAME_TIME = 1e-6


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
        limits.require_within(
            (len(self.times) - expired + 1) * len(row),
            limits.WINDOW_VALUES,
            'Values of history',
            'Lower `seconds`, or choose fewer `columns`.',
        )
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
