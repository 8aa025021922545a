"""Match the columns of a source to those of a model."""

from collections.abc import Sequence

from robot_learning.component import matches, spelled_as
from robot_learning.errors import RobotLearningError
from robot_learning.text import encoder_of, listed

AFRESH = 'Use the config that it was made with, or move it away to start afresh.'


def positions(columns: Sequence[str], known: Sequence[str], title: str, what: str) -> list[int]:
    """Return where each column is among the known ones. They may differ in order and case.

    >>> positions(['b', 'a'], ['a', 'b'], 'The model', 'inputs')
    [1, 0]
    """
    if list(columns) == list(known) and len(set(known)) == len(known):
        # Thousands of picture files each ask, of hundreds of columns.
        return list(range(len(known)))
    columns = [spelled_as(name, known) for name in columns]
    where = {name: position for position, name in enumerate(known)}
    if len(columns) == len(where) and where.keys() == set(columns):
        return [where[name] for name in columns]
    if all(encoders := [encoder_of(known), encoder_of(columns)]) and len(set(encoders)) > 1:
        raise RobotLearningError(
            f'{title} was taught with another encoder: {encoders[0]}, and not {encoders[1]}. '
            'Set options.encoder and options.encoder_input as they were, or start afresh.'
        )
    lacking, extra = sorted(where.keys() - set(columns)), sorted(set(columns) - where.keys())
    details = [
        f'{wording} {listed(names)}'
        for wording, names in (('it needs', lacking), ('it does not know', extra))
        if names
    ]
    raise RobotLearningError(f'{title} belongs to other {what}: {"; ".join(details)}. {AFRESH}')


def columns_by_selector(
    selectors: Sequence[str], columns: Sequence[str] | None
) -> dict[str, list[str]]:
    """Share out target columns. Without any, each selector is the name of one.

    >>> columns_by_selector(['torque*', 'arm.effort'], ['torque1', 'arm.effort[elbow]'])
    {'torque*': ['torque1'], 'arm.effort': ['arm.effort[elbow]']}
    """
    if columns is None:
        return {selector: [selector] for selector in selectors}
    if len(selectors) == 1:
        return {selectors[0]: list(columns)}
    shared = {
        selector: [
            column
            for column in columns
            if any(matches(column, selector + rest) for rest in ('', '.*', '[*'))
        ]
        for selector in selectors
    }
    if [column for own in shared.values() for column in own] != list(columns):
        raise RobotLearningError(
            f'The target columns must be those of {list(selectors)}, in that order.'
        )
    return shared
