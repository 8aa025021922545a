"""What the best of a grid is worth on recordings that had no say in the choice."""

import math
from collections.abc import Sequence
from dataclasses import replace

from robot_learning.offline.forecast import Forecast
from robot_learning.offline.tuning.ranking import Standing
from robot_learning.scores.headline import Headline


def forecast_of_choice(standings: Sequence[Standing], groups: Sequence[Sequence[str]]) -> Forecast:
    """Score each held-out group of names with the combination that is best on the others.

    The best of many on the same rows is partly the luckiest. `standings` are in the order of the
    grid, so that a tie says nothing of the scores.
    """
    first = standings[0].forecast
    if len(standings) == 1:
        return first
    scores = [dict(standing.forecast.each) for standing in standings]
    found: dict[str, Headline] = {}
    for group in (names for names in groups if scores[0].keys() & names):
        errors = [_error([own[name] for name in own if name not in group]) for own in scores]
        if math.isinf(min(errors)):
            obstacle = (
                f'the best of {len(standings)} was chosen on the rows that score it, which '
                'flatters. Hold out more recordings, or replay it on a new one.'
            )
            return min(standings, key=lambda own: own.place).forecast.withheld(obstacle)
        chosen = scores[errors.index(min(errors))]
        found.update({name: chosen[name] for name in group if name in chosen})
    each = [(name, found[name]) for name, _ in first.each]
    return replace(first, headline=Headline.pooled(list(found.values())), each=each)


def _error(headlines: Sequence[Headline]) -> float:
    return Headline.pooled(headlines).error if headlines else math.inf
