"""Sparse labels, drift and merging: `python -m benchmarks.safety`."""

from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import numpy as np

from benchmarks import protocols
from benchmarks.data import print_table, shipped
from benchmarks.protocols import Outcome, mean_recall, play
from benchmarks.simulated import drive, pipeline_for
from robot_learning.fleet.merging import merge
from robot_learning.pipeline import Pipeline
from robot_learning.simulation.robot import SimulatedRobot

Row = tuple[str, str]
ROBOTS = 3


def payload_change() -> Iterator[Row]:
    for half_life in (0, 20):
        changes = {'models': ['linear'], 'features': ['polynomial', 'scale']}
        changes['polynomial.columns'] = ['joint_states*']
        pipeline = pipeline_for('demo', {**changes, 'linear.half_life': half_life})
        robot, errors = SimulatedRobot(seed=10), []
        for payload, seconds in [(0, 300), (0, 100), (10, 10), (10, 170), (10, 100)]:
            robot.configure(payload=payload)
            run = drive(robot, pipeline, seconds)
            errors.append(np.sqrt(np.mean([(a['linear'].values[0] - y) ** 2 for *_, y, a in run])))
        work = f'10 kg added, `half_life: {half_life}`: RMSE before, just after, 3 minutes on'
        yield work, f'{errors[1]:.3f}, {errors[2]:.3f}, {errors[4]:.3f} A'


def unlabelled_driving() -> Iterator[Row]:
    """Two seconds of labels on each surface, then 500 s without, then 200 s scored."""
    changes = {'features': ['window', 'scale'], 'targets': [], 'models': ['bayes', 'bayes_with_em']}
    for when, early in (('after teaching', False), ('before all classes are taught', True)):
        right: dict[str, list[bool]] = {name: [] for name in changes['models']}
        with_em = {'bayes_with_em.type': 'bayes', 'bayes_with_em.unlabelled': early}
        for seed in range(10, 10 + ROBOTS):
            robot, pipeline = SimulatedRobot(seed=seed), pipeline_for('demo', changes | with_em)
            list(drive(robot, pipeline, 50, labelled=0.2))
            pipeline.set({'bayes_with_em.unlabelled': True})
            list(drive(robot, pipeline, 500, labelled=0))
            for _, surface, _, answers in drive(robot, pipeline, 200, labelled=0):
                for name, answer in answers.items():
                    right[name].append(answer.label == surface)
        scores = (f'`{name}` {np.mean(own):.1%}' for name, own in right.items())
        yield f'simulator, 2 s of labels a surface: EM turned on {when}', ', '.join(scores)


def _windows() -> dict[str, list[Outcome]]:
    config = shipped('terrain', {'features': ['window'], 'models': ['ppca'], 'learning': False})
    bags = {bag for teaching, _ in protocols.terrain_folds('runs') for bag in teaching}
    return {bag.name: play(config, [bag])[1] for bag in bags}


def _taught(samples: list[Outcome], models: dict[str, Any], every: int = 1) -> Pipeline:
    columns = [f'feature{index}' for index in range(len(samples[0].row))]
    pipeline = Pipeline({'inputs': columns, 'label': 'terrain', 'models': list(models), **models})
    for number, one in enumerate(samples):
        pipeline.step(one.row, label=None if number % every else one.truth)
    return pipeline


def terrain_variants() -> Iterator[Row]:
    """The whole-run protocol on the windows of terrain.yaml."""
    windows, truths, answers = _windows(), [], {}
    both: dict[str, Any] = {'bayes': {}, 'logistic': {}}
    with_em = {**both, 'bayes_with_em': {'type': 'bayes', 'unlabelled': True}}
    for teaching, tests in protocols.terrain_folds('runs'):
        taught = [one for bag in teaching for one in windows[bag.name]]
        early = sorted(tests)[:2]
        halves = [[one for one in taught if (one.truth in early) == side] for side in (True, False)]
        tenth = [
            one for bag in teaching for one in windows[bag.name][: len(windows[bag.name]) // 10]
        ]
        pipelines = {
            'one robot, all labels': _taught(taught, both),
            'two robots with different terrains, merged': merge(
                {str(number): _taught(half, both) for number, half in enumerate(halves)}
            )[0],
            'one sample in 20 labelled': _taught(taught, with_em, 20),
            'one in 200 labelled': _taught(taught, with_em, 200),
            'the first tenth of each bag': _taught(tenth, both),
        }
        for one in (one for bag in tests.values() for one in windows[bag.name]):
            truths.append(one.truth)
            for case, pipeline in pipelines.items():
                for model, answer in pipeline.predict(one.row).items():
                    answers.setdefault(case, {}).setdefault(model, []).append(answer.label)
    for case, models in answers.items():
        scores = (f'`{model}` {mean_recall(truths, own):.1%}' for model, own in models.items())
        yield f'terrain, whole runs: {case}', ', '.join(scores)


def _listed(part: Any) -> list[Row]:
    return list(part())


if __name__ == '__main__':
    parts = [
        payload_change,
        terrain_variants,
        unlabelled_driving,
    ]
    with ProcessPoolExecutor() as pool:
        print_table(['case', 'result'], (row for rows in pool.map(_listed, parts) for row in rows))
