"""Alarms on public recordings and the simulator: `python -m benchmarks.alarms [PART ...]`."""

import copy
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from river import anomaly, preprocessing
from sklearn.ensemble import IsolationForest

from benchmarks import alarm_sets
from benchmarks.alarm_sets import Run, Trial, rises
from benchmarks.data import DATA, chosen_parts, print_table, public
from benchmarks.outside_sets import UR10E
from benchmarks.simulated import COLUMNS, drive, rows_of
from robot_learning.pipeline import Pipeline
from robot_learning.simulation.robot import BRAKE_DRAG, FAULTS, SimulatedRobot

Detector = Callable[[Trial], list[np.ndarray]]
FAULT_DETECTOR = {'models': ['fault_detector'], 'fault_detector.alarm_after': 86400.0}
FROZEN_GMM = {
    'features': ['lags', 'scale'],
    'lags.rows': [1, 2],
    'models': ['gmm'],
    'gmm': {'alarm': True, 'alarm_after': 86400.0},
}
BETWEEN_RUNS_SECONDS = 10_000.0
ROBOTS, FAULT_TRIALS, QUIET_SECONDS, WEAR_SECONDS = 2, 10, 1800, 1200


def ours(settings: dict[str, Any], trial: Trial) -> list[np.ndarray]:
    name, width = settings['models'][0], trial.taught[0].rows.shape[1]
    inputs = [*trial.columns] or [f'column{index}' for index in range(width)]
    pipeline = Pipeline({'inputs': inputs, 'label': 'fault', **settings})
    for number, run in enumerate(trial.taught):
        labels = ['fault' if faulty else None for faulty in run.faults]
        pipeline.step_many(run.rows, labels=labels, times=run.times + number * BETWEEN_RUNS_SECONDS)
    pipeline.set({'learning': False, f'{name}.alarm_after': 0})
    alarms = []
    for run in trial.watched:
        if not trial.continues:
            pipeline.clear_stream()
        answers = (answer[name] for answer in pipeline.predict_many(run.rows, times=run.times))
        alarms.append(np.array([bool(answer and answer.alarm) for answer in answers]))
    return alarms


def _normal_rows(trial: Trial) -> tuple[np.ndarray, np.ndarray]:
    """A peer learns two thirds, and its threshold is its highest score on the rest."""
    rows = np.vstack([run.rows[~run.faults] for run in trial.taught])
    return rows[: 2 * len(rows) // 3], rows[2 * len(rows) // 3 :]


def isolation_forest(trial: Trial) -> list[np.ndarray]:
    learned, held_out = _normal_rows(trial)
    forest = IsolationForest(random_state=0).fit(learned)
    least = forest.score_samples(held_out).min()
    return [forest.score_samples(run.rows) < least for run in trial.watched]


def _half_space_trees() -> Any:
    return preprocessing.MinMaxScaler() | anomaly.HalfSpaceTrees(seed=0)


def half_space_trees(trial: Trial) -> list[np.ndarray]:
    learned, held_out = _normal_rows(trial)
    trees = _half_space_trees()
    for row in learned.tolist():
        trees.learn_one(dict(enumerate(row)))

    def scored(rows: np.ndarray) -> np.ndarray:
        return np.array([trees.score_one(dict(enumerate(row))) for row in rows.tolist()])

    highest = scored(held_out).max()
    return [scored(run.rows) > highest for run in trial.watched]


OURS: dict[str, Detector] = {'`fault_detector`': partial(ours, FAULT_DETECTOR)}
WITH_PEERS: dict[str, Detector] = {
    **OURS,
    '`gmm` over three rows, frozen': partial(ours, FROZEN_GMM),
    'River HalfSpaceTrees': half_space_trees,
    'scikit-learn IsolationForest': isolation_forest,
}
SETS = {
    'skab': ('SKAB', alarm_sets.skab, WITH_PEERS),
    'alfa': ('ALFA', alarm_sets.alfa, WITH_PEERS),
    'alfa_taught': ('ALFA, faults taught', alarm_sets.alfa_taught, OURS),
    'ur3': ('UR3', alarm_sets.ur3, WITH_PEERS),
    'ur3_taught': ('UR3, stops taught', alarm_sets.ur3_taught, OURS),
    'husky': ('Husky, no faults', alarm_sets.husky, OURS),
    'hrss': ('HRSS', alarm_sets.hrss, WITH_PEERS),
    'tennessee_eastman': ('Tennessee Eastman', alarm_sets.tennessee_eastman, WITH_PEERS),
}
# These are left out where their folders are absent.
OPTIONAL_SETS = ('hrss', 'tennessee_eastman')


def judged(part: str) -> Iterator[list[str]]:
    title, make_trials, detectors = SETS[part]
    if part in OPTIONAL_SETS and not (DATA / 'alarms' / part).exists():
        yield [title, f'not run: alarms/{part} is absent', '', '', '', '']
        return
    trials = list(make_trials())
    for name, detector in detectors.items():
        watched = (pair for trial in trials for pair in zip(trial.watched, detector(trial)))
        yield [title, name, *alarm_sets.scores(watched)]


def ur10e() -> Iterator[list[str]]:
    if not UR10E.folder.exists():
        yield ['UR10e', f'not run: {UR10E.folder} is absent']
        return
    names, trial = alarm_sets.ur10e()
    for name, alarms in zip(names, ours(FAULT_DETECTOR, trial)):
        yield [f'UR10e, {name}: time in alarm', f'{alarms.mean():.1%}']


def terrain() -> Iterator[list[str]]:
    for name, trial in alarm_sets.terrains_left_out():
        alarms = np.concatenate(ours(FAULT_DETECTOR, trial))
        yield [f'Husky, {name}: time in alarm', f'{alarms.mean():.1%}']


def hydraulic() -> Iterator[list[str]]:
    normal, watched = (pd.read_csv(public(f'hydraulic/{name}.csv')) for name in ('normal', 'watch'))
    inputs = list(normal.columns[2:])
    pipeline = Pipeline({'inputs': inputs, 'options.episode': 'cycle', **FAULT_DETECTOR})
    for _, cycle in normal.groupby('cycle'):
        pipeline.step_episode(cycle[inputs].to_numpy(), times=cycle['time'].to_numpy())
    pipeline.set({'learning': False})
    alarms: dict[bool, list[bool]] = {True: [], False: []}
    for _, cycle in watched.groupby('cycle'):
        answers = pipeline.predict_episode(cycle[inputs].to_numpy(), times=cycle['time'].to_numpy())
        alarms[bool(cycle['fault'].any())].append(bool(answers['fault_detector'].alarm))
    for kind, own in zip(('faulty', 'healthy'), alarms.values()):
        yield [f'hydraulic rig: {kind} cycles in alarm', f'{sum(own)} of {len(own)}']


def _alarms(robot: SimulatedRobot, pipeline: Pipeline, seconds: float) -> np.ndarray:
    steps = drive(robot, pipeline, seconds)
    return np.array([answers['fault_detector'].alarm for *_, answers in steps])


def _delay(robot: SimulatedRobot, pipeline: Pipeline, fault: str) -> float:
    """Time the alarm for a fault of five seconds. One that is already on catches nothing."""
    was_on = _alarms(robot, pipeline, 0.1)[-1]
    robot.configure(fault=fault)
    alarmed = np.flatnonzero(_alarms(robot, pipeline, 5))
    robot.configure(fault='none')
    return np.inf if was_on or not len(alarmed) else (alarmed[0] + 1) / robot.rate


def _wear_delay(robot: SimulatedRobot, pipeline: Pipeline) -> float:
    """Let the left wheel's effort grow to that of the fault `drag`, and time the alarm."""
    column, start = pipeline.columns.index('joint_states.effort[left_wheel]'), robot.time
    while robot.time - start < WEAR_SECONDS:
        readings = robot.drive(1)
        rows = rows_of(readings)
        rows[:, column] += BRAKE_DRAG * (readings.time - start) / WEAR_SECONDS
        if pipeline.step_many(rows, times=readings.time)[-1]['fault_detector'].alarm:
            return robot.time - start
    return np.inf


def simulator() -> Iterator[list[str]]:
    false_alarms, wear = 0, []
    delays: dict[str, list[float]] = {fault: [] for fault in FAULTS[1:]}
    for seed in range(10, 10 + ROBOTS):
        robot = SimulatedRobot(seed=seed)
        pipeline = Pipeline({'inputs': COLUMNS, 'models': ['fault_detector']})
        false_alarms += rises(_alarms(robot, pipeline, 300 + QUIET_SECONDS)).sum()
        for fault in FAULTS[1:] * FAULT_TRIALS:
            delays[fault].append(_delay(robot, pipeline, fault))
            false_alarms += rises(_alarms(robot, pipeline, 12.3))[1:].sum()
        wear.append(_wear_delay(robot, pipeline))
    hours = ROBOTS * QUIET_SECONDS / 3600
    yield ['simulator: false alarms', f'{false_alarms} in {hours:g} h']
    for fault, own in delays.items():
        yield [f'`{fault}`: longest delay in {len(own)} trials', f'{max(own):.1f} s']
    yield ['a drag that grows over 20 minutes: longest delay', f'{max(wear):.0f} s']


def _microseconds_a_row(work: Callable[[], object], rows: int) -> float:
    start = time.process_time()
    work()
    return 1e6 * (time.process_time() - start) / rows


def _step_through(pipeline: Pipeline, run: Run) -> None:
    for seconds, row in zip(run.times.tolist(), run.rows):
        pipeline.step(row, time=seconds)


def _watching(pipeline: Pipeline, run: Run, learning: bool) -> float:
    pipeline.set({'learning': learning})
    copies = (copy.deepcopy(pipeline) for _ in range(3))
    return min(_microseconds_a_row(partial(_step_through, p, run), len(run.rows)) for p in copies)


def _arm_cost() -> str:
    times = np.arange(30_000) / 500
    angles = np.sin(np.outer(times, np.linspace(0.7, 1.7, 6)))
    efforts = 10 * np.cos(angles) + np.random.default_rng(0).normal(0, 0.1, angles.shape)
    run = Run.at_rate(500, np.hstack([angles, np.gradient(angles, times, axis=0), efforts]))
    inputs = [f'{name}{joint}' for name in ('q', 'qd', 'tau') for joint in range(6)]
    pipeline = Pipeline({'inputs': inputs, **FAULT_DETECTOR, 'fault_detector.alarm_after': 25})
    halves = run.only(times < 30), run.only(times >= 30)
    costs = [_microseconds_a_row(partial(_step_through, pipeline, h), len(h.rows)) for h in halves]
    return '{:.0f}, {:.0f} µs'.format(*costs)


def cost() -> Iterator[list[str]]:
    """Time whole steps at 20 columns. Teaching includes the fit that ends it."""
    random, count = np.random.default_rng(0), 6000
    rows = random.normal(size=(2 * count, 20)) + 5 * random.integers(3, size=(2 * count, 1))
    for rate in (1, 100):
        run = Run.at_rate(rate, rows)
        settings = {**FAULT_DETECTOR, 'fault_detector.alarm_after': 0.9 * count / rate}
        pipeline = Pipeline({'inputs': [f'column{index}' for index in range(20)], **settings})
        halves = run.only(slice(count)), run.only(slice(count, None))
        teaching = _microseconds_a_row(partial(_step_through, pipeline, halves[0]), count)
        armed, frozen = (_watching(pipeline, halves[1], learning) for learning in (True, False))
        work = f'a row of 20 columns at {rate} Hz: teaching, armed, armed with learning off'
        yield [work, f'{teaching:.0f}, {armed:.0f}, {frozen:.0f} µs']
    yield ['a row of a six-joint arm at 500 Hz: teaching, armed', _arm_cost()]
    trees, some = _half_space_trees(), [dict(enumerate(row)) for row in rows[:1000].tolist()]
    learning = _microseconds_a_row(lambda: [trees.learn_one(row) for row in some], len(some))
    scoring = _microseconds_a_row(lambda: [trees.score_one(row) for row in some], len(some))
    yield ['River HalfSpaceTrees: learning, scoring', f'{learning:.0f}, {scoring:.0f} µs']


if __name__ == '__main__':
    # The taught runs are joined by gaps on purpose.
    warnings.simplefilter('ignore', UserWarning)
    others = {each.__name__: each for each in (ur10e, terrain, hydraulic, simulator, cost)}
    parts = chosen_parts([*SETS, *others])
    if sets := [part for part in parts if part in SETS]:
        header = ['set', 'detector', 'caught', 'false an hour', 'normal time in alarm', 'F1']
        print_table(header, (row for part in sets for row in judged(part)))
    if rest := [others[part] for part in parts if part in others]:
        print_table(['case', 'result'], (row for part in rest for row in part()))
