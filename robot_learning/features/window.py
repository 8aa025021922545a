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
# Up to this length, one matrix product is quicker than a call to the fast transform.
SHORT_ROWS = 200


def spectra(rows: np.ndarray) -> np.ndarray:
    """Return the Fourier transform of each column, its real and imaginary parts in turn."""
    return np.fft.rfft(np.ascontiguousarray(rows.T)).view(float).T


@lru_cache(maxsize=16)
def fourier_matrix(rows: int) -> np.ndarray:
    return np.ascontiguousarray(spectra(np.eye(rows)))


@lru_cache(maxsize=16)
def band_shares(rows: int, bands: int) -> np.ndarray:
    """Return the matrix from a spectrum's squared real and imaginary parts to powers.

    Its first row gives the variance. The others give the bands, which split 0 to half the row
    rate equally and sum to the variance. A bin that straddles an edge is shared, so a window with
    fewer bins than bands leaves none empty.
    """
    bins = rows // 2
    edges = np.linspace(0, bins, bands + 1)[:, None]
    starts = np.arange(bins)
    overlap = np.clip(np.minimum(edges[1:], starts + 1) - np.maximum(edges[:-1], starts), 0, 1)
    # Each bin stands for its negative frequency too, except the one at half the rate.
    overlap *= np.where(2 * (starts + 1) == rows, 1.0, 2.0) / rows**2
    without_mean = np.hstack([np.zeros((bands, 1)), overlap])
    return np.vstack([without_mean.sum(axis=0), without_mean]).repeat(2, axis=1)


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
        self._floors = self.floor**2 / np.array([1, *[self.bands] * self.bands])[:, None]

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
        count, last = len(x), x[-1]
        # Measuring from the last row keeps the precision of a small signal on a large offset.
        relative = x - last
        spectrum = fourier_matrix(count).dot(relative) if count <= SHORT_ROWS else spectra(relative)
        offset = spectrum[0] / count
        spectrum *= spectrum
        powers = band_shares(count, self.bands).dot(spectrum)
        powers += self._floors
        logs, parts = np.log(powers), []
        for name in self.statistics:
            if name == 'mean':
                parts.append(last + offset)
            elif name == 'log_deviation':
                parts.append(0.5 * logs[0])
            elif name == 'bands':
                parts.append(logs[1:].ravel())
            elif name in ('min', 'max'):
                parts.append(x.min(axis=0) if name == 'min' else x.max(axis=0))
            else:
                standard = (relative - offset) / np.sqrt(powers[0])
                parts.append((standard**3 if name == 'skew' else standard**4 - 3).mean(axis=0))
        return np.concatenate(parts)
