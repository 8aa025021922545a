"""Values that travel beside their names, and those that an Imu says it does not have."""

from math import isnan

import numpy as np
import pytest
from recordings.bag_making import STORE, build, header, play, write_bag
from rosbags.typesys import get_types_from_msg

from robot_learning.stream.wiring import Wiring

for name, text in {
    'InterfaceValue': 'string[] interface_names\nfloat64[] values',
    'Dynamic': 'string[] joint_names\nInterfaceValue[] interface_values',
    'Controller': 'string[] joint_names\ntrajectory_msgs/JointTrajectoryPoint feedback',
    'Dof': 'string name\nfloat64 error',
    'Dofs': 'Dof[] dof_states',
}.items():
    STORE.register(get_types_from_msg(text, f'control/msg/{name}'))

NONE = np.empty(0)


def point(joints):
    values, at = np.array(list(joints.values()), float), build('builtin_interfaces/Duration', 0, 0)
    return build('trajectory_msgs/JointTrajectoryPoint', values, NONE, NONE, NONE, at)


def dynamic(joints):
    def interfaces(value, order):
        names, values = ['current', 'heat'][::order], np.array([value, 40.0][::order])
        return build('control/InterfaceValue', names, values)

    values = [interfaces(value, order) for value, order in zip(joints.values(), (1, -1))]
    return build('control/Dynamic', list(joints), values)


def controller(joints):
    return build('control/Controller', list(joints), point(joints))


def trajectory(joints):
    return build('trajectory_msgs/JointTrajectory', header(1), list(joints), [point(joints)] * 2)


def dofs(joints):
    return build('control/Dofs', [build('control/Dof', *pair) for pair in joints.items()])


def read(tmp_path, messages, selector, **wiring):
    path = write_bag(tmp_path / 'bag', [(i / 10, '/t', each) for i, each in enumerate(messages)])
    sink = play(path, Wiring([selector], **wiring))
    return sink.columns, [tuple(row) for row in sink.values()]


@pytest.mark.parametrize(
    ('make', 'selector', 'column'),
    [
        (dynamic, 't.interface_values.values[current]', 't.interface_values[{}].values[current]'),
        (controller, 't.feedback.positions', 't.feedback.positions[{}]'),
        (controller, 't.feedback.positions[lift,wrist]', 't.feedback.positions[{}]'),
        (trajectory, 't.points[0].positions', 't.points[0].positions[{}]'),
        (dofs, 't.dof_states', 't.dof_states[{}].error'),
    ],
)
def test_values_are_found_by_name_in_any_order(tmp_path, make, selector, column):
    messages = make({'lift': 1, 'wrist': 2}), make({'wrist': 4, 'lift': 3})
    columns, values = read(tmp_path, messages, selector)
    assert columns == [column.format('lift'), column.format('wrist')]
    assert values == [(1, 2), (3, 4)]


def test_the_points_of_a_trajectory_do_not_take_its_joints_names(tmp_path):
    columns, _ = read(tmp_path, [trajectory({'lift': 1, 'wrist': 2})], 't.points.positions[lift]')
    assert columns == ['t.points[0].positions[lift]', 't.points[1].positions[lift]']


def test_a_model_that_was_taught_positions_gets_them(tmp_path):
    taught = ['t.feedback.positions[0]', 't.feedback.positions[1]']
    message = controller({'lift': 1, 'wrist': 2})
    assert read(tmp_path, [message], 't.feedback', known_columns=taught) == (taught, [(1, 2)])


def imu(variance):
    vector, plain = build('geometry_msgs/Vector3', 1, 2, 3), np.zeros(9)
    attitude = build('geometry_msgs/Quaternion', 0, 0, 0, 1)
    covariance = np.array([variance, *plain[1:]])
    return build('sensor_msgs/Imu', header(1), attitude, covariance, vector, plain, vector, plain)


def test_what_an_imu_does_not_measure_is_missing(tmp_path):
    variances = [0.1] * 20 + [-1] * 20 + [0, -0.0, -np.nan]
    _, values = read(tmp_path, map(imu, variances), 't.orientation.w')
    assert [isnan(w) for (w,) in values] == [variance < 0 for variance in variances]


def test_a_whole_imu_is_what_it_measures(tmp_path):
    _, values = read(tmp_path, [imu(-1), imu(0.1)], 't')
    assert values == [(1, 2, 3, 1, 2, 3)] * 2
