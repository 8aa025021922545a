"""Statistics of a stretch of rows, be it a sliding window or a whole episode."""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import combinations

import numpy as np

from robot_learning import limits
from robot_learning.errors import RobotLearningError
from robot_learning.numerics.spectra import band_powers

STATISTICS = (
    *('mean', 'log_deviation', 'bands', 'skew', 'kurtosis', 'min', 'max'),
    *('tapered_bands', 'shape', 'steps', 'trend', 'correlations'),
)


def _suffixes(statistic: str, bands: int) -> list[str]:
    """Return the names of what a statistic gives for each channel."""
    several = {
        'bands': [f'band{index}' for index in range(bands)],
        'tapered_bands': [f'tapered_band{index}' for index in range(2 * bands)],
        'shape': ['soft_skew', 'log_kurtosis'],
        'steps': ['log_step', 'step_log_deviation', 'step_log_kurtosis'],
        'correlations': [],
    }
    return several.get(statistic, [statistic])


@lru_cache(maxsize=8)
def _evenly(count: int) -> np.ndarray:
    """A product with these weights takes a mean several times quicker than `mean` does."""
    return np.full(count, 1 / max(count, 1))


@lru_cache(maxsize=8)
def _floors(floor: float, bands: int, channels: int) -> np.ndarray:
    """Return the `band_powers` of channels that count as still."""
    return np.outer([floor**2, *[floor**2 / bands] * bands], np.ones(channels))


class _Channels:
    """The channels of windows of equal length. Each statistic is the method of its name.

    Each window has products of its own, so that its result does not depend on the others.
    """

    def __init__(self, windows: np.ndarray, bands: int, floor: float) -> None:
        self.windows, self.band_count, self.floor = windows, bands, floor
        _, self.length, self.width = windows.shape
        self.evenly = _evenly(self.length)
        # Measuring from the last row keeps the precision of a small signal on a large offset.
        self.relative = windows.swapaxes(1, 2).copy()
        self.relative -= windows[:, -1, :, None]
        self.offset = self.relative @ self.evenly
        self.powers = band_powers(self.relative, bands)
        self.powers += _floors(floor, bands, self.width)
        self.log_powers = np.log(self.powers)

    @cached_property
    def centred(self) -> np.ndarray:
        return self.relative - self.offset[..., None]

    @cached_property
    def standard(self) -> np.ndarray:
        return self.centred / np.sqrt(self.powers[:, 0, :, None])

    def mean(self) -> np.ndarray:
        return self.windows[:, -1] + self.offset

    def log_deviation(self) -> np.ndarray:
        return 0.5 * self.log_powers[:, 0]

    def min(self) -> np.ndarray:
        return self.windows.min(axis=1)

    def max(self) -> np.ndarray:
        return self.windows.max(axis=1)

    def bands(self) -> np.ndarray:
        return self.log_powers[:, 1:].reshape(len(self.windows), -1)

    def tapered_bands(self) -> np.ndarray:
        count = 2 * self.band_count
        powers = band_powers(self.centred, count, tapered=True)[:, 1:]
        return np.log(powers.reshape(len(powers), -1) + self.floor**2 / count)

    def skew(self) -> np.ndarray:
        return (np.square(self.standard) * self.standard) @ self.evenly

    def kurtosis(self) -> np.ndarray:
        return np.square(np.square(self.standard)) @ self.evenly - 3

    def shape(self) -> np.ndarray:
        """Skew and kurtosis, compressed so that one jolt does not make an outlier of a sample."""
        return np.concatenate((np.arcsinh(self.skew()), np.log(self.kurtosis() + 4)), 1)

    def steps(self) -> np.ndarray:
        """The mean size, deviation and kurtosis of the changes from row to row, as logs."""
        sizes = np.abs(self.centred[..., 1:] - self.centred[..., :-1])
        evenly, squares = _evenly(self.length - 1), sizes * sizes
        variance = squares @ evenly + self.floor**2
        kurtosis = np.square(squares / variance[..., None]) @ evenly
        size = sizes @ evenly + self.floor
        return np.log(np.concatenate((size, np.sqrt(variance), kurtosis + 1), 1))

    def trend(self) -> np.ndarray:
        """How far the best straight line rises from the first row to the last."""
        ramp = np.linspace(-0.5, 0.5, self.length)
        return self.centred @ ramp / ramp.dot(ramp)

    def correlations(self) -> np.ndarray:
        channels = np.arange(self.width)
        products = self.standard @ self.standard.swapaxes(1, 2)
        return products[:, channels[:, None] < channels] / self.length


class WindowStatistics:
    """Maps any number of rows to one value for each name in `outputs`.

    >>> statistics = WindowStatistics(['x'], ['mean', 'trend'])
    >>> statistics.outputs, statistics.of(np.array([[1.0], [2.0], [3.0]]))
    (['x:mean', 'x:trend'], array([2., 2.]))
    """

    def __init__(
        self, columns: Sequence[str], names: Sequence[str], bands: int = 8, floor: float = 1e-6
    ) -> None:
        self.bands, self.floor = bands, floor
        self._methods = [vars(_Channels)[name] for name in names]
        self.depend_on_rate = not {'bands', 'tapered_bands', 'steps'}.isdisjoint(names)
        # Each band needs a frequency of its own, and a spread needs two rows.
        needs = {'bands': 2 * bands, 'tapered_bands': 4 * bands, 'mean': 1, 'min': 1, 'max': 1}
        self.least_rows = max((needs.get(name, 2) for name in names), default=1)
        count = len(columns) * sum(len(_suffixes(name, bands)) for name in names)
        if 'correlations' in names:
            count += len(columns) * (len(columns) - 1) // 2
        remedy = 'Use fewer `bands`, `statistics` or `columns`.'
        limits.require_within(count, limits.COLUMNS, 'Columns of statistics', remedy)
        if names and not count:
            raise RobotLearningError('`correlations` needs two columns. Add another statistic.')
        self.outputs: list[str] = []
        for name in names:
            if name == 'correlations':
                self.outputs += [f'{a}:correlation:{b}' for a, b in combinations(columns, 2)]
            for suffix in _suffixes(name, bands):
                self.outputs += [f'{column}:{suffix}' for column in columns]

    def of(self, rows: np.ndarray) -> np.ndarray:
        """Summarise one or more rows of shape (n, columns). NaN spreads within its channel."""
        return self._of_stack(rows[None])[0]

    def of_each(self, windows: Sequence[np.ndarray]) -> np.ndarray:
        """Return exactly what `of` gives for each, whatever their lengths."""
        outputs = np.empty((len(windows), len(self.outputs)))
        lengths = [len(window) for window in windows]
        for length in set(lengths):
            alike = [number for number, own in enumerate(lengths) if own == length]
            outputs[alike] = self._of_stack(np.array([windows[number] for number in alike]))
        return outputs

    def _of_stack(self, windows: np.ndarray) -> np.ndarray:
        channels = _Channels(windows, self.bands, self.floor)
        return np.concatenate([method(channels) for method in self._methods], 1)
