"""Find held-out rows that are too like the taught ones to stand for a new recording."""

from collections.abc import Sequence

import numpy as np

MOST_ROWS, MOST_COLUMNS = 4096, 16
# What is held out is looked for in pieces, since a repeat may come after a pause.
PIECES, LEAST_PIECE = 3, 24
# A piece repeats a stretch if they differ by less than this share of its variance.
MOST_MISMATCH = 0.1
# A column wanders if the means of its quarters have this share of its variance.
SLOW_SHARE, LEAST_TO_WANDER = 0.3, 60


class Sketch:
    """Every `stride`th row of a recording, in some of its columns."""

    def __init__(self) -> None:
        self.stride, self._seen = 1, 0
        self._rows = np.empty((0, 0))

    def add(self, values: np.ndarray) -> None:
        if not len(values):
            return
        apart = -(-values.shape[1] // MOST_COLUMNS) or 1
        new = values[-self._seen % self.stride :: self.stride, ::apart]
        self._rows = np.concatenate([self._rows, new]) if self._seen else new.copy()
        self._seen += len(values)
        while len(self._rows) > MOST_ROWS:
            self._rows, self.stride = self._rows[::2].copy(), 2 * self.stride

    def between(self, first: float, last: float, stride: int = 1) -> np.ndarray:
        """`stride` is a power of two. The sketch's own applies if that is greater."""
        rows = self._rows[-(-int(first) // self.stride) : -(-int(last) // self.stride)]
        return rows[:: max(stride // self.stride, 1)]


def _standardised(rows: np.ndarray) -> np.ndarray:
    """Leave out the columns that never change. A missing value becomes the mean."""
    rows = np.where(np.isfinite(rows), rows, np.nan)[:, np.isfinite(rows).any(axis=0)]
    if not rows.size:
        return rows
    # One glitch must not flatten its column.
    low, high = np.nanquantile(rows, [0.01, 0.99], axis=0)
    rows = ((rows.clip(low, high) - low)[:, high > low]) / (high - low)[high > low]
    centred = np.nan_to_num(rows - np.nanmean(rows, axis=0))
    return centred / centred.std(axis=0)


def repeats(held: Sequence[np.ndarray], taught: Sequence[np.ndarray]) -> bool:
    """Whether most of the held-out stretches run as some taught one did.

    >>> time = np.arange(400.0)[:, None]
    >>> [repeats([rows[300:]], [rows[:300]]) for rows in (np.sin(time / 5), np.sin(time**2 / 900))]
    [True, False]
    """
    known, count = sum(map(len, taught)), sum(map(len, held))
    rows = _standardised(np.concatenate([*taught, *held]))
    length = min(max(count // (PIECES * len(held)), LEAST_PIECE), count, known)
    if length < LEAST_PIECE:
        return False
    firsts = np.linspace(known, len(rows) - length, PIECES * min(len(held), 3)).astype(int)
    mismatches = [_mismatch(rows[first : first + length], rows[:known]) for first in firsts]
    return bool(np.median(mismatches) < MOST_MISMATCH)


def _mismatch(piece: np.ndarray, rows: np.ndarray) -> float:
    """Return the median column's squared difference over its variance, where they agree best."""
    from scipy.fft import irfft, next_fast_len, rfft

    variances = piece.var(axis=0)
    # A column that stands still agrees with any other pause.
    moving = variances > 1e-3
    if not moving.any():
        return np.inf
    piece, rows, length = piece[:, moving], rows[:, moving], len(piece)
    size = next_fast_len(len(rows))
    spectrum = rfft(rows, size, axis=0) * rfft(piece, size, axis=0).conj()
    products = irfft(spectrum, size, axis=0)[: len(rows) - length + 1]
    sums = np.cumsum(np.vstack([np.zeros(rows.shape[1]), rows**2]), axis=0)
    squared = sums[length:] - sums[:-length] - 2 * products + (piece**2).sum(axis=0)
    return float(np.median(squared / (length * variances[moving]), axis=1).min())


def wanders(rows: np.ndarray) -> bool:
    """Whether some column moves slowly, and so tells one stretch of time from another.

    >>> noise = np.random.default_rng(0).normal(size=(400, 2))
    >>> wanders(noise), wanders(noise.cumsum(axis=0))
    (False, True)
    """
    if len(rows) < LEAST_TO_WANDER:
        return False
    means = [quarter.mean(axis=0) for quarter in np.array_split(_standardised(rows), 4)]
    return bool((np.var(means, axis=0) > SLOW_SHARE).any())
