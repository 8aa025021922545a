from math import inf, isnan, nan

import pytest
from stream.recording_sink import RecordingSink

from robot_learning import limits
from robot_learning.errors import RobotLearningError
from robot_learning.messages.schema import schema_of_class
from robot_learning.messages.topics import TopicRouter
from robot_learning.stream.wiring import Partial, Role, Wiring

serialization = pytest.importorskip('rclpy.serialization')
sensor = pytest.importorskip('sensor_msgs.msg')
std = pytest.importorskip('std_msgs.msg')


def feed(wiring, *messages):
    """Send messages on the topic `t`, and return the sink with its router."""
    sink = RecordingSink()
    wiring = Wiring([wiring]) if isinstance(wiring, str) else wiring
    sink.router = TopicRouter(wiring, sink, lambda topic: '/' + topic.lstrip('/'))
    handle = sink.router.handler('/t', schema_of_class(type(messages[0])))
    for received, message in enumerate(messages):
        handle(serialization.serialize_message(message), float(received))
    return sink


def joints(**efforts):
    return sensor.JointState(name=list(efforts), effort=[float(v) for v in efforts.values()])


def scan(ranges):
    return sensor.LaserScan(range_min=0.5, range_max=8.0, ranges=[float(r) for r in ranges])


def array(*values):
    return std.Float64MultiArray(data=[float(value) for value in values])


def test_neighbours_share_a_connection_and_the_leader_goes_last():
    inputs = ['t.angular_velocity.z', '/t.orientation.w', 'other', 't.orientation_covariance[4]']
    message = sensor.Imu()
    message.header.stamp.sec, message.header.stamp.nanosec = 5, 250_000_000
    message.header.frame_id = 'base'
    message.angular_velocity.z = 2.0
    sink = feed(Wiring(inputs, targets=['t.linear_acceleration.x']), message)
    assert [(role, columns) for role, _, columns in sink.connections] == [
        (Role.TARGET, ['t.linear_acceleration.x']),
        (Role.INPUT, inputs[3:]),
        (Role.INPUT, inputs[:2]),
    ]
    assert sink.pushes[-1] == (inputs[0], 5.25, 0.0, (2.0, 1.0))
    router = sink.router
    assert (router.topics, router.leading_topic, router.frame) == (['/t', '/other'], '/t', 'base')


def test_the_frame_follows_the_latest_message():
    messages = [sensor.Range(header=std.Header(frame_id=frame)) for frame in ('aa', 'bb')]
    assert feed('t.range', *messages).router.frame == 'bb'


def test_only_a_zero_stamp_is_warned_of():
    stamped, plain = feed('t.range', sensor.Range(), sensor.Range()), feed('t', std.Float32())
    assert (stamped.pushes[0][1], plain.pushes[0][1]) == (None, None)
    assert (len(stamped.warnings), plain.warnings) == (1, [])


@pytest.mark.parametrize('selector', ['t.effort[a,b]', 't.effort', 't'])
def test_names_are_matched_in_every_message(selector):
    sink = feed(selector, joints(a=1, b=2), joints(b=4, a=3), joints(a=5), joints(c=6), joints())
    *answers, silence = sink.values()
    assert sink.columns == ['t.effort[a]', 't.effort[b]']
    assert answers == [(1, 2), (3, 4), (5, None)]
    assert [type(answer) for answer in answers] == [tuple, tuple, Partial]
    assert [isnan(value) for value in silence] == [True, True]


def test_known_columns_complete_and_order_the_first_message():
    wiring = Wiring(['t.effort'], known_columns=['t.effort[b]', 't.effort[a]', 'u.x'])
    assert feed(wiring, joints(a=1)).values() == [(None, 1)]
    assert feed(wiring, joints(a=1, z=2, b=3)).values() == [(3, 1)]
    assert feed(wiring, joints(a=1, z=2)).columns == ['t.effort[a]', 't.effort[z]']


def test_a_column_of_another_learner_selects_itself():
    output = sensor.JointState(name=['j.effort[left]', '7', '0'], position=[1.0, 2.0, 3.0])
    whole = feed('t.position', output)
    assert [feed(column, output).values() for column in whole.columns] == [[(1,)], [(2,)], [(3,)]]


def test_joints_without_names_are_numbered():
    sink = feed('t.effort', sensor.JointState(effort=[1.0, 2.0]))
    assert (sink.columns, sink.values()) == (['t.effort[0]', 't.effort[1]'], [(1, 2)])


def test_a_misspelt_name_and_an_empty_array_are_explained():
    assert "Did you mean 'left'?" in feed('t.effort[lft]', joints(left=1)).router.problems()[0]
    assert 'empty' in feed('t.velocity', joints(left=1)).router.problems()[0]
    assert feed('t.effort[a,b]', joints(a=1), joints(b=1)).router.problems() == []


@pytest.mark.parametrize(
    ('selector', 'words'),
    [
        ('t.angular_velocty', "Did you mean 'angular_velocity'"),
        ('t.orientation.x.y', 'has no fields'),
        ('t.orientation[0]', 'not an array'),
        ('t.orientation_covariance[9]', 'has 9 values'),
        ('t.orientation_covariance[roll]', 'no names'),
        ('t.header.frame_id', 'no numbers'),
    ],
)
def test_a_wrong_field_is_refused_before_any_message(selector, words):
    router = TopicRouter(Wiring([selector]), RecordingSink(), str)
    with pytest.raises(RobotLearningError, match=words):
        router.handler('t', schema_of_class(sensor.Imu))


def test_labels_become_class_names():
    messages = [std.String(data='ice'), std.String(), std.Int8(data=-3), std.Bool(data=True)]
    messages += [std.Float32(data=3.0), std.Float64(data=nan)]
    labels = [feed(Wiring(['u'], labels=['t']), message).values()[0] for message in messages]
    assert labels == ['ice', '', '-3', 'true', '3', '']


def test_a_gate_is_one_number():
    assert feed(Wiring(['u'], gate='t.data'), std.Bool(data=True)).values() == [(1.0,)]
    with pytest.raises(RobotLearningError, match='takes one value'):
        feed(Wiring(['u'], gate='t.angular_velocity'), sensor.Imu())


def test_invalid_beams_never_cost_a_scan():
    message = scan([1, inf, -inf, nan, 0, 9])
    assert feed('t.ranges', message).values() == [(1, 8, 0.5, 8, 8, 8)]
    assert feed('t.ranges[2,0]', message).values() == [(0.5, 1)]


def test_scans_of_any_length_reduce_to_sectors():
    wiring = Wiring(['t.ranges'], sector_count=lambda column: 3)
    sink = feed(wiring, scan([3, 2, 0, 4, 7, 6, 5]), scan([1, 2, inf]), scan([1]))
    assert sink.columns == ['t.ranges[0]', 't.ranges[1]', 't.ranges[2]']
    assert sink.values()[:2] == [(2, 4, 5), (1, 2, 8)]
    assert all(map(isnan, sink.values()[2]))


@pytest.mark.parametrize('length', [2, 4])
def test_a_changing_length_points_to_the_remedy(length):
    with pytest.raises(RobotLearningError, match='`sectors` stage'):
        feed('t.ranges', scan([1] * 3), scan([1] * length))
    with pytest.raises(RobotLearningError, match='an index or a slice'):
        feed('t.data', array(1, 2, 3), array(*range(length)))


def test_an_index_or_slice_survives_a_changing_length():
    messages = array(1, 2, 3), array(4, 5, 6, 7), array(8)
    assert feed('t.data[-2:]', *messages).values()[:2] == [(2, 3), (6, 7)]
    for selector in ('t.data[:2]', 't.data[0,1]'):
        first, second, (kept, lost) = feed(selector, *messages).values()
        assert (first, second, kept, isnan(lost)) == ((1, 2), (4, 5), 8, True)


def test_too_many_columns_are_refused():
    with pytest.raises(RobotLearningError, match=f'limit of {limits.COLUMNS:,}'):
        feed('t.data', sensor.Image(data=bytes(1_000_000)))
