"""`robot-learning tune`."""

from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path

from robot_learning.cli import common
from robot_learning.cli.output_file import require_writable, write_whole
from robot_learning.cli.reading import Reading
from robot_learning.cli.tune_table import table, tried
from robot_learning.config import flatten
from robot_learning.config.config_file import parse_assignment
from robot_learning.config.config_text import comment, rewritten
from robot_learning.errors import RobotLearningError
from robot_learning.offline.cache import Cache, CacheError
from robot_learning.offline.contents import Contents, contents_of
from robot_learning.offline.forecast import Forecast
from robot_learning.offline.replay import Progress
from robot_learning.offline.splitting import size_of
from robot_learning.offline.trial import Outcome, Trial
from robot_learning.offline.tuning.dropping import rank_dropping_early
from robot_learning.offline.tuning.folds import Folds, folds_of
from robot_learning.offline.tuning.grid import MOST_COMBINATIONS, Combination, axes_of, combinations
from robot_learning.offline.tuning.local import run_locally
from robot_learning.offline.tuning.ranking import (
    Candidate,
    Ranking,
    Standing,
    forecast_of_choice,
    rank,
    remembering,
)
from robot_learning.text import printable

DROPPED = (
    'the rows that score the best also chose which others to drop, which flatters. Replay it on a '
    'new recording, or leave out --drop-early.'
)

Runner = Callable[[Sequence[Trial], Progress], list[Outcome]]
# Each with the truths of the recordings, as it reads them.
Candidates = dict[Candidate, list[Contents]]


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
    held_out = parser.add_mutually_exclusive_group().add_argument
    held_out(
        '--test',
        type=path,
        action='extend',
        nargs='+',
        default=[],
        metavar='RECORDING',
        help='score on these; otherwise about a quarter of the recordings is held out',
    )
    held_out(
        '--hold-out-each',
        action='store_true',
        help='hold out each recording in turn, and give the spread of the scores',
    )
    common.add_group(parser)
    add('--model', metavar='NAME', help='the model to score, in place of the first')
    add('--out', type=path, default='tuned.yaml', metavar='FILE', help='default: tuned.yaml')
    add('--force', action='store_true', help='replace that file if it exists')
    add(
        '--drop-early',
        action='store_true',
        help='change one setting at a time, and leave out what lies beyond a clear loser',
    )
    add('--scheduler', metavar='ADDRESS', help='run the trials on this Dask cluster')


def run(arguments: Namespace) -> None:
    config, axes = common.config_for(arguments), axes_of(arguments.tries)
    reading = Reading(
        arguments, arguments.recordings, arguments.test, columns=config.options.columns
    )
    config, recordings = reading.for_config(config)
    grid = combinations(config, axes, arguments.model)
    _check_paths(arguments, [each.path for each in recordings])
    dropped = list[Standing]()
    with _runner(arguments.scheduler) as runner, closing(Cache(recordings)) as rows:
        candidates, unreadable, folds = _read(arguments, grid, rows, reading.tests)
        with common.progress_bar('tune') as progress:
            total = sum(len(candidate.splits) for candidate in candidates)
            run_trials = remembering(_counting(runner, progress, total))
            if arguments.drop_early:
                ranking, dropped = rank_dropping_early(config, axes, grid, candidates, run_trials)
            else:
                ranking = rank(list(candidates), run_trials)
        ranking.failures += unreadable
        # The config comes first, so that trouble with the output cannot cost it.
        if ranking.standings:
            write_whole(arguments.out, _config_text(arguments, ranking.standings[0]))

    if folds:
        units = 'episodes' if grid[0].config.options.episode else 'rows'
        scored = ' or '.join(dict.fromkeys(combination.entry.name for combination in grid))
        count = sum(size_of(split.held) for split in folds.splits)
        print(printable(f'held out: {folds.description}'))
        print(f'scored: {scored}, frozen, on the same {count:,} {units} each time\n')
    print('\n'.join(map(printable, table(ranking, dropped, with_spread=arguments.hold_out_each))))
    if untried := len(grid) - len(ranking.standings) - len(ranking.failures) - len(dropped):
        print(f'Not tried: {untried} of {len(grid)}, whose neighbours in the grid had lost.')
    if not ranking.standings:
        raise RobotLearningError('Every combination failed. Mend the causes in the table.')
    if (best := ranking.standings[0].headline).error >= best.baseline_error:
        common.warn('No combination beats the baseline.')
    print(f'\nWrote the best config to {printable(str(arguments.out))}.')
    if dropped:
        forecast = ranking.standings[0].forecast.withheld(DROPPED)
    else:
        forecast = _forecast(ranking, candidates)
    print('\n'.join(map(printable, forecast.lines())))


def _counting(
    runner: Runner, progress: Progress, total: int
) -> Callable[[Sequence[Trial]], list[Outcome]]:
    """Show the progress of several batches of trials on one bar."""
    before = 0

    def run_batch(trials: Sequence[Trial]) -> list[Outcome]:
        nonlocal before
        outcomes = runner(trials, lambda done: progress((before + done * len(trials)) / total))
        before += len(trials)
        return outcomes

    return run_batch


def _forecast(ranking: Ranking, candidates: Candidates) -> Forecast:
    # One that missed a class would look good on the classes that are left.
    whole = [standing for standing in ranking.standings if not standing.missed]
    order = list(candidates).index
    standings = sorted(whole or ranking.standings, key=lambda own: order(own.candidate))
    return forecast_of_choice(standings)


def _check_paths(arguments: Namespace, recordings: Sequence[Path]) -> None:
    out = arguments.out
    parts = [part for path in recordings for part in path.glob('*')]
    common.refuse_overwriting([out], [arguments.config, arguments.labels, *recordings, *parts])
    if out.is_file() and not arguments.force:
        raise RobotLearningError(f'{out} exists. Choose another --out, or replace it with --force.')
    require_writable(out)
    places = Counter(path.resolve() for path in recordings)
    for path in recordings:
        if places[path.resolve()] > 1:
            raise RobotLearningError(
                f'{path} is named twice, so it could be both learned and scored. Name it once.'
            )
    if arguments.hold_out_each and len(recordings) < 2:
        raise RobotLearningError('--hold-out-each needs at least two recordings.')


@contextmanager
def _runner(scheduler: str | None) -> Iterator[Runner]:
    if scheduler is None:
        yield run_locally
        return
    try:
        from robot_learning.offline.tuning.cluster import Cluster
    except ModuleNotFoundError as error:
        raise RobotLearningError(
            '--scheduler needs the Python package distributed, which the `cluster` extra installs.'
        ) from error
    with closing(Cluster(scheduler, cache(common.warn))) as cluster:
        yield cluster.run


def _read(
    arguments: Namespace, grid: Sequence[Combination], rows: Cache, tests: int
) -> tuple[Candidates, list[tuple[Combination, str]], Folds | None]:
    """Return the combinations that can read the recordings, the others, and the first's folds."""
    warn_once = cache(common.warn)
    # A stage may well be left out of some combinations; out of all, its settings are a mistake.
    for warning in grid[0].config.warnings:
        if all(warning in combination.config.warnings for combination in grid):
            warn_once(warning)
    candidates: Candidates = {}
    contents: dict[int, list[Contents]] = {}
    unreadable: list[tuple[Combination, str]] = []
    # Another leading input has other rows, so each way of reading is split by itself.
    folds: dict[int, Folds] = {}
    with common.progress_bar('read') as progress:
        for number, combination in enumerate(grid):
            progress(number / len(grid))
            try:
                recordings = rows.recordings_for(combination.config, warn_once)
            except CacheError:
                raise
            except RobotLearningError as error:
                unreadable.append((combination, str(error)))
                continue
            if (key := id(recordings)) not in folds:
                contents[key] = contents_of(recordings, recordings[0].wiring, combination.entry)
                tests, each = tests, arguments.hold_out_each
                folds[key] = folds_of(contents[key], tests, arguments.group, each=each)
                for warning in folds[key].warnings:
                    warn_once(warning)
            candidates[Candidate(combination, recordings, folds[key].splits)] = contents[key]
    return candidates, unreadable, next(iter(folds.values()), None)


def _config_text(arguments: Namespace, best: Standing) -> str:
    combination = best.combination
    heading = comment(
        f'{arguments.config.name}, tuned for {combination.entry.name}: {best.headline} '
        f'on held-out data, with {tried(combination)}.'
    )
    changes = {**flatten(dict(map(parse_assignment, arguments.set))), **combination.changes}
    lines = rewritten(arguments.config, arguments.node, changes, combination.config)
    return '\n'.join([*heading, *lines, ''])
