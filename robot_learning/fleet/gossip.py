"""What a beacon tells of the courses, and what it asks for."""

from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import TypeVar
from zlib import crc32

import numpy as np

from robot_learning.fleet.exchange import Exchange
from robot_learning.fleet.peers import Peer
from robot_learning.fleet.wire import Want, as_json
from robot_learning.pipeline.ledger import MOST_COURSES, Course

SPANS_PER_WANT = 24
# A robot goes on asking after this many tries, since the owner may only be out of range.
FUTILE_ASKS = 20
Item = TypeVar('Item')


def fitting(items: Iterable[Item], room: int) -> list[Item]:
    """Return the leading items that fit in so many bytes, and at least one."""
    chosen: list[Item] = []
    for item in items:
        room -= len(as_json(item)) + 1
        if room < 0 and chosen:
            break
        chosen.append(item)
    return chosen


@lru_cache(2 * MOST_COURSES)
def _checksum(course: Course) -> int:
    # Robots that started from copies of one file each call its courses their own.
    return crc32(as_json(course._replace(robot='')))


class Gossip:
    def __init__(self, exchange: Exchange, random: np.random.Generator) -> None:
        self._exchange, self._ledger, self._random = exchange, exchange.ledger, random
        # The latest that any robot has said of each course, the longest unmentioned first.
        self._said: dict[int, Course] = {}
        # The run that is sending each course.
        self._senders: dict[int, int] = {}
        # How often each course has been asked for since any of it came.
        self._asked: dict[int, int] = {}

    def digest(self) -> int:
        return sum(map(_checksum, self._ledger.courses.values())) % 2**32

    def mentioned(self, courses: Iterable[Course]) -> None:
        for course in courses:
            self._said.pop(course.id, None)
            if course.id in self._ledger.courses:
                self._said[course.id] = course

    def delivered(self, key: int, run: int) -> None:
        if key in self._ledger.courses:
            self._senders[key] = run
            if key in self._asked:
                self._asked[key] = 0

    def to_tell(self, *, in_agreement: bool) -> Iterator[Course]:
        """Give the news and corrections first and then, until all agree, the others in turn."""
        courses = self._ledger.courses
        self._said = {key: said for key, said in self._said.items() if key in courses}
        old = []
        for key, said in self._said.items():
            if said == courses[key] or said.joined(courses[key]) == said:
                old.append(courses[key])
            else:
                yield courses[key]
        yield from (courses[key] for key in reversed(courses) if key not in self._said)
        if not in_agreement:
            yield from old

    def to_ask(self, peers: Mapping[int, Peer]) -> Iterator[Want]:
        """Ask one peer for each course that has gaps, in an order that leaves none out for good."""
        if not peers:
            return
        runs, by_name = list(peers), {peer.robot: run for run, peer in peers.items()}
        lacking = [course for course in self._ledger.courses.values() if self._lacks(course)]
        self._asked = {c.id: self._asked[c.id] for c in lacking if c.id in self._asked}
        for position in self._random.permutation(len(lacking)):
            course = lacking[position]
            # Robots that lack the same samples ask the same peer, which then sends them once.
            run = self._senders.pop(course.id, None)
            if run not in peers and course.id not in self._asked:
                run = by_name.get(course.robot)
            if run is None or run not in peers:
                run = runs[self._random.integers(len(runs))]
            self._asked[course.id] = self._asked.get(course.id, 0) + 1
            yield Want(run, course.id, self._ledger.lacking(course)[:SPANS_PER_WANT])

    def missing_samples(self) -> dict[str, int]:
        """Count those that are still expected, and those that no peer seems to have."""
        counts = {'samples_lacking': 0, 'samples_lost': 0}
        for course in filter(self._lacks, self._ledger.courses.values()):
            kind = 'lost' if self._asked.get(course.id, 0) > FUTILE_ASKS else 'lacking'
            counts[f'samples_{kind}'] += sum(b - a for a, b in self._ledger.lacking(course))
        return counts

    def _lacks(self, course: Course) -> bool:
        whole = self._ledger.had.get(course.id) == [0, course.size]
        return not whole and bool(self._ledger.lacking(course)) and self._exchange.accepts(course)
