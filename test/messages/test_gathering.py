"""Messages that are gathered into blocks read as they do one by one."""

import numpy as np
import pytest
from recordings.bag_making import STORE, build, header
from stream.recording_sink import RecordingSink

from robot_learning.messages.batch import Batch
from robot_learning.messages.gathering import Gatherer
from robot_learning.messages.topics import TopicReader, TopicRouter
from robot_learning.recordings.bags.message_types import MessageTypes
from robot_learning.recordings.bags.storage import Channel
from robot_learning.stream.wiring import Wiring

CHANNELS = [
    Channel('/joints', 'sensor_msgs/msg/JointState', 'cdr', ''),
    Channel('/pose', 'geometry_msgs/msg/PoseStamped', 'cdr', ''),
    Channel('/mode', 'std_msgs/msg/Int16', 'cdr', ''),
]
WIRINGS = [
    Wiring(['joints.position', 'pose.pose'], ['mode.data'], ['joints.effort']),
    Wiring(['pose.pose.position', 'mode.data', 'joints.position[b,c]'], ['pose.header.frame_id']),
]


def traffic(seed):
    """Runs of like messages, between which names, byte order and stamps change."""
    random = np.random.default_rng(seed)
    names, little, stamped = ['a', 'b'], True, True
    for number in range(900):
        if random.random() < 0.01:
            names = [['a', 'b'], ['b', 'a'], ['c', 'b'], ['a']][random.integers(4)]
            little, stamped = random.random(2) < 0.7
        head = header(number / 100)
        if not stamped:
            head.stamp.sec = head.stamp.nanosec = 0
        values, attitude = random.normal(size=len(names)), random.normal(size=4)
        pose = build(
            'geometry_msgs/Pose',
            build('geometry_msgs/Point', *random.normal(size=3)),
            build('geometry_msgs/Quaternion', *attitude / np.linalg.norm(attitude)),
        )
        channel = int(random.integers(3))
        message = [
            build('sensor_msgs/JointState', head, names, values, np.empty(0), -values),
            build('geometry_msgs/PoseStamped', head, pose),
            build('std_msgs/Int16', number // 50 - 3),
        ][channel]
        raw = bytes(STORE.serialize_cdr(message, message.__msgtype__, little_endian=bool(little)))
        yield number * 10**7, channel, raw[:5] if random.random() < 0.005 else raw


def readers(router):
    types = MessageTypes(None, of_json=pytest.fail)
    return [TopicReader(router, each.topic, types.schema(each), False) for each in CHANNELS]


@pytest.mark.parametrize('seed', range(3))
@pytest.mark.parametrize('wiring', WIRINGS)
def test_gathered_messages_read_as_single_ones(wiring, seed):
    messages, singly, gathered = list(traffic(seed)), RecordingSink(), RecordingSink()
    own = readers(TopicRouter(wiring, singly, '/'.__add__))
    for time, channel, raw in messages:
        own[channel].handle(raw, time / 1e9)

    gatherer = Gatherer(wiring, '/'.__add__)
    own = readers(gatherer.router)
    for first in range(0, len(messages), 400):
        gatherer.read(Batch.of(messages[first : first + 400]), own)
        gathered.take(gatherer.block())

    assert repr(gathered.pushes) == repr(singly.pushes)
    assert (gathered.skipped, set(gathered.warnings)) == (singly.skipped, set(singly.warnings))
    assert len(singly.pushes) > 900
