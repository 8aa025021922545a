"""From the outcomes of trials to each combination's place."""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice

from robot_learning.offline.cache import CachedRecording
from robot_learning.offline.forecast import Forecast
from robot_learning.offline.splitting import Split
from robot_learning.offline.trial import Outcome, Trial
from robot_learning.offline.tuning.grid import Combination
from robot_learning.scores.headline import Headline

NO_ANSWER = 'It answered no held-out row. Its windows may be too long, or an input missing.'
NO_SCORE = 'No answer met a truth that changes. Name other recordings to score on with --test.'
# Each step of complexity has to remove this share of the error, and this much besides.
STEP_SHARE, STEP_GAIN = 0.02, 0.001

Runner = Callable[[Sequence[Trial]], list[Outcome]]


def remembering(run: Runner) -> Runner:
    """Return a runner that runs no trial twice."""
    # Each trial is kept, so that no other object gets the ids of its parts.
    done: dict[tuple[int, int], tuple[Trial, Outcome]] = {}

    def run_new(trials: Sequence[Trial]) -> list[Outcome]:
        keys = [(id(trial.config), id(trial.split)) for trial in trials]
        if new := {key: trial for key, trial in zip(keys, trials) if key not in done}:
            done.update(zip(new, zip(new.values(), run(list(new.values())))))
        return [done[key][1] for key in keys]

    return run_new


@dataclass(frozen=True, eq=False)
class Candidate:
    """A combination with what it is tried on."""

    combination: Combination
    recordings: Sequence[CachedRecording]
    splits: Sequence[Split]
    complexity: float = 0.0

    def trials(self) -> list[Trial]:
        config, steady = self.combination.config, self.combination.tunes_steady
        model = config.models.index(self.combination.entry)
        return [Trial(config, self.recordings, split, model, steady) for split in self.splits]


@dataclass(frozen=True)
class Standing:
    candidate: Candidate
    # Over the rows of all splits together, and for each split that has a score of its own.
    forecast: Forecast
    each: Sequence[Headline]
    # The held-out classes during which it gave no answer, though another combination did.
    missed: Sequence[str] = ()

    @property
    def combination(self) -> Combination:
        return self.candidate.combination

    @property
    def headline(self) -> Headline:
        return self.forecast.headline

    @cached_property
    def error(self) -> float:
        """A class that was missed counts as wrong."""
        share = len(self.missed) / (len(self.missed) + len(self.headline.recalls) or 1)
        return share + (1 - share) * self.headline.error

    @property
    def place(self) -> tuple[float, int]:
        """Of two that tie, the simpler comes first."""
        steps = self.candidate.complexity
        error = (1 + STEP_SHARE * steps) * self.error + STEP_GAIN * steps
        return error, len(self.combination.config.features)


@dataclass
class Ranking:
    # The best come first, and equals stay in the order of the grid.
    standings: list[Standing] = field(default_factory=list)
    failures: list[tuple[Combination, str]] = field(default_factory=list)


def rank(candidates: Sequence[Candidate], run: Runner) -> Ranking:
    trials = [trial for candidate in candidates for trial in candidate.trials()]
    outcomes, ranking = iter(run(trials)), Ranking()
    for candidate in candidates:
        own = list(islice(outcomes, len(candidate.splits)))
        forecasts = [outcome.forecast for outcome in own if outcome.forecast]
        if len(forecasts) < len(own):
            failure = next(outcome.failure for outcome in own if outcome.failure)
        elif math.isnan((pooled := Forecast.pooled(forecasts)).headline.value):
            failure = NO_SCORE if pooled.headline.answered else NO_ANSWER
        else:
            each = [part.headline for part in forecasts if not math.isnan(part.headline.value)]
            ranking.standings.append(Standing(candidate, pooled, each))
            continue
        ranking.failures.append((candidate.combination, failure))
    classes = {name for standing in ranking.standings for name in standing.headline.recalls}
    standings = [
        replace(standing, missed=sorted(classes.difference(standing.headline.recalls)))
        for standing in ranking.standings
    ]
    ranking.standings = sorted(standings, key=lambda standing: standing.place)
    return ranking


def best_without(standings: Sequence[Standing], recordings: Collection[int]) -> Standing | None:
    """Return the best on the other held-out recordings, if they give a score. Ties go to the first.

    The best of many is partly the luckiest, so only what had no say in the choice can score it.
    """
    places = {}
    for index, standing in enumerate(standings):
        if others := [own for own in standing.forecast.each if own.number not in recordings]:
            places[index] = replace(standing, forecast=standing.forecast.of(others)).place
    scored = [index for index, (error, _) in places.items() if math.isfinite(error)]
    return standings[min(scored, key=places.__getitem__)] if scored else None


def forecast_of_choice(standings: Sequence[Standing]) -> Forecast:
    """Score each held-out group with the best on the others. Take them in the order of the grid."""
    if len(standings) == 1:
        return standings[0].forecast
    parts = []
    for numbers in standings[0].forecast.groups():
        if (best := best_without(standings, numbers)) is None:
            return min(standings, key=lambda own: own.place).forecast.withheld(
                f'the best of {len(standings)} was chosen on the rows that score it, which '
                'flatters. Hold out more recordings, or replay it on a new one.'
            )
        parts += [own for own in best.forecast.each if own.number in numbers]
    return standings[0].forecast.of(parts)
