"""The combinations to try, and the one question that they all have to answer."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from robot_learning import limits
from robot_learning.config import Config, Entry, flatten
from robot_learning.config.config_file import parse
from robot_learning.decisions.steady import Steady
from robot_learning.errors import RobotLearningError, suggest

MOST_COMBINATIONS = 256
# With the scored model's label and targets, these say what is right, and when.
DECIDE_THE_TRUTH = (
    'horizon',
    'label_delay',
    'alarm_truth',
    'time_column',
    'options.time_unit',
    'options.row_rate',
    'options.episode',
)


@dataclass(frozen=True)
class Combination:
    changes: dict[str, Any]
    config: Config
    # The model that is scored.
    entry: Entry

    @property
    def key(self) -> str:
        return repr(self.changes)

    @property
    def tunes_steady(self) -> bool:
        """Such settings change only the steady label, so that is scored in place of the label."""
        return any(f'{self.entry.name}.{name}' in self.changes for name in Steady.declared())

    @property
    def question(self) -> dict[str, Any]:
        """What decides the right answers. Scores for different questions cannot be compared."""
        entry, values = self.entry, self.config.values()
        return {
            'task': entry.task,
            # A fault detector may take labels too, but is scored without them.
            'label': entry.label if entry.task == 'classify' else '',
            'targets': list(map(self.config.naming.selector, entry.targets)),
            **{name: values[name] for name in DECIDE_THE_TRUTH},
        }


def axes_of(tries: Sequence[str]) -> dict[str, list[Any]]:
    """Return the values of each setting, from `NAME=V1,V2...` texts."""
    axes: dict[str, list[Any]] = {}
    for text in tries:
        name, _, values = text.partition('=')
        name = name.removesuffix(':').strip()
        if not name or not values.strip():
            raise RobotLearningError(f'--try {text!r} is not NAME=V1,V2, as in window.seconds=1,2.')
        if name in axes:
            raise RobotLearningError(f'{name} is tried twice. Give all its values in one --try.')
        axes[name] = parse(f'[{values}]', f'--try {name}')
    count = math.prod(map(len, axes.values()))
    limits.require_within(count, MOST_COMBINATIONS, 'Combinations', 'Try fewer values at a time.')
    return axes


def combinations(
    config: Config, axes: Mapping[str, Sequence[Any]], model: str | None
) -> list[Combination]:
    """Return the whole grid, or raise at the first combination that is wrong."""
    grid = [
        _combination(config, flatten(dict(zip(axes, values))), model)
        for values in itertools.product(*axes.values())
    ]
    asked = [each.question for each in grid]
    for name, first in asked[0].items():
        if any(other[name] != first for other in asked):
            raise RobotLearningError(
                f'The combinations differ in `{name}`, which decides the right answers, so their '
                'scores cannot be compared. Tune for each value apart, with --set.'
            )
    return grid


def _combination(base: Config, changes: dict[str, Any], model: str | None) -> Combination:
    try:
        config = base.changed(changes)
        entries = {entry.name: entry for entry in config.models}
        if model and model not in entries:
            raise RobotLearningError(f'There is no model {model!r}. {suggest(model, entries)}')
    except RobotLearningError as error:
        tried = ', '.join(f'{name}={value}' for name, value in changes.items())
        raise RobotLearningError(f'With {tried}: {error}') from error
    combination = Combination(changes, config, entries[model] if model else config.models[0])
    if (entry := combination.entry).task == 'describe' and not config.options.alarm_truth:
        raise RobotLearningError(
            f'{entry.name} learns no label or target, so nothing says which settings are best. '
            'Set `alarm_truth` to score its novelty, or choose another model with --model.'
        )
    return combination
