"""The splits on which combinations are scored."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from robot_learning.errors import RobotLearningError
from robot_learning.offline.contents import Contents
from robot_learning.offline.sparing import groups_of, spared_in_turn
from robot_learning.offline.splitting import (
    RARE_SHARE,
    Part,
    Split,
    hold_out,
    hold_out_recordings,
    kinds_in,
)
from robot_learning.offline.tuning.thinning import Stretch, parts_of, runs_in, stretches_of
from robot_learning.stream.wiring import Role
from robot_learning.text import listed

INNER_FOLDS = 3
REMEDY = 'Name recordings to score on with --test.'


@dataclass(frozen=True)
class Folds:
    description: str
    splits: Sequence[Split]
    warnings: Sequence[str]


def folds_of(
    recordings: Sequence[Contents], tests: int, group: re.Pattern[str] | None, *, each: bool
) -> Folds:
    """Hold out the last `tests` recordings, or each in turn, or what can best be spared."""
    if each:
        groups = [own.numbers for own in groups_of(recordings, group)]
        scorable = [own for own in groups if kinds_in(recordings, map(Part, own))]
        splits = [hold_out_recordings(recordings, own) for own in scorable]
        description = f'each of {len(splits)} {"groups" if group else "recordings"} in turn'
    else:
        given = range(len(recordings) - tests, len(recordings))
        if given:
            splits = [hold_out_recordings(recordings, given)]
        else:
            splits = hold_out(recordings, group=group)[:1]
        description = splits[0].description
    return Folds(description, splits, _check(recordings, splits, description))


def folds_within(
    recordings: Sequence[Contents], taught: Sequence[Part], group: re.Pattern[str] | None
) -> list[Split]:
    """Split what is taught again, so that a choice is made without a look at what is held out.

    Whole groups are held out if that can be done, or else whole recordings, or else stretches.
    """
    whole = {n for n, first, last in stretches_of(taught) if last - first == recordings[n].length}
    for pattern in dict.fromkeys([group, None]) if len(whole) == len(taught) else ():
        groups = [own for own in groups_of(recordings, pattern) if whole.issuperset(own.numbers)]
        turns = spared_in_turn(groups, 1 / INNER_FOLDS, recordings[0].role) if groups else []
        if spared := [{n for own in turn for n in own.numbers} for turn in turns]:
            return [
                Split(
                    'whole groups' if pattern else 'whole recordings',
                    [part for part in taught if part.recording not in numbers],
                    [part for part in taught if part.recording in numbers],
                )
                for numbers in spared
            ]
    stretches = stretches_of(taught)
    folds = _folds(_cut_evenly([[each] for each in stretches]))
    if recordings[0].episodic or not _share_the_classes(recordings, folds):
        by_class: dict[str, list[Stretch]] = {}
        for (number, _, _), runs in zip(stretches, runs_in(recordings, stretches)):
            for first, last, kind in runs:
                by_class.setdefault(kind, []).append((number, first, last))
        folds = _folds(_cut_evenly(list(by_class.values())))
    return folds


def _cut_evenly(series: Sequence[Sequence[Stretch]]) -> list[list[Stretch]]:
    """Give each fold an equal, unbroken share of each series."""
    shares: list[list[Stretch]] = [[] for _ in range(INNER_FOLDS)]
    for stretches in series:
        total, before = sum(last - first for _, first, last in stretches), 0
        edges = [total * number // INNER_FOLDS for number in range(INNER_FOLDS + 1)]
        for recording, first, last in stretches:
            cuts = [min(max(first + edge - before, first), last) for edge in edges]
            for own, start, end in zip(shares, cuts, cuts[1:]):
                own.append((recording, start, end))
            before += last - first
    return shares


def _folds(shares: Sequence[Sequence[Stretch]]) -> list[Split]:
    """The last share is held out first, since it is the most like what comes later."""
    splits = [
        Split(
            'stretches',
            parts_of([each for other in shares if other is not own for each in other]),
            parts_of(own),
        )
        for own in reversed(shares)
    ]
    return [split for split in splits if split.taught and split.held]


def _share_the_classes(recordings: Sequence[Contents], folds: Sequence[Split]) -> bool:
    if any(each.mixed for each in recordings):
        return True
    held = [kinds_in(recordings, fold.held) for fold in folds]
    sizes = sum(held, Counter[str]())
    common = [name for name, size in sizes.items() if size > RARE_SHARE * sizes.total()]
    return all(0.05 < own[name] / sizes[name] < 2 / 3 for own in held for name in common)


def _check(recordings: Sequence[Contents], splits: Sequence[Split], description: str) -> list[str]:
    """Refuse splits that can give no score, and return warnings about their classes."""
    role = recordings[0].role
    taught = [set(kinds_in(recordings, split.taught)) for split in splits]
    held = [set(kinds_in(recordings, split.held)) for split in splits]
    tested = set().union(*held)
    if not tested or (role is not Role.TRUTH and not all(taught)):
        raise RobotLearningError(
            f'No row that would be {"learned from" if tested else "held out"} has a value for '
            f'`{role.value}`. Check that selector with `robot-learning inspect`, or give other '
            'recordings.'
        )
    if role is Role.TARGET:
        return []
    if role is Role.TRUTH:
        if len(tested) < 2:
            raise RobotLearningError(
                'AUROC needs faulty and normal rows, but `alarm_truth` never changes in '
                f'{description}. {REMEDY}'
            )
        return []
    untaught = set().union(*map(set.difference, held, taught))
    if untaught == tested:
        raise RobotLearningError(
            f'Holding out {description} tests only {listed(sorted(tested))}, which would never be '
            f'taught. {REMEDY}'
        )
    return [
        f'{wording}: {listed(sorted(names))}. {REMEDY}'
        for wording, names in (
            ('Not in the held-out rows, so not scored', set().union(*taught) - tested),
            ('Only in the held-out rows, so always wrong', untaught),
        )
        if names
    ]
