"""When a robot may send, and when its next beacon is due."""

import math

import numpy as np

from robot_learning.fleet.wire import PACKET_BYTES

# How much of an unused allowance is kept, and how much of the fleet's excess is made up for.
SAVED_SECONDS, OWED_SECONDS = 0.1, 5.0
# A robot sends a beacon this often, unless those of the fleet would be too many or too large.
BEACON_SECONDS, FLEET_BEACONS_PER_SECOND, BEACON_SHARE_OF_RATE = 1.0, 20, 0.25
MISSED_BEACONS = 8


class Traffic:
    """Keeps a whole fleet near one rate, with no robot in charge.

    Every robot counts all that it hears and sends against the rate, and may use what is spare.
    An equal share is always its own, so that the others cannot silence it.
    """

    def __init__(self, random: np.random.Generator) -> None:
        self._random = random
        self._spare = self._own = 0.0
        self._rate, self._robots = 1.0, 1
        self._now = self._next_beacon = -math.inf

    def advance(self, now: float, rate: float, robots: int) -> None:
        passed = min(now - self._now, OWED_SECONDS)
        self._now, self._rate, self._robots = now, rate, robots
        spare = max(self._spare, -rate * OWED_SECONDS) + rate * passed
        self._spare = min(spare, rate * SAVED_SECONDS)
        share = rate / robots
        self._own = min(self._own + share * passed, share * SAVED_SECONDS)

    @property
    def may_send(self) -> bool:
        return self._spare > 0 or self._own > 0

    @property
    def beacon_is_due(self) -> bool:
        return self._now >= self._next_beacon

    @property
    def longest_silence(self) -> float:
        """The seconds after which a robot that has not been heard is gone."""
        return MISSED_BEACONS * self._period(PACKET_BYTES)

    def hurry(self) -> None:
        self._next_beacon = -math.inf

    def heard(self, size: int) -> None:
        self._spare -= size

    def sent(self, size: int, *, beacon: bool) -> None:
        if self._spare <= 0:
            self._own -= size
        self._spare -= size
        if beacon:
            # Robots that were switched on together must not stay in step.
            self._next_beacon = self._now + self._period(size) * self._random.uniform(0.75, 1.25)

    def _period(self, size: int) -> float:
        by_count = self._robots / FLEET_BEACONS_PER_SECOND
        by_size = self._robots * size / (BEACON_SHARE_OF_RATE * self._rate)
        return max(BEACON_SECONDS, by_count, by_size)
