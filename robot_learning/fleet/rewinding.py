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
from robot_learning.pipeline.ledger import SERIAL_BITS, Course, Ledger


class Rewind(NamedTuple):
    """How much of what has happened since is taken back, besides this robot's own teaching."""

    # The earlier model's classes whose forgetting or renaming is. None is all of them.
    classes: Collection[str] | None = None
    # Whether the peers that have been dropped since stay so.
    keeps_dropped: bool = True
    # Whether the model may be no earlier copy at all, and then takes back nothing.
    if_kin: bool = False


def rewound(
    earlier: Pipeline, later: Ledger, classes: Collection[str] | None, lineage: int | None
) -> list[Course]:
    """Return the accounts that the earlier model, and through it the fleet, is to follow.

    Given a `lineage`, only its courses can be what the model's owner has taught since.
    """
    ledger, accounts = earlier.ledger, dict(later.courses)
    earlier.flush()
    unchecked = [ledger.courses[key] for key in ledger.had]
    while unchecked:
        course = unchecked.pop()
        if (account := accounts.get(course.id)) is None:
            continue
        is_wanted = classes is None or not set(classes).isdisjoint(earlier.spelled(course.labels))
        if is_wanted and account.names != course.names and account.renames >= course.renames:
            accounts[course.id] = account._replace(names=course.names, renames=account.renames + 1)
        # Samples that some robot has brought back already live on in their new course.
        is_back = _successor(course, account.end) in accounts
        if (is_wanted or is_back) and spans.within(ledger.had[course.id], account.end, course.end):
            unchecked.append(_issue_anew(earlier, course, account.end))
    return [
        _as_taught_by_then(account, ledger)
        if account.robot == ledger.owner and lineage in (None, account.id >> SERIAL_BITS)
        else account
        for account in accounts.values()
    ]


def would_cut(ledger: Ledger, accounts: Iterable[Course]) -> bool:
    """Whether following these would withdraw or rename samples that the model has learned."""
    for account in accounts:
        if had := ledger.had.get(account.id):
            old = ledger.courses[account.id]
            new = old.joined(account)
            if new.names != old.names or spans.within(had, new.end, old.end):
                return True
    return False


def _successor(course: Course, first: int) -> int:
    """Robots that bring back the same samples come to the same course, so they count once."""
    digest = blake2b(f'{course.id} {first}'.encode(), digest_size=SERIAL_BITS // 8).digest()
    return course.id >> SERIAL_BITS << SERIAL_BITS | int.from_bytes(digest, 'little')


def _issue_anew(pipeline: Pipeline, course: Course, first: int) -> Course:
    """Move a course's samples, from this number on, into a course of their own."""
    ledger, origins = pipeline.ledger, pipeline.memory.origins
    key, end = _successor(course, first), min(course.size, course.end)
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


def _as_taught_by_then(account: Course, ledger: Ledger) -> Course:
    size = ledger.courses[account.id].size if account.id in ledger.courses else 0
    return account._replace(end=min(size, account.end)) if size < account.size else account
