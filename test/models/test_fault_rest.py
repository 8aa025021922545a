"""A fault detector on a robot that parks, and whose sensors die or only count."""

import copy

import numpy as np
import pytest
from machine_support import COLUMNS as MACHINE_COLUMNS
from machine_support import NOISE, Machine

from benchmarks.simulated import COLUMNS, rows_of
from robot_learning import Pipeline
from robot_learning.simulation.robot import SimulatedRobot
from robot_learning.simulation.serial_board import NAMES

pytestmark = pytest.mark.slow
SENSORS = {
    'wheels': (COLUMNS, rows_of),
    'board': (
        [f'serial.position[{name}]' for name in (*NAMES, 'millis')],
        lambda each: np.column_stack([each.imu, each.voltage, each.current, 1000 * each.time]),
    ),
    'no efforts': (COLUMNS[:-2], lambda each: rows_of(each)[:, :-2]),
    'thermometer': (
        [*COLUMNS, 'motor_temp'],
        lambda each: np.column_stack([rows_of(each), 40 + 0.1 * np.sin(1e4 * each.time**2)]),
    ),
    'nameless': ([f'c{n}' for n in range(len(COLUMNS))], rows_of),
}


class Robot:
    def __init__(self, sensors='wheels', **settings):
        columns, self.read = SENSORS[sensors]
        self.robot = SimulatedRobot(seed=3, surface='tile', rate=40)
        detector = {'alarm_after': 40, **settings}
        self.pipeline = Pipeline(
            {'inputs': columns, 'models': ['fault_detector'], 'fault_detector': detector}
        )

    def alarms(self, seconds, change=lambda rows: rows, **conditions):
        self.robot.configure(**conditions)
        readings = self.robot.drive(seconds)
        answers = self.pipeline.step_many(change(self.read(readings)), times=readings.time)
        return np.array([answer['fault_detector'].alarm for answer in answers])

    @property
    def head(self):
        return self.pipeline.heads[0]

    def findings(self):
        return ' '.join(text for _, text in self.head.findings())


@pytest.fixture(scope='module')
def driven():
    robot = Robot()
    robot.alarms(45)
    assert robot.head.alarm.armed
    return robot


@pytest.mark.parametrize('sensors', ['wheels', 'board', 'no efforts', 'nameless'])
def test_it_arms_on_work_alone_and_takes_no_stop_or_start_for_a_fault(sensors):
    robot = Robot(sensors)
    robot.alarms(45, speed=0)
    robot.pipeline.set({'learning': False})
    robot.pipeline.set({'learning': True})
    assert not robot.head.alarm.armed and 'stands still' in robot.findings()
    assert not robot.alarms(35, speed=1).any() and not robot.head.alarm.armed
    assert not robot.alarms(12).any() and robot.head.alarm.armed
    for seconds in (4, 20):
        assert not robot.alarms(seconds, speed=0).any()
        assert not robot.alarms(8, speed=1).any()
    assert robot.alarms(1, fault='loose_wheel')[-1]


def test_braking_may_begin_at_any_row_of_a_frame(driven):
    robot = copy.deepcopy(driven)
    for _ in range(8):
        assert not robot.alarms(4, speed=0).any()
        assert not robot.alarms(5.025, speed=1).any()


def test_noise_at_rest_is_no_motion(driven):
    assert not copy.deepcopy(driven).alarms(120, speed=0).any()


def test_idle_time_does_not_dilute_what_it_knows(driven):
    robot = Robot()
    for seconds, speed in ((20, 1), (120, 0), (25, 1)):
        robot.alarms(seconds, speed=speed)
    ours, plain = (each.head.model.reference.features.scale for each in (robot, driven))
    assert robot.head.alarm.armed and ours == pytest.approx(plain, rel=0.3)


def test_a_stall_is_a_fault(driven):
    robot = copy.deepcopy(driven)
    pushing = np.isin(COLUMNS, COLUMNS[-2:]) * 2.0
    assert robot.alarms(10, lambda rows: rows + pushing, speed=0)[-200:].all()
    assert 'effort' in next(iter(robot.head.alarm.causes))
    assert not robot.alarms(4)[-1]


def test_speeds_that_stick_at_zero_while_the_rest_moves_are_a_fault(driven):
    robot, others = copy.deepcopy(driven), np.array(['states.vel' not in name for name in COLUMNS])
    assert robot.alarms(10, lambda rows: rows * others)[-200:].mean() > 0.8


def test_speeds_that_drop_out_are_no_rest_while_it_shakes_on_and_nor_is_a_board_of_zeros():
    taught, speeds = Robot('no efforts'), np.arange(8) >= 6
    taught.alarms(45)
    assert copy.deepcopy(taught).alarms(10, lambda rows: rows * ~speeds)[-300:].all()
    flaky = np.outer(np.arange(400) % 80 < 20, speeds)
    assert copy.deepcopy(taught).alarms(10, lambda rows: rows * ~flaky).mean() > 0.5
    assert copy.deepcopy(taught).alarms(5, lambda rows: 0 * rows)[-100:].all()


def test_a_sudden_stop_is_rest_once_it_no_longer_shakes(driven):
    robot = copy.deepcopy(driven)
    parked = SimulatedRobot(seed=4, surface='tile', rate=40, speed=0).drive(20)
    assert not robot.alarms(10, lambda rows: rows_of(parked)[-len(rows) :]).any()


@pytest.mark.parametrize('sensors', ['wheels', 'board'])
def test_a_parked_robot_may_stand_on_a_slope_but_not_lie_on_its_side(sensors):
    def rolled(degrees):
        def change(rows):
            cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
            rows[:, 4:6] = rows[:, 4:6] @ [[cos, -sin], [sin, cos]]
            return rows

        return change

    robot = Robot(sensors)
    robot.alarms(45)
    assert not robot.alarms(8, speed=0).any() and not robot.alarms(8, rolled(20)).any()
    assert robot.alarms(8, rolled(90))[40:].all()
    assert not robot.alarms(8)[-1]


def test_a_stop_against_a_wall_is_a_fault(driven):
    rows = rows_of(SimulatedRobot(seed=4, surface='tile', rate=40, speed=0).drive(20))[-120:]
    rows[:4, 3] -= 10
    alarms = copy.deepcopy(driven).alarms(3, lambda _: rows)
    assert alarms[:10].any() and not alarms[-1]


def test_a_parked_robot_may_cool_but_not_overheat():
    def at(degrees):
        return lambda rows: rows + degrees * (np.arange(rows.shape[1]) == len(COLUMNS))

    robot = Robot('thermometer')
    robot.alarms(45)
    assert not robot.alarms(8, speed=0).any()
    assert not robot.alarms(5, at(-25)).any() and not robot.alarms(5, at(8)).any()
    assert robot.alarms(5, at(25))[-1] and next(iter(robot.head.alarm.causes)) == 'motor_temp'


@pytest.mark.parametrize('fields', [('position', 'effort'), ('position', 'velocity', 'effort')])
def test_an_arm_may_hold_a_pose_but_its_encoders_may_not_stick(fields):
    inputs = [f'joints.{field}[{joint}]' for field in fields for joint in range(3)]
    settings = {'inputs': inputs, 'models': ['fault_detector'], 'fault_detector.alarm_after': 60}
    pipeline, random = Pipeline(settings), np.random.default_rng(0)
    times = np.arange(0, 190, 0.05)
    # It waits, works, slows down, waits and works. At the end its encoders stick.
    pace = np.interp(times, [40, 41, 120, 121, 150, 151], [0, 1, 1, 0, 0, 1])[:, None]
    angles = 0.05 * pace.cumsum(axis=0) * [0.9, 1.3, 1.7]
    values = {'position': np.sin(angles), 'velocity': pace * np.cos(angles) * [0.9, 1.3, 1.7]}
    values['effort'] = 20 * np.cos(values['position']) + random.normal(0, 0.05, angles.shape)
    values['position'][-200:], values['velocity'][-200:] = values['position'][-200], 0
    answers = pipeline.step_many(np.hstack([values[field] for field in fields]), times=times)
    alarms = np.array([answer['fault_detector'].alarm for answer in answers])
    assert not alarms[:-200].any() and alarms[-100:].mean() > 0.5


def test_a_machine_that_works_without_moving_can_say_so():
    robot = Robot(rests=False)
    assert not robot.alarms(45, speed=0).any() and robot.head.alarm.armed
    assert robot.alarms(2, speed=1)[-1]


@pytest.mark.parametrize('sensors', ['wheels', 'board'])
def test_it_does_not_arm_while_the_imu_is_dead(sensors):
    robot = Robot(sensors)
    robot.alarms(45, fault='stuck_sensor')
    assert not robot.head.alarm.armed and 'A sensor is dead' in robot.findings()
    assert not robot.alarms(55, fault='none').any() and robot.head.alarm.armed
    assert robot.alarms(2, fault='stuck_sensor')[-1]


def with_pressure(machine, count, value):
    rows = machine.rows(count)
    rows[:, MACHINE_COLUMNS.index('pressure')] = value
    return np.array([answer.alarm for answer in machine.play(rows)])


@pytest.mark.parametrize('alive', [0, 30, 400])
def test_a_column_that_was_dead_is_no_fault_once_mended_and_is_then_watched(alive):
    machine = Machine()
    with_pressure(machine, 600 - alive, 0.0)
    machine.run(alive)
    machine.arm()
    assert not machine.alarms(100).any()
    assert ('are being learned: pressure' in machine.findings()) == (alive < 200)
    assert machine.alarms(10, current=3)[-1]
    assert not machine.alarms(720)[30:].any()
    assert machine.head.summary()['constant_columns'] == []
    assert with_pressure(machine, 30, 0.0)[-1]


def test_a_flag_that_never_rose_in_teaching_is_a_fault_when_it_does():
    machine = Machine()
    with_pressure(machine, 600, 0.0)
    machine.arm()
    assert machine.head.summary()['constant_columns'] == ['pressure']
    assert with_pressure(machine, 30, 1.0)[2:].all()
    assert not with_pressure(machine, 60, 0.0)[-1]
    assert with_pressure(machine, 30, 404.0)[2:].all()


@pytest.mark.parametrize(
    'count',
    [lambda n: 500.0 * n + n % 3, lambda n: n / 7, lambda n: n % 256, lambda n: n // 17],
    ids=['millis', 'seconds', 'wrapping', 'parts made'],
)
def test_a_clock_or_a_counter_is_not_watched_even_when_it_starts_again(count):
    machine = Machine()
    with_pressure(machine, 600, count(np.arange(600)))
    machine.arm()
    assert machine.head.summary()['clock_columns'] == ['pressure']
    assert not with_pressure(machine, 240, count(np.arange(240))).any()
    assert machine.alarms(30, shake=6 * NOISE)[-1]
