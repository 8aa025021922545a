"""Choose what is taught and what is held out, for every command."""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from robot_learning.errors import RobotLearningError
from robot_learning.offline.contents import FAULT, Contents
from robot_learning.offline.contents import Part as Part
from robot_learning.offline.excerpts import Range
from robot_learning.offline.labels import short_names
from robot_learning.offline.obstacles import obstacle_in
from robot_learning.offline.sparing import groups_of, spared_in_turn
from robot_learning.stream.wiring import Role
from robot_learning.text import listed

HELD_SHARE = 0.25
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
    groups = groups_of(recordings, group)
    splits = []
    for spared in spared_in_turn(groups, share, recordings[0].role):
        held = {number: each.name for each in spared for number in each.numbers}
        split = hold_out_recordings(recordings, held)
        description = f'{len(split.held)} of {len(recordings)} recordings ({split.description})'
        if group:
            names = listed([each.name for each in spared])
            description = f'{len(spared)} of {len(groups)} groups ({names})'
            split = replace(split, not_covered='a change in what all the groups share')
        splits.append(replace(split, description=description, groups=held))
    if splits:
        return splits
    split = hold_out_ends(recordings, share)
    if group:
        obstacle = (
            f'no group of {listed([each.name for each in groups])} can be held out so that both '
            'sides have all that is to be learned. Record more groups.'
        )
        split = replace(split, obstacle=obstacle)
    return [split]


def hold_out_ends(recordings: Sequence[Contents], share: float = HELD_SHARE) -> Split:
    """Hold out the end of each recording, unless that would teach faults or not test a class."""
    count, role = len(recordings), recordings[0].role
    which = recordings[0].path.name if count == 1 else f'each of the {count} recordings'
    split = _split(f'the last {share:.0%} of {which}', recordings, _ends(recordings, share))
    if role is Role.TRUTH and (held := _from_before_faults(recordings, share)):
        split = _split('all from some time before the first fault', recordings, held)
    elif role is Role.LABEL and split.held and not _tests_the_classes(recordings, split, share):
        held = _ends_of_classes(recordings, share)
        split = _split(f'the last {share:.0%} of each class', recordings, held)
    if not split.taught or not split.held:
        total = sum(each.length for each in recordings)
        units = 'episodes' if recordings[0].episodic else 'rows'
        raise RobotLearningError(f'{total} {units} are too few to hold out {share:.0%} of them.')
    return split


def hold_out_recordings(recordings: Sequence[Contents], numbers: Collection[int]) -> Split:
    held = [[(0, each.length)] if n in numbers else [] for n, each in enumerate(recordings)]
    names = short_names([each.path for each in recordings])
    split = _split(listed([names[number] for number in sorted(numbers)], 3), recordings, held)
    return replace(split, not_covered='a day, place or machine unlike those recorded')


def _split(
    description: str, recordings: Sequence[Contents], held: Sequence[Sequence[Range]]
) -> Split:
    """Take each recording's held-out ranges. All else is taught."""
    taught = []
    for each, own in zip(recordings, held):
        edges = [0, *(edge for ends in own for edge in ends), each.length]
        taught.append(list(zip(edges[::2], edges[1::2])))
    sides = _parts(enumerate(taught)), _parts(enumerate(held))
    return Split(description, *sides, obstacle=obstacle_in(recordings, *sides))


def _parts(numbered: Iterable[tuple[int, Sequence[Range]]]) -> list[Part]:
    """Join the ranges that touch, and leave out all that is empty."""
    parts = []
    for number, ranges in numbered:
        joined: list[Range] = []
        for first, last in ranges:
            if joined and joined[-1][1] == first:
                first = joined.pop()[0]
            if first < last:
                joined.append((first, last))
        if joined:
            parts.append(Part(number, joined))
    return parts


def _ends(recordings: Sequence[Contents], share: float) -> list[list[Range]]:
    held: list[list[Range]] = []
    total = spared = 0
    for each in recordings:
        # Rounding the running total gives files of one episode each their share too.
        total += each.length
        own = min(round(share * total) - spared, each.length)
        spared += own
        held.append([(each.length - own, each.length)])
    return held


def before_first_fault(recordings: Sequence[Contents]) -> float:
    """Count the units ahead of the first fault. Without one, that is infinite."""
    before = 0
    for each in recordings:
        for first, _, kind in each.runs():
            if kind == FAULT:
                return before + first
        before += each.length
    return math.inf


def _from_before_faults(recordings: Sequence[Contents], share: float) -> list[list[Range]]:
    normal = (1 - share) * before_first_fault(recordings)
    if recordings[0].episodic or not LEAST_ROWS_TO_ARM <= normal < math.inf:
        return []
    held: list[list[Range]] = []
    for each in recordings:
        taught = min(int(normal), each.length)
        held.append([(taught, each.length)])
        normal -= taught
    return held


def _tests_the_classes(recordings: Sequence[Contents], split: Split, share: float) -> bool:
    if any(each.mixed for each in recordings):
        return True
    # The end of a class that is in several recordings is mostly whole ones: a harder test.
    homes = Counter(k for n in range(len(recordings)) for k in kinds_in(recordings, [Part(n)]))
    if max(homes.values(), default=0) > 1:
        return False
    held, taught = kinds_in(recordings, split.held), kinds_in(recordings, split.taught)
    sizes = held + taught
    if any(size > 1 and not (held[name] and taught[name]) for name, size in sizes.items()):
        return False
    common = [name for name, size in sizes.items() if size > RARE_SHARE * sizes.total()]
    return all(share / 5 < held[name] / sizes[name] < (1 + share) / 2 for name in common)


def _ends_of_classes(recordings: Sequence[Contents], share: float) -> list[list[Range]]:
    sizes: Counter[str] = Counter()
    for first, last, kind in (run for each in recordings for run in each.runs()):
        sizes[kind] += last - first
    to_teach = {
        kind: min(math.ceil((1 - share) * size), max(size - 1, 1)) for kind, size in sizes.items()
    }
    held: list[list[Range]] = [[] for _ in recordings]
    for each, own in zip(recordings, held):
        for first, last, kind in each.runs():
            taught = min(to_teach[kind], last - first)
            to_teach[kind] -= taught
            own.append((first + taught, last))
    return held
