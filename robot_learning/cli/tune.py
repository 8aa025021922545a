"""`robot-learning tune`."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import cache, partial

from robot_learning.cli import common
from robot_learning.cli.output_file import require_writable, write_whole
from robot_learning.cli.tune_table import table, tried
from robot_learning.config import Config, flatten
from robot_learning.config.config_file import parse_assignment
from robot_learning.config.config_text import comment, rewritten
from robot_learning.errors import RobotLearningError
from robot_learning.offline.tuning.grid import MOST_COMBINATIONS, Combination, combinations
from robot_learning.offline.tuning.holdout import Holdout, hold_out, hold_out_each
from robot_learning.offline.tuning.local import run_locally
from robot_learning.offline.tuning.measures import MEASURES, Measure
from robot_learning.offline.tuning.player import Progress
from robot_learning.offline.tuning.ranking import Standing, clearly_worse, rank
from robot_learning.offline.tuning.trial import Opener, Outcome, Trial
from robot_learning.offline.tuning.truths import Truths, read_truths
from robot_learning.text import printable

# The share of each class that --drop-early looks at, and of all rows that makes it pointless.
FIRST_LOOK_SHARE, LONGEST_FIRST_LOOK = 0.25, 0.7
Runner = Callable[[Sequence[Trial], Progress], list[Outcome]]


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
    add('--model', metavar='NAME', help='the model to score, in place of the first')
    add('--out', type=path, default='tuned.yaml', metavar='FILE', help='default: tuned.yaml')
    add('--force', action='store_true', help='replace that file if it exists')
    add(
        '--drop-early',
        action='store_true',
        help='first try a quarter of the data, and drop the clearly worse combinations',
    )
    add('--scheduler', metavar='ADDRESS', help='run the trials on this Dask cluster')


def run(arguments: Namespace) -> None:
    paths = [*arguments.recordings, *arguments.test]
    config = common.config_for(arguments, paths)
    grid = combinations(config, arguments.tries, arguments.model)
    _check_paths(arguments)
    opener = partial(common.open_recordings, paths, arguments)
    with _runner(arguments.scheduler, opener) as runner:
        truths = _read(opener, config, grid)
        holdout, measure = _plan(arguments, truths, grid[0].question.task)
        for warning in measure.warnings:
            common.warn(warning)
        dropped = _first_look(arguments, truths, grid, runner) if arguments.drop_early else []
        kept = [one for one in grid if all(one is not out.combination for out in dropped)]
        ranking = _rank(kept, holdout, measure, runner, 'tune')
        best = ranking[0]
        # The config comes first, so that trouble with the output cannot cost it.
        if not best.failure:
            write_whole(arguments.out, _config_text(arguments, best, measure))

    scored = ' or '.join(dict.fromkeys(combination.entry.name for combination in grid))
    units = 'episodes' if grid[0].config.options.episode else 'rows'
    print(printable(f'held out: {holdout.description}'))
    print(f'scored: {scored}, frozen, at the same {len(holdout.truths):,} {units} each time\n')
    lines = table(ranking, dropped, measure, with_spread=arguments.hold_out_each)
    print('\n'.join(map(printable, lines)))
    if best.failure:
        raise RobotLearningError('Every combination failed. Mend the causes in the table.')
    if measure.shortfall(best.score) >= measure.shortfall(measure.baseline):
        common.warn('No combination beats the baseline.')
    print(f'\nWrote the best config to {printable(str(arguments.out))}.')
    print(f'It was chosen on these {units}, so expect a little less on new ones.')


def _check_paths(arguments: Namespace) -> None:
    out, recordings = arguments.out, [*arguments.recordings, *arguments.test]
    parts = [part for path in recordings for part in path.glob('*')]
    common.refuse_overwriting([out], [arguments.config, arguments.labels, *recordings, *parts])
    if out.is_file() and not arguments.force:
        raise RobotLearningError(f'{out} exists. Choose another --out, or replace it with --force.')
    require_writable(out)
    places = [path.resolve() for path in recordings]
    for path in recordings:
        if places.count(path.resolve()) > 1:
            raise RobotLearningError(
                f'{path} is named twice, so it could be both learned and scored. Name it once.'
            )
    if arguments.hold_out_each and len(recordings) < 2:
        raise RobotLearningError('--hold-out-each needs at least two recordings.')


@contextmanager
def _runner(scheduler: str | None, opener: Opener) -> Iterator[Runner]:
    if scheduler is None:
        yield partial(run_locally, opener)
        return
    try:
        from robot_learning.offline.tuning.cluster import Cluster
    except ModuleNotFoundError as error:
        raise RobotLearningError(
            '--scheduler needs the Python package distributed, which the `cluster` extra installs.'
        ) from error
    with closing(Cluster(scheduler, opener, cache(common.warn))) as cluster:
        yield cluster.run


def _read(opener: Opener, config: Config, grid: Sequence[Combination]) -> list[Truths]:
    warn_once = cache(common.warn)
    # A stage may well be left out of some combinations; out of all, its settings are a mistake.
    for warning in grid[0].config.warnings:
        if all(warning in combination.config.warnings for combination in grid):
            warn_once(warning)
    recordings, truths = opener(), []
    with common.progress_bar('read') as progress:
        for number, recording in enumerate(recordings):
            truths.append(read_truths(number, recording, config, grid[0].question, warn_once))
            progress(len(truths) / len(recordings))
    return truths


def _plan(arguments: Namespace, truths: Sequence[Truths], task: str) -> tuple[Holdout, Measure]:
    given, tests = truths[: len(arguments.recordings)], truths[len(arguments.recordings) :]
    holdout = (
        hold_out_each(given, task) if arguments.hold_out_each else hold_out(given, tests, task)
    )
    return holdout, MEASURES[task](holdout)


def _rank(
    grid: Sequence[Combination], holdout: Holdout, measure: Measure, runner: Runner, title: str
) -> list[Standing]:
    with common.progress_bar(title) as progress:
        return rank(grid, holdout.folds, measure, lambda trials: runner(trials, progress))


def _first_look(
    arguments: Namespace, truths: Sequence[Truths], grid: Sequence[Combination], runner: Runner
) -> list[Standing]:
    """Tune on the start of each recording, and return the combinations that do clearly worse."""
    starts = [recording.beginning(FIRST_LOOK_SHARE) for recording in truths]
    looked_at, whole = (sum(len(r.rows()) / r.share for r in each) for each in (starts, truths))
    if looked_at > LONGEST_FIRST_LOOK * whole:
        common.warn('Nothing is dropped early: some classes come too late in their recordings.')
        return []
    try:
        holdout, measure = _plan(arguments, starts, grid[0].question.task)
    except RobotLearningError:
        common.warn('Nothing is dropped early: the starts of the recordings give no score.')
        return []
    return clearly_worse(_rank(grid, holdout, measure, runner, 'first look'), measure)


def _config_text(arguments: Namespace, best: Standing, measure: Measure) -> str:
    combination = best.combination
    heading = comment(
        f'{arguments.config.name}, tuned for {combination.entry.name}: {measure.title} '
        f'{best.score:{measure.layout}} on held-out data, with {tried(combination)}.'
    )
    changes = {**flatten(dict(map(parse_assignment, arguments.set))), **combination.changes}
    lines = rewritten(arguments.config, arguments.node, changes, combination.config)
    return '\n'.join([*heading, *lines, ''])
