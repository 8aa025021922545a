"""The splits on which combinations are scored."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from robot_learning.errors import RobotLearningError
from robot_learning.offline.contents import Contents
from robot_learning.offline.sparing import groups_of
from robot_learning.offline.splitting import (
    Part,
    Split,
    hold_out,
    hold_out_recordings,
    hold_out_stretches,
    hold_out_whole,
    kinds_in,
    names_in,
)
from robot_learning.offline.stretches import stretches_of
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
    groups, numbers = groups_of(recordings, group), range(len(recordings))
    if each:
        turns = [names_in([own]) for own in groups if own.kinds]
        splits = [hold_out_recordings(recordings, own, numbers) for own in turns]
    elif tests:
        given = {n: name for n, name in names_in(groups).items() if n in numbers[-tests:]}
        splits = [hold_out_recordings(recordings, given, numbers)]
    else:
        splits = hold_out(recordings, group=group)[:1]
    in_turn = f'each of {len(splits)} {"groups" if group else "recordings"} in turn'
    description = in_turn if each else splits[0].description
    return Folds(description, splits, _check(recordings, splits, description))


def folds_within(
    recordings: Sequence[Contents], taught: Sequence[Part], group: re.Pattern[str] | None
) -> list[Split]:
    """Split what is taught again, so that a choice is made without a look at what is held out.

    Whole groups are held out if that can be done, or else whole recordings, or else stretches.
    """
    whole = {n for n, first, last in stretches_of(taught) if last - first == recordings[n].length}
    for pattern in dict.fromkeys([group, None]) if len(whole) == len(taught) else ():
        if folds := hold_out_whole(recordings, whole, 1 / INNER_FOLDS, pattern):
            description = 'whole groups' if pattern else 'whole recordings'
            return [replace(own, description=description) for own in folds]
    folds = hold_out_stretches(recordings, stretches_of(taught), 1 / INNER_FOLDS, INNER_FOLDS)
    return [replace(own, description='stretches') for own in folds if own.taught and own.held]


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
