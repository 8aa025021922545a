"""Teach a config some rows, and score it frozen on others."""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from robot_learning.config import Config
from robot_learning.errors import RobotLearningError
from robot_learning.offline.proposing.recipes import Recipe
from robot_learning.offline.proposing.splitting import Split, thinned
from robot_learning.offline.replay import Replay
from robot_learning.offline.rows import Rows
from robot_learning.stream.wiring import OwnRow, Push, Role, Sink, Wiring

# The samples that a trial teaches, by task. It scores half as many.
MOST_SAMPLES = {'classify': 3000, 'regress': 2000, 'describe': 40_000}
# Rows that are wider than this count for more.
USUAL_WIDTH = 100
BUDGET = 0.5
# No further recipe is tried once the check has taken this long.
CPU_SECONDS = 20.0
# A later recipe has to remove this share of the error, and be visibly better.
MARGIN, LEAST_GAIN = 0.1, 0.005


@dataclass
class Trial:
    recipe: Recipe
    # The first model's part of a replay's summary. Without one, `failure` says why.
    scores: dict[str, Any]
    failure: str = ''

    @property
    def error(self) -> float:
        if 'accuracy' in self.scores:
            return float(1 - self.scores['all_answers']['balanced_accuracy'])
        return float(self.scores.get('normalised_mse', math.inf))

    @property
    def headline(self) -> str:
        if 'accuracy' in self.scores:
            return f'mean recall {1 - self.error:.1%} over all answers'
        return f'normalised error {self.error:.3g}'

    def doubt(self) -> str:
        """Say why the config cannot be trusted, if so."""
        scores = self.scores
        if self.failure or scores.get('scored') == 0:
            return f'The config could not be checked. {self.failure or "No answer had a truth."}'
        if len(scores.get('recall', ())) == 1:
            return 'Only one class was held out, so the score says little. Record the others too.'
        chance = 1 - 1 / len(scores['recall']) if 'recall' in scores else 1.0
        if 0.9 * chance < self.error < math.inf:
            return (
                'On held-out data this is hardly better than its baseline. Check the inputs, or '
                'record more, so that what is held out resembles something that was taught.'
            )
        return ''


def run_trials(
    settings: Mapping[str, Any], recipes: Sequence[Recipe], split: Split, rate: float
) -> list[Trial]:
    """Return the trials, the chosen one first."""
    began = time.process_time()
    trials = [_trial(settings, recipes[0], split, rate)]
    for recipe in recipes[1:]:
        if time.process_time() - began > CPU_SECONDS or trials[0].error <= LEAST_GAIN:
            break
        trial, best = _trial(settings, recipe, split, rate), trials[0].error
        wins = trial.error < min((1 - MARGIN) * best, best - LEAST_GAIN)
        trials.insert(0 if wins else len(trials), trial)
    return trials


def _trial(settings: Mapping[str, Any], recipe: Recipe, split: Split, rate: float) -> Trial:
    if not split.taught or not split.held:
        return Trial(recipe, {}, 'There is too little data to hold any out.')
    features = [*settings.get('features', ()), *recipe.stages]
    config = Config({**settings, **recipe.stages, 'features': features})
    config = config.changed(
        {f'{m.name}.budget': BUDGET for m in config.models if m.type_name == 'auto'}
    )
    width = max(len(split.taught[0].columns), USUAL_WIDTH)
    most = max(MOST_SAMPLES[config.models[0].task] * USUAL_WIDTH // width, 300)
    block = 1 if recipe.reach == 1 else 8 * recipe.reach
    if window := recipe.stages.get('window'):
        # Windows that overlap less are the cheapest saving.
        length = sum(map(len, split.taught)) / rate
        every = min(max(window['every'], length / most), window['seconds'])
        config, most = config.changed({'window.every': every}), round(most * every * rate)
    elif not config.labels and not config.targets:
        block = most // 4
    taught, held = thinned(split.taught, most, block), thinned(split.held, most // 2, block)
    try:
        teaching, scoring = [*map(_Remembered, taught)], [*map(_Remembered, held)]
        summary = Replay(config, teaching + scoring).teach_and_score(teaching, scoring)
        return Trial(recipe, summary['models'][config.models[0].name])
    except RobotLearningError as error:
        return Trial(recipe, {}, str(error))


class _Remembered:
    """Plays rows as the recording that they came from would."""

    path = Path('the rows')

    def __init__(self, rows: Rows) -> None:
        self._rows = rows

    def connect(self, wiring: Wiring, sink: Sink) -> None:
        self._channels(wiring, sink)

    def play(self, wiring: Wiring, sink: Sink, progress: Callable[[float], None]) -> None:
        pushes, values = zip(*self._channels(wiring, sink))
        stamps = [None if math.isnan(stamp) else stamp for stamp in self._rows.stamps.tolist()]
        for stamp, seconds, *row in zip(stamps, self._rows.seconds.tolist(), *values):
            for push, value in zip(pushes, row):
                push(stamp, seconds, value)

    def _channels(self, wiring: Wiring, sink: Sink) -> list[tuple[Push, Any]]:
        """Connect, and return each push with its values, in the order of pushing."""
        rows = self._rows
        offered: list[tuple[Role, Sequence[str], Sequence[str], Any]] = [
            (Role.EPISODE, [wiring.episode], ['episode'], map(str, rows.episodes)),
            (Role.LABEL, wiring.labels, ['label'], map(OwnRow, rows.labels)),
            (Role.TRUTH, [wiring.truth], ['fault'], zip(rows.faults.tolist())),
            (Role.TARGET, wiring.targets, rows.target_columns, map(_floats, rows.targets)),
            (Role.INPUT, wiring.inputs, rows.columns, map(_floats, rows.values)),
        ]
        return [
            (sink.connect(role, selectors, columns), values)
            for role, selectors, columns, values in offered
            if any(selectors) and columns
        ]


def _floats(row: Any) -> tuple[float, ...]:
    return tuple(row.tolist())
