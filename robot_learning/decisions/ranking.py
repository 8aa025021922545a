"""How a sample's surprise ranks among those of the learned samples."""

import math
from bisect import bisect_left, insort
from collections.abc import Sequence

from robot_learning.saving.state import Saved, fields

GENERATION_SCORES = 1024
# The first samples of a fault may lie just under the threshold. Ranked at once, they would raise
# it faster than the fault grows.
WAITING_SECONDS = 5.0


def quantile(ranked: Sequence[float], share: float) -> float:
    """Return a quantile of sorted scores, continuing an exponential tail beyond the 99th.

    A quantile such as 0.9999 lies beyond what a few minutes of samples can show.

    >>> scores = list(range(100))
    >>> quantile(scores, 0.5), round(quantile(scores, 0.999))
    (50, 108)
    """
    if share <= 0.99:
        return ranked[int(share * len(ranked))]
    high = quantile(ranked, 0.99)
    decade = high - quantile(ranked, 0.9)
    return high + decade * math.log10(0.01 / (1 - share))


class Ranking(Saved):
    """Surprises as they were before each sample was learned, so that overfitting cannot flatter.

    They are kept in two generations that double in length. That covers at least the later half
    of all learning, and leaves out the large surprises of a model that had hardly begun.
    """

    saved = fields('ranked', 'younger', 'waiting', 'count', 'generation_start', 'generation_length')

    def __init__(self) -> None:
        self.ranked: list[float] = []
        self.younger: list[float] = []
        self.waiting: list[float] = []
        self.count = 0
        self.generation_start, self.generation_length = 0, 16

    def add(self, surprise: float, period: float, half_life: float) -> None:
        self.count += 1
        stride = max(self.generation_length // GENERATION_SCORES, 1)
        if self.count % stride == 0:
            self.waiting.append(surprise)
            while len(self.waiting) * stride > min(WAITING_SECONDS / period, self.count / 10):
                self.younger.append(self.waiting.pop(0))
                insort(self.ranked, self.younger[-1])
        if self.count >= self.generation_start + self.generation_length:
            self.ranked, self.younger = sorted(self.younger), []
            self.generation_start = self.count
            longest = 2 * half_life / period or math.inf
            self.generation_length = int(min(self.count, max(longest, 256)))

    def rank(self, surprise: float) -> float:
        return bisect_left(self.ranked, surprise) / (len(self.ranked) or 1)

    def shift(self, amount: float) -> None:
        for scores in (self.ranked, self.younger, self.waiting):
            scores[:] = [surprise + amount for surprise in scores]
