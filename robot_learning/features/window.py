"""Summarise the last stretch of each channel."""

from bisect import bisect_right
from collections.abc import Sequence

import numpy as np

from robot_learning import limits
from robot_learning.features.base import TemporalStage
from robot_learning.features.window_statistics import STATISTICS, WindowStatistics
from robot_learning.settings import Integer, Names, Number

# Seconds since 1970 are only good to about a microsecond in a float.
TIME_SLACK = 1e-5


class Window(TemporalStage):
    """Statistics of each channel over a sliding stretch of time.

    >>> window = Window(['x'], seconds=2, statistics=['mean', 'max'])
    >>> window.push(0.0, [1.0]), window.push(1.0, [3.0])
    (None, array([2., 3.]))
    """

    seconds = Number(1.0, 'Length of the window.', above=0, high=limits.WINDOW_SECONDS)
    every = Number(0.2, 'Seconds between samples. 0 gives one for each row.', low=0)
    statistics = Names(
        ('mean', 'log_deviation', 'bands'), 'What to compute for each channel.', options=STATISTICS
    )
    bands = Integer(8, 'Equal frequency bands, up to half the row rate.', low=1, high=256)
    floor = Number(1e-6, 'A deviation below this counts as still, in sensor units.', above=0)

    def setup(self) -> None:
        self.statistics = tuple(dict.fromkeys(self.statistics)) or ('mean',)
        self.outputs = self._make_statistics().outputs

    def _make_statistics(self) -> WindowStatistics:
        return WindowStatistics(self.inputs, self.statistics, self.bands, self.floor)

    def clear_stream(self) -> None:
        self._rows = np.empty((64, len(self.inputs)))
        self._times: list[float] = []
        self._due = -np.inf
        self._oldest = 0.0
        self._statistics = self._make_statistics()

    @property
    def oldest(self) -> float:
        """The time of the first row in the latest output."""
        return self._oldest

    def echoes(self, period: float) -> int:
        return int(self.seconds / max(self.every, period)) + 2

    def push(self, time: float, x: np.ndarray | Sequence[float]) -> np.ndarray | None:
        times = self._times
        if len(times) == len(self._rows):
            self._make_room(time)
        self._rows[len(times)] = x
        times.append(time)
        if time < self._due:
            return None
        count = len(times)
        period = (time - times[0]) / max(count - 1, 1)
        if count * period < self.seconds - 0.5 * period:
            return None
        # Half a period of slack keeps jitter in the stamps from changing the rate or the length.
        self._due = time + self.every - 0.5 * period
        first = self._first_inside(time + min(0.5 * period, 0.25 * self.seconds))
        self._oldest = times[first]
        return self.transform(self._rows[first:count])

    def _first_inside(self, time: float) -> int:
        return bisect_right(self._times, time - self.seconds + TIME_SLACK)

    def _make_room(self, time: float) -> None:
        # One row beyond the window stays, as the proof that the window is full.
        first = max(self._first_inside(time) - 1, 0)
        kept = self._rows[first:]
        remedy = 'Shorten `seconds`, or limit `columns`.'
        limits.require_within(kept.size, limits.WINDOW_VALUES, 'Values in a window', remedy)
        self._rows = np.concatenate([kept, np.empty((len(kept) + 256, kept.shape[1]))])
        del self._times[:first]

    def transform(self, x: np.ndarray) -> np.ndarray:
        """Summarise rows of shape (n, inputs) in one output."""
        return self._statistics.of(x)
