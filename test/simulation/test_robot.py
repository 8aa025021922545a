import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LinearRegression

from robot_learning.errors import RobotLearningError
from robot_learning.simulation.readings import joined
from robot_learning.simulation.robot import FAULTS, SimulatedRobot
from robot_learning.simulation.surfaces import SURFACES


def one_second_windows(readings):
    imu = readings.imu.reshape(-1, 100, 6)
    power = np.abs(np.fft.rfft(imu, axis=1))[:, 1:] ** 2
    bands = power.reshape(len(imu), 5, 10, 6).sum(axis=2)
    return np.log(bands).reshape(len(imu), -1), readings.terrain[::100]


def wheel_state(readings):
    effort, velocity = readings.wheel_effort, readings.wheel_velocity
    return np.hstack([effort, velocity, effort * velocity, effort**2])


@pytest.mark.parametrize('fault', FAULTS)
def test_readings_do_not_depend_on_how_the_drive_is_cut(fault):
    robots = [SimulatedRobot(tour_seconds=0.7) for _ in range(2)]
    for robot in robots:
        robot.drive(1)
        robot.configure(fault=fault, speed=2)
    whole = robots[0].drive(3)
    pieces = joined([robots[1].drive(seconds) for seconds in [0.003, 0, 0.047, 0.25] * 10])
    assert pieces.terrain.tolist() == whole.terrain.tolist()
    for cut, uncut in zip(pieces[:-1], whole[:-1]):
        np.testing.assert_allclose(cut, uncut, atol=1e-9)


def test_another_seed_is_another_drive():
    assert not np.allclose(SimulatedRobot(seed=1).drive(1).imu, SimulatedRobot().drive(1).imu)


def test_the_tour_visits_its_surfaces_in_turn():
    robot = SimulatedRobot(tour=['sand', 'tile'], tour_seconds=2, rate=1)
    assert robot.drive(5).terrain.tolist() == ['sand', 'sand', 'tile', 'tile', 'sand']


def test_a_new_rate_keeps_time_and_the_strength_of_vibration():
    robot = SimulatedRobot(surface='gravel', rate=50, wander=0)
    slow = robot.drive(100)
    robot.configure(rate=1000)
    fast = robot.drive(100)
    assert fast.time[:2] == pytest.approx([100, 100.001])
    assert fast.imu.std(axis=0) == pytest.approx(slow.imu.std(axis=0), rel=0.1)


def test_surfaces_overlap_but_can_be_learned():
    taught = one_second_windows(SimulatedRobot(seed=1).drive(500))
    features, labels = one_second_windows(SimulatedRobot(seed=2).drive(500))
    assert set(labels) == set(SURFACES)
    assert 0.85 < LinearDiscriminantAnalysis().fit(*taught).score(features, labels) < 1
    loudness = features.mean(axis=1, keepdims=True)
    assert LinearDiscriminantAnalysis().fit(loudness, labels).score(loudness, labels) < 0.6


def test_current_follows_wheel_state_and_shifts_with_payload():
    robot = SimulatedRobot()
    taught, same = robot.drive(50), robot.drive(50)
    robot.configure(payload=10)
    loaded = robot.drive(50)
    model = LinearRegression().fit(wheel_state(taught), taught.current)
    assert model.score(wheel_state(same), same.current) > 0.98
    assert np.mean(loaded.current - model.predict(wheel_state(loaded))) < -0.15


def test_speed_shakes_the_robot_and_payload_steadies_it():
    def shaking(**settings):
        return SimulatedRobot(surface='gravel', **settings).drive(20).imu[:, 5].std()

    assert shaking(speed=0) < 0.05 < shaking(payload=20) < shaking() < shaking(speed=2)


def test_each_fault_shows_where_it_should():
    healthy, loose, drag, stuck = (SimulatedRobot(fault=fault).drive(10) for fault in FAULTS)
    assert loose.imu[:, 4].std() > 3 * healthy.imu[:, 4].std()
    assert (drag.wheel_effort - healthy.wheel_effort).mean(axis=0) == pytest.approx([1.2, 0])
    assert drag.current.mean() < healthy.current.mean() - 0.5
    assert not np.ptp(stuck.imu, axis=0).any()
    assert np.array_equal(stuck.wheel_velocity, healthy.wheel_velocity)


@pytest.mark.parametrize(
    ('change', 'message'),
    [({'surface': 'ice'}, 'one of tour'), ({'tour': []}, 'is empty'), ({'seed': 1}, 'is fixed')],
)
def test_a_bad_change_is_refused_whole(change, message):
    robot = SimulatedRobot()
    with pytest.raises(RobotLearningError, match=message):
        robot.configure(payload=3, **change)
    assert robot.payload == 0


def test_bumps_jolt_the_imu_where_their_truth_says_however_the_drive_is_cut():
    smooth, bumpy = (SimulatedRobot(bumps=count).drive(60) for count in (0, 12))
    assert not smooth.bump.any()
    assert np.sum(np.diff(bumpy.bump.astype(int)) == 1) == 12
    assert np.array_equal((bumpy.imu != smooth.imu).any(axis=1), bumpy.bump)
    robot = SimulatedRobot(bumps=12)
    assert np.allclose(np.vstack([robot.drive(0.1).imu for _ in range(100)]), bumpy.imu[:1000])
    assert not SimulatedRobot(bumps=12, speed=0).drive(20).bump.any()
