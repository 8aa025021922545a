"""Summarise the last stretch of each channel."""

from bisect import bisect_right
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from robot_learning import limits
from robot_learning.features.base import TemporalStage
from robot_learning.settings import Integer, Names, Number

# Seconds since 1970 are only good to about a microsecond in a float.
TIME_SLACK = 1e-5


@lru_cache(maxsize=16)
def band_shares(rows: int, bands: int) -> np.ndarray:
    """Return the (bands, rows // 2 + 1) matrix from squared Fourier magnitudes to band powers.

    The bands split 0 to half the row rate equally, and their powers sum to the variance. A bin
    that straddles an edge is shared, so a window with fewer bins than bands leaves none empty.
    """
    bins = rows // 2
    edges = np.linspace(0, bins, bands + 1)[:, None]
    starts = np.arange(bins)
    overlap = np.clip(np.minimum(edges[1:], starts + 1) - np.maximum(edges[:-1], starts), 0, 1)
    # Each bin stands for its negative frequency too, except the one at half the rate.
    overlap *= np.where(2 * (starts + 1) == rows, 1.0, 2.0) / rows**2
    return np.hstack([np.zeros((bands, 1)), overlap])


class Window(TemporalStage):
    """Statistics of each channel over a sliding stretch of time.

    >>> window = Window(['x'], seconds=2, statistics=['mean', 'max'])
    >>> window.push(0.0, [1.0]), window.push(1.0, [3.0])
    (None, array([2., 3.]))
    """

    seconds = Number(1.0, 'Length of the window.', above=0, high=limits.WINDOW_SECONDS)
    every = Number(0.2, 'Seconds between samples. 0 gives one for each row.', low=0)
    statistics = Names(
        ('mean', 'log_deviation', 'bands'),
        'What to compute for each channel.',
        options=('mean', 'log_deviation', 'bands', 'skew', 'kurtosis', 'min', 'max'),
    )
    bands = Integer(8, 'Equal frequency bands, up to half the row rate.', low=1, high=256)
    floor = Number(1e-6, 'A deviation below this counts as still, in sensor units.', above=0)

    def setup(self) -> None:
        self.statistics = tuple(dict.fromkeys(self.statistics)) or ('mean',)
        bands = [f'band{index}' for index in range(self.bands)]
        suffixes = [s for name in self.statistics for s in (bands if name == 'bands' else [name])]
        count, remedy = len(suffixes) * len(self.inputs), 'Use fewer `bands` or `columns`.'
        limits.require_within(count, limits.COLUMNS, 'Columns of statistics', remedy)
        self.outputs = [f'{column}:{suffix}' for suffix in suffixes for column in self.inputs]

    def reset_caches(self) -> None:
        self._rows = np.empty((64, len(self.inputs)))
        self._times: list[float] = []
        self._due = -np.inf
        self._oldest = 0.0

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
        self._rows = np.concatenate([kept, np.empty((len(kept) + 64, kept.shape[1]))])
        del self._times[:first]

    def transform(self, x: np.ndarray) -> np.ndarray:
        """Summarise rows of shape (n, inputs) in one output."""
        count = len(x)
        centred = (x - x[-1]).T
        offset = centred.dot(np.full(count, 1 / count))
        centred -= offset[:, None]
        variance = np.einsum('ij,ij->i', centred, centred) / count + self.floor**2
        parts = []
        for name in self.statistics:
            if name == 'mean':
                parts.append(x[-1] + offset)
            elif name == 'log_deviation':
                parts.append(0.5 * np.log(variance))
            elif name == 'bands':
                spectrum = np.fft.rfft(centred)
                power = band_shares(count, self.bands).dot((spectrum * spectrum.conj()).real.T)
                parts.append(np.log(power + self.floor**2 / self.bands).ravel())
            elif name == 'skew':
                parts.append((centred**3).mean(axis=1) / variance**1.5)
            elif name == 'kurtosis':
                parts.append((centred**4).mean(axis=1) / variance**2 - 3)
            else:
                parts.append(x.min(axis=0) if name == 'min' else x.max(axis=0))
        return np.concatenate(parts)
