"""The power of evenly spaced rows, in equal frequency bands."""

from functools import lru_cache

import numpy as np

# Up to this length, one matrix product is the quickest way to sum the bins into bands.
SHORT_ROWS = 200


def _parts(values: np.ndarray) -> np.ndarray:
    """Return the Fourier transform of each channel, its real and imaginary parts in turn."""
    channels = values.shape[1]
    if channels % 2:
        # NumPy transforms two at once, and a last one alone might round differently. Which one
        # that is must not depend on the number of windows.
        values = np.concatenate((values, values[:, :1]), 1)
    return np.fft.rfft(np.ascontiguousarray(values)).view(float)[:, :channels]


@lru_cache(maxsize=8)
def _taper(count: int) -> np.ndarray:
    """Return a half sine of unit power."""
    taper = np.sin(np.linspace(0, np.pi, count + 2)[1:-1])
    return taper / np.sqrt(np.mean(taper**2))


def _sum_into_bands(squares: np.ndarray, count: int, bands: int) -> np.ndarray:
    """Map squared `_parts` of `count` rows, a channel in each column, to `band_powers`."""
    bins = count // 2
    if not bins:
        return np.zeros((1 + bands, squares.shape[1]))
    # Each bin stands for its negative frequency too, except the one at half the rate.
    power = (squares[2::2] + squares[3::2]) * (2 / count**2)
    if count % 2 == 0:
        power[-1] /= 2
    # Cut at the edges of both bins and bands, in units in which all of them are whole.
    band_starts = np.arange(bands) * bins
    cuts = np.union1d(band_starts, np.arange(bins + 1) * bands)
    pieces = power[cuts[:-1] // bands] * (np.diff(cuts) / bands)[:, None]
    sums = np.add.reduceat(pieces, np.searchsorted(cuts, band_starts))
    return np.vstack((power.sum(axis=0), sums))


@lru_cache(maxsize=32)
def _shares(count: int, bands: int) -> np.ndarray:
    return _sum_into_bands(np.eye(2 * (count // 2 + 1)), count, bands)


def band_powers(values: np.ndarray, bands: int, *, tapered: bool = False) -> np.ndarray:
    """Map (windows, channels, n) values to (windows, 1 + bands, channels): variance, then bands.

    The bands split 0 to half the row rate equally, and sum to the variance. A bin that straddles
    an edge is shared, so fewer bins than bands leave none empty. A taper keeps a strong tone from
    leaking into quiet bands, and needs values of zero mean.

    >>> band_powers(np.array([[[1.0, -1.0, 1.0, -1.0]]]), 2)[0].round(6).tolist()
    [[1.0], [0.0], [1.0]]
    """
    count = values.shape[2]
    squares = np.square(_parts(values * _taper(count) if tapered else values)).swapaxes(1, 2)
    if count > SHORT_ROWS:
        return np.array([_sum_into_bands(each, count, bands) for each in squares])
    return _shares(count, bands) @ squares
