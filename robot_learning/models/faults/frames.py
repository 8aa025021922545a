"""Group rows into frames, each of which holds what it needs of the past."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

# The parts of a frame: each column's mean in it and in the two frames before, the median of the
# last half minute, and the mean size of the steps from row to row.
PARTS = 5
LEVEL, PREVIOUS, EARLIER, BASELINE, ROUGHNESS = range(PARTS)
# A column that varies by less than this share of its size has only been rounded differently.
CONSTANT = 1e-6
FRAME_SECONDS = 0.1
BASELINE_LEVELS, BASELINE_STRIDE_SECONDS = 15, 2.0
LEAST_GAP_SECONDS = 0.5
# After this long a silence, the machine may be anywhere.
RESTART_SECONDS = 10.0
# Rows come at another rate once their recent period is off by the first factor, until it is within
# the second. The newest frame has this weight in that period.
OTHER_RATE, SAME_RATE, RATE_WEIGHT = 1.4, 1.25, 0.05


class Frame(NamedTuple):
    parts: np.ndarray  # (PARTS, columns)
    # The number of frames since the stream began, or began again.
    age: int


class FrameTiming(NamedTuple):
    """The rows in a frame, and the usual seconds from one row to the next."""

    rows: int
    period: float

    @classmethod
    def at(cls, period: float) -> 'FrameTiming':
        """Return the timing whose frames last about a tenth of a second, or one row.

        >>> FrameTiming.at(0.001).rows, FrameTiming.at(2.0).rows
        (100, 1)
        """
        return cls(max(round(FRAME_SECONDS / period), 1), period)

    @property
    def of_cycles(self) -> bool:
        return not self.rows

    @property
    def seconds(self) -> float:
        """The length of a frame. Slower rows count as one a second, so averages still span some."""
        return min(self.rows * self.period, 1.0)

    def frames_in(self, seconds: float) -> int:
        return math.ceil(seconds / self.seconds)

    def rate(self, seconds: float) -> float:
        """Return the weight of the newest frame in a running average over `seconds`."""
        return self.seconds / (self.seconds + seconds)


class CycleTiming(FrameTiming):
    """A frame is a whole cycle. It counts as ten seconds, and nothing shorter reaches the next."""

    @property
    def seconds(self) -> float:
        return 10.0

    def frames_in(self, seconds: float) -> int:
        return int(seconds // self.seconds)

    def rate(self, seconds: float) -> float:
        return 1.0


CYCLES = CycleTiming(0, 1.0)


def timing_of(rows: int, period: float) -> FrameTiming:
    return FrameTiming(rows, period) if rows else CYCLES


class Framer:
    """Takes rows one at a time. No frame spans a gap, or looks back across one."""

    def __init__(self, timing: FrameTiming) -> None:
        self.timing = timing
        self._gap = max(4 * timing.rows * timing.period, LEAST_GAP_SECONDS)
        self._restart = max(RESTART_SECONDS, self._gap)
        self._baseline_stride = timing.frames_in(BASELINE_STRIDE_SECONDS)
        self._shares = np.ones(timing.rows) / timing.rows
        self._time = -math.inf
        self._age = self._baseline_age = 0
        # The recent seconds from row to row, gaps aside.
        self.period, self._frame_start = timing.period, 0.0
        # Whether that is another rate, and for how many frames in a row it may be becoming one.
        self.other_rate, self.odd_frames = False, 0
        self._rows_since_frame, self._most_rows = 0, 3 * timing.rows + 10
        # The rows of the frame being filled, after the last row of the one before.
        self._rows: list[np.ndarray] = []
        self._levels: deque[np.ndarray] = deque(maxlen=3)

    @property
    def starved(self) -> bool:
        """Whether rows keep coming, but with too many gaps between them to make a frame."""
        return self._rows_since_frame > self._most_rows

    @property
    def serves_rate(self) -> bool:
        return self._rows_since_frame <= self._most_rows and not self.other_rate

    def add(self, time: float, row: np.ndarray) -> Frame | None:
        """Return the frame that a row completes, if any."""
        if self.timing.of_cycles:
            return Frame(np.tile(row, (PARTS, 1)), 0)
        silence, self._time = abs(time - self._time), time
        self._rows_since_frame += 1
        if silence > self._gap:
            self._rows, self._frame_start = [row.copy()], time
            self._levels.clear()
            if silence > self._restart:
                self._age = self._baseline_age = 0
                self._past = np.empty((BASELINE_LEVELS, len(row)))
        self._rows.append(row.copy())
        if len(self._rows) <= self.timing.rows:
            return None

        period, self._frame_start = (time - self._frame_start) / self.timing.rows, time
        level, roughness = self._close()
        self._levels.appendleft(level)
        if len(self._levels) < 3:
            return None
        self._follow_rate(period)
        if self._baseline_age % self._baseline_stride == 0:
            self._follow_baseline(level)
        self._baseline_age += 1
        self._age, self._rows_since_frame = self._age + 1, 0
        return Frame(np.array([*self._levels, self._baseline, roughness]), self._age - 1)

    def _follow_rate(self, period: float) -> None:
        usual = self.timing.period
        self.period += RATE_WEIGHT * (period - self.period)
        factor = SAME_RATE if self.other_rate else OTHER_RATE
        self.other_rate = not usual / factor < self.period < usual * factor
        # A frame that takes no time is of rows that were stamped in a batch.
        odd = period > usual * SAME_RATE or RATE_WEIGHT * usual < period < usual / SAME_RATE
        self.odd_frames = self.odd_frames + 1 if odd else 0

    def restart_baseline(self) -> None:
        """What a column read at rest, as a battery's voltage does, is no baseline for work."""
        self._baseline_age = 0

    def _follow_baseline(self, level: np.ndarray) -> None:
        """The baseline is a median, because a wild value must leave no trace."""
        earlier = self._baseline_age // self._baseline_stride
        self._past[earlier % BASELINE_LEVELS] = level
        ordered = self._past[: earlier + 1].copy()
        ordered.sort(axis=0)
        self._baseline = ordered[len(ordered) // 2]

    def _close(self) -> tuple[np.ndarray, np.ndarray]:
        held, self._rows = self._rows, self._rows[-1:]
        if self.timing.rows == 1:
            return held[1], np.abs(held[1] - held[0])
        rows = np.array(held)
        return self._shares.dot(rows[1:]), self._shares.dot(np.abs(rows[1:] - rows[:-1]))
