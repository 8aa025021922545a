"""Try the recipes on held-out data, within a budget of samples."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from robot_learning.config import Config
from robot_learning.offline.cache import Cache
from robot_learning.offline.proposing.recipes import Recipe
from robot_learning.offline.splitting import Split, size_of
from robot_learning.offline.trial import Outcome, Trial, run_trial

# The samples that a trial takes, by task. Rows that are wider than usual count for more.
MOST_SAMPLES = {'classify': 30_000, 'regress': 20_000, 'describe': 60_000}
USUAL_WIDTH = 100
# Of longer recordings it takes pieces: at least this long, and this many times a sample's reach.
LEAST_PIECE, REACHES_IN_A_PIECE = 100, 16
# A later recipe has to remove this share of the error, and be visibly better.
MARGIN, LEAST_GAIN = 0.1, 0.005


@dataclass(frozen=True)
class Check:
    recipe: Recipe
    outcome: Outcome
    # How much of the recordings it took.
    share: float = 1.0

    @property
    def error(self) -> float:
        return self.outcome.headline.error if self.outcome.headline else math.inf

    def doubt(self) -> str:
        """Say why the config cannot be trusted, if so."""
        headline, scores = self.outcome.headline, self.outcome.scores
        if headline is None or scores.get('scored') == 0:
            cause = self.outcome.failure or 'No answer had a truth.'
            return f'The config could not be checked. {cause}'
        if len(headline.recalls) == 1:
            return 'Only one class was held out, so the score says little. Record the others too.'
        if 'scored' in scores and 0.9 * headline.baseline_error < self.error < math.inf:
            return (
                'On held-out data this is hardly better than its baseline. Check the inputs, or '
                'record more, so that what is held out resembles something that was taught.'
            )
        return ''


def check_recipes(
    recipes: Sequence[Recipe],
    config_of: Callable[[Recipe], Config],
    cache: Cache,
    split: Split,
    width: int,
) -> list[Check]:
    """Return the checks, the chosen one first. `width` is the number of input columns."""
    checks: list[Check] = []
    for recipe in recipes:
        best = checks[0].error if checks else math.inf
        if best <= LEAST_GAIN:
            break
        check = _check(recipe, config_of(recipe), cache, split, width)
        wins = check.error < min((1 - MARGIN) * best, best - LEAST_GAIN)
        checks.insert(0 if wins else len(checks), check)
    return checks


def _check(recipe: Recipe, config: Config, cache: Cache, split: Split, width: int) -> Check:
    task, size = config.models[0].task, size_of([*split.taught, *split.held])
    most = MOST_SAMPLES[task] * USUAL_WIDTH // max(width, USUAL_WIDTH) * recipe.stride
    # What is normal shows only over long stretches.
    piece = most // 4 if task == 'describe' else max(REACHES_IN_A_PIECE * recipe.reach, LEAST_PIECE)
    share = min(most / size, 1.0)
    trial = Trial(config, cache.recordings_for(config), split.thinned(share, piece))
    return Check(recipe, run_trial(trial), share)
