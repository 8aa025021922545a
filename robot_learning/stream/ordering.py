"""One order for the messages of several topics, though each topic may be held up by itself."""

import math
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from operator import itemgetter

from robot_learning.stream.arrivals import Arrivals
from robot_learning.stream.backlog import Arrival

# Fast DDS resends within 3 s, and within 6 s if that is lost too.
PATIENCE_SECONDS = 7.0
# For this long after a stream was late, the link counts as one that loses packets.
LOSSY_SECONDS = 60.0
OVERDUE_PERIODS = 1.5

_date = itemgetter(0)


class Ordering:
    """Holds each message back while an earlier one may yet come on another topic."""

    def __init__(self) -> None:
        self._held: list[Arrival] = []
        self._released = self._now = -math.inf

    def add(self, messages: Iterable[Arrival]) -> None:
        self._held += messages

    def release(self, now: float, until: float) -> list[Arrival]:
        """Return the messages dated up to `until`, in order. Their dates never run back.

        `now` is from before the latest messages were taken. One that came after it stays, since
        another topic's queue may have been looked at just too soon.
        """
        if now < self._now:  # The clock was set back, so no date to come will reach those held.
            released, self._held = self._held, []
            self._released, self._now = -math.inf, now
            return released
        self._now, held = now, self._held
        held.sort(key=_date)
        ready = bisect_right(held, min(now, until), key=_date)
        if not ready:
            return []
        released, self._held = held[:ready], held[ready:]
        if released[0][0] < self._released:
            released = [(max(date, self._released), topic, raw) for date, topic, raw in released]
        self._released = released[-1][0]
        return released


def complete_until(now: float, leading: Sequence[Arrivals], streams: Sequence[Arrivals]) -> float:
    """Return the date after which messages should wait for a topic that may be held up.

    Other topics take effect at the next row, so they lose nothing by waiting for the `leading`
    one. Rows do lose by waiting, so they wait for an overdue one of the reliable `streams` only
    on a link that has lately been losing packets.
    """
    recent = now - PATIENCE_SECONDS
    until = max((each.newest for each in leading if each.taken_at > recent), default=math.inf)
    if any(each.late_at > now - LOSSY_SECONDS for each in streams):
        for each in streams:
            if each.taken_at > recent:
                until = min(until, each.newest + OVERDUE_PERIODS * each.period)
    return until
