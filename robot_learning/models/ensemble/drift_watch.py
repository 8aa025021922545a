"""Notice from a few labels that the sensors no longer read as they did."""

import math

from robot_learning.saving.state import Saved, fields

# Log odds. Five to seven misses in a row reach it.
ENOUGH_EVIDENCE = 9.0
# The share of otherwise right answers that a drift is taken to spoil.
SPOILT_SHARE = 0.4
LEAST_MISS_RATE = 0.05


class DriftWatch(Saved):
    """A cumulative sum of the log odds that misses have become more frequent.

    >>> watch = DriftWatch()
    >>> [watch.notice(True, birth, expected=0.02) for birth in range(100, 105)]
    [None, None, None, None, 100]
    """

    saved = fields('evidence', 'since', 'miss_rate')

    def __init__(self) -> None:
        self.evidence, self.since, self.miss_rate = 0.0, 0, LEAST_MISS_RATE

    def notice(self, missed: bool, birth: int, expected: float) -> int | None:
        """Return the birth of the sample with which a drift began, once that is clear."""
        usual = max(self.miss_rate, expected, LEAST_MISS_RATE)
        self.miss_rate += 0.005 * (float(missed) - self.miss_rate)
        if not self.evidence:
            self.since = birth
        odds = 1 + SPOILT_SHARE * (1 - usual) / usual if missed else 1 - SPOILT_SHARE
        self.evidence = max(self.evidence + math.log(odds), 0.0)
        if self.evidence < ENOUGH_EVIDENCE:
            return None
        self.evidence = 0.0
        return self.since
