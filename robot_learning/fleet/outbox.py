"""The samples that this robot owes to the fleet."""

import math
from collections import OrderedDict
from collections.abc import Sequence

import numpy as np

from robot_learning.fleet.exchange import Exchange, Samples
from robot_learning.numerics import spans
from robot_learning.pipeline.ledger import Course

# New samples wait this long for others to share a message with.
GATHER_SECONDS = 0.2
RECENT_SAMPLES, RECENT_VALUES = 4096, 250_000


class Outbox:
    """Courses take turns, so that a long one does not hold up a new one."""

    def __init__(self, exchange: Exchange, width: int) -> None:
        self._exchange, self._ledger = exchange, exchange.ledger
        # A full memory keeps few of the new samples, so the latest wait here to be sent or resent.
        self._recent: OrderedDict[tuple[int, int], tuple[np.ndarray, list[float]]] = OrderedDict()
        self._room = min(RECENT_SAMPLES, RECENT_VALUES // width)
        self._fresh: dict[int, list[int]] = {}
        self._due: dict[int, list[int]] = {}
        self._sent_until: dict[int, int] = {}
        self._gathered_at = -math.inf

    def taught(self, key: int, number: int, row: np.ndarray, targets: Sequence[float]) -> None:
        self._recent[key, number] = row.copy(), list(targets)
        if len(self._recent) > self._room:
            self._recent.popitem(last=False)
        spans.include(self._fresh.setdefault(key, []), number, number + 1)

    def owe(self, key: int, wanted: list[spans.Span]) -> None:
        """Queue what has been asked for, as far as this robot has had it."""
        had = self._ledger.had.get(key, [])
        for start, end in wanted:
            for span in spans.pairs(spans.within(had, start, end)):
                spans.include(self._due.setdefault(key, []), *span)

    def overheard(self, key: int, start: int, end: int) -> None:
        """Another robot has sent these."""
        spans.exclude(self._due.get(key, []), start, end)

    def next_course(self, now: float) -> Course | None:
        """Return the course whose turn it is, dropping what has been withdrawn meanwhile."""
        if now >= self._gathered_at + GATHER_SECONDS:
            for key, edges in self._fresh.items():
                self.owe(key, spans.pairs(edges))
            self._fresh, self._gathered_at = {}, now
        for key in list(self._due):
            course = self._ledger.courses.get(key)
            if course is not None and key in self._ledger.had:
                self._due[key] = spans.within(self._due[key], 0, course.end)
                if self._due[key]:
                    return course
            del self._due[key]
            self._sent_until.pop(key, None)
        return None

    def take(self, key: int, most: int) -> tuple[spans.Span, Samples]:
        """Return the next span of a course, and the samples that are left of it."""
        # It goes to the back of the queue.
        self._due[key] = due = self._due.pop(key)
        # A peer that lags asks again for what is on its way, so go on before going back.
        start, end = (spans.within(due, self._sent_until.get(key, 0), due[-1]) or due)[:2]
        if (key, start) in self._recent:
            end = min(end, start + most)
            rows, targets = zip(*(self._recent[key, number] for number in range(start, end)))
            samples = Samples(np.arange(start, end), np.array(rows), np.array(targets))
        else:
            samples = self._exchange.remembered(key, start, end, most)
            if len(samples.numbers) == most:
                end = int(samples.numbers[-1]) + 1
        spans.exclude(due, start, end)
        self._sent_until[key] = end
        return (start, end), samples
