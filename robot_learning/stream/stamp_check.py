"""Hold the stamps of the leading input against its receive times."""

import math
from enum import Enum

# A step between these two is an ordinary one, and needs no look at the receive times.
SHORTEST_STEP, LONGEST_STEP = 2e-4, 0.5
# Stamps stand still while they stay this close. Microseconds given as nanoseconds creep less.
STILL_SECONDS = 0.003
STUCK_SECONDS = 1.0
# No bag is played, and no simulator runs, this many times faster than real time.
FASTEST_PLAYBACK = 300
# Stamps from this one on are dates. Smaller ones count from a boot or a simulator's start.
FIRST_DATE = 1e9
# The seconds after which nanoseconds, microseconds and milliseconds overflow 32 or 16 bits.
OVERFLOWS = (2**31 / 1e9, 2**32 / 1e9, 2**31 / 1e6, 2**32 / 1e6, 2**15 / 1e3, 2**16 / 1e3)
RECOVERY_SECONDS = 10.0


class StampFault(Enum):
    STUCK = 'do not advance'
    COARSE = 'advance only in steps of about a second or more'
    RUNAWAY = 'run hundreds of times too fast, as when milliseconds are given as seconds'
    OVERFLOW = 'overflow'
    MIXED = 'come from clocks that disagree, as with two publishers'


class StampCheck:
    """Finds stamps that cannot be the rows' times. A bag or a simulator may run at any speed."""

    def __init__(self) -> None:
        self.fault: StampFault | None = None
        # Whether the stamps have all been whole seconds, and rows share them.
        self.looks_coarse = False
        # Whether the latest steps were far too long, though too few to be sure.
        self.looks_runaway = False
        self._all_whole = True
        # The stamp and receive time at which the present standstill or run of long steps began.
        self._still_since: tuple[float, float] | None = None
        self._striding_since = (0.0, 0.0)
        self._strides = 0
        self._odd_at = self._strayed_at = -math.inf

    @property
    def calm(self) -> bool:
        """Whether ordinary steps can go by unseen."""
        return not (self.fault or self._still_since or self._strides or self._all_whole)

    def see(self, before: tuple[float, float], stamp: float, received: float) -> None:
        """Take a row's stamp and receive time, with those of the row before."""
        step, waited = stamp - before[0], received - before[1]
        self._all_whole = self._all_whole and stamp % 1 < STILL_SECONDS
        if abs(step) <= SHORTEST_STEP:
            self._stand(before, stamp, received)
        else:
            self._move(step, before[1])
        self._strides = self._strides + 1 if step > LONGEST_STEP else 0
        if self._strides == 1:
            self._striding_since = before
        runaway = self._strides > 0 and self._runs_away(stamp, received)
        self.looks_runaway = runaway and self._strides < 4
        if runaway and not self.looks_runaway:
            self._find(StampFault.RUNAWAY)
        if step < 0 < waited and _overflowed(waited - step, stamp):
            self._find(StampFault.OVERFLOW)
        if step <= SHORTEST_STEP or step > max(FASTEST_PLAYBACK * waited, LONGEST_STEP):
            self._odd_at = received
        elif received - self._odd_at > RECOVERY_SECONDS and self.fault is not StampFault.OVERFLOW:
            self.fault = None

    def strayed(self, received: float) -> None:
        """Hear that the stamps left their course and came back. Once is a glitch."""
        if received - self._strayed_at < RECOVERY_SECONDS:
            self._find(StampFault.MIXED)
        self._strayed_at = self._odd_at = received

    def _find(self, fault: StampFault) -> None:
        if self.fault in (None, StampFault.STUCK):
            self.fault = fault

    def _stand(self, before: tuple[float, float], stamp: float, received: float) -> None:
        if self._still_since is None or abs(stamp - self._still_since[0]) > STILL_SECONDS:
            self._still_since = before
        stood = received - self._still_since[1]
        if self._all_whole and stood > 0.05:
            self.looks_coarse = True
        # Whole seconds stand for a second as it is.
        if stood > STUCK_SECONDS * (1.5 if self._all_whole else 1.0):
            self._find(StampFault.STUCK)

    def _move(self, step: float, last_received: float) -> None:
        stood = last_received - self._still_since[1] if self._still_since else 0.0
        if self.fault is StampFault.STUCK:
            self.fault = None
        if step > LONGEST_STEP and (self.looks_coarse or stood > 0.4 * step):
            self._find(StampFault.COARSE)
        self._still_since, self.looks_coarse = None, False

    def _runs_away(self, stamp: float, received: float) -> bool:
        elapsed = received - self._striding_since[1]
        speed = (stamp - self._striding_since[0]) / elapsed if elapsed > 0 else 0.0
        in_the_future = FIRST_DATE < received < stamp - LONGEST_STEP
        if stamp < FIRST_DATE or in_the_future:
            return speed > FASTEST_PLAYBACK
        # A slow log that was copied into a bag has past dates, and may come at any speed.
        return self._all_whole and any(0.9 < speed / unit < 1.1 for unit in (1e3, 1e6))


def _overflowed(lost: float, stamp: float) -> bool:
    """Whether stamps that fell `lost` seconds behind did so as a counter does."""
    # Nanoseconds that are given without their seconds start over at each one.
    spans = (*OVERFLOWS, 1.0) if 0 <= stamp < 0.1 else OVERFLOWS
    return any(abs(lost - span) < 0.03 for span in spans)
