"""From the outcomes of trials to each combination's place."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from robot_learning.offline.tuning.grid import Combination
from robot_learning.offline.tuning.holdout import Fold
from robot_learning.offline.tuning.measures import Measure
from robot_learning.offline.tuning.trial import Outcome, Trial

NO_ANSWER = 'It answered no held-out row. Its windows may be too long, or an input missing.'
# Models learn at different speeds, so a look at part of the data ranks them only roughly.
ALWAYS_KEPT_SHARE, LEAST_KEPT = 0.25, 2
MARGIN_OF_BEST, MARGIN_OF_BASELINE = 0.25, 0.05


@dataclass(frozen=True)
class Standing:
    combination: Combination
    # Over the rows of all folds together, and for each fold that has a score of its own.
    score: float = math.nan
    fold_scores: Sequence[float] = ()
    # The share of the held-out rows that had an answer.
    answered: float = 0.0
    failure: str = ''


def rank(
    grid: Sequence[Combination],
    folds: Sequence[Fold],
    measure: Measure,
    run: Callable[[Sequence[Trial]], list[Outcome]],
) -> list[Standing]:
    """Try each combination on each fold. The best come first, and equals stay in grid order."""
    outcomes = run([Trial(combination, fold, measure) for combination in grid for fold in folds])
    standings = [
        _standing(combination, outcomes[first : first + len(folds)], folds, measure)
        for combination, first in zip(grid, range(0, len(outcomes), len(folds)))
    ]
    scored = [standing for standing in standings if not standing.failure]
    scored.sort(key=lambda standing: measure.shortfall(standing.score))
    return scored + [standing for standing in standings if standing.failure]


def _standing(
    combination: Combination, outcomes: Sequence[Outcome], folds: Sequence[Fold], measure: Measure
) -> Standing:
    for outcome in outcomes:
        if outcome.failure:
            return Standing(combination, failure=outcome.failure)
    if not (answered := sum(outcome.answered for outcome in outcomes)):
        return Standing(combination, failure=NO_ANSWER)
    marks = np.concatenate([outcome.marks for outcome in outcomes])
    scores = [measure.score(outcome.marks, fold.rows) for outcome, fold in zip(outcomes, folds)]
    return Standing(
        combination,
        measure.score(marks, range(len(marks))),
        [score for score in scores if not math.isnan(score)],
        answered / len(marks),
    )


def clearly_worse(ranking: Sequence[Standing], measure: Measure) -> list[Standing]:
    """Return those that are far behind the best. One that failed may only have lacked data."""
    scored = [standing for standing in ranking if not standing.failure]
    if not scored:
        return []
    best, baseline = measure.shortfall(scored[0].score), measure.shortfall(measure.baseline)
    limit = best + MARGIN_OF_BEST * best + MARGIN_OF_BASELINE * baseline
    kept = max(math.ceil(ALWAYS_KEPT_SHARE * len(scored)), LEAST_KEPT)
    return [standing for standing in scored[kept:] if measure.shortfall(standing.score) > limit]
