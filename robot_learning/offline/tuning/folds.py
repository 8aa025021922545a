"""The splits on which `tune` scores each combination."""

from collections.abc import Sequence
from dataclasses import dataclass

from robot_learning.errors import RobotLearningError
from robot_learning.offline.contents import Contents
from robot_learning.offline.splitting import (
    Part,
    Split,
    hold_out_ends,
    hold_out_recordings,
    kinds_in,
    spare_recordings,
)
from robot_learning.stream.wiring import Role
from robot_learning.text import listed

REMEDY = 'Name recordings to score on with --test.'


@dataclass(frozen=True)
class Folds:
    description: str
    splits: Sequence[Split]
    warnings: Sequence[str]


def folds_of(recordings: Sequence[Contents], tests: int, *, each: bool) -> Folds:
    """Hold out the last `tests` recordings, or each in turn, or what can best be spared."""
    numbers = range(len(recordings))
    if each:
        scorable = [number for number in numbers if kinds_in(recordings, [Part(number)])]
        splits = [hold_out_recordings(recordings, [number]) for number in scorable]
        description = f'each of {len(splits)} recordings in turn'
    else:
        whole = numbers[len(numbers) - tests :] or spare_recordings(recordings)
        splits = [hold_out_recordings(recordings, whole) if whole else hold_out_ends(recordings)]
        description = splits[0].description
    return Folds(description, splits, _check(recordings, splits, description))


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
