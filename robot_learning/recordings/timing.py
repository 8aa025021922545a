"""The rate and gaps of a stream, in bounded memory."""

import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Sequence

MOST_GAPS = 100
_GAP_PERIODS = 5
# Silences up to this long are the stream's rhythm, if they recur and fill most of its time.
_LONGEST_PAUSE = 2.0
_FEWEST_PAUSES = 5


class Timing:
    """A gap lasts over five usual periods, or five times the pause between bursts."""

    def __init__(self) -> None:
        self.count = 0
        self.first = self.last = 0.0
        # The time that passed, without the jumps back.
        self.duration = 0.0
        self._longest: list[float] = []
        # The number and total length of the short intervals, by their power of two.
        self._counts: Counter[int] = Counter()
        self._totals: defaultdict[int, float] = defaultdict(float)

    def add(self, time: float) -> None:
        interval = time - self.last
        if not self.count:
            self.first = time
        elif interval >= 0:
            self.duration += interval
            keep = heapq.heappush if len(self._longest) < MOST_GAPS else heapq.heappushpop
            keep(self._longest, interval)
            if 0 < interval <= _LONGEST_PAUSE:
                power = math.frexp(interval)[1]
                self._counts[power] += 1
                self._totals[power] += interval
        self.last = time
        self.count += 1

    @property
    def gaps(self) -> list[float]:
        """The lengths of the gaps in seconds, longest first. At most a hundred are kept."""
        longest = sorted(self._longest, reverse=True)
        usual = max(self._period(longest[: self.count // 10]), self._rhythm())
        return [interval for interval in longest if interval > _GAP_PERIODS * usual > 0]

    @property
    def rate(self) -> float:
        """Per second, outside the gaps. 0 if there is no telling."""
        period = self._period(self.gaps)
        return 1 / period if period > 1e-9 else 0.0

    def _period(self, left_out: Sequence[float]) -> float:
        return (self.duration - sum(left_out)) / max(self.count - 1 - len(left_out), 1)

    def _rhythm(self) -> float:
        """Return the median of the recurring intervals, each weighted by its length."""
        powers = sorted(power for power, count in self._counts.items() if count >= _FEWEST_PAUSES)
        left = sum(self._totals[power] for power in powers) / 2
        for power in powers:
            left -= self._totals[power]
            if left <= 0:
                return self._totals[power] / self._counts[power]
        return 0.0
