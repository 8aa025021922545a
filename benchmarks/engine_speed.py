"""The cost of the engine beside River, Vowpal Wabbit, scikit-learn and rosbags."""

import gc
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from benchmarks.data import ROOT, terrain_bags
from robot_learning import Pipeline

Row = tuple[str, str, str, str]
# Makes a fresh learner, and returns the loop that predicts and then learns each sample.
Contender = Callable[[], Callable[[], None]]
REPEATS = 5
TERRAIN_SAMPLE_SECONDS = 0.2


def blobs(count: int, width: int, classes: int) -> tuple[np.ndarray, list[str]]:
    random = np.random.default_rng(0)
    numbers = random.integers(classes, size=count)
    rows = random.normal(size=(classes, width))[numbers] * 0.5 + random.normal(size=(count, width))
    return rows, [str(number + 1) for number in numbers]


def ours(rows: np.ndarray, truths: Sequence[Any], model: str, **settings: Any) -> Contender:
    inputs = [f'f{index}' for index in range(rows.shape[1])]
    config = {'inputs': inputs, 'features': ['scale'], 'models': [model], model: settings}

    def prepare() -> Callable[[], None]:
        regresses = model == 'linear'
        step = Pipeline({**config, **({'targets': ['y']} if regresses else {'label': 'y'})}).step

        def loop() -> None:
            for row, truth in zip(rows, truths):
                step(row, targets=[truth]) if regresses else step(row, label=truth)

        return loop

    return prepare


def in_river(rows: np.ndarray, truths: Sequence[Any], model: str) -> Contender:
    from river import linear_model, naive_bayes, preprocessing

    samples = [{f'f{index}': value for index, value in enumerate(row)} for row in rows.tolist()]
    kinds = {
        'logistic': linear_model.SoftmaxRegression,
        'linear': linear_model.LinearRegression,
        'bayes': naive_bayes.GaussianNB,
    }

    def prepare() -> Callable[[], None]:
        learner: Any = kinds[model]()
        predict = learner.predict_one if model == 'linear' else learner.predict_proba_one
        scaler = preprocessing.StandardScaler()

        # Calling the parts directly is quicker than River's own pipeline, so it is the fair peer.
        def loop() -> None:
            for sample, truth in zip(samples, truths):
                if model != 'bayes':
                    scaler.learn_one(sample)
                    sample = scaler.transform_one(sample)
                predict(sample)
                learner.learn_one(sample, truth)

        return loop

    return prepare


def in_vowpal_wabbit(rows: np.ndarray, labels: Sequence[str]) -> Contender:
    from vowpalwabbit import Workspace

    numbers = rows.tolist()

    def prepare() -> Callable[[], None]:
        learner = Workspace('--oaa 4 --probabilities --loss_function logistic --quiet')

        def loop() -> None:
            for row, label in zip(numbers, labels):
                text = ' '.join([f'f{index}:{value:.6g}' for index, value in enumerate(row)])
                learner.predict(f'| {text}')
                learner.learn(f'{label} | {text}')

        return loop

    return prepare


def in_scikit_learn(rows: np.ndarray, labels: Sequence[str]) -> Contender:
    from sklearn.linear_model import SGDClassifier
    from sklearn.preprocessing import StandardScaler

    def prepare() -> Callable[[], None]:
        scaler = StandardScaler().fit(rows[:2])
        learner = SGDClassifier(loss='log_loss')
        learner.partial_fit(rows[:1], labels[:1], classes=sorted(set(labels)))

        def loop() -> None:
            for row, label in zip(rows[:, None], labels):
                scaled = scaler.partial_fit(row).transform(row)
                learner.predict_proba(scaled)
                learner.partial_fit(scaled, [label])

        return loop

    return prepare


def medians(runs: Sequence[Callable[[], float]], repeats: int) -> list[float]:
    """The contenders take turns, so that a change in the machine's speed hits them alike."""
    rounds = [[run() for run in runs] for _ in range(repeats)]
    return [statistics.median(times) for times in zip(*rounds)]


def per_sample(contender: Contender, count: int) -> Callable[[], float]:
    def run() -> float:
        loop, start = contender(), time.process_time()
        loop()
        return (time.process_time() - start) / count * 1e6

    return run


def whole_process(*arguments: object) -> Callable[[], float]:
    def run() -> float:
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        command = [sys.executable, '-m', *map(str, arguments)]
        subprocess.run(command, check=True, capture_output=True, cwd=ROOT)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

    return run


def compared(work: str, peer: str, times: Sequence[float], unit: str, target: float) -> Row:
    ratio = times[1] / times[0]
    verdict = f'{ratio:.1f}x; target {target:.3g}x {"met" if ratio >= target else "missed"}'
    return work, f'{times[0]:.1f} {unit}', f'{peer}: {times[1]:.1f} {unit}', verdict


def single_samples() -> Iterator[Row]:
    count = 20_000
    rows, labels = blobs(count, 24, 4)
    wide, wide_labels = blobs(count, 128, 4)
    targets = (rows @ np.linspace(-1, 1, 24)).tolist()
    logistic = ours(rows, labels, 'logistic', rehearsal=0)
    work = '`scale` + `logistic`, 24 features, 4 classes, rehearsal off'
    cases = [
        (work, logistic, 'River', in_river(rows[:5000], labels, 'logistic'), 5000, 6),
        ('the same', logistic, 'Vowpal Wabbit', in_vowpal_wabbit(rows[:5000], labels), 5000, 3),
        ('the same', logistic, 'scikit-learn', in_scikit_learn(rows[:200], labels), 200, 50),
        (
            'the same, 128 features',
            ours(wide, wide_labels, 'logistic', rehearsal=0),
            'River',
            in_river(wide[:1000], wide_labels, 'logistic'),
            1000,
            25,
        ),
        (
            '`scale` + `linear`, 24 features',
            ours(rows, targets, 'linear'),
            'River',
            in_river(rows, targets, 'linear'),
            count,
            2,
        ),
        (
            'naive `bayes`, 24 features',
            ours(rows, labels, 'bayes', covariance='diagonal'),
            'River',
            in_river(rows[:2000], labels, 'bayes'),
            2000,
            10,
        ),
    ]
    for work, mine, peer, theirs, their_count, target in cases:
        times = medians([per_sample(mine, count), per_sample(theirs, their_count)], REPEATS)
        yield compared(work, peer, times, 'µs', target)


def many_rows() -> Iterator[Row]:
    rows, labels = blobs(20_000, 24, 4)
    inputs = [f'f{index}' for index in range(24)]
    pipeline = Pipeline(
        {'inputs': inputs, 'label': 'y', 'features': ['scale'], 'models': ['logistic']}
    )
    pipeline.step_many(rows[:3000], labels=labels[:3000])
    pipeline.set({'learning': False})

    def loop() -> Any:
        return [pipeline.predict(row) for row in rows]

    if pipeline.predict_many(rows) != loop():
        raise AssertionError('predict_many gives other answers than predict.')
    # A row's `Prediction` is made when it is read, so that cost is shown too.
    readings: dict[str, Callable[[], Any]] = {
        'frozen `predict_many`, `scale` + `logistic`, labels read as a column': lambda: (
            pipeline.predict_many(rows).columns['logistic']['label']
        ),
        'the same, with every `Prediction` made': lambda: list(pipeline.predict_many(rows)),
    }
    runs = [per_sample(lambda run=run: run, len(rows)) for run in (loop, *readings.values())]
    looped, *times = medians(runs, REPEATS)
    for work, mine in zip(readings, times):
        yield compared(work, 'a loop of `predict`', (mine, looped), 'µs', 10)


def replays(folder: Path) -> Iterator[Row]:
    rows, labels = blobs(100_000, 24, 4)
    table, config = folder / 'table.csv', folder / 'config.yaml'
    header = ','.join([*(f'f{index}' for index in range(24)), 'label'])
    cells = np.column_stack([rows, np.array(labels, dtype=int)])
    np.savetxt(table, cells, fmt='%.6g', delimiter=',', header=header, comments='')
    settings = {'inputs': ['f*'], 'label': 'label', 'features': ['scale']}
    settings.update({'models': ['logistic', 'bayes'], 'bayes.covariance': 'diagonal'})
    config.write_text(yaml.safe_dump({'/**': {'ros__parameters': settings}}))
    mine = whole_process('robot_learning.cli', 'replay', config, table)
    times = medians([mine, whole_process('benchmarks.peers', 'river', table)], 3)
    work = '`replay` of 100,000 CSV rows: `scale`, `logistic`, naive `bayes`'
    yield compared(work, 'River', times, 's', 12)

    bags = sorted((terrain_bags('runs') / 'teach').iterdir(), key=lambda bag: bag.name[2:])
    only_bayes = ['--set', 'features=[window,scale]', '--set', 'models=[bayes]']
    config = ROOT / 'config' / 'terrain.yaml'
    mine = whole_process('robot_learning.cli', 'replay', config, *bags, *only_bayes)
    times = medians([mine, whole_process('benchmarks.peers', 'rosbags', *bags)], 3)
    work = '`replay` of the terrain bags: `window`, `scale`, `bayes`'
    yield compared(work, 'rosbags, only decoding', times, 's', 1 / 0.4)

    config, model = ROOT / 'config' / 'terrain_auto.yaml', folder / 'model.npz'
    seconds = whole_process('robot_learning.cli', 'replay', config, *bags, '--save', model)()
    pace = Pipeline.load(model).samples_learned * TERRAIN_SAMPLE_SECONDS / seconds
    yield (
        '`replay --save` of the terrain bags with `terrain_auto.yaml`',
        f'{seconds:.0f} s; a file of {model.stat().st_size / 1e6:.0f} MB',
        '',
        f'{pace:.0f}x real time; target 50x {"met" if pace >= 50 else "missed"}',
    )


def growth() -> Iterator[Row]:
    count = 6000
    cases: list[tuple[str, str, dict[str, Any]]] = [
        ('logistic', 'columns', {}),
        ('logistic', 'classes', {}),
        ('bayes', 'columns', {}),
        ('bayes', 'classes', {}),
        ('gmm', 'columns', {}),
        ('gmm', 'components', {'components': 40}),
    ]
    for model, what, more in cases:
        small = blobs(count, 24, 4)
        large = blobs(count, 240 if what == 'columns' else 24, 40 if what == 'classes' else 4)
        runs = [ours(*small, model), ours(*large, model, **more)]
        before, after = medians([per_sample(run, count) for run in runs], 3)
        work = f'`{model}` at ten times the {what}'
        yield work, f'{before:.0f} to {after:.0f} µs', '', f'grows {after / before:.1f}x'


def stalls() -> Iterator[Row]:
    for model, width, count, target in (('gmm', 240, 3000, 25), ('bayes', 2000, 200, 200)):
        longest = min(max(step_times(model, *blobs(count, width, 4))) for _ in range(2)) * 1000
        verdict = f'target {target} ms {"met" if longest <= target else "missed"}'
        yield (
            f'the longest step of `{model}` at {width:,} columns',
            f'{longest:.0f} ms',
            '',
            verdict,
        )
    for model in ('bayes', 'logistic'):
        seconds = sum(step_times(model, *blobs(2400, 24, 600)))
        yield f'`{model}`, 2,400 rows of 600 classes', f'{seconds:.1f} s', '', ''


def step_times(model: str, rows: np.ndarray, labels: Sequence[str]) -> list[float]:
    inputs = [f'f{index}' for index in range(rows.shape[1])]
    settings = {'inputs': inputs, 'label': 'y', 'features': ['scale'], 'max_classes': 1024}
    pipeline, times = Pipeline({**settings, 'models': [model]}), []
    # As the node does while it starts.
    import_module('scipy.optimize')
    gc.freeze()
    for row, label in zip(rows, labels):
        start = time.process_time()
        pipeline.step(row, label=label)
        times.append(time.process_time() - start)
    gc.unfreeze()
    return times


def whole_replays() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        yield from replays(Path(folder))


PARTS = {
    'steps': single_samples,
    'blocks': many_rows,
    'replays': whole_replays,
    'stalls': stalls,
    'growth': growth,
}
