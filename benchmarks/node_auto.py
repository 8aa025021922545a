"""What `auto` costs in the node. Each model is taught beforehand, so that its refits are large."""

import time
from typing import Any, NamedTuple

import numpy as np
from rclpy.serialization import serialize_message
from sensor_msgs.msg import JointState
from std_msgs.msg import String

from benchmarks.node_rig import ROOT, Rig, Row, Tap, cpu_seconds, imu_bytes, megabytes, verdict
from robot_learning.config import Config
from robot_learning.config.config_file import read_settings
from robot_learning.pipeline import Pipeline
from robot_learning.simulation.readings import WHEELS
from robot_learning.simulation.robot import SimulatedRobot

TERRAIN_RATE, TERRAIN_TAUGHT_SECONDS, TERRAIN_SECONDS = 100, 980, 150
ARM_RATE, ARM_TAUGHT_SECONDS, ARM_SECONDS = 500, 20, 20
WARM_SECONDS = 3
# Fast DDS holds at most 5,000 messages for a reader, and then keeps the rest back.
TAKE_SECONDS = 5
JOINTS = [f'joint{number}' for number in range(7)]


class Cost(NamedTuple):
    load: float
    megabytes: float
    delays: list[float]
    # Rows that were dropped, and samples that were not learned, for want of time.
    missed: float
    refits: int


def _joint_bytes(names: Any, **fields: np.ndarray) -> bytearray:
    lists = {field: values.tolist() for field, values in fields.items()}
    return bytearray(serialize_message(JointState(name=list(names), **lists)))


def _joint_columns(names: Any, *fields: str) -> list[str]:
    return [f'joint_states.{field}[{name}]' for field in fields for name in names]


def _cost(rig: Rig, taught: Pipeline, settings: dict[str, Any], rate: int, seconds: int) -> Cost:
    taught.save(rig.model_file)
    answers = Tap(rig.node, 'learner/auto/prediction')
    with rig.learner(settings) as process:
        rig.wait_for(rig.joints.get_subscription_count)
        rig.metrics()
        rig.publish(rate, WARM_SECONDS)
        answers.take()
        before, start = cpu_seconds(process), time.monotonic()
        delays = []
        for _ in range(seconds // TAKE_SECONDS):
            rig.publish(rate, TAKE_SECONDS)
            delays += answers.delays()
        load = (cpu_seconds(process) - before) / (time.monotonic() - start)
        counts, peak = rig.metrics(), megabytes(process, 'VmHWM')
    refits = [each.heads[0].summary()['refits'] for each in (Pipeline.load(rig.model_file), taught)]
    missed = counts['messages_dropped'] + counts['samples_shed']
    return Cost(load, peak, delays, missed, refits[0] - refits[1])


def terrain_rows(rig: Rig) -> list[Row]:
    settings = read_settings(ROOT / 'config' / 'terrain_auto.yaml')
    imu = [f'{selector}.{axis}' for selector in settings['inputs'][:2] for axis in 'xyz']
    taught = Pipeline(Config(settings), imu + _joint_columns(WHEELS, 'velocity', 'effort'))
    robot = SimulatedRobot(rate=TERRAIN_RATE)
    past = robot.drive(TERRAIN_TAUGHT_SECONDS)
    rows = np.column_stack([past.imu, past.wheel_velocity, past.wheel_effort])
    taught.step_many(rows, labels=past.terrain.tolist(), times=past.time)
    # So that a refit of the whole memory is under way from the start.
    taught.trainer.wrap_up()
    drive = robot.drive(WARM_SECONDS + TERRAIN_SECONDS)
    rig.script = [
        [
            (rig.terrain, String(data=surface)),
            (rig.joints, _joint_bytes(WHEELS, velocity=velocity, effort=effort)),
            (rig.imu, imu_bytes(values)),
        ]
        for surface, velocity, effort, values in zip(
            drive.terrain.tolist(), drive.wheel_velocity, drive.wheel_effort, drive.imu.tolist()
        )
    ]
    cost = _cost(rig, taught, settings, TERRAIN_RATE, TERRAIN_SECONDS)
    high = np.percentile(cost.delays, 99)
    met = cost.load <= 0.25 and cost.megabytes <= 250 and high <= 25
    return [
        (
            f'`terrain_auto.yaml` taught at {TERRAIN_RATE} Hz, after {TERRAIN_TAUGHT_SECONDS} s of '
            f'teaching; {len(cost.delays)} samples, {cost.refits} refits',
            f'{cost.load:.0%} of a core, {cost.megabytes:.0f} MB, 99% of answers in {high:.0f} ms',
            '',
            verdict('25%, 250 MB and 25 ms', met),
        )
    ]


def _arm_motion(times: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return positions, velocities and efforts of joints under gravity and friction."""
    random = np.random.default_rng(0)
    speeds = random.uniform(0.5, 2, len(JOINTS))
    position, velocity = np.sin(np.outer(times, speeds)), speeds * np.cos(np.outer(times, speeds))
    effort = 10 * np.sin(position.cumsum(axis=1)) - speeds**2 * position + np.tanh(10 * velocity)
    return position, velocity, effort + random.normal(0, 0.1, effort.shape)


def arm_rows(rig: Rig) -> list[Row]:
    settings = {
        'inputs': ['joint_states.position', 'joint_states.velocity'],
        'targets': ['joint_states.effort'],
        'label': '',
        'features': ['arm'],
        'models': ['auto'],
    }
    taught = Pipeline(Config(settings), _joint_columns(JOINTS, 'position', 'velocity'))
    taught.connect_targets('joint_states.effort', _joint_columns(JOINTS, 'effort'))
    times = np.arange(ARM_RATE * (ARM_TAUGHT_SECONDS + WARM_SECONDS + ARM_SECONDS)) / ARM_RATE
    position, velocity, effort = _arm_motion(times)
    past = ARM_RATE * ARM_TAUGHT_SECONDS
    rows = np.column_stack([position, velocity])
    taught.step_many(rows[:past], targets=effort[:past], times=times[:past])
    rig.script = [
        [(rig.joints, _joint_bytes(JOINTS, position=p, velocity=v, effort=e))]
        for p, v, e in zip(position[past:], velocity[past:], effort[past:])
    ]
    cost = _cost(rig, taught, settings, ARM_RATE, ARM_SECONDS)
    return [
        (
            f'`arm` and `auto` learn {len(JOINTS)} efforts at {ARM_RATE} Hz; {cost.refits} refits',
            f'{cost.missed:.0f} rows dropped or shed, {cost.load:.0%} of a core, '
            f'{cost.megabytes:.0f} MB, 99% of answers in {np.percentile(cost.delays, 99):.0f} ms',
            '',
            verdict('keeps up', not cost.missed),
        )
    ]
