"""The time of each row, and the breaks in it."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import Enum

import numpy as np

from robot_learning.stream.stamp_check import LONGEST_STEP, SHORTEST_STEP, StampCheck, StampFault

# A step back of up to this is jitter in the stamps.
JITTER_SECONDS = 0.05
LEAST_GAP_SECONDS, GAP_PERIODS = 0.5, 5
LIKELY_PLAYBACK = 20
# The weight of each step in the period.
FOLLOWING = 0.05
# Rows that come quicker than this are passed as arrays, at most so many at once.
DENSE_PERIOD, DENSE_ROWS = 0.002, 8192
_GROWTH = (1 - FOLLOWING) ** -np.arange(1.0, DENSE_ROWS + 1)
# A message may be overtaken by this much. If only such come for a while, time has gone back.
LATEST_SECONDS, LATE_RUN_SECONDS = 5.0, 0.5
# Stamps that are back on their course within this time had only strayed.
STRAY_SECONDS = 2.0
# A recording shorter than this is not told from a late message when it starts over.
SHORTEST_LOOP_SECONDS = 0.25
# Clocks further apart than this do not both tell the time of day.
OTHER_CLOCK_SECONDS = 60.0


class Break(Enum):
    GAP = 'a gap'
    JUMP = 'a jump back in time'
    NEW_CLOCK = 'a change of the clock, while the stream goes on'
    LATE = 'a row that newer ones have overtaken'


def _is_ordinary(step: float, period: float, stamped: bool, max_gap: float) -> bool:
    """Whether a step of a calm clock is no break, and casts no doubt on the stamps."""
    if 0 < max_gap < step:
        return False
    return SHORTEST_STEP < step <= LONGEST_STEP or (
        not stamped and 0 < step <= GAP_PERIODS * period
    )


class RowClock:
    """A row's time is its stamp or, without a usable one, its receive time.

    It runs back only at a `JUMP` or a `NEW_CLOCK`. A `LATE` row has the time of the one before.
    """

    def __init__(self, warn: Callable[[str], None]) -> None:
        self.warn = warn
        self.time = self.previous = -math.inf
        # The latest row's stamp and receive time, as they came.
        self.stamp: float | None = None
        self.received = self._received_before = -math.inf
        self.period = 0.0
        self.stamped = True
        # Whether the stamps were counted from a sample rate, and so need no check.
        self.counted = False
        # Whether the latest row showed that the break before it was only a stray stamp.
        self.returned = False
        self._check = StampCheck()
        # While nothing is in doubt: whether rows come without a stamp.
        self._calm_without_stamps: bool | None = None
        # The time at which the stream began, and whether no row has been late since.
        self._start, self._in_order = math.inf, True
        # The stamp and receive time before the latest break, and how far it moved the two apart.
        self._left = (0.0, -math.inf, 0.0)
        # The receive time and stamp of the first of the present late rows, and their number.
        self._late_since, self._late_from, self._late_rows = 0.0, 0.0, 0

    @property
    def fault(self) -> StampFault | None:
        """Why receive times stand in for the stamps, if they do."""
        return self._check.fault

    def trouble(self) -> str:
        if self.fault is None:
            return ''
        return f'The stamps of the leading input {self.fault.value}. Using receive times.'

    def advance(self, stamp: float | None, received: float, max_gap: float) -> Break | None:
        time = received if stamp is None else stamp
        step, self._received_before = time - self.time, self.received
        if self._calm_without_stamps is (stamp is None) and _is_ordinary(
            step, self.period, stamp is not None and not self.counted, max_gap
        ):
            self.previous, self.time = self.time, time
            self.stamp, self.received = stamp, received
            self.period += FOLLOWING * (step - self.period)
            return None
        found = self._examine(stamp, received, max_gap)
        self.stamp, self.received = stamp, received
        calm = (
            self.period
            and not self._late_rows
            and (stamp is None or self.counted or self._check.calm)
        )
        self._calm_without_stamps = stamp is None if calm else None
        return found

    def ordinary_periods(
        self, stamps: np.ndarray, received: np.ndarray, max_gap: float
    ) -> np.ndarray:
        """Return the period after each of these rows, up to the first that must be examined."""
        if self._calm_without_stamps is None:
            return np.empty(0)
        stamped, period, periods = not self._calm_without_stamps, self.period, []
        checked = stamped and not self.counted
        if is_dense := period < DENSE_PERIOD:
            stamps, received = stamps[:DENSE_ROWS], received[:DENSE_ROWS]
        times = stamps if stamped else np.where(np.isnan(stamps), received, np.nan)
        steps = times - np.concatenate(([self.time], times[:-1]))
        if is_dense:
            longest = min(max_gap or LONGEST_STEP, LONGEST_STEP)
            ordinary = (steps > (SHORTEST_STEP if checked else 0)) & (steps <= longest)
            growth = _GROWTH[: len(steps) if ordinary.all() else ordinary.argmin()]
            # The sums that the loop below comes to.
            return (period + FOLLOWING * np.cumsum(steps[: len(growth)] * growth)) / growth
        for step in steps.tolist():
            if not _is_ordinary(step, period, checked, max_gap):
                break
            period += FOLLOWING * (step - period)
            periods.append(period)
        return np.array(periods)

    def move(self, previous: float, time: float, received: float, period: float) -> None:
        """Stand at one of the rows that `ordinary_periods` has passed."""
        self.previous, self.time, self.received, self.period = previous, time, received, period
        self.stamp = None if self._calm_without_stamps else time

    def pass_over(self, stamps: np.ndarray, received: np.ndarray, periods: np.ndarray) -> None:
        """Stand at the last of several such rows."""
        previous, time = (received if self._calm_without_stamps else stamps)[-2:].tolist()
        self.move(previous, time, received.item(-1), periods.item(-1))

    def _examine(self, stamp: float | None, received: float, max_gap: float) -> Break | None:
        check = self._check
        self.previous, self.returned = self.time, False
        if stamp is not None and self.stamp is not None and not self.counted:
            check.see((self.stamp, self.received), stamp, received)
            if self.stamped:
                self._watch_for_return(stamp, received)
            if check.fault:
                self.warn(self.trouble())
        if check.fault or check.looks_coarse:
            stamp = None
        self.time = received if stamp is None else stamp
        step = self.time - self.previous
        if step == math.inf or self.stamped == (stamp is None):
            self.stamped, self._start = stamp is not None, self.time
            self.period, self._late_rows = 0.0, 0
            return None if step == math.inf else Break.NEW_CLOCK
        if self.returned:
            self.warn('The stamps of the leading input strayed and came back. Labels are kept.')
            self.period, self._late_rows = 0.0, 0
            return Break.NEW_CLOCK
        if step < -max(JITTER_SECONDS, 0.5 * self.period):
            return self._step_back(step, received)
        if step <= 0:
            self.time = self.previous
            if self._late_rows:
                self._late_rows += 1
            return None
        self._late_rows = 0
        # A long first step is the sensor's period, unless its row came far sooner than that.
        period = self.period or min(step, LIKELY_PLAYBACK * (received - self.received) or step)
        longest = max_gap or max(GAP_PERIODS * period, LEAST_GAP_SECONDS)
        # Gaps count a little, so that a sensor that has slowed down for good stops having them.
        self.period += (min(step, longest) - self.period) * (FOLLOWING if self.period else 1.0)
        if step > longest or (self.stamped and check.looks_runaway and step > LONGEST_STEP):
            self._leave(step, received)
            return Break.GAP
        return None

    def _leave(self, step: float, received: float) -> None:
        self._left = self.previous, self.received, step - (received - self.received)

    def _watch_for_return(self, stamp: float, received: float) -> None:
        """Notice stamps that go back and forth between two courses."""
        left_stamp, left_at, shift = self._left
        away, step = received - left_at, stamp - self.time
        if away < STRAY_SECONDS and stamp > left_stamp and abs(shift) > LEAST_GAP_SECONDS:
            back_on_course = abs(stamp - left_stamp - away) < 0.25 * abs(shift)
            self.returned = back_on_course and abs(step + shift) < 0.25 * abs(shift)
        # Retransmitted rows are scattered. An unbroken run is the stream behind a fast clock.
        spanned = (self.stamp or 0.0) - self._late_from
        unbroken = step > 0 and self._late_rows > 3 and spanned < self._late_rows * self.period
        if self.returned or unbroken:
            self._left = (0.0, -math.inf, 0.0)
            self._check.strayed(received)

    def _step_back(self, step: float, received: float) -> Break:
        time = self.time
        at_start = abs(time - self._start) < SHORTEST_STEP
        looped = at_start and self._in_order and -step > SHORTEST_LOOP_SECONDS
        arrives_on = self.stamped and received >= self.received - JITTER_SECONDS
        if not self._late_rows:
            self._late_since, self._late_from = received, time
        self._late_rows += 1
        lasting = received - self._late_since > LATE_RUN_SECONDS
        if arrives_on and -step <= LATEST_SECONDS and not (looped or lasting):
            self.time, self._in_order = self.previous, False
            return Break.LATE
        self._leave(step, received)
        live = abs(time - received) < OTHER_CLOCK_SECONDS and -step < OTHER_CLOCK_SECONDS
        set_back = arrives_on and live and not at_start and self._late_from > self._start
        self._start, self._in_order, self._late_rows = time, True, 0
        if set_back:
            self.warn("The leading input's clock was set back. Windows are cleared.")
            return Break.NEW_CLOCK
        self.warn('Time jumped back, as in a looping bag. Windows and labels are cleared.')
        return Break.JUMP

    def arrival(self, received: float, patience: float) -> float:
        """Return the row time of a message that came since the row before.

        It takes effect from the present row, which holds at any playback speed. Only one that has
        waited longer than `patience` for a row, while the leading input paused, is dated earlier.
        """
        waited = self.received - received
        return self.time - waited if waited > patience else self.time

    def beside_row(self, received: float, tolerance: float, patience: float) -> float:
        """Return the row time of such a message, within `tolerance` of the row that came nearest.

        Its distance is scaled to the speed of playback, so that the nearest of several is known.
        """
        before, after = self.received - received, received - self._received_before
        step, span = self.time - self.previous, self.received - self._received_before
        follows = 0 <= step < math.inf and span > 0
        row, lag = (self.previous, after) if follows and after < before else (self.time, -before)
        if before > patience and abs(lag) > patience:
            return row + lag
        return row + min(max(lag * step / span if follows else lag, -tolerance), tolerance)

    @contextmanager
    def one_row_on(self) -> Iterator[None]:
        """Stand for a while where the next row would have come."""
        present = self.previous, self.time, self._received_before, self.received
        period, span = self.period or 1.0, self.received - self._received_before
        self.previous, self._received_before = self.time, self.received
        self.time += period
        self.received += span if 0 < span < math.inf else period
        yield
        self.previous, self.time, self._received_before, self.received = present
