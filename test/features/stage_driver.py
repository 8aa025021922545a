"""Drive a stage the way the pipeline does."""

import numpy as np

from robot_learning.features.base import LearningStage, TemporalStage


def names(width):
    return [f'c{index}' for index in range(width)]


def settle(stage):
    for _ in range(2000):
        if stage.settle():
            return stage
    raise AssertionError('the stage never settled')


def stream(stage, rows, block=64):
    """Show a learning stage the rows in order, settling it whenever it asks."""
    for start in range(0, len(rows), block):
        stage.observe(rows[start : start + block])
        if stage.stale():
            settle(stage)
    return stage


def fit(kind, rows, **settings):
    """Return a learning stage that has settled once, on all the rows."""
    stage = kind(names(rows.shape[1]), **settings)
    stage.observe(rows)
    return settle(stage)


def push_all(stage, rows, times):
    outputs = [stage.push(time, row) for time, row in zip(times, rows)]
    return np.array([output for output in outputs if output is not None])


def run(stage, rows, start=0.0):
    """Return the outputs of any kind of stage for whole rows at 50 Hz, after learning them."""
    if isinstance(stage, TemporalStage):
        pushed = [stage.push(start + at / 50, stage.pick(row)) for at, row in enumerate(rows)]
        return np.array([stage.rejoin(y, x) for y, x in zip(pushed, rows) if y is not None])
    if isinstance(stage, LearningStage):
        stream(stage, stage.pick(rows))
    return stage.apply(rows)


def correlations(a, b):
    """Return the correlation of each column of `a` with each column of `b`."""
    return np.corrcoef(a.T, b.T)[: a.shape[1], a.shape[1] :]


def unexplained(features, target):
    """Return the share of the target's variance that no linear function of the features gives."""
    design = np.column_stack((features, np.ones(len(features))))
    residual = target - design @ np.linalg.lstsq(design, target, rcond=1e-9)[0]
    return residual.var(axis=0) / target.var(axis=0)


def rings(random, count=600):
    """Return points on two concentric rings, and whether each is on the outer one."""
    outer = random.random(count) < 0.5
    angle = random.uniform(0, 2 * np.pi, count)
    radius = np.where(outer, 3.0, 1.0) + 0.08 * random.normal(size=count)
    return np.column_stack((radius * np.cos(angle), radius * np.sin(angle))), outer
