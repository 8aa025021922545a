"""Frames, ranges and quaternions, read as ROS means them."""

from math import inf, isnan, nan

import numpy as np
import pytest
from recordings.bag_making import STORE, build, header, laser_scan, play, write_bag
from rosbags.typesys import get_types_from_msg

from robot_learning.errors import RobotLearningError
from robot_learning.recordings import open_recording
from robot_learning.stream.wiring import Wiring

STORE.register(get_types_from_msg('float32[4] q', 'px4_msgs/msg/VehicleAttitude'))
STORE.register(get_types_from_msg('float32[4] q', 'acme/msg/Joints'))
STORE.register(get_types_from_msg('float32 current\nstring name', 'acme/msg/Motor'))


@pytest.fixture
def bag(tmp_path):
    def write(*messages):
        path = tmp_path / f'bag{len(list(tmp_path.iterdir()))}'
        return write_bag(path, [(i / 10, '/t', message) for i, message in enumerate(messages)])

    return write


def framed(frame):
    result = header(1)
    result.frame_id = frame
    return result


def sonar(distance, frame='base', least=0.25, most=4.0):
    return build('sensor_msgs/Range', framed(frame), 0, 0.1, least, most, distance)


def tf(**positions):
    upright = build('geometry_msgs/Quaternion', 0, 0, 0, 1)
    transforms = [
        build(
            'geometry_msgs/TransformStamped',
            framed('odom'),
            frame,
            build('geometry_msgs/Transform', build('geometry_msgs/Vector3', x, 0, 0), upright),
        )
        for frame, x in positions.items()
    ]
    return build('tf2_msgs/TFMessage', transforms)


def joints(**positions):
    values, none = np.array(list(positions.values()), float), np.empty(0)
    return build('sensor_msgs/JointState', header(1), list(positions), values, none, none)


def offered(path):
    (stream,) = open_recording(path).survey().streams
    return {s.selector: [(c.low, c.high) for c in s.columns] for s in stream.selections}


@pytest.mark.parametrize(
    ('make', 'mixing', 'picking'),
    [
        (
            lambda name, x: tf(**{name: x}),
            't.transforms[0].transform.translation.x',
            't.transforms[aft].transform.translation.x',
        ),
        (lambda name, x: sonar(x, '/' + name), 't.range', 't[aft].range'),
        (lambda name, x: build('acme/Motor', x, name), 't.current', 't[aft].current'),
        (lambda name, x: joints(**{name: x}), 't.position[0]', 't.position[aft]'),
    ],
)
def test_sources_that_take_turns_are_named_and_one_can_be_picked(bag, make, mixing, picking):
    path = bag(*[make('bow', 1), make('aft', 2), make('top', 3)] * 3)
    (warning,) = play(path, mixing).warnings
    assert 'bow, aft, top' in warning
    assert repr(picking.replace('aft', 'bow')) in warning
    picked = play(path, picking)
    assert (picked.columns, picked.values(), picked.warnings) == ([picking], [(2,)] * 3, [])
    with pytest.raises(RobotLearningError, match="Did you mean 'aft'"):
        play(path, picking.replace('aft', 'aftt'))


def test_a_frame_that_is_renamed_once_takes_no_turns(bag):
    assert play(bag(sonar(1, 'a'), sonar(1, 'b'), sonar(1, 'b')), 't.range').warnings == []


def test_scans_of_two_frames_are_two_inputs(bag):
    front, rear = laser_scan(1, [1, 2]), laser_scan(1, [3, 4, 5])
    rear.header.frame_id = 'rear'
    sink = play(bag(rear, front, rear), Wiring(['t[base].ranges', 't[rear].ranges']))
    assert sink.values() == [(3, 4, 5), (1, 2), (3, 4, 5)]


def test_transforms_are_found_wherever_a_message_has_them(bag):
    path = bag(tf(a=1, b=2), tf(c=9), tf(c=9, b=4, a=3), tf(b=5))
    sink = play(path, 't.transforms[a,b].transform.translation.x')
    assert sink.values() == [(1, 2), (3, 4), (None, 5)]
    with pytest.raises(RobotLearningError, match=r"by name, as in 't.transforms\[c\]'"):
        play(path, 't.transforms')


def test_a_survey_keeps_the_sources_apart(bag):
    sonars = offered(bag(sonar(1, 'left'), sonar(3, 'right'), sonar(2, 'left')))
    assert (sonars['t[left].range'], sonars['t[right].range']) == ([(1, 2)], [(3, 3)])
    assert offered(bag(tf(a=1), tf(b=5, a=2)))['t.transforms[b]'][0] == (5, 5)
    shared = offered(bag(joints(elbow=1), joints(finger=2)))
    assert shared['t.position[elbow,finger]'] == [(1, 1), (2, 2)]


def test_a_range_follows_rep_117(bag):
    *ranges, (error,) = play(bag(*map(sonar, [1, inf, -inf, 5, nan])), 't.range').values()
    assert (ranges, isnan(error)) == ([(1,), (4,), (0.25,), (4,)], True)
    switch = bag(sonar(-inf, least=1, most=1), sonar(inf, least=1, most=1), sonar(7, most=0))
    assert play(switch, 't.range').values() == [(0,), (1,), (7,)]


@pytest.mark.parametrize('sectors', [0, 2])
def test_a_scan_in_which_every_beam_failed_is_missing(bag, sectors):
    scans = [[nan] * 2, [0, nan], [inf, nan], [nan, 2]]
    path = bag(*(laser_scan(1, ranges) for ranges in scans))
    values = play(path, Wiring(['t.ranges'], sector_count=lambda column: sectors)).values()
    assert np.isnan(values[:2]).all()
    assert values[2:] == [(9, 9), (9, 2)]


@pytest.mark.parametrize(
    ('make', 'part'),
    [
        (lambda q: build('geometry_msgs/Quaternion', *q), 't.x'),
        (lambda q: build('px4_msgs/VehicleAttitude', q.astype(np.float32)), 't.q[0]'),
    ],
)
def test_q_and_minus_q_read_the_same(bag, make, part):
    attitudes = np.random.default_rng(0).normal(size=(40, 4))
    attitudes /= np.linalg.norm(attitudes, axis=1, keepdims=True)
    negated = bag(*map(make, -attitudes))
    values = np.array(play(bag(*map(make, attitudes)), 't').values())
    assert np.abs((values * attitudes).sum(axis=1)) == pytest.approx(1)
    assert np.array_equal(play(negated, 't').values(), values)
    assert np.array_equal(play(negated, part).values(), values[:, :1])
    as_sent = play(negated, Wiring(['t'], align_quaternions=False)).values()
    assert np.allclose(as_sent, -attitudes)


@pytest.mark.parametrize('half_turn', [(1, 0, 0), (0, 1, 0), (0, 0, 1), (0.707, -0.707, 0)])
def test_noise_about_a_half_turn_flips_nothing(bag, half_turn):
    noisy = [build('geometry_msgs/Quaternion', *half_turn, w) for w in (0.02, -0.02)]
    first, second = play(bag(*noisy), 't').values()
    assert first[:3] == second[:3]


def test_four_joints_are_no_quaternion(bag):
    assert play(bag(build('acme/Joints', np.full(4, -0.5, np.float32))), 't').values() == [
        (-0.5,) * 4
    ]
