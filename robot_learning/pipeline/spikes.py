"""Keep a lone wild value out of the statistics."""

import math
from typing import Any

import numpy as np
from scipy.linalg.blas import ddot

from robot_learning.saving.state import Saved

# A value is wild when it lies this many times the range seen so far from the middle of it.
REACH = 20.0
TRUSTED_SAMPLES = 8
# This many separate spikes, each within this many samples of the last, are how the sensor is.
RECURRENCES, RECURRENCE_SAMPLES = 5, 1000


class SpikeGuard(Saved):
    """Refuses wild values until they last or recur, as when a parked robot drives off."""

    saved = ('low', 'high', 'middle', 'gain', 'last_spike', 'run', 'spikes')

    def __init__(self, width: int) -> None:
        self.low, self.high = np.zeros(0), np.zeros(0)
        self.middle, self.gain = np.zeros(0), np.zeros(0)
        self.last_spike = -RECURRENCE_SAMPLES
        self.run = self.spikes = 0
        self.widen(width)

    def widen(self, width: int) -> None:
        more = (0, width - len(self.low))
        self.low = np.pad(self.low, more, constant_values=np.nan)
        self.high = np.pad(self.high, more, constant_values=np.nan)
        self.middle, self.gain = np.pad(self.middle, more), np.pad(self.gain, more)
        self.reset_caches()

    def reset_caches(self) -> None:
        self._middle = self.middle.tolist()
        self._least_reach = 1 / (float(self.gain.max(initial=0.0)) or 1e-300)

    def observe(self, rows: np.ndarray, seen: int) -> None:
        """Extend the range by (n, d) admitted rows, in which NaN is missing."""
        self.low = np.fmin(self.low, np.fmin.reduce(rows))
        self.high = np.fmax(self.high, np.fmax.reduce(rows))
        if seen >= TRUSTED_SAMPLES:
            # A column that has never moved, such as a bumper, is given room by its own size.
            span = self.high - self.low
            span = np.where(
                span > 1e-13 * np.abs(self.low) + 1e-60, span, np.fmax(np.abs(self.low), 1.0)
            )
            unseen = np.isnan(self.low)
            self.middle = np.where(unseen, 0.0, 0.5 * (self.low + self.high))
            self.gain = np.where(unseen, 0.0, 1 / (REACH * span))
            self.reset_caches()

    def admits(self, row: Any, seen: int, patience: int) -> bool:
        """`seen` counts admitted samples; one bad row can spoil `patience` samples in a run."""
        # Two quick tests pass nearly every row, before the exact one for each column.
        if type(row) is list and math.dist(row, self._middle) < self._least_reach:
            return True
        distances = (row - self.middle) * self.gain
        if ddot(distances, distances) < 1 or not (np.abs(distances) > 1).any():
            return True
        if seen > self.last_spike:
            recent = seen - self.last_spike < RECURRENCE_SAMPLES
            self.run, self.spikes = 0, self.spikes + 1 if recent else 1
        self.last_spike = seen
        self.run += 1
        if self.run <= patience and self.spikes < RECURRENCES:
            return False
        self.spikes = 0
        self.observe(np.array([row]), seen)
        return True
