"""Hold the rate of the rows against the rate that a model was taught at."""

import math

from robot_learning.features.base import TemporalStage
from robot_learning.saving.state import Record, fields, migration

# A rate is another one if it is off by the first factor for a while, or by the second at once.
LASTING_FACTOR, PLAIN_FACTOR = 1.1, 1.3
# The taught rate is the median of the first spans, so that a ragged start does not set it.
KEPT_RATES, SECONDS_APART = 9, 1.0
# With fewer, it is not sure enough to refuse rows for.
TRUSTED_RATES = 3
# So many rows may be missing from any span, as stamps jitter and come in batches.
LOST_ROWS = 2.5

Rates = tuple[float, ...]


class RateWatch:
    """Rates are in rows a second, each measured over a span. `taught` are the saved ones, sorted.

    >>> watch = RateWatch()
    >>> watch.hear(50.0, 0.0, 1.0, taught=(100.0,))
    >>> watch.other_rate
    (50.0, 100.0)
    """

    def __init__(self) -> None:
        # The present rate and the taught one, while they differ.
        self.other_rate: tuple[float, float] | None = None
        self._rate = 0.0
        self._start = self._end = self._recorded_until = self._agreed_until = -math.inf

    def hear(self, rate: float, start: float, end: float, taught: Rates) -> None:
        self._rate, self._start, self._end = rate, start, end
        if not (rate and taught):
            return
        usual = usual_rate(taught)
        if _factor(rate, usual) < LASTING_FACTOR:
            self.other_rate, self._agreed_until = None, end
        elif self.other_rate:
            # The figure that users are told stays, unless it is plainly out of date.
            if _factor(rate, self.other_rate[0]) > PLAIN_FACTOR:
                self.other_rate = rate, usual
        elif self._agreed_until == -math.inf and _factor(rate, usual) < PLAIN_FACTOR:
            self._agreed_until = end
        elif start - self._agreed_until > end - start:
            self.other_rate = rate, usual

    def is_too_slow(self, taught: Rates) -> bool:
        """Whether the latest span lacks rows that it was taught with, beyond a few lost ones."""
        if len(taught) < TRUSTED_RATES or not self._rate:
            return False
        usual = usual_rate(taught)
        # Jitter makes a span seem as much too slow as it made a taught one seem too fast.
        least = usual - (taught[-1] - usual)
        lacking = (least - self._rate) * (self._end - self._start)
        slowest = slowest_rate(usual, settled=len(taught) == KEPT_RATES)
        plainly = self._rate < slowest and lacking > LOST_ROWS
        return plainly or (self.other_rate is not None and self.other_rate[0] < slowest)

    def is_plainly_other(self, taught: Rates) -> bool:
        """Rows without times count as one a second, and so may be at any rate."""
        rates = self.other_rate
        if rates is None or len(taught) < TRUSTED_RATES or 1.0 in rates:
            return False
        return _factor(*rates) > PLAIN_FACTOR

    def added_to(self, taught: Rates) -> Rates:
        """Return `taught` with the latest rate, if it still needs one from a span of its own."""
        if len(taught) == KEPT_RATES or not self._rate or self._start < self._recorded_until:
            return taught
        self._recorded_until = max(self._end, self._start + SECONDS_APART)
        return tuple(sorted((*taught, self._rate)))

    def trouble(self) -> str:
        if self.other_rate is None:
            return ''
        # Rounding and then formatting gives 1000, where one step would give 1e+03.
        present, taught = (float(f'{rate:.3g}') for rate in self.other_rate)
        return f'Rows come at {present:g} Hz, but it was taught at {taught:g} Hz.'


class RateBoundStage(TemporalStage):
    """A stage whose outputs mean something else at another rate of rows."""

    saved_fit = fields('taught_rates')

    def setup(self) -> None:
        self.taught_rates: Rates = ()

    def clear_stream(self) -> None:
        self._rates = RateWatch()

    def taught(self) -> None:
        self.taught_rates = self._rates.added_to(self.taught_rates)


@migration(RateBoundStage, to=1)
def _from_format_2(state: Record) -> None:
    state.setdefault('taught_rates', ())


def usual_rate(taught: Rates) -> float:
    return taught[(len(taught) - 1) // 2]


def slowest_rate(taught: float, *, settled: bool) -> float:
    """Refused rows teach no rate, so one that the next spans may yet outvote refuses less."""
    return taught / (LASTING_FACTOR if settled else PLAIN_FACTOR)


def _factor(rate: float, other: float) -> float:
    return max(rate / other, other / rate)
