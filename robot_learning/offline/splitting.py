"""Choose what is taught and what is held out, for every command."""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from robot_learning.errors import RobotLearningError
from robot_learning.offline.contents import FAULT, Contents
from robot_learning.offline.contents import Part as Part
from robot_learning.offline.labels import short_names
from robot_learning.offline.obstacles import obstacle_in
from robot_learning.offline.sparing import Group, groups_of, spared_in_turn
from robot_learning.offline.stretches import Stretch, by_class, cut, parts_of
from robot_learning.stream.wiring import Role
from robot_learning.text import listed

HELD_SHARE, MOST_TURNS = 0.25, 4
LEAST_ROWS_TO_ARM = 300
# A class that is rarer than this need only be on both sides.
RARE_SHARE = 0.02


@dataclass(frozen=True)
class Split:
    # What is held out, in words.
    description: str
    taught: Sequence[Part]
    held: Sequence[Part]
    # What a score on it says nothing of, and why it can give no forecast, if so.
    not_covered: str = 'another recording, day or machine'
    obstacle: str = ''
    # The name of the group of each held-out recording that has one, by its number.
    groups: Mapping[int, str] = field(default_factory=dict)
    # Whether those are only folders, and not what the user has said belongs together.
    by_folder: bool = False


def size_of(parts: Iterable[Part]) -> int:
    return int(sum(last - first for part in parts for first, last in part.ranges))


def kinds_in(recordings: Sequence[Contents], parts: Iterable[Part]) -> Counter[str]:
    """Count the units of each class, or other kind of truth."""
    kinds: Counter[str] = Counter()
    for part in parts:
        for kind, size in recordings[part.recording].sizes(part.ranges):
            kinds[kind] += size
    return kinds


def hold_out(
    recordings: Sequence[Contents], share: float = HELD_SHARE, group: re.Pattern[str] | None = None
) -> list[Split]:
    """Return splits that hold out whole recordings in turn, or else one that holds out ends.

    The first is enough for a score: it tests every class, on the latest recordings.
    """
    if splits := hold_out_whole(recordings, range(len(recordings)), share, group):
        return splits[:MOST_TURNS]
    split = hold_out_ends(recordings, share)
    if group:
        names = listed([each.name for each in groups_of(recordings, group)])
        obstacle = (
            f'no group of {names} can be held out so that both sides have all that is to be '
            'learned. Record more groups.'
        )
        split = replace(split, obstacle=obstacle)
    return [split]


def hold_out_whole(
    recordings: Sequence[Contents],
    among: Collection[int],
    share: float,
    group: re.Pattern[str] | None,
) -> list[Split]:
    """Split those with these numbers. Folders stay whole too if each can have its turn.

    What is filed together was mostly recorded together, on one day or with one machine.
    """
    groups, folders = (
        [own for own in groups_of(recordings, group, by_folder=by) if own.numbers[0] in among]
        for by in (False, True)
    )
    turns = spared_in_turn(folders, share, recordings[0].role)
    if not (by_folder := sum(map(len, turns)) == len(folders) < len(groups)):
        turns = spared_in_turn(groups, share, recordings[0].role)
    splits = []
    for spared in turns:
        split = hold_out_recordings(recordings, names_in(spared), among)
        description = f'{len(split.held)} of {len(among)} recordings ({split.description})'
        if group:
            names = listed([each.name for each in spared])
            description = f'{len(spared)} of {len(groups)} groups ({names})'
            split = replace(split, not_covered='a change in what all the groups share')
        splits.append(replace(split, description=description, by_folder=by_folder))
    return splits


def names_in(groups: Iterable[Group]) -> dict[int, str]:
    """Return the name of each recording's group, by its number."""
    return {number: each.name for each in groups for number in each.numbers}


def hold_out_recordings(
    recordings: Sequence[Contents], held: Mapping[int, str], among: Iterable[int]
) -> Split:
    whole = parts_of((number, 0, recordings[number].length) for number in among)
    taught = [part for part in whole if part.recording not in held]
    spared = [part for part in whole if part.recording in held]
    names = short_names([each.path for each in recordings])
    description = listed([names[number] for number in sorted(held)], 3)
    not_covered = 'a day, place or machine unlike those recorded'
    obstacle = obstacle_in(recordings, taught, spared)
    return Split(description, taught, spared, not_covered, obstacle, held)


def hold_out_ends(recordings: Sequence[Contents], share: float = HELD_SHARE) -> Split:
    """Only the end stands for what comes later: any other stretch has taught rows on both sides.

    A detector is taught only what precedes the first fault.
    """
    whole = [(number, 0, each.length) for number, each in enumerate(recordings)]
    total, first = sum(each.length for each in recordings), recordings[0]
    normal = (1 - share) * before_first_fault(recordings)
    if first.role is Role.TRUTH and not first.episodic and LEAST_ROWS_TO_ARM <= normal < math.inf:
        split = Split('all from some time before the first fault', *cut([whole], normal / total, 1))
    else:
        (split,) = hold_out_stretches(recordings, whole, share, 1)
    if not split.taught or not split.held:
        units = 'episodes' if first.episodic else 'rows'
        raise RobotLearningError(f'{total} {units} are too few to hold out {share:.0%} of them.')
    return replace(split, obstacle=obstacle_in(recordings, split.taught, split.held))


def hold_out_stretches(
    recordings: Sequence[Contents], stretches: Sequence[Stretch], share: float, turns: int
) -> list[Split]:
    """Hold out shares of each stretch, the last first, or of each class if that is fairer."""
    shares = [(1 - (turn + 1) * share, 1 - turn * share) for turn in range(turns)]
    count = len(recordings)
    which = recordings[0].path.name if count == 1 else f'each of the {count} recordings'
    sides = [cut([[each] for each in stretches], *own) for own in shares]
    if recordings[0].role is Role.LABEL and not any(each.mixed for each in recordings):
        classes = by_class(recordings, stretches)
        # The end of a class that is in several recordings is mostly whole ones: a harder test.
        is_spread = any(own[0][0] != own[-1][0] for name, own in classes.items() if name)
        if is_spread or not all(_tests_the_classes(recordings, *own, share) for own in sides):
            which, sides = 'each class', [cut(classes.values(), *own) for own in shares]
    return [Split(f'the last {share:.0%} of {which}', *own) for own in sides]


def _tests_the_classes(
    recordings: Sequence[Contents], rest: Sequence[Part], parts: Sequence[Part], share: float
) -> bool:
    held, taught = kinds_in(recordings, parts), kinds_in(recordings, rest)
    sizes = held + taught
    if any(size > 1 and not (held[name] and taught[name]) for name, size in sizes.items()):
        return False
    common = [name for name, size in sizes.items() if size > RARE_SHARE * sizes.total()]
    return all(share / 5 < held[name] / sizes[name] < (1 + share) / 2 for name in common)


def before_first_fault(recordings: Sequence[Contents]) -> float:
    """Count the units ahead of the first fault. Without one, that is infinite."""
    before = 0
    for each in recordings:
        for first, _, kind in each.runs():
            if kind == FAULT:
                return before + first
        before += each.length
    return math.inf
