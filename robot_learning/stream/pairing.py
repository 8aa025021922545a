"""Labels and targets over time, for samples to look up."""

import math
from bisect import bisect_left, bisect_right
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from robot_learning import limits

# Seconds since 1970 are only good to about a microsecond in a float.
SLACK = 1e-6


@dataclass(slots=True)
class Span:
    name: str
    start: float
    end: float


class LabelSpans(NamedTuple):
    """A track's latest span before some labels, and after each of them."""

    names: np.ndarray
    starts: np.ndarray
    ends: np.ndarray

    def covering(
        self, counts: np.ndarray, starts: np.ndarray, ends: np.ndarray
    ) -> list[str | None]:
        """Return what the track's `covering` gave after each of `counts` labels."""
        names = self.names[counts]
        covers = (self.starts[counts] <= starts + SLACK) & (ends <= self.ends[counts])
        return np.where(covers & (names != ''), names, np.array(None)).tolist()


class LabelTrack:
    """A label holds until the next one, an empty one, or its timeout.

    >>> track = LabelTrack()
    >>> track.put(0.0, 'ice', timeout=0)
    >>> track.put(5.0, 'snow', timeout=0)
    >>> track.covering(3.0, 4.0), track.covering(4.5, 5.5), track.covering(5.0, 6.0)
    ('ice', None, 'snow')
    """

    def __init__(self) -> None:
        self.spans: deque[Span] = deque(maxlen=limits.WAITING_SAMPLES)
        # Learning has been turned off, and no label has come since.
        self.paused = False

    @property
    def latest(self) -> str:
        return self.spans[-1].name if self.spans else ''

    def holding(self, time: float) -> str:
        """Return the latest label, unless it has timed out by then."""
        return self.latest if self.spans and time <= self.spans[-1].end else ''

    def put(self, time: float, name: str, *, timeout: float) -> None:
        end, self.paused = time + timeout if timeout else math.inf, False
        if self.latest == name and self.spans and self.spans[-1].end >= time:
            self.spans[-1].end = end
        else:
            self.spans.append(Span(name, time, end))

    def put_many(self, times: np.ndarray, texts: list[str], *, timeout: float) -> LabelSpans:
        """Put labels that take effect at once, so that only the latest span is ever asked for."""
        last = self.spans[-1] if self.spans else Span('', math.inf, -math.inf)
        names = np.array([last.name, *texts], dtype=object)
        ends = np.append(last.end, times + (timeout or math.inf))
        begins = np.append(True, (names[1:] != names[:-1]) | (ends[:-1] < times))
        starts = np.append(last.start, times)[begins][np.cumsum(begins) - 1]
        if texts:
            self.spans.clear()
            self.spans.append(Span(names[-1], starts.item(-1), ends.item(-1)))
        return LabelSpans(names, starts, ends)

    def covering(self, start: float, end: float) -> str | None:
        """Return the one label over all of a span. Spans must be asked for in time order."""
        spans = self.spans
        while len(spans) > 1 and spans[1].start <= end + SLACK:
            spans.popleft()
        if spans and spans[0].start <= start + SLACK and end <= spans[0].end:
            return spans[0].name or None
        return None


class TargetTrack:
    """The recent values of one target selector, in time order. NaN is missing."""

    def __init__(self, selector: str, columns: Sequence[str]) -> None:
        self.selector, self.columns = selector, list(columns)
        # Where the columns are among the pipeline's targets.
        self.places: list[int] = []
        self.clear()

    def clear(self) -> None:
        self.times: list[float] = []
        self.values: list[list[float]] = []

    @property
    def newest(self) -> float:
        return self.times[-1] if self.times else -math.inf

    def put(self, time: float, values: list[float]) -> None:
        index = bisect_right(self.times, time)
        self.times.insert(index, time)
        self.values.insert(index, values)
        if len(self.times) > 8 * limits.WAITING_SAMPLES:
            self._drop(limits.WAITING_SAMPLES)

    def _drop(self, count: int) -> None:
        del self.times[:count], self.values[:count]

    def drop_before(self, time: float) -> None:
        # Dropping many at once keeps the cost for each value constant.
        if len(self.times) > 256 and self.times[len(self.times) // 2] < time:
            self._drop(len(self.times) // 2)

    def decided(self, time: float, tolerance: float) -> bool:
        """Whether no value that is still to come could be nearer to `time`."""
        if self.newest < time - SLACK:
            return False
        return self.times[-1] > time + tolerance or not math.isnan(sum(self.values[-1]))

    def nearest(self, time: float, tolerance: float) -> list[float]:
        """Return each column's nearest value within the tolerance, or NaN."""
        times = self.times
        after = bisect_right(times, time + SLACK)
        if after and times[after - 1] >= time - SLACK:
            exact = self.values[after - 1]
            if not math.isnan(sum(exact)):
                return exact
        first = bisect_left(times, time - tolerance - SLACK)
        found, before = [math.nan] * len(self.columns), after - 1
        while math.isnan(sum(found)):
            later = after < len(times) and times[after] <= time + tolerance + SLACK
            if later and (before < first or times[after] - time < time - times[before]):
                values, after = self.values[after], after + 1
            elif before >= first:
                values, before = self.values[before], before - 1
            else:
                break
            found = [new if math.isnan(old) else old for old, new in zip(found, values)]
        return found
