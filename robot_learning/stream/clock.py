"""The time of each row, and the breaks in it."""

import math
from collections.abc import Callable
from enum import Enum

# A step back of up to this is jitter in the stamps. Beyond it the stream has started over.
JITTER_SECONDS = 0.05
STUCK_SECONDS = 1.0
LEAST_GAP_SECONDS, GAP_PERIODS = 0.5, 5


class Break(Enum):
    GAP = 'a gap'
    JUMP = 'a jump back in time'
    NEW_CLOCK = 'a change between stamps and receive times'


class RowClock:
    """A row's time is its stamp or, without a usable one, its receive time. It never runs back."""

    def __init__(self, warn: Callable[[str], None]) -> None:
        self.warn = warn
        self.time = self.previous = -math.inf
        self.received = -math.inf
        self.period = 0.0
        self.stamped = True
        self.stuck = False
        self._stamp: float | None = None
        self._stamp_since = 0.0

    def advance(self, stamp: float | None, received: float, max_gap: float) -> Break | None:
        if stamp != self._stamp:
            self._stamp, self._stamp_since, self.stuck = stamp, received, False
        elif stamp is not None and received - self._stamp_since > STUCK_SECONDS:
            self.warn('The stamps of the leading input do not advance. Using receive times.')
            stamp, self.stuck = None, True
        self.previous, self.received = self.time, received
        self.time = received if stamp is None else stamp
        step = self.time - self.previous
        if self.stamped == (stamp is None):
            self.stamped = stamp is not None
            return None if step == math.inf else Break.NEW_CLOCK
        if 0 < step <= (max_gap or LEAST_GAP_SECONDS):
            self.period += (step - self.period) * (0.05 if self.period else 1.0)
            return None
        return None if step == math.inf else self._unusual(step, max_gap)

    def _unusual(self, step: float, max_gap: float) -> Break | None:
        if step < -max(JITTER_SECONDS, 0.5 * self.period):
            self.warn('Time jumped back, as in a looping bag. Windows and labels are cleared.')
            return Break.JUMP
        if step <= 0:
            self.time = self.previous
            return None
        longest = max_gap or max(GAP_PERIODS * (self.period or step), LEAST_GAP_SECONDS)
        # Gaps count a little, so that a sensor that has slowed down for good stops having them.
        self.period += (min(step, longest) - self.period) * (0.05 if self.period else 1.0)
        return Break.GAP if step > longest else None

    def arrival(self, received: float, patience: float) -> float:
        """Return the row time of a message that came since the row before.

        It takes effect from the present row, which holds at any playback speed. Only one that has
        waited longer than `patience` for a row, while the leading input paused, is dated earlier.
        """
        waited = self.received - received
        return self.time - waited if waited > patience else self.time
