"""The table that `robot-learning tune` prints."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from robot_learning.config.config_text import as_yaml
from robot_learning.offline.tuning.grid import Combination
from robot_learning.offline.tuning.measures import Measure
from robot_learning.offline.tuning.ranking import Standing


def _shown(value: Any) -> str:
    if isinstance(value, list):
        return f'[{",".join(map(_shown, value))}]'
    return value if isinstance(value, str) and value else as_yaml(value)


def tried(combination: Combination) -> str:
    return ' '.join(f'{name}={_shown(value)}' for name, value in combination.changes.items())


def table(
    ranking: Sequence[Standing], dropped: Sequence[Standing], measure: Measure, *, with_spread: bool
) -> Iterator[str]:
    columns = ['rank', measure.title, 'answered', *(['spread', 'worst'] if with_spread else [])]
    rows = [(dict(zip(columns, columns)), 'settings')]
    for place, standing in enumerate(ranking, 1):
        settings = tried(standing.combination)
        if standing.failure:
            rows.append(({'rank': '-', measure.title: 'failed'}, f'{settings}: {standing.failure}'))
        else:
            rows.append(({'rank': str(place), **_figures(standing, measure)}, settings))
    for standing in dropped:
        why = f'{tried(standing.combination)}: {standing.score:{measure.layout}} at the first look'
        rows.append(({'rank': '-', measure.title: 'dropped'}, why))
    baseline = f'{measure.baseline:{measure.layout}}'
    rows.append(({measure.title: baseline}, f'baseline: {measure.baseline_name}'))

    widths = {name: max(len(cells.get(name, '')) for cells, _ in rows) for name in columns}
    for cells, settings in rows:
        yield '  '.join([*(cells.get(name, '').rjust(widths[name]) for name in columns), settings])


def _figures(standing: Standing, measure: Measure) -> dict[str, str]:
    scores = {measure.title: standing.score}
    if len(standing.fold_scores) > 1:
        scores['spread'] = float(np.std(standing.fold_scores, ddof=1))
        scores['worst'] = max(standing.fold_scores, key=measure.shortfall)
    figures = {name: f'{score:{measure.layout}}' for name, score in scores.items()}
    return {**figures, 'answered': f'{standing.answered:.1%}'}
