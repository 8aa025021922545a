"""When each message of a subscription would have arrived, had the link lost nothing."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

# Past the first a message was held up, and those behind it are too until one is within the second.
LATE_SECONDS, ON_TIME_SECONDS = 0.1, 0.02
# A delay that lasts this long is a clock that was set.
LONGEST_LATE_SECONDS = 30.0
# Twice what NTP may slew a clock by, in seconds a second.
CLOCK_DRIFT = 1e-3
# How long a message may be under way between two programs that share a clock.
TRANSIT_SECONDS = 0.002
STALL_SECONDS = 0.5
# A stream has a rhythm after this many messages, unless they are further apart than this.
RHYTHM_MESSAGES, SLOWEST_PERIOD = 10, 2.0


def _transit(sent: float, earliest: float, latest: float) -> float | None:
    """Return how long a message that came between two moments was under way, on a shared clock.

    None means another clock. That takes a difference beyond the doubt of when it came, since
    otherwise the wait to be taken would count as part of the difference.
    """
    least = earliest - sent
    if sent > latest or least > max(TRANSIT_SECONDS, latest - earliest):
        return None
    return least if least > TRANSIT_SECONDS else 0.0


class Arrivals:
    """Dates one subscription's messages on the receiver's clock, in their order of delivery.

    The receive time will not do by itself. A message that was sent again has a later one than those
    that waited behind it, and Cyclone DDS gives the moment of taking, or on Humble zero. Such
    messages are dated by their source time plus the least delay seen, which takes out the
    difference between the two clocks.

    Here the sender's clock is 100 s behind, and its second message is resent 3 s late:

    >>> infos = [
    ...     {'source_timestamp': sent * 10**9, 'received_timestamp': received * 10**9}
    ...     for sent, received in [(1, 101), (2, 105), (3, 103)]
    ... ]
    >>> [round(date, 2) for date in Arrivals(100.0).date(infos, 106.0, 106.0)]
    [101.0, 102.0, 103.0]
    """

    def __init__(self, now: float) -> None:
        # The date of the latest message, and when it was taken.
        self.newest = self.taken_at = -math.inf
        # Whatever still waits in the middleware is dated after this.
        self.horizon = math.inf
        # By how much the latest late message was late, and when it was taken.
        self.lateness, self.late_at = 0.0, -math.inf
        self._stalled = False
        self._period, self._count = 0.0, 0
        self._emptied_at = now
        self._knows_receive_times = False
        self._sent = self._on_time_at = -math.inf
        self._least_delay = 0.0
        # What to add to a source time, where the two clocks seem to agree.
        self._transit: float | None = None
        self._late = False

    @property
    def period(self) -> float:
        """The usual seconds between messages, or infinity for a topic without a rhythm."""
        regular = self._count >= RHYTHM_MESSAGES and self._period <= SLOWEST_PERIOD
        return self._period if regular else math.inf

    def take_stall(self) -> bool:
        """Return whether messages have waited long for a resent one, since the last call."""
        stalled, self._stalled = self._stalled, False
        return stalled

    def date(
        self, infos: Sequence[Mapping[str, Any]], began: float, ended: float, *, more: bool = False
    ) -> list[float]:
        """Date the messages taken between two moments. `more` says that some were left waiting."""
        dates = self._date_batch(infos, began, ended) if infos else []
        self.horizon = self.newest if more else math.inf
        if not more:
            self._emptied_at = began
        return dates

    def _date_batch(
        self, infos: Sequence[Mapping[str, Any]], began: float, ended: float
    ) -> list[float]:
        if ended < self.taken_at:  # The receiver's clock was set back.
            self.newest, self._emptied_at = -math.inf, began
        received = [info['received_timestamp'] / 1e9 or ended for info in infos]
        # A middleware that gives the moment of taking never gives one from before the taking.
        self._knows_receive_times |= received[0] < began
        due, dates = [], []
        for info, arrived in zip(infos, received):
            due.append(self._due(info['source_timestamp'] / 1e9 or arrived, arrived))
            dates.append(arrived if self._knows_receive_times and not self._late else due[-1])
        for index in range(len(dates) - 2, -1, -1):
            if received[index] > received[index + 1] + STALL_SECONDS:
                self._stalled = True
            if dates[index] > dates[index + 1]:
                dates[index] = min(due[index], dates[index + 1])
        if dates[0] < self.newest:
            dates = [max(date, self.newest) for date in dates]
        self._note_rhythm(dates)
        self.newest, self.taken_at = dates[-1], ended
        return dates

    def _due(self, sent: float, arrived: float) -> float:
        """Return when a message would have come with the least delay, and note if it is late."""
        delay = arrived - sent
        earliest = arrived if self._knows_receive_times else self._emptied_at
        # A source time that steps back is from another publisher's clock, or one that was set.
        afresh = sent < self._sent or arrived - self._on_time_at > LONGEST_LATE_SECONDS
        if not afresh:
            self._least_delay += CLOCK_DRIFT * (sent - self._sent)
        if afresh or delay <= self._least_delay:
            self._least_delay = delay
            self._transit = _transit(sent, earliest, arrived)
        self._sent = sent
        due = sent + (self._least_delay if self._transit is None else self._transit)
        lateness = earliest - due
        if lateness < ON_TIME_SECONDS:
            self._late, self._on_time_at = False, arrived
        elif lateness > LATE_SECONDS and not self._late:
            self._late, self.lateness, self.late_at = True, lateness, arrived
        return due

    def _note_rhythm(self, dates: list[float]) -> None:
        if self.newest > -math.inf:
            self._count += len(dates)
            step = min((dates[-1] - self.newest) / len(dates), 2 * SLOWEST_PERIOD)
            weight = min(1.0, len(dates) / min(self._count, RHYTHM_MESSAGES))
            self._period += weight * (step - self._period)
