"""The lines of a proposed config, each with its reason."""

from collections.abc import Mapping, Sequence
from typing import Any

from robot_learning.offline.proposing.recipes import Recipe
from robot_learning.offline.proposing.roles import Roles
from robot_learning.recordings.bags.survey import SCAN_SECTORS
from robot_learning.recordings.survey import Survey
from robot_learning.text import listed

# A setting's name, its value, and the reason for it.
Line = tuple[str, Any, str]


def time_lines(surveys: Sequence[Survey], row_rate: float) -> list[Line]:
    lines: list[Line] = []
    if row_rate:
        lines.append(('options.row_rate', row_rate, 'Rows a second, in a table.'))
    first, *others = (survey.time_columns for survey in surveys)
    is_alike = all(str(own).casefold() == str(first).casefold() for own in others)
    # `__time` marks a whole format, and is no guess.
    if first and is_alike and first != ['__time']:
        beside = f', together with {listed(first[1:])}' if first[1:] else ''
        lines.append(('time_column', first[0], f'The time of each row{beside}.'))
    units = {survey.time_unit for survey in surveys}
    if len(units) == 1 and units != {'auto'}:
        lines.append(('options.time_unit', units.pop(), 'A guess at the unit of the times.'))
    return lines


def stage_lines(recipe: Recipe, scans: Sequence[str]) -> list[Line]:
    stages: list[Line] = [(name, own, '') for name, own in recipe.stages.items()]
    if scans:
        globs = [f'{scan}[*]' for scan in scans]
        reason = 'The nearest return in each part of a scan, whatever its number of beams.'
        stages.insert(0, ('sectors', {'columns': globs, 'count': SCAN_SECTORS}, reason))
    if not stages:
        return []
    features: Line = ('features', [name for name, _, _ in stages], recipe.reason)
    return [features, *(line for line in stages if line[1])]


def model_lines(roles: Roles, normal_seconds: float) -> list[Line]:
    """A fault detector is taught what is normal for `normal_seconds`, unless that is 0."""
    reason = 'Pools several learners, each weighted by how it does on data it has not seen.'
    if roles.label and roles.targets:
        return [
            ('models', ['auto', 'numbers'], reason),
            ('numbers', {'type': 'auto', 'task': 'regress'}, 'A second one, for the targets.'),
        ]
    if roles.label or roles.targets:
        return [('models', ['auto'], reason)]
    reason = 'With no label or target, it learns what is normal and raises an alarm.'
    lines: list[Line] = [('models', ['fault_detector'], reason)]
    if normal_seconds:
        reason = 'Seconds of learning before it arms. It should have met all that is normal.'
        lines.append(('fault_detector', {'alarm_after': normal_seconds}, reason))
    return lines


def with_fixed(lines: Sequence[Line], fixed: Mapping[str, Any]) -> list[Line]:
    """Put the user's settings in place of those of the same name, and the rest at the end."""
    merged, rest = [], dict(fixed)
    for name, value, reason in lines:
        if isinstance(value, dict):
            own = {key: rest.pop(f'{name}.{key}', item) for key, item in value.items()}
            merged.append((name, own, reason))
        else:
            merged.append((name, rest.pop(name), '') if name in rest else (name, value, reason))
    return [*merged, *((name, value, '') for name, value in rest.items())]
