"""A fault detector on work that it was never taught: new regimes, and an arm's new motions."""

import copy

import numpy as np
import pytest

from robot_learning import Pipeline
from robot_learning.saving.state import clone

pytestmark = pytest.mark.slow


class Rig:
    rate = 20.0

    def __init__(self, inputs):
        self.random, self.rows_made = np.random.default_rng(0), 0
        settings = {'models': ['fault_detector'], 'fault_detector.alarm_after': 86400}
        self.pipeline = Pipeline({'inputs': inputs, **settings})

    def times(self, seconds):
        count = round(seconds * self.rate)
        self.rows_made += count
        return np.arange(self.rows_made - count, self.rows_made) / self.rate

    def alarms(self, seconds, **conditions):
        times = self.times(seconds)
        answers = self.pipeline.step_many(self.rows(times, **conditions), times=times)
        return np.array([answer['fault_detector'].alarm for answer in answers])

    def taught(self, seconds):
        self.alarms(seconds)
        self.pipeline.set({'learning': False})
        self.alarms(2)
        assert self.head.alarm.armed
        return self

    @property
    def head(self):
        return self.pipeline.heads[0]

    @property
    def cause(self):
        return next(iter(self.head.alarm.causes))


class Pump(Rig):
    rate = 2.0
    columns = 'rpm', 'current', 'flow', 'shake', 'temp_in', 'temp_out'

    def rows(self, times, faster=0.0, **offsets):
        count = len(times)
        speed = 5 + faster + 0.3 * self.random.normal(size=count)
        heat = 40 + self.random.normal(size=count)
        rows = np.column_stack([speed, 2 * speed, 3 * speed, np.zeros(count), heat, heat])
        rows += [offsets.get(name, 0) for name in self.columns]
        return rows + 0.05 * self.random.normal(size=rows.shape)


@pytest.fixture(scope='module')
def pump():
    return Pump(Pump.columns).taught(300)


@pytest.mark.parametrize('faster', [-2, 2, 4])
def test_a_speed_that_was_never_taught_is_no_fault_but_a_broken_relation_there_is(pump, faster):
    pump = copy.deepcopy(pump)
    assert not pump.alarms(60, faster=faster).any()
    assert pump.alarms(20, faster=faster, flow=-4)[-1]
    assert not pump.alarms(60, faster=faster)[-1]
    assert pump.alarms(20, faster=faster, shake=0.5)[-1] and pump.cause == 'shake'


def test_temperatures_that_rise_together_are_a_fault(pump):
    pump = copy.deepcopy(pump)
    assert pump.alarms(20, temp_in=6, temp_out=6)[-1] and pump.cause.startswith('temp')


class Arm(Rig):
    """Two links in an upright plane. It is taught two slow motions."""

    joints = 'shoulder', 'elbow'

    def __init__(self, fields=('position', 'velocity', 'effort'), unit=1.0):
        self.fields, self.unit = fields, unit
        names = [f'joints.{field}[{joint}]' for field in fields for joint in self.joints]
        super().__init__([*names, 'target_angle', 'supply'])

    def rows(self, times, pace=1.0, centre=0.0, reach=0.8, load=0.0, push=0.0, supply=0.0, on=1):
        rates = pace * np.array([0.7, 1.1])
        phases = times[:, None] * rates
        angles, speeds = centre + reach * np.sin(phases), reach * rates * np.cos(phases)
        outer = (8 + load) * np.cos(angles.sum(axis=1))
        efforts = np.column_stack([(20 + load) * np.cos(angles[:, 0]) + outer, outer + push])
        efforts += np.sign(speeds) + speeds - reach * rates**2 * np.sin(phases)
        efforts = on * (efforts + 0.2 * self.random.normal(size=efforts.shape))
        values = {'position': self.unit * angles, 'velocity': self.unit * speeds, 'effort': efforts}
        volts = 48 + supply + 0.1 * self.random.normal(size=len(times))
        return np.column_stack([*(values[field] for field in self.fields), angles[:, 0], volts])

    def taught(self, seconds):
        self.alarms(seconds / 2, pace=1.5, centre=0.3, reach=0.6)
        self.pipeline.clear_stream()
        return super().taught(seconds / 2)

    def begin(self, seconds, **conditions):
        """Start another recording."""
        self.pipeline.clear_stream()
        return self.alarms(seconds, **conditions)


@pytest.fixture(scope='module')
def taught_arm():
    return Arm().taught(60)


@pytest.fixture
def arm(taught_arm):
    return copy.deepcopy(taught_arm)


NEW_MOTION = {'pace': 2.0, 'centre': 0.7, 'reach': 1.0}


def test_an_arm_is_quiet_on_a_new_motion_and_feels_a_payload(arm):
    assert arm.head.summary()['arm_joints'] == [f'joints.effort[{name}]' for name in arm.joints]
    assert not arm.begin(40, **NEW_MOTION).any()
    assert arm.alarms(10, load=4, **NEW_MOTION).mean() > 0.5


@pytest.mark.parametrize(
    'kind',
    [{'fields': ('position', 'effort')}, {'unit': 180 / np.pi}],
    ids=['no speeds', 'degrees'],
)
def test_an_arm_needs_neither_velocities_nor_radians(kind):
    arm = Arm(**kind).taught(60)
    assert not arm.begin(10, **NEW_MOTION).any()
    assert arm.alarms(2, push=6, **NEW_MOTION)[-1]


def test_a_push_at_rest_names_its_joint_also_after_a_load_but_brakes_are_no_fault(arm):
    arm.pipeline, still = clone(arm.pipeline), {'centre': -0.5, 'reach': 0.0}
    assert not arm.begin(10, **still).any()
    assert arm.alarms(1, push=6, **still)[-1] and arm.cause == 'joints.effort[elbow]'
    assert not arm.alarms(5, **still)[-1]
    assert not arm.alarms(10, on=0, **still).any()


@pytest.mark.parametrize(
    ('column', 'spoil'),
    [
        ('joints.position[elbow]', lambda values: values[0]),
        ('joints.velocity[shoulder]', lambda values: 0),
        ('joints.effort[elbow]', lambda values: values + 2 * (-1) ** np.arange(len(values))),
    ],
    ids=['stuck position', 'lost velocity', 'chatter'],
)
def test_an_arm_names_a_fault_that_leaves_its_mean_efforts_right(arm, column, spoil):
    arm.alarms(2)
    times, index = arm.times(3), arm.pipeline.columns.index(column)
    rows = arm.rows(times)
    rows[:, index] = spoil(rows[:, index])
    answers = [each['fault_detector'] for each in arm.pipeline.step_many(rows, times=times)]
    assert column in {answer.suspect for answer in answers if answer.alarm}


def test_a_joint_that_waits_while_another_moves_is_not_stuck(arm):
    assert not arm.begin(10, reach=np.array([0.8, 0.0])).any()


def test_the_columns_beside_an_arm_are_watched_too(arm):
    assert arm.alarms(3, supply=-3)[-1] and arm.cause == 'supply'


def test_an_accepted_tool_does_not_blind_an_arm(arm):
    assert arm.alarms(5, load=6)[-1]
    arm.pipeline.accept()
    arm.alarms(130, load=6)
    assert arm.head.alarm.armed
    for load in (6, 0):
        assert not arm.begin(10, load=load).any()
        assert arm.alarms(2, load=load, push=-5).any()
