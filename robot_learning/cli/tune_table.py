"""The table that `robot-learning tune` prints."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from robot_learning.config.config_text import as_yaml
from robot_learning.offline.tuning.grid import Combination
from robot_learning.offline.tuning.ranking import Ranking, Standing
from robot_learning.text import listed


def _shown(value: Any) -> str:
    if isinstance(value, list):
        return f'[{",".join(map(_shown, value))}]'
    return value if isinstance(value, str) and value else as_yaml(value)


def tried(combination: Combination) -> str:
    return ' '.join(f'{name}={_shown(value)}' for name, value in combination.changes.items())


def table(ranking: Ranking, dropped: Sequence[Standing], *, with_spread: bool) -> Iterator[str]:
    best = next((standing.headline for standing in ranking.standings), None)
    title = best.measure.title if best else 'score'
    columns = ['rank', title, 'answered', *(['spread', 'worst'] if with_spread else [])]
    rows = [(dict(zip(columns, columns)), 'settings')]
    for place, standing in enumerate(ranking.standings, 1):
        missed = f': no answer during {listed(standing.missed)}' if standing.missed else ''
        rows.append(
            ({'rank': str(place), **_figures(standing)}, tried(standing.combination) + missed)
        )
    for combination, failure in ranking.failures:
        rows.append(({'rank': '-', title: 'failed'}, f'{tried(combination)}: {failure}'))
    for standing in dropped:
        why = f'{tried(standing.combination)}: {standing.headline} at the first look'
        rows.append(({'rank': '-', title: 'dropped'}, why))
    if best:
        baseline = format(best.baseline, best.measure.layout)
        rows.append(({title: baseline}, f'baseline: {best.measure.baseline_name}'))

    widths = {name: max(len(cells.get(name, '')) for cells, _ in rows) for name in columns}
    for cells, settings in rows:
        yield '  '.join([*(cells.get(name, '').rjust(widths[name]) for name in columns), settings])


def _figures(standing: Standing) -> dict[str, str]:
    headline = standing.headline
    scores = {headline.measure.title: headline.value}
    if len(standing.each) > 1:
        scores['spread'] = float(np.std([each.value for each in standing.each], ddof=1))
        scores['worst'] = max(standing.each, key=lambda each: each.error).value
    figures = {name: format(score, headline.measure.layout) for name, score in scores.items()}
    return {**figures, 'answered': f'{headline.answered_share:.1%}'}
