"""How long the learner may sleep. Waking costs more than handling the few rows that it finds."""

import math

LONGEST_SLEEP = 0.05
# The next sample is expected after this share of the usual interval, at the earliest.
EARLIEST_SHARE = 0.85
# The rows of a whole interval must fit the queue with room to spare.
MOST_QUEUE_SHARE = 0.25


class SleepPlan:
    """While a window fills, rows can wait without any answer being later for it.

    >>> pacing = SleepPlan(queue_size=1000)
    >>> for number in range(3):
    ...     pacing.note_sample(now=0.2 * number, rows=200 * number)
    >>> [round(pacing.sleep(now, batch_period=0.005), 3) for now in (0.4, 0.55, 0.59, 9.0)]
    [0.05, 0.02, 0.005, 0.005]
    """

    def __init__(self, queue_size: int) -> None:
        self._most_rows = MOST_QUEUE_SHARE * queue_size
        self._sample_at, self._rows, self._interval = math.inf, 0, 0.0
        self._quiet_until = -math.inf

    def note_sample(self, now: float, rows: int) -> None:
        """`rows` counts all so far."""
        interval = now - self._sample_at if rows - self._rows <= self._most_rows else 0.0
        # One long interval may be a pause.
        self._quiet_until = now + EARLIEST_SHARE * min(interval, self._interval)
        self._sample_at, self._rows, self._interval = now, rows, interval

    def sleep(self, now: float, batch_period: float) -> float:
        return max(batch_period, min(self._quiet_until - now, LONGEST_SLEEP))
