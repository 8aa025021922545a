"""`robot-learning tune`."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from functools import cache, partial
from typing import Any

from robot_learning.cli import common
from robot_learning.cli.output_file import reserved
from robot_learning.config import Config, flatten
from robot_learning.config.config_file import parse_assignment, read_config
from robot_learning.config.config_text import as_yaml, comment, rewritten
from robot_learning.errors import RobotLearningError
from robot_learning.offline.tuning.grid import MOST_COMBINATIONS, Combination, combinations
from robot_learning.offline.tuning.holdout import Census, Holdout, hold_out
from robot_learning.offline.tuning.measures import MEASURES, Measure
from robot_learning.offline.tuning.trials import Contest, Outcome, run_trials
from robot_learning.text import printable

Ranking = Sequence[tuple[Combination, Outcome]]


def add_arguments(parser: ArgumentParser) -> None:
    common.add_config_and_recordings(parser)
    add, path = parser.add_argument, common.user_path
    add(
        '--try',
        dest='tries',
        action='append',
        required=True,
        metavar='NAME=V1,V2',
        help=f'values to try; several make a grid of at most {MOST_COMBINATIONS} combinations',
    )
    add(
        '--test',
        type=path,
        action='extend',
        nargs='+',
        default=[],
        metavar='RECORDING',
        help='score on these; otherwise about a quarter of the recordings is held out',
    )
    add('--model', metavar='NAME', help='the model to score, in place of the first')
    add('--out', type=path, default='tuned.yaml', metavar='FILE', help='default: tuned.yaml')
    add('--force', action='store_true', help='replace that file if it exists')


def run(arguments: Namespace) -> None:
    config = read_config(arguments.config, arguments.node, arguments.set)
    grid = combinations(config, arguments.tries, arguments.model)
    _check_paths(arguments)
    with reserved(arguments.out) as write:
        holdout = _hold_out(arguments, config, grid)
        measure = MEASURES[grid[0].question.task](holdout)
        for warning in measure.warnings:
            common.warn(warning)
        opener = partial(common.open_recordings, arguments=arguments)
        with common.progress_bar('tune') as progress:
            outcomes = run_trials(Contest(grid, holdout, measure, opener), progress)
        sign = 1 if measure.lower_is_better else -1
        ranking = sorted(zip(grid, outcomes), key=lambda p: (bool(p[1].failure), sign * p[1].score))
        best, outcome = ranking[0]
        scored = ' or '.join(dict.fromkeys(combination.entry.name for combination in grid))
        print(printable(f'held out: {holdout.description}'))
        print(f'scored: {scored}, frozen, at the same {len(holdout.truths):,} rows each time\n')
        print('\n'.join(map(printable, _table(ranking, measure))))
        if outcome.failure:
            raise RobotLearningError('Every combination failed. Mend the causes in the table.')
        if sign * outcome.score >= sign * measure.baseline:
            common.warn('No combination beats the baseline.')
        heading = comment(
            f'{arguments.config.name}, tuned for {best.entry.name}: {measure.title} '
            f'{outcome.score:{measure.layout}} on held-out data, with {_tried(best)}.'
        )
        changes = {**flatten(dict(map(parse_assignment, arguments.set))), **best.changes}
        lines = rewritten(arguments.config, arguments.node, changes, best.config)
        write('\n'.join([*heading, *lines, '']))
    print(f'\nWrote the best config to {printable(str(arguments.out))}.')
    print('It was chosen on these rows, so expect a little less on new ones.')


def _check_paths(arguments: Namespace) -> None:
    out, recordings = arguments.out, [*arguments.recordings, *arguments.test]
    parts = [part for path in recordings for part in path.glob('*')]
    common.refuse_overwriting([out], [arguments.config, *recordings, *parts])
    if out.is_file() and not arguments.force:
        raise RobotLearningError(f'{out} exists. Choose another --out, or replace it with --force.')
    places = [path.resolve() for path in recordings]
    for path in recordings:
        if places.count(path.resolve()) > 1:
            raise RobotLearningError(
                f'{path} is named twice, so it could be both learned and scored. Name it once.'
            )


def _hold_out(arguments: Namespace, config: Config, grid: Sequence[Combination]) -> Holdout:
    warn_once, question = cache(common.warn), grid[0].question
    # A stage may well be left out of some combinations; out of all, its settings are a mistake.
    for warning in grid[0].config.warnings:
        if all(warning in combination.config.warnings for combination in grid):
            warn_once(warning)
    recordings = common.open_recordings([*arguments.recordings, *arguments.test], arguments)
    read = []
    with common.progress_bar('read') as progress:
        for recording in recordings:
            read.append(Census(recording, config, question, warn_once))
            progress(len(read) / len(recordings))
    given = len(arguments.recordings)
    return hold_out(read[:given], read[given:], question.task)


def _shown(value: Any) -> str:
    if isinstance(value, list):
        return f'[{",".join(map(_shown, value))}]'
    return value if isinstance(value, str) and value else as_yaml(value)


def _tried(combination: Combination) -> str:
    return ' '.join(f'{name}={_shown(value)}' for name, value in combination.changes.items())


def _table(ranking: Ranking, measure: Measure) -> Iterator[str]:
    rows = [('rank', measure.title, 'answered', 'settings')]
    for rank, (combination, outcome) in enumerate(ranking, 1):
        if outcome.failure:
            rows.append(('-', 'failed', '', f'{_tried(combination)}: {outcome.failure}'))
        else:
            score = f'{outcome.score:{measure.layout}}'
            rows.append((str(rank), score, f'{outcome.answered:.1%}', _tried(combination)))
    baseline = f'{measure.baseline:{measure.layout}}'
    rows.append(('', baseline, '', f'baseline: {measure.baseline_name}'))
    width = max(len(row[1]) for row in rows)
    for place, score, answered, settings in rows:
        yield f'{place:>4}  {score:>{width}}  {answered:>8}  {settings}'
