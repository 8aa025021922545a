"""Events held against their labels: caught, false and how late."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median
from typing import Any

import numpy as np

# Labels are rough. A message may be early by half its event's length, and late by all of it, up
# to these seconds. It may always be late by a window.
EARLIEST, LATEST = 1.0, 2.0


@dataclass
class _Occurrence:
    name: str
    start: float
    end: float


class EventScores:
    """Each event is caught by one message at most. Any other message in labelled time is false.

    >>> scores = EventScores()
    >>> truths = ['', 'bump', 'bump', '', '', '', '', 'bump', '']
    >>> scores.add(np.ones(9), 0.0, [None, None, 'bump', None, None, 'bump', *[None] * 3], truths)
    >>> scores.end_recording()
    >>> [scores.summary()[key] for key in ('events', 'events_caught', 'false_events')]
    [2, 1, 1]
    """

    def __init__(self) -> None:
        self.count = self._said = self._false = self._misnamed = 0
        self._labelled_seconds = self._span = 0.0
        self._events: Counter[str] = Counter()
        self._caught: Counter[str] = Counter()
        self._delays: list[float] = []
        # Of the present recording. Time counts only while there are samples.
        self._time, self._truth = 0.0, ''
        self._occurrences: list[_Occurrence] = []
        # The time and the class of each, and whether that moment had a label.
        self._messages: list[tuple[float, str, bool]] = []

    def add(
        self,
        intervals: np.ndarray,
        span: float,
        events: Sequence[str | None],
        truths: Sequence[str | None],
    ) -> None:
        """A truth is '' for the background, or None. `span` is the length of a window."""
        self._span = max(self._span, span)
        for interval, event, truth in zip(intervals.tolist(), events, truths):
            self._time += interval
            if truth is not None:
                self.count += 1
                self._labelled_seconds += interval
            if truth and truth != self._truth:
                self._occurrences.append(_Occurrence(truth, self._time, self._time))
            if truth:
                self._occurrences[-1].end = self._time + interval
            if event:
                self._messages.append((self._time, event, truth is not None))
            self._truth = truth or ''

    def end_recording(self) -> None:
        times, used = [time for time, _, _ in self._messages], set[int]()
        waiting = self._occurrences
        self._events.update(each.name for each in waiting)
        # A message is first that of the event which it falls in, and only then a neighbour's.
        for slack in (0, 1):
            missed = []
            for each in waiting:
                length = each.end - each.start
                early, late = min(length / 2, EARLIEST), max(min(length, LATEST), self._span)
                first = bisect_left(times, each.start - slack * early)
                near = range(first, bisect_right(times, each.end + slack * late))
                if (number := next((n for n in near if n not in used), None)) is None:
                    missed.append(each)
                    continue
                used.add(number)
                self._caught[each.name] += 1
                self._misnamed += self._messages[number][1] != each.name
                self._delays.append(max(times[number] - each.start, 0.0))
            waiting = missed
        self._said += len(times)
        self._false += sum(own[2] for n, own in enumerate(self._messages) if n not in used)
        self._time, self._truth, self._occurrences, self._messages = 0.0, '', [], []

    def merge(self, other: 'EventScores') -> None:
        """Count the recordings of another run too."""
        self.count += other.count
        self._said += other._said
        self._false += other._false
        self._misnamed += other._misnamed
        self._labelled_seconds += other._labelled_seconds
        self._events += other._events
        self._caught += other._caught
        self._delays += other._delays

    def summary(self) -> dict[str, Any]:
        """Cover the recordings that have ended."""
        events, caught, hours = (
            self._events.total(),
            len(self._delays),
            self._labelled_seconds / 3600,
        )
        return {
            'event_messages': self._said,
            'events': events,
            'events_caught': caught,
            'events_misnamed': self._misnamed,
            'events_by_class': {
                name: {'events': count, 'caught': self._caught[name]}
                for name, count in self._events.items()
            },
            'false_events': self._false,
            'false_events_per_hour': self._false / hours if hours else None,
            'median_event_delay': median(self._delays) if self._delays else None,
            'event_f1': 2 * caught / (events + caught + self._false) if events else None,
        }
