"""Choose the whole recordings that can be spared for a test."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from robot_learning.errors import RobotLearningError
from robot_learning.offline.contents import FAULT, NORMAL, Contents
from robot_learning.stream.wiring import Role

# Of its due share of a class, each side must get at least this much.
LEAST_TAUGHT, LEAST_HELD = 1 / 3, 1 / 5


class Group(NamedTuple):
    """Recordings that stay on one side."""

    name: str
    numbers: list[int]
    kinds: Counter[str]


def groups_of(
    recordings: Sequence[Contents], pattern: re.Pattern[str] | None, *, by_folder: bool = False
) -> list[Group]:
    """Besides, copies of one recording stay together."""
    groups: dict[str, Group] = {}
    of_copies: dict[int, str] = {}
    for number, each in enumerate(recordings):
        place = each.path.absolute().parent if by_folder else each.path
        name = of_copies.setdefault(each.checksum, _match(pattern, each) if pattern else str(place))
        group = groups.setdefault(name, Group(name, [], Counter()))
        group.numbers.append(number)
        sizes = list(each.sizes([(0, each.length)]))
        for kind, size in sizes:
            group.kinds[kind] += size
        if each.role is Role.TRUTH:
            # A detector takes whatever is not marked as a fault for normal.
            group.kinds[NORMAL] += each.length - sum(size for _, size in sizes)
    return [group._replace(kinds=+group.kinds) for group in groups.values()]


def _match(pattern: re.Pattern[str], recording: Contents) -> str:
    found = pattern.search(recording.path.name) or pattern.search(str(recording.path))
    if not found or not found[0]:
        raise RobotLearningError(
            f"--group '{pattern.pattern}' matches nothing in {recording.path}. It must match the "
            r"part of every name that recordings share, as 'day\d+' does in day3_run1.csv."
        )
    return ' '.join(filter(None, found.groups())) or found[0]


def spared_in_turn(groups: Sequence[Group], share: float, role: Role) -> list[list[Group]]:
    """Return the groups to hold out in each turn, the latest first. None is held out twice.

    Every turn still teaches each class, and the first also tests each. If it cannot, there is none.
    """
    if role is Role.TRUTH and (faulty := [group for group in groups if group.kinds[FAULT]]):
        # A fault that was taught would pass for normal.
        healthy = [group for group in groups if not group.kinds[FAULT]]
        spared = next(iter(spared_in_turn(healthy, share, role)), [])
        return [[*faulty, *spared]] if any(group.kinds for group in healthy) else []
    totals = _kinds(groups)
    waiting = [group for group in reversed(groups) if group.kinds]
    turns: list[list[Group]] = []
    for turn in range(1, math.ceil(min(1 / share, len(groups))) + 1):
        tested = totals - _kinds(waiting)
        # What earlier turns fell short by is made up for.
        due = {k: max(turn * share * n - tested[k], share * n) for k, n in totals.items()}
        spared = _spared(waiting, totals, due, share)
        held = _kinds(spared)
        if not turns and any(held[kind] < LEAST_HELD * due[kind] for kind in totals):
            return []
        if spared:
            turns.append(spared[::-1])
        names = {group.name for group in spared}
        waiting = [group for group in waiting if group.name not in names]
    return turns


def _kinds(groups: Sequence[Group]) -> Counter[str]:
    return sum((group.kinds for group in groups), Counter())


def _spared(
    waiting: Sequence[Group], totals: Counter[str], due: dict[str, float], share: float
) -> list[Group]:
    """Take each group that tests a class which lacks a test, or brings all nearer to their due."""
    most = 1 - LEAST_TAUGHT * (1 - share)
    held: Counter[str] = Counter()
    spared = []
    for group in waiting:
        own = group.kinds.items()
        if any(held[kind] + size > most * totals[kind] for kind, size in own):
            continue
        lacking = any(held[kind] < LEAST_HELD * due[kind] for kind, _ in own)
        gain = sum(
            (abs(due[kind] - held[kind]) - abs(due[kind] - held[kind] - size)) / totals[kind]
            for kind, size in own
        )
        if lacking or gain > 0:
            spared.append(group)
            held += group.kinds
    return spared
