"""The rate and gaps of a stream, in bounded memory."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

MOST_GAPS = 100
_GAP_PERIODS = 5
# Silences up to this long are the stream's rhythm, if they recur and fill most of its time.
_LONGEST_PAUSE = 2.0
_FEWEST_PAUSES = 5
# Stamps give the rate if this share of them rises, and a simulator's speed explains the difference.
_RISING_SHARE, _SIMULATED_SPEEDS = 0.9, (1.1, 100.0)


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
        self._stamps: Timing | None = None
        self._rising_stamps = 0

    def add_stamps(self, stamps: np.ndarray) -> None:
        """Rows go by their stamps, which may run slower or faster than the times of receipt."""
        own = self._stamps = self._stamps or Timing()
        stamps = stamps[np.isfinite(stamps)]
        self._rising_stamps += int((np.diff(stamps, prepend=own.last) > 0).sum())
        own.add(stamps)

    def add(self, times: np.ndarray) -> None:
        if not len(times):
            return
        intervals = np.diff(times, prepend=self.last if self.count else np.nan)
        intervals = intervals[intervals >= 0]
        self.first = self.first if self.count else times.item(0)
        self.last, self.count = times.item(-1), self.count + len(times)
        self.duration += float(intervals.sum())
        self._longest = np.sort(np.append(self._longest, intervals))[-MOST_GAPS:].tolist()
        short = intervals[(intervals > 0) & (intervals <= _LONGEST_PAUSE)]
        powers = np.frexp(short)[1]
        for power in set(powers.tolist()):
            self._counts[power] += int((powers == power).sum())
            self._totals[power] += float(short[powers == power].sum())

    def add_evenly(self, times: np.ndarray, period: float) -> None:
        """Take samples of a known period, whose times say only when they came."""
        self.duration += period * (len(times) - (not self.count))
        self.first = self.first if self.count else times.item(0)
        self.last, self.count = times.item(-1), self.count + len(times)

    @property
    def gaps(self) -> list[float]:
        """The lengths of the gaps in seconds, longest first. At most a hundred are kept."""
        longest = self._longest[::-1]
        usual = max(self._period(longest[: self.count // 10]), self._rhythm())
        return [interval for interval in longest if interval > _GAP_PERIODS * usual > 0]

    @property
    def rate(self) -> float:
        """Per second, outside the gaps. 0 if there is no telling."""
        period = self._period(self.gaps)
        rate = 1 / period if period > 1e-9 else 0.0
        if self._stamps and self._rising_stamps > _RISING_SHARE * self.count:
            slower, faster = sorted([rate, self._stamps.rate])
            if _SIMULATED_SPEEDS[0] * slower < faster < _SIMULATED_SPEEDS[1] * slower:
                return self._stamps.rate
        return rate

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
