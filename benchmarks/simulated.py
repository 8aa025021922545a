"""Drive the simulated robot straight into a pipeline."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from benchmarks.data import shipped
from robot_learning.pipeline import Pipeline
from robot_learning.simulation.readings import WHEELS, Readings
from robot_learning.simulation.robot import SimulatedRobot

COLUMNS = [
    *(
        f'imu/data.{field}.{axis}'
        for field in ('angular_velocity', 'linear_acceleration')
        for axis in 'xyz'
    ),
    *(f'joint_states.{field}[{wheel}]' for field in ('velocity', 'effort') for wheel in WHEELS),
]


def pipeline_for(name: str, changes: dict[str, Any] | None = None) -> Pipeline:
    """Return a pipeline with a shipped config's settings, for the simulator's columns."""
    return Pipeline(shipped(name, {'inputs': COLUMNS, **(changes or {})}))


def rows_of(readings: Readings) -> np.ndarray:
    return np.hstack([readings.imu, readings.wheel_velocity, readings.wheel_effort])


def drive(
    robot: SimulatedRobot, pipeline: Pipeline, seconds: float, labelled: float = 1.0
) -> Iterator[tuple[float, str, float, dict[str, Any]]]:
    """Give each sample's time, surface, battery current and answers.

    The share `labelled` of every ten seconds carries its label.
    """
    readings = robot.drive(seconds)
    rows = rows_of(readings)
    regresses = bool(pipeline.target_columns)
    columns = readings.time.tolist(), rows, readings.terrain.tolist(), readings.current.tolist()
    for time, row, surface, current in zip(*columns):
        label = surface if time % 10 >= 10 * (1 - labelled) else None
        answers = pipeline.step(
            row, time=time, label=label, targets=[current] if regresses else None
        )
        if any(answers.values()):
            yield time, surface, current, answers
