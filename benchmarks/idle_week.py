"""`python -m benchmarks.idle_week`: a working week that is 95% idle, beside its work alone."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from benchmarks.data import chosen_parts, print_table
from benchmarks.simulated import COLUMNS, rows_of
from robot_learning.pipeline import Pipeline
from robot_learning.pipeline.taught import Taught
from robot_learning.simulation.readings import Readings
from robot_learning.simulation.robot import SimulatedRobot
from robot_learning.simulation.surfaces import SURFACES

# Each hour begins parked, and ends with a drive on one surface. The low rate keeps it quick.
HOURS, RATE, WORK_SECONDS, BRAKING_SECONDS = 40, 2, 177, 3
WINDOW = {'seconds': 8.0, 'statistics': ['mean', 'log_deviation']}
REGRESSORS = {
    'linear': {'solver': 'sgd'},
    'rls': {'type': 'linear', 'solver': 'rls'},
    'mlp': {},
    'factorization_machine': {},
    'auto': {},
}
CLASSIFIERS: dict[str, Any] = {
    name: {} for name in ('bayes', 'logistic', 'svm', 'mlp', 'factorization_machine', 'auto')
}
DESCRIBERS: dict[str, Any] = {'gmm': {}, 'kmeans': {}, 'ppca': {}}
Measure = Callable[[Any, Readings, int], float]


class Stretch(NamedTuple):
    readings: Readings
    idle: bool


def week(hours: int = HOURS) -> Iterator[Stretch]:
    """The robot parks on the surface that it drove on last, so that label stays on."""
    robot = SimulatedRobot(rate=RATE, speed=0, surface='asphalt')
    for hour in range(hours):
        yield Stretch(robot.drive(3600 - WORK_SECONDS - BRAKING_SECONDS), True)
        robot.configure(speed=1, surface=list(SURFACES)[hour % len(SURFACES)])
        yield Stretch(robot.drive(WORK_SECONDS), False)
        robot.configure(speed=0)
        yield Stretch(robot.drive(BRAKING_SECONDS), False)
    yield Stretch(robot.drive(3600), True)


def teach(pipeline: Pipeline, readings: Readings) -> None:
    pipeline.step_many(
        rows_of(readings),
        labels=readings.terrain.tolist() if pipeline.classes else None,
        targets=readings.current[:, None] if pipeline.target_columns else None,
        times=readings.time,
    )


def taught(settings: dict[str, Any], stretches: list[Stretch]) -> Pipeline:
    pipeline = Pipeline({'inputs': COLUMNS, **settings})
    pipeline.want_answers(False)
    for readings, _ in stretches:
        teach(pipeline, readings)
    pipeline.want_answers(True)
    pipeline.clear_stream()
    return pipeline


def on_new_drives(pipeline: Pipeline, measure: Measure, payload: float = 0) -> np.ndarray:
    """Return a value for each sample and model."""
    table = []
    for seed, surface in enumerate(SURFACES, 1):
        robot = SimulatedRobot(rate=RATE, surface=surface, seed=seed, payload=payload)
        readings = robot.drive(400)
        pipeline.clear_stream()
        answered = pipeline.predict_many(rows_of(readings), times=readings.time)
        table += [
            [measure(answer, readings, row) for answer in answers.values()]
            for row, answers in enumerate(answered)
            if any(answers.values())
        ]
    return np.array(table)


def current_error(pipeline: Pipeline) -> np.ndarray:
    errors = on_new_drives(pipeline, lambda answer, drive, n: answer.values[0] - drive.current[n])
    return np.abs(errors).mean(axis=0)


def share_wrong(pipeline: Pipeline) -> np.ndarray:
    return on_new_drives(pipeline, lambda answer, drive, n: answer.label != drive.terrain[n]).mean(
        0
    )


def misranked(pipeline: Pipeline) -> np.ndarray:
    """Return how often a normal sample is more surprising than one with a payload: 1 - AUROC."""
    normal, loaded = (
        on_new_drives(pipeline, lambda answer, *_: answer.surprise, payload) for payload in (0, 10)
    )
    return (normal[::5, None] > loaded[None, ::5]).mean(axis=(0, 1))


def models_of(models: dict[str, Any]) -> dict[str, Any]:
    return {'models': list(models), **models}


WINDOWED = {'features': ['window'], 'window': WINDOW}
JOBS = {
    'current': ('mean error, A', {'targets': ['current'], **models_of(REGRESSORS)}, current_error),
    'surface': (
        'share wrong',
        {'label': 'surface', **WINDOWED, **models_of(CLASSIFIERS)},
        share_wrong,
    ),
    'normal': ('1 - AUROC for 10 kg', {**WINDOWED, **models_of(DESCRIBERS)}, misranked),
}


def with_slips(stretches: list[Stretch]) -> list[Stretch]:
    """Names in capitals for a day, a label left on for a drive, and a current's error code."""
    changed, random = [], np.random.default_rng(0)
    for number, (readings, idle) in enumerate(stretches):
        hour, terrain = number // 3, readings.terrain
        if 8 <= hour < 16:
            terrain = np.char.upper(terrain)
        elif hour == 27 and not idle:
            terrain = np.full(len(terrain), 'asphalt')
        current = np.where(random.random(len(terrain)) < 0.02, -127.0, readings.current)
        changed.append(Stretch(readings._replace(terrain=terrain, current=current), idle))
    return changed


def hear_a_bad_peer(pipeline: Pipeline) -> None:
    """It gives its current in mA, and calls gravel tile."""
    peer = Pipeline(pipeline.config)
    readings = SimulatedRobot(rate=RATE, surface='gravel', seed=9).drive(900)
    wrong = {'terrain': np.full(len(readings.time), 'tile'), 'current': 1000 * readings.current}
    teach(peer, readings._replace(**wrong))
    peer.flush()
    sent = Taught.stored(peer.memory, np.arange(peer.memory.size))
    sent.origins = [(7, number, True) for number in range(len(sent))]
    pipeline.memory.keep_origins()
    pipeline.intake.receive('bad', sent)
    pipeline.flush()
    pipeline.finish()


def compare(job: str, stretches: list[Stretch]) -> None:
    measure, settings, error = JOBS[job]
    weeks = {'the work alone': [each for each in stretches if not each.idle], 'the week': stretches}
    pipelines = {name: taught(settings, each) for name, each in weeks.items()}
    if job != 'normal':
        pipelines['with slips and a bad peer'] = spoilt = taught(settings, with_slips(stretches))
        hear_a_bad_peer(spoilt)
    work, *others = (dict(zip(settings['models'], error(each))) for each in pipelines.values())
    rows = [['samples learned', *(f'{each.samples_learned:,}' for each in pipelines.values())]]
    for name, own in work.items():
        changes = [f'{each[name]:.4f} ({(each[name] - own) / abs(own):+.0%})' for each in others]
        rows.append([f'`{name}`', f'{own:.4f}', *changes])
    print_table([f'{job}: {measure}', *pipelines], rows)


def main() -> None:
    stretches = list(week())
    for job in chosen_parts(JOBS):
        compare(job, stretches)


if __name__ == '__main__':
    main()
