"""Go back to an earlier copy of a model, in a fleet that has moved on.

What a fleet knows of a course only ever moves one way. So going back is said in new words: what
this robot has taught since is withdrawn, and what was withdrawn since is issued anew.
"""

from collections.abc import Collection, Iterable
from hashlib import blake2b
from typing import NamedTuple

from robot_learning.fleet.amendments import slots_of
from robot_learning.numerics import spans
from robot_learning.numerics.row_store import COURSE, NUMBER
from robot_learning.pipeline import Pipeline
from robot_learning.pipeline.ledger import Course, Ledger


class Rewind(NamedTuple):
    """How much of what has happened since is taken back, besides this robot's own teaching."""

    # The earlier model's classes whose forgetting or renaming is. None is all of them.
    classes: Collection[str] | None = None
    # Whether the peers that have been dropped since stay so.
    keeps_dropped: bool = True
    # Whether the model may be no earlier copy at all, and then takes back nothing.
    if_kin: bool = False


def rewound(
    earlier: Pipeline, later: Iterable[Course], robot: str, classes: Collection[str] | None
) -> list[Course]:
    """Return the accounts that the earlier model, and through it the fleet, is to follow."""
    ledger, accounts = earlier.ledger, {course.id: course for course in later}
    earlier.flush()
    unchecked = [ledger.courses[key] for key in ledger.had]
    while unchecked:
        course = unchecked.pop()
        account = accounts.get(course.id)
        if account is None or (classes is not None and set(classes).isdisjoint(course.names)):
            continue
        if account.names != course.names and account.renames >= course.renames:
            accounts[course.id] = account._replace(names=course.names, renames=account.renames + 1)
        if spans.within(ledger.had[course.id], account.end, course.end):
            # The new course may have been issued, and withdrawn, once before.
            unchecked.append(_issue_anew(earlier, course, account.end))
    return [_as_taught_by_then(account, ledger, robot) for account in accounts.values()]


def is_kin(ledger: Ledger, later: Iterable[Course]) -> bool:
    """Whether a model is an earlier state of the later one, and not just another model."""
    return any(course.id in ledger.had for course in later)


def would_cut(ledger: Ledger, accounts: Iterable[Course]) -> bool:
    """Whether following these would withdraw or rename samples that the model has learned."""
    for account in accounts:
        if had := ledger.had.get(account.id):
            old = ledger.courses[account.id]
            new = old.joined(account)
            if new.names != old.names or spans.within(had, new.end, old.end):
                return True
    return False


def _issue_anew(pipeline: Pipeline, course: Course, first: int) -> Course:
    """Move a course's samples, from this number on, into a course of their own."""
    ledger, origins = pipeline.ledger, pipeline.memory.origins
    # Robots that bring back the same samples come to the same course, so they count once.
    digest = blake2b(f'{course.id} {first}'.encode(), digest_size=7).digest()
    key, end = 1 + int.from_bytes(digest, 'little'), min(course.size, course.end)
    moved = spans.pairs(spans.within(ledger.had[course.id], first, end))
    spans.exclude(ledger.had[course.id], first, course.size)
    slots = slots_of(pipeline.memory, course.id)
    slots = slots[origins[slots, NUMBER] >= first]
    origins[slots, COURSE] = key
    origins[slots, NUMBER] -= first
    ledger.begin(key, course.robot, course.labels)
    for start, stop in moved:
        ledger.extend(key, start - first, stop - first)
    return ledger.courses[key]


def _as_taught_by_then(account: Course, ledger: Ledger, robot: str) -> Course:
    size = ledger.courses[account.id].size if account.id in ledger.courses else 0
    if account.robot != robot or size >= account.size:
        return account
    return account._replace(end=min(size, account.end))
