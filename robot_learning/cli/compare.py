"""`robot-learning compare`."""

import json
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from robot_learning.cli import common
from robot_learning.cli.reading import Reading
from robot_learning.config import flatten
from robot_learning.config.config_file import parse_assignment
from robot_learning.errors import RobotLearningError
from robot_learning.offline.replay import Replay
from robot_learning.pipeline import Pipeline
from robot_learning.scores.headline import with_headline
from robot_learning.text import printable

# The heading of each column, the keys that lead to its figure, and the figure's format.
COLUMNS = [
    ('answers', ('answered',), ','),
    ('scored', ('scored',), ','),
    ('accuracy', ('within_a_label', 'accuracy'), '.1%'),
    ('mean recall', ('balanced_accuracy',), '.1%'),
    ('all answers', ('all_answers', 'accuracy'), '.1%'),
    ('commonest class', ('baseline_most_common',), '.1%'),
    ('events', ('events',), ','),
    ('events caught', ('events_caught',), ','),
    ('false events', ('false_events',), ','),
    ('RMSE', ('rmse',), '.4g'),
    ('RMSE of the mean', ('baseline_mean',), '.4g'),
    ('normalised error', ('normalised_mse',), '.3g'),
    ('alarms', ('alarms',), ','),
    ('time in alarm', ('time_in_alarm',), '.1%'),
    ('faults', ('faults',), ','),
    ('caught', ('faults_caught',), ','),
    ('false alarms', ('false_alarms',), ','),
    ('AUROC', ('auroc',), '.3f'),
]


def add_arguments(parser: ArgumentParser) -> None:
    add, path = parser.add_argument, common.user_path
    add('paths', type=path, nargs='+', metavar='MODEL|RECORDING', help='models, then recordings')
    common.add_reading(parser)
    common.add_overrides(parser)
    common.add_stretch(parser)
    add('--json', action='store_true', help="print each model's summary as JSON")


def run(arguments: Namespace) -> None:
    models = [path for path in dict.fromkeys(arguments.paths) if common.is_model(path)]
    paths = [path for path in arguments.paths if path not in models]
    if not models or not paths:
        raise RobotLearningError('Give models and recordings, as in: compare a.npz b.npz friday')
    reading = cache(lambda columns: Reading(arguments, paths, columns=columns))
    changes = {**flatten(dict(map(parse_assignment, arguments.set))), 'learning': False}
    replays = {}
    for path in models:
        pipeline = Pipeline.load(path)

        def warn(text: str, path: Path = path) -> None:
            common.warn(f'{path}: {text}')

        try:
            config = pipeline.config.changed(changes)
            config, recordings = reading(tuple(config.options.columns)).for_config(config, pipeline)
            replays[str(path)] = Replay(config, recordings, pipeline, warn)
        except RobotLearningError as error:
            raise RobotLearningError(f'{path}: {error}') from error
    summaries, failures = {}, []
    for name, replay in replays.items():
        try:
            with common.progress_bar(printable(name)) as progress:
                summaries[name] = replay.evaluate(progress=progress)
        except RobotLearningError as error:
            failures.append(f'{name}: {error}')
    if summaries:
        print(json.dumps(summaries) if arguments.json else '\n'.join(_table(summaries)))
    if failures:
        raise RobotLearningError(' '.join(failures))


def _table(summaries: Mapping[str, Any]) -> Iterator[str]:
    entries = [
        (printable(file), name, with_headline(scores))
        for file, summary in summaries.items()
        for name, scores in summary['models'].items()
    ]
    names = [['file', *(file for file, _, _ in entries)], ['model', *(n for _, n, _ in entries)]]
    columns = [[cell.ljust(max(map(len, column))) for cell in column] for column in names]
    for heading, keys, layout in COLUMNS:
        cells = [_cell(scores, keys, layout) for _, _, scores in entries]
        if any(cells):
            width = max(map(len, [heading, *cells]))
            columns.append([cell.rjust(width) for cell in (heading, *cells)])
    yield from ('  '.join(row).rstrip() for row in zip(*columns))
    yield 'All are frozen. A model flatters itself on any recording that it was taught.'


def _cell(scores: Any, keys: tuple[str, ...], layout: str) -> str:
    for key in keys:
        scores = (scores or {}).get(key)
    return '' if scores is None else format(scores, layout)
