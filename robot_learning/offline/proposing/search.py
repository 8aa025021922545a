"""Search the default grid within a budget of samples, and score the winner on data it never met."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from robot_learning.config import Config
from robot_learning.models.ensemble.auto import Auto
from robot_learning.offline.cache import Cache
from robot_learning.offline.contents import Contents
from robot_learning.offline.forecast import Forecast
from robot_learning.offline.proposing.event_threshold import with_threshold
from robot_learning.offline.proposing.menu import Menu
from robot_learning.offline.proposing.recipes import Recipe
from robot_learning.offline.replay import Progress
from robot_learning.offline.splitting import Part, Split, size_of
from robot_learning.offline.stretches import parts_of, stretches_of
from robot_learning.offline.trial import Outcome, Trial
from robot_learning.offline.tuning.climbing import Climb, Point
from robot_learning.offline.tuning.folds import INNER_FOLDS, folds_within
from robot_learning.offline.tuning.grid import Combination
from robot_learning.offline.tuning.local import run_locally
from robot_learning.offline.tuning.ranking import Candidate, Standing, best_without, remembering
from robot_learning.offline.tuning.thinning import thinned
from robot_learning.scores.headline import Headline

# At an effort of 1: the samples for the choice, for the forecast, and for one trial of the choice.
CHOICE_BUDGET, FORECAST_BUDGET, TRIAL_SAMPLES = 150_000, 60_000, 3000
# A turn of the forecast takes this many, by task.
CHECK_SAMPLES = {'classify': 30_000, 'regress': 20_000, 'describe': 60_000}
# A sample of this many columns counts twice, and this many values that are read count as one.
USUAL_WIDTH, VALUES_IN_A_SAMPLE = 200, 600
# What fitting a model counts for, however few its samples.
FIT_SAMPLES = {'classify': 1500, 'regress': 3000, 'describe': 0}
# `auto` is this small while recipes are compared.
TRIAL_BUDGET = 0.25
# Of longer recordings a trial takes about this many pieces, each this many times a sample's reach.
PIECES, REACHES_IN_A_PIECE = 120, 8


@dataclass(frozen=True)
class Check:
    """A recipe's scores on held-out data."""

    recipe: Recipe
    outcome: Outcome
    # How much of the recordings it took.
    share: float = 1.0


class Search:
    """The choice is made on folds of what the first turn teaches, and scored on every turn."""

    def __init__(
        self,
        config_of: Callable[[Recipe], Config],
        cache: Cache,
        contents: Sequence[Contents],
        *,
        group: re.Pattern[str] | None,
        effort: float,
        progress: Progress,
    ) -> None:
        self._config_of, self._cache, self._contents = config_of, cache, contents
        self._group, self._effort, self._progress = group, effort, progress
        self._spent, self._budget = 0.0, effort * (CHOICE_BUDGET + FORECAST_BUDGET)
        # By the id of a trial's config, what a row or an episode of it counts for.
        self._costs: dict[int, float] = {}
        self._run = remembering(self._run_counted)
        # By the key of its combination, each recipe that was tried.
        self._recipes: dict[str, Recipe] = {}
        # One for each turn. The first is the winner's.
        self.checks: list[Check] = []
        # What was compared, the best first, and on what.
        self.compared: list[tuple[str, str]] = []
        self.compared_on = ''

    @property
    def forecast(self) -> Forecast | None:
        parts = [check.outcome.forecast for check in self.checks if check.outcome.forecast]
        return Forecast.pooled(parts) if self.checks[0].outcome.forecast else None

    def run(self, turns: Sequence[Split], menu_for: Callable[[Split], Menu | Recipe]) -> None:
        """Only the budget ends the turns: to stop at a good score would favour luck."""
        menu = menu_for(turns[0])
        winner, standings = self._choose(menu, turns[0]) if isinstance(menu, Menu) else (menu, [])
        limit = self._spent + self._effort * FORECAST_BUDGET
        for split in turns:
            recipe = winner
            if self.checks and standings:
                recipe = self._chosen_without(split, standings, menu_for)
            self.checks.append(self._check(self._with_threshold(recipe, split.taught), split))
            if self._spent >= limit:
                break
        # The forecast is made, so the threshold may now rest on what was held out too.
        everything = parts_of(stretches_of([*turns[0].taught, *turns[0].held]))
        self.checks[0] = replace(self.checks[0], recipe=self._with_threshold(winner, everything))

    def _chosen_without(
        self,
        split: Split,
        standings: Sequence[Standing],
        menu_for: Callable[[Split], Menu | Recipe],
    ) -> Recipe:
        """What a later turn holds out had a say in the choice, which is made again without that."""
        best = best_without(standings, split.groups) or standings[0]
        recipe = self._recipes[best.combination.key]
        if recipe.without and isinstance(menu := menu_for(split), Menu):
            return replace(recipe, without=menu.doubted)
        return recipe

    def _with_threshold(self, recipe: Recipe, parts: Sequence[Part]) -> Recipe:
        config = self._config_of(recipe)
        return with_threshold(recipe, config, self._cache, self._contents, parts, self._group)

    def _choose(self, menu: Menu, split: Split) -> tuple[Recipe, list[Standing]]:
        """Return the winner, and the ranking if it was chosen by one."""
        starts = menu.starts()
        usual = menu.recipe_at(starts[0])
        # On a motion that repeats, the folds would only reward knowing it by heart.
        if usual and 'arm' in usual.stages and split.obstacle:
            return usual, []
        folds = folds_within(self._contents, split.taught, self._group)
        folds = folds[: math.ceil(4 * self._effort)]
        recipes = self._recipes
        by_settings: dict[str, Candidate] = {}

        def candidate_at(point: Point) -> Candidate | None:
            if (recipe := menu.recipe_at(point)) is None:
                return None
            config = self._config_of(recipe)
            if (key := repr(config.values())) not in by_settings:
                by_settings[key] = self._candidate(recipe, config, folds)
                recipes[by_settings[key].combination.key] = recipe
            return by_settings[key]

        climb = Climb(menu.axes, candidate_at, self._run)
        if folds:
            climb.go(starts, lambda: self._spent < self._effort * CHOICE_BUDGET)
        if not (standings := climb.ranking.standings):
            return usual or Recipe(), []
        self.compared_on = folds[0].description
        scores = [str(own.headline) for own in standings] + ['dropped'] * len(climb.dropped)
        tried = (recipes[own.combination.key].title for own in (*standings, *climb.dropped))
        self.compared = list(zip(tried, scores))
        # Where nothing clearly beats the baseline, the ranking is mostly noise.
        if usual and is_weak(standings[0].headline):
            return usual, []
        return recipes[standings[0].combination.key], standings

    def _candidate(self, recipe: Recipe, config: Config, folds: Sequence[Split]) -> Candidate:
        """Make a recipe cheap to try: a small model, fewer windows, and a part of the rows."""
        samples = TRIAL_SAMPLES * max(self._effort, 0.25) ** 0.5
        entry, changes = config.models[0], {}
        if entry.kind is Auto:
            budget = min(max(TRIAL_BUDGET * self._effort**0.5, 0.05), entry.settings['budget'])
            changes[f'{entry.name}.budget'] = budget
        if entry.settings.get('background'):
            # A few events rank recipes too roughly, and their threshold needs every refit.
            changes[f'{entry.name}.background'] = ''
        if folds and 'window' in recipe.stages:
            wanted = size_of([*folds[0].taught, *folds[0].held]) / samples
            times = max(int(min(wanted, recipe.reach) / recipe.stride), 1)
            changes['window.every'] = times * config.values()['window.every']
            recipe = replace(recipe, stride=times * recipe.stride)
        config = config.changed(changes)
        splits = [self._fitted(recipe, config, fold, 2 * samples)[0] for fold in folds]
        combination = Combination({'recipe': recipe.title}, config, config.models[0])
        return Candidate(combination, self._cache.recordings_for(config), splits, recipe.complexity)

    def _check(self, recipe: Recipe, split: Split) -> Check:
        config = self._config_of(recipe)
        most = CHECK_SAMPLES[config.models[0].task] * 2 * self._effort
        split, share = self._fitted(recipe, config, split, most)
        trial = Trial(config, self._cache.recordings_for(config), split)
        return Check(recipe, self._run([trial])[0], share)

    def _fitted(
        self, recipe: Recipe, config: Config, split: Split, most: float
    ) -> tuple[Split, float]:
        """Return as much of a split as counts for that many samples, and its share."""
        size, recordings = size_of([*split.taught, *split.held]), self._cache.recordings_for(config)
        values = sum(each.numbers for each in recordings) / sum(c.length for c in self._contents)
        values *= recipe.reading_cost
        cost = (1 + recipe.width / USUAL_WIDTH) / recipe.stride + values / VALUES_IN_A_SAMPLE
        self._costs[id(config)] = cost
        # What is normal shows only over long stretches.
        pieces = 4 if config.models[0].task == 'describe' else PIECES
        piece = max(math.ceil(most / cost / pieces), REACHES_IN_A_PIECE * recipe.reach)
        part = thinned(self._contents, split, most / cost / size, piece)
        return part, size_of([*part.taught, *part.held]) / size

    def _run_counted(self, trials: Sequence[Trial]) -> list[Outcome]:
        before = self._spent
        for config, _, split, *_ in trials:
            samples = self._costs[id(config)] * size_of([*split.taught, *split.held])
            # A threshold for events has taken folds of its own.
            fits = 1 + INNER_FOLDS * bool(config.models[0].settings.get('background'))
            self._spent += fits * (FIT_SAMPLES[config.models[0].task] + samples / 2)
        cost = self._spent - before
        return run_locally(
            trials, lambda done: self._progress((before + done * cost) / self._budget)
        )


def is_weak(headline: Headline) -> bool:
    return headline.error > 0.9 * headline.baseline_error
