"""The steady label and `unknown`, on terrains that were held out as whole runs.

python -m benchmarks.labels [steady] [unknown]
"""

from concurrent.futures import ProcessPoolExecutor
from copy import deepcopy
from itertools import pairwise
from pathlib import Path

import numpy as np

from benchmarks.data import chosen_parts, print_table, shipped, terrain_bags
from benchmarks.protocols import FOLDS, mean_recall, play, terrain_folds
from robot_learning.answers.sample import Sample
from robot_learning.config import Config
from robot_learning.decisions.steady import Steady
from robot_learning.decisions.unknown import UNKNOWN
from robot_learning.offline.replay import Replay
from robot_learning.pipeline import Pipeline
from robot_learning.recordings import open_recording

RATE, SPLICE_SECONDS = 100, 10
STEADY_SECONDS = (0, 0.5, 1, 2)
QUANTILES = (0.9, 0.95, 0.99, 0.999)
# Rows of one terrain, without a break.
Drive = tuple[str, np.ndarray]
# The time, the terrain under the newest row, and the label, for each sample of unbroken driving.
Trace = list[tuple[float, str, str]]


def drives_of(config: Config, bags: dict[str, Path]) -> list[Drive]:
    """Return the joined rows of each run in some bags."""
    raw = Config({'inputs': config.options.inputs, 'models': ['ppca'], 'learning': False})
    drives = []
    for terrain, bag in bags.items():
        replay, blocks = Replay(raw, [open_recording(bag)]), []
        replay.observers.append(blocks.append)
        replay.evaluate()
        breaks = np.flatnonzero(np.diff(np.concatenate([each.time for each in blocks])) > 1) + 1
        rows = np.concatenate([each.rows for each in blocks])
        drives += [(terrain, run) for run in np.split(rows, breaks)]
    return drives


def spliced(drives: list[Drive], seed: int) -> list[Drive]:
    """Cut runs into pieces, and take the terrains in turns of a random order while three last."""
    random, size, pieces = np.random.default_rng(seed), RATE * SPLICE_SECONDS, {}
    for terrain, rows in drives:
        starts = range(0, len(rows) - size + 1, size)
        pieces.setdefault(terrain, []).extend(rows[start : start + size] for start in starts)
    route: list[Drive] = []
    while len(left := [name for name, own in pieces.items() if own]) > 2:
        turn = random.permutation(left).tolist()
        if route and route[-1][0] == turn[0]:
            turn.reverse()
        route += [(name, pieces[name].pop(random.integers(len(pieces[name])))) for name in turn]
    return route


def samples_of(pipeline: Pipeline, route: list[Drive]) -> list[tuple[str, Sample]]:
    """Drive over a route with no break. Return each sample with the terrain of its newest row."""
    pipeline.clear_stream()
    rows = [(terrain, tuple(row)) for terrain, own in route for row in own.tolist()]
    found = [(name, pipeline.stream.answer(at / RATE, row)) for at, (name, row) in enumerate(rows)]
    return [(terrain, sample) for terrain, sample in found if sample]


def steadied(pipeline: Pipeline, samples: list[tuple[str, Sample]], seconds: float) -> Trace:
    """Apply the steady label to answers that are already there, which spares predicting again."""
    decision, trace = Steady(steady=True, steady_seconds=seconds), []
    for terrain, sample in samples:
        decision.decide(pipeline.heads[0], sample.predictions[0], sample)
        trace.append((sample.time, terrain, sample.predictions[0].steady_label))
    return trace


def frozen(config: Config, teaching: list[Path]) -> Pipeline:
    pipeline = play(config, teaching)[0]
    pipeline.set({'learning': False})
    return pipeline


def steady_fold(fold: int) -> dict[float, tuple[list[Trace], Trace]]:
    """Return, for each `steady_seconds`, the traces of the whole runs and of the spliced route."""
    config, (teaching, tests) = shipped('terrain_auto'), list(terrain_folds('runs'))[fold]
    pipeline, drives = frozen(config, teaching), drives_of(config, tests)
    runs = [samples_of(pipeline, [drive]) for drive in drives]
    route = samples_of(pipeline, spliced(drives, fold))
    return {
        seconds: (
            [steadied(pipeline, run, seconds) for run in runs],
            steadied(pipeline, route, seconds),
        )
        for seconds in STEADY_SECONDS
    }


def delays(trace: Trace) -> list[float]:
    """Return the seconds from each splice to the first right label; all the piece if none is."""
    found: dict[int, float] = {}
    for time, truth, label in trace:
        piece, since = divmod(time, SPLICE_SECONDS)
        if piece:
            found[piece] = min(
                found.get(piece, SPLICE_SECONDS), since if label == truth else np.inf
            )
    return list(found.values())


def steady_figures(runs: list[Trace], routes: list[Trace]) -> list[str]:
    recalls = [
        mean_recall(*list(zip(*(sample for trace in traces for sample in trace)))[1:])
        for traces in (runs, routes)
    ]
    changes = sum(a[2] != b[2] for run in runs for a, b in pairwise(run))
    minutes = sum(run[-1][0] - run[0][0] for run in runs if run) / 60
    delay = np.median([seconds for route in routes for seconds in delays(route)])
    return [f'{recalls[0]:.1%}', f'{changes / minutes:.1f}', f'{recalls[1]:.1%}', f'{delay:.1f} s']


def steady(pool: ProcessPoolExecutor) -> None:
    folds, rows = list(pool.map(steady_fold, range(FOLDS))), []
    for seconds in STEADY_SECONDS:
        runs = [run for fold in folds for run in fold[seconds][0]]
        rows.append([f'{seconds:g}', *steady_figures(runs, [fold[seconds][1] for fold in folds])])
    print_table(['`steady_seconds`', 'whole runs', 'changes a minute', 'spliced', 'delay'], rows)


def unknown_fold(fold: int) -> list[tuple[str, str, np.ndarray]]:
    """Return the terrain left out, the one driven, and what each quantile calls unknown."""
    config, (teaching, tests) = shipped('terrain'), list(terrain_folds('runs'))[fold]
    # `unknown` reads the memory, so it is the same for every classifier.
    config = config.changed({'features': ['window', 'scale'], 'models': ['bayes']})
    taught, results = frozen(config, teaching), []
    samples = [one for drive in drives_of(config, tests) for one in samples_of(taught, [drive])]
    # Neighbouring windows overlap by 88%, so a third of them tell as much.
    samples = samples[::3]
    terrains = np.array([terrain for terrain, _ in samples])
    for left_out in tests:
        pipeline, called = deepcopy(taught), []
        pipeline.forget(left_out)
        for share in QUANTILES:
            pipeline.set({'bayes.unknown_quantile': share})
            head = pipeline.heads[0]
            called.append(
                [head.predict(sample, sample.views).label == UNKNOWN for _, sample in samples]
            )
        results += [(left_out, name, np.array(called)[:, terrains == name]) for name in tests]
    return results


def unknown(pool: ProcessPoolExecutor) -> None:
    called: dict[tuple[str, str], list[np.ndarray]] = {}
    for fold in pool.map(unknown_fold, range(FOLDS)):
        for left_out, driven, flags in fold:
            called.setdefault((left_out, driven), []).append(flags)
    shares = {pair: np.hstack(flags).mean(axis=1) for pair, flags in called.items()}
    terrains = sorted({left_out for left_out, _ in shares})
    untaught = np.array([shares[name, name] for name in terrains])
    taught = np.mean([share for (out, driven), share in shares.items() if out != driven], axis=0)
    columns = np.column_stack((taught, untaught.mean(axis=0), untaught.T))
    print_table(
        ['`unknown_quantile`', 'taught', 'untaught', *(name.lower() for name in terrains)],
        [[f'{q:g}', *(f'{share:.1%}' for share in row)] for q, row in zip(QUANTILES, columns)],
    )


def main() -> None:
    parts = {'steady': steady, 'unknown': unknown}
    chosen = chosen_parts(parts)
    terrain_bags('runs')
    with ProcessPoolExecutor() as pool:
        for name in chosen:
            parts[name](pool)


if __name__ == '__main__':
    main()
