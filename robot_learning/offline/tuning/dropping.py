"""`tune --drop-early`: climb the user's grid, on a part of the data where there is much."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from robot_learning.config import Config
from robot_learning.offline.contents import Contents
from robot_learning.offline.splitting import Split, size_of
from robot_learning.offline.tuning.climbing import CLEARLY_WORSE, Axis, Climb, Point, within
from robot_learning.offline.tuning.grid import Combination
from robot_learning.offline.tuning.ranking import Candidate, Ranking, Runner, Standing, rank
from robot_learning.offline.tuning.thinning import thinned

# Less data ranks models otherwise than all of it does, and saves little beside the refits.
LEAST_ROWS = 20_000
LOOK_SHARE, LOOK_PIECES = 0.125, 128
# Of the combinations that were tried on a part, this share goes on to all the data.
FINAL_SHARE, LEAST_FINALISTS = 0.25, 2


def _is_sizes(values: Sequence[Any]) -> bool:
    numbers = all(type(value) in (int, float) for value in values)
    return numbers and list(values) in (sorted(values), sorted(values, reverse=True))


def _nearest(values: Sequence[Any], own: Any) -> int:
    """Return the number of the value that is most like the config's own."""
    if _is_sizes(values) and type(own) in (int, float):
        return min(range(len(values)), key=lambda number: abs(values[number] - own))
    own = list(own) if isinstance(own, tuple) else own
    return values.index(own) if own in values else 0


def _first_look(candidate: Candidate, contents: Sequence[Contents]) -> Candidate:
    def look(split: Split) -> Split:
        size = size_of([*split.taught, *split.held])
        share = max(LOOK_SHARE, LEAST_ROWS / size)
        return thinned(contents, split, share if share < 0.5 else 1, math.ceil(size / LOOK_PIECES))

    looks = list(map(look, candidate.splits))
    return candidate if looks == list(candidate.splits) else replace(candidate, splits=looks)


def rank_dropping_early(
    config: Config,
    axes: Mapping[str, Sequence[Any]],
    grid: Sequence[Combination],
    candidates: Mapping[Candidate, Sequence[Contents]],
    run: Runner,
) -> tuple[Ranking, list[Standing]]:
    """Return the ranking of those that ran in full, and those that were dropped on the way."""
    # The settings with the fewest values come first, as they cost the least to settle.
    names = sorted(axes, key=lambda name: len(axes[name]))
    whole = {each.combination.key: each for each in candidates}
    looks: dict[Point, Candidate] = {}
    for numbers, combination in zip(itertools.product(*map(range, map(len, axes.values()))), grid):
        if candidate := whole.get(combination.key):
            point = tuple(dict(zip(axes, numbers))[name] for name in names)
            looks[point] = _first_look(candidate, candidates[candidate])

    # A seed's values are no sizes.
    ordered = [_is_sizes(axes[name]) and name != 'seed' for name in names]
    climb = Climb([Axis(len(axes[n]), own) for n, own in zip(names, ordered)], looks.get, run)
    climb.go([tuple(_nearest(axes[name], config.values().get(name)) for name in names)])
    for point in looks:
        if not climb.ranking.standings:
            climb.go([point])

    standings = climb.ranking.standings
    if all(look in candidates for look in looks.values()):
        return climb.ranking, climb.dropped
    most = max(math.ceil(FINAL_SHARE * len(standings)), LEAST_FINALISTS)
    ahead = [each for each in standings[:most] if within(CLEARLY_WORSE, each, standings[0])]
    behind = [each for each in standings if all(each is not other for other in ahead)]
    # One that failed may only have lacked data.
    keys = {each.combination.key for each in ahead} | {c.key for c, _ in climb.ranking.failures}
    return rank([whole[key] for key in whole if key in keys], run), behind + climb.dropped
