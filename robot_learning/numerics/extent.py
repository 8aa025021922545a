"""The range that each column has covered."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg.blas import daxpy, ddot, idamax

from robot_learning.saving.state import GAPS, Saved, fields

TRUSTED_ROWS = 8
# A range below this is a simulator's rounding about zero.
DUST = 1e-10


class Extent(Saved):
    """Measures how far a row lies from the middle of the range, in widths of that range.

    >>> extent = Extent(1)
    >>> extent.observe(np.linspace(0, 2, 9)[:, None])
    >>> extent.distances(np.array([7.0])), extent.within(np.array([7.0]), 4)
    (array([3.]), True)
    """

    saved = fields('rows', low=GAPS, high=GAPS)

    def __init__(self, width: int) -> None:
        self.low, self.high = np.zeros(0), np.zeros(0)
        self.rows = 0
        self.widen(width)

    def widen(self, width: int) -> None:
        """Append columns that have not been seen."""
        more = (0, width - len(self.low))
        self.low = np.pad(self.low, more, constant_values=np.nan)
        self.high = np.pad(self.high, more, constant_values=np.nan)
        self.reset_caches()

    @property
    def trusted(self) -> bool:
        """Until it has seen a few rows, nothing is far."""
        return self.rows >= TRUSTED_ROWS

    def reset_caches(self) -> None:
        span, size = self.high - self.low, np.abs(self.low)
        # A column that has never moved, such as a bumper, is given room by its own size. Any
        # range that `scale` would magnify has to count.
        span = np.where(span > 1e-14 * size + 1e-60, span, np.fmax(size, 1.0))
        unseen = np.isnan(self.low)
        self._middle = np.where(unseen, 0.0, 0.5 * (self.low + self.high))
        self._gain = np.where(unseen, 0.0, float(self.trusted) / span)
        self._dustless_gain = np.where(span > DUST, self._gain, np.fmin(self._gain, 1.0))
        self._shift = -self._middle * self._gain
        self._middle_list = self._middle.tolist()

    def observe(self, rows: np.ndarray) -> None:
        """Extend the range by (n, d) rows, in which NaN is missing."""
        if rows.size:
            self.extend(np.fmin.reduce(rows), np.fmax.reduce(rows), len(rows))

    def extend(self, low: np.ndarray, high: np.ndarray, rows: int) -> None:
        """The same, given the least and greatest values of that many rows."""
        unchanged = self.trusted and ((low >= self.low) & (high <= self.high)).all()
        self.rows += rows
        if not unchanged:
            self.low, self.high = np.fmin(self.low, low), np.fmax(self.high, high)
            self.reset_caches()

    def distances(self, rows: np.ndarray | Sequence[float]) -> np.ndarray:
        """Return the distance in each column, which is 0 for a missing value."""
        return np.fmax(np.abs((rows - self._middle) * self._gain), 0.0)

    def wary_distances(self, rows: np.ndarray) -> np.ndarray:
        """The same, from ranges as wide as they may yet prove to be.

        A column that has shown only rounding counts as one that never moved. And while there are
        more columns than rows, some have shown only a sliver of what they do.
        """
        gain = self._dustless_gain * min(self.rows / max(len(self.low), 1), 1.0)
        return np.fmax(np.abs((rows - self._middle) * gain), 0.0)

    def distance_in(self, column: int, value: float) -> float:
        return abs(value - self._middle_list[column]) * self._gain[column]

    def within(self, row: np.ndarray, reach: float) -> bool:
        """Whether no column of a finite row is further than `reach`."""
        offsets = daxpy(self._shift, row * self._gain)
        return ddot(offsets, offsets) < reach * reach or abs(offsets[idamax(offsets)]) < reach

    def leading_within(self, rows: np.ndarray, reach: float) -> int:
        """Return how many rows, from the first, are `within` whatever the rounding."""
        if not rows.size:
            return len(rows)
        room = 0.999 * reach / np.fmax(self._gain, 1e-200)
        beyond = ((rows <= self._middle - room) | (rows >= self._middle + room)).ravel()
        return int(beyond.argmax()) // rows.shape[1] if beyond.any() else len(rows)

    def sure_size(self, origin: np.ndarray, gain: np.ndarray, reach: float) -> float:
        """Return a size of `(row - origin) * gain`, in its largest column, that is `within`."""
        room = reach / np.fmax(self._gain, 1e-200) - np.abs(origin - self._middle)
        return float((np.fmin(room, 1e100) * gain).min()) * (1 - 1e-9)
