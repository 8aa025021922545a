"""`auto` away from what it was taught: on an arm's new motions, and beyond any taught range."""

from tempfile import TemporaryDirectory

import numpy as np
import pytest

from benchmarks import untuned
from robot_learning import Pipeline
from robot_learning.numerics.dynamics import efforts_from, fit_joints, joint_terms
from robot_learning.numerics.joints import ArmColumns

pytestmark = pytest.mark.slow
JOINTS = range(1, 5)


def answers(inputs, targets, taught, truths, asked, **settings):
    """Return the frozen values and deviations."""
    config = {'inputs': inputs, 'targets': targets, 'models': ['auto'], 'auto.budget': 0.05}
    pipeline = Pipeline({**config, **settings})
    pipeline.step_many(taught, targets=truths)
    pipeline.finish()
    with TemporaryDirectory() as folder:
        pipeline.save(f'{folder}/model.npz')
        own = [each['auto'] for each in Pipeline.load(f'{folder}/model.npz').predict_many(asked)]
    values, deviations = np.array([(each.values, each.deviations) for each in own]).swapaxes(0, 1)
    return values, deviations


def motion(seed, wrist):
    """Return positions, their two rates and torques. `wrist` is how far the last joint swings."""
    random = np.random.default_rng(seed)
    speeds, swings = random.uniform(0.3, 2, (3, 4)), np.array([1.5, 1.2, 1.2, wrist]) / 2
    phases = np.arange(200)[:, None, None] / 5 * speeds + random.uniform(0, 6, (3, 4))
    waves = np.sin(phases), speeds * np.cos(phases), -(speeds**2) * np.sin(phases)
    q, v, a = (swings * wave.sum(axis=1) for wave in waves)
    elbow = 8 * np.cos(q[:, 1] + q[:, 2])
    gravity = np.column_stack((0 * elbow, 20 * np.cos(q[:, 1]) + elbow, elbow, 0 * elbow))
    torques = gravity + (a + v + np.sign(v)) * [2, 2, 1, 0] + random.normal(0, 0.3, q.shape)
    return q, v, a, torques


@pytest.mark.parametrize(
    ('features', 'unit', 'target'),
    [(['arm'], '', 'current'), (['arm'], ' (deg)', 'u'), ([], '', 'tau'), ([], 'unsaid', 'tau')],
)
def test_an_arm_is_right_on_a_motion_in_which_a_still_joint_swings(features, unit, target):
    (*taught, truths), (*new, expected) = motion(0, wrist=1e-3), motion(1, wrist=1.5)
    gain, suffix = 180 / np.pi if unit else 1, unit.replace('unsaid', '')
    inputs = [f'{name}{joint}{suffix}' for name in ('q', 'qd', 'qdd') for joint in JOINTS]
    targets = [f'{target}{joint}' for joint in JOINTS]
    values, deviations = answers(
        inputs, targets, gain * np.hstack(taught), truths, gain * np.hstack(new), features=features
    )
    assert np.sqrt(np.mean(np.square(values - expected))) < 1.0
    assert np.mean(np.abs(values - expected) < 2 * deviations) > 0.85


@pytest.mark.parametrize('bend', [0.0, 0.5])
def test_beyond_the_taught_range_it_follows_the_trend_and_owns_its_doubt(bend):
    def truth(rows):
        return 3 * rows[:, :1] - rows[:, 1:] + bend * rows[:, :1] ** 2

    random = np.random.default_rng(0)
    taught, asked = random.uniform(-1, 1, (200, 2)), np.array([[0.0, 0], [2, 0], [5, 0], [12, 0]])
    truths = truth(taught) + random.normal(0, 0.05, (200, 1))
    values, deviations = answers(['a', 'b'], ['y'], taught, truths, asked)
    assert values[:, 0] == pytest.approx(3 * asked[:, 0], rel=0.1, abs=0.3)
    assert (np.abs(values - truth(asked)) < 2.5 * deviations).all()
    assert deviations[0] < 0.1 and (deviations[1:] > 1.5 * deviations[:-1]).all()


@pytest.mark.parametrize('level', [np.sign, lambda x: np.tanh(4 * x), lambda x: x.clip(-0.5, 0.5)])
def test_it_stays_level_in_a_column_that_had_levelled_off_and_goes_on_in_another(level):
    def truth(rows):
        return level(rows[:, :1]) + rows[:, 1:]

    random = np.random.default_rng(0)
    taught, asked = random.uniform(-1, 1, (300, 2)), np.array([[4.0, 0], [-4, 0], [4, 3], [-3, -3]])
    truths = truth(taught) + random.normal(0, 0.02, (300, 1))
    values, _ = answers(['a', 'b'], ['y'], taught, truths, asked)
    assert values == pytest.approx(truth(asked), abs=0.4)


def test_an_arm_of_seven_joints_learns_gravity_from_one_loop():
    def loop(seed):
        random = np.random.default_rng(seed)
        phases = np.linspace(0, 2 * np.pi, 200)[:, None] + random.uniform(0, 6, 7)
        q = 1.2 * np.sin(phases)
        # The third joint rolls the upper arm, and bears the forearm only when both are tilted.
        torque = 10 * np.sin(q[:, 1:4]).prod(axis=1, keepdims=True)
        return np.hstack((q, np.cos(phases), -q)), torque + random.normal(0, 0.1, torque.shape)

    inputs = [f'{name}{joint}' for name in ('q', 'qd', 'qdd') for joint in range(1, 8)]
    asked, expected = map(np.vstack, zip(*map(loop, range(1, 5))))
    values, _ = answers(inputs, ['tau3'], *loop(0), asked[::5], features=['arm'])
    assert np.mean(np.square(values - expected[::5])) < 0.1 * expected.var()


def test_a_column_that_hardly_moved_does_not_throw_the_answer_when_it_does():
    random = np.random.default_rng(0)
    taught = random.normal(size=(200, 2)) * [1, 1e-9]
    truths = taught[:, :1] + random.normal(0, 0.1, (200, 1))
    values, _ = answers(['a', 'b'], ['y'], taught, truths, np.array([[1.0, 1e-6]]))
    assert values[0, 0] == pytest.approx(1, abs=1)


def test_the_joints_fit_of_one_motion_holds_on_another():
    (*taught, truths), (*new, expected) = motion(0, wrist=1e-3), motion(1, wrist=1.5)
    values = efforts_from(joint_terms(*new), fit_joints(joint_terms(*taught), truths))
    assert np.sqrt(np.mean(np.square(values - expected))) < 1.0


@pytest.mark.parametrize(
    'names',
    [
        ('joint_states.position[j{}]', 'joint_states.velocity[j{}]', 'joint_states.effort[j{}]'),
        ('actual_q_{}', 'actual_qd_{}', 'actual_current_{}'),
        ('q[{}]', 'dq[{}]', 'tau_J[{}]'),
        ('J{} Position (deg)', 'J{} Velocity (deg/s)', 'J{} Torque (Nm)'),
    ],
)
def test_an_arm_is_found_with_its_measured_efforts(names):
    others = ['target_q_1', 'target_current_1', 'wrench.torque.x', 'voltage']
    arm = ArmColumns.find(others + [name.format(joint) for name in names for joint in (2, 1)])
    assert (arm.positions, arm.velocities, arm.efforts) == ([5, 4], [7, 6], [9, 8])
    assert arm.accelerations is None and ArmColumns.find(others) is None


@pytest.mark.parametrize(('named', 'most'), [(True, 0.55), (False, 5.4)])
@pytest.mark.long
def test_the_pandas_last_part_with_joints_named_and_with_no_names_at_all(shared_data, named, most):
    """Its short path makes the columns all but collinear. The mean errs by 7.3 Nm."""
    split, rmse = untuned.panda()
    if not named:
        split = split._replace(columns=[f'c{number}' for number in range(len(split.columns))])
    assert rmse(split.truths, [own.values for own in untuned.frozen_answers(split)]) < most
