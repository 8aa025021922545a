"""The stamps of another input or a target, held against the time of the rows."""

import math

from robot_learning.stream.clock import LATE_RUN_SECONDS, LATEST_SECONDS, RowClock

# An offset is the sender's clock, and no passing delay, once this many messages had it.
LASTING_MESSAGES = 3


class SenderClock:
    """What is known of one publisher: its newest stamp, and how far its clock is ahead."""

    def __init__(self, clock: RowClock) -> None:
        self.clock = clock
        self.skew = 0.0
        self.newest = -math.inf
        self._overtaken_since = math.inf
        self._off_since, self._off_messages = 0.0, 0

    def overtaken(self, stamp: float, received: float) -> bool:
        """Whether a newer message came first, as when this one was retransmitted."""
        if 0 < self.newest - stamp <= LATEST_SECONDS:
            self._overtaken_since = min(self._overtaken_since, received)
            if received - self._overtaken_since <= LATE_RUN_SECONDS:
                return True
        self.newest, self._overtaken_since = stamp, math.inf
        return False

    def offset(self, stamp: float, received: float) -> float:
        """Return how far a stamp is ahead of the rows, leaving out its wait for the present one."""
        clock = self.clock
        ahead = stamp - clock.time
        if ahead >= 0:
            return ahead
        return min(ahead + max(clock.received - received, clock.period), 0.0)

    def follow(self, offset: float, tolerance: float, patience: float) -> bool:
        """Take an offset as the skew if it has lasted `patience` seconds. Return True if so."""
        change = abs(offset - self.skew)
        if change <= tolerance:
            self._off_messages = 0
            return False
        if not self._off_messages:
            self._off_since = self.clock.time
        self._off_messages += 1
        lasted = self.clock.time - self._off_since >= patience
        if change > LATEST_SECONDS + tolerance or (
            lasted and self._off_messages >= LASTING_MESSAGES
        ):
            self.skew, self._off_messages = offset if abs(offset) > tolerance else 0.0, 0
            return True
        return False
