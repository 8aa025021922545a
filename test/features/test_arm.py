import numpy as np
import pytest
from features.stage_driver import push_all, unexplained

from benchmarks import protocols
from benchmarks.data import shipped
from robot_learning.features.arm import Arm
from robot_learning.numerics.joints import arms_of, find_joints

UR = ['shoulder_pan', 'shoulder_lift', 'elbow', 'wrist_1', 'wrist_2', 'wrist_3']


def motion(joints, seconds=30):
    """Return times, and positions, velocities and accelerations at 200 Hz."""
    random = np.random.default_rng(0)
    times = np.arange(200 * seconds) / 200
    speeds = random.uniform(0.5, 2, joints)
    phases = times[:, None] * speeds + random.uniform(0, 6, joints)
    q = 1.5 * np.sin(phases)
    return times, q, 1.5 * speeds * np.cos(phases), -(speeds**2) * q


@pytest.mark.parametrize(
    'names',
    [
        ('joint_states.position[j{}]', 'joint_states.velocity[j{}]'),
        ('arm.position[wrist_angle_{}]', 'arm.velocity[wrist_angle_{}]'),
        ('/joint_states/wrist_angle{}/position', '/joint_states/wrist_angle{}/velocity'),
        ('field.position{}', 'field.velocity{}'),
        ('actual_q_{}', 'actual_qd_{}'),
        ('q{}', 'dq{}'),
        ('q_{}', 'q_dot_{}'),
        ('qpos[{}]', 'qvel[{}]'),
        ('joint{}_pos', 'joint{}_vel'),
        ('jointAngle{}', 'jointSpeed{}'),
        ('J{} Position (rad)', 'J{} Velocity (rad/s)'),
        ('theta{} [deg]', 'omega{} [deg/s]'),
    ],
)
def test_joints_are_found_under_the_usual_names(names):
    others = ['torque1', 'odom.pose.pose.position.x', 'imu.angular_velocity.z', 'payload']
    joints = find_joints([name.format(n) for name in names for n in (1, 2)] + others)
    assert [joint.columns for joint in joints] == [
        {'position': 0, 'velocity': 2},
        {'position': 1, 'velocity': 3},
    ]
    assert joints[0].in_degrees == ('deg' in names[0])


@pytest.mark.parametrize(
    'arms',
    [
        [[f'{name}_joint' for name in UR]],
        [[f'fr3_joint{n}' for n in range(1, 12)]],
        [['waist', 'shoulder', 'elbow', 'forearm_roll', 'wrist_angle']],
        [[f'{side}_{n}' for n in ('s0', 's1', 'e0', 'e1', 'w0')] for side in ('left', 'right')],
    ],
)
def test_joints_published_in_alphabetical_order_are_put_from_base_to_tip(arms):
    names = sorted([*(name for arm in arms for name in arm), 'finger_joint1'])
    found = arms_of(find_joints([f'joint_states.position[{name}]' for name in names]))
    assert [[names[joint.columns['position']] for joint in arm] for arm in found] == arms


@pytest.mark.parametrize('given', [1, 2, 3])
def test_torques_are_linear_in_the_outputs_whichever_rates_are_given(given):
    times, q, v, a = motion(6)
    torque = 3 * np.cos(q[:, 1] + q[:, 2]) + np.sin(q[:, 1:4].sum(axis=1))
    torque += a[:, 1] + np.sign(v[:, 1]) + 0.5 * v[:, 1]
    order = np.argsort(UR)
    quantities = ['position', 'velocity', 'acceleration'][:given]
    stage = Arm([f'{quantity}[{UR[joint]}]' for quantity in quantities for joint in order])
    outputs = push_all(stage, np.hstack([x[:, order] for x in (q, v, a)[:given]]), times)
    assert len(outputs) == len(times) - 10 * (3 - given)
    assert outputs.shape[1] == len(set(stage.outputs))
    assert unexplained(outputs, torque[-len(outputs) :]) < 0.01
    assert stage.needs_seconds == (given < 3) and not stage.trouble()


def test_degrees_give_the_same_sines_and_friction_or_are_pointed_out():
    times, q, v, _ = motion(3, seconds=1)
    names, rows = ['q1', 'q2', 'q3', 'qd1', 'qd2', 'qd3'], np.hstack((q, v))
    expected = push_all(Arm(names), rows, times)[:, :15]
    for stage in (Arm(names, degrees=True), Arm([f'{name} (deg)' for name in names])):
        assert push_all(stage, np.degrees(rows), times)[:, :15] == pytest.approx(expected)
        assert not stage.trouble()
    unaware = Arm(names)
    push_all(unaware, np.degrees(rows), times)
    assert 'degrees' in unaware.trouble()


def test_speeds_alone_get_friction_and_acceleration():
    stage = Arm(['Speed_J0', 'Temperature_J0'])
    outputs = push_all(stage, np.array([[0.0, 30.0], [-1.0, 31.0]]), [0.0, 0.5])
    assert dict(zip(stage.outputs, outputs[0])) == pytest.approx(
        {'Speed_J0:friction': -1, 'Speed_J0': -1, 'Temperature_J0': 31, 'Speed_J0:rate': -2}
    )


def test_columns_without_a_usual_name_count_as_angles_and_it_says_so():
    assert 'all count as joint angles' in Arm(['a1', 'a2']).trouble()
    assert not Arm(['a1', 'a2', 'load'], columns=['a*']).trouble()


def test_it_beats_sines_and_accelerations_on_the_panda(shared_data):
    linear = {'models': ['linear'], 'linear.solver': 'rls'}
    plain, arm = shipped('arm_dynamics'), shipped('arm_auto', linear)
    assert protocols.panda(arm)['linear'] < 0.9 * protocols.panda(plain)['linear']


def test_it_helps_from_the_first_rows_of_sarcos_on(shared_data):
    plain, arm = (protocols.sarcos(shipped('sarcos', {'features': f})) for f in ([], ['arm']))
    assert arm['linear'] < plain['linear']
