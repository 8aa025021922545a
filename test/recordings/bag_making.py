"""Small bags written by other libraries, for the tests of the readers."""

from pathlib import Path

import numpy as np
import pytest
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from stream.recording_sink import RecordingSink

from robot_learning.recordings import open_recording
from robot_learning.stream.wiring import Wiring

DATA = Path(__file__).parents[3] / 'shared' / 'data'
needs_data = pytest.mark.skipif(not DATA.is_dir(), reason=f'the public data is not in {DATA}')

START = 1_700_000_000
STORE = get_typestore(Stores.ROS2_HUMBLE)
WHEEL = 'uint8 id\nfloat32 slip\n'
DRIVE = 'std_msgs/Empty nothing\nbool on\nWheel[] wheels\n'
STORE.register(get_types_from_msg(WHEEL, 'acme/msg/Wheel'))
STORE.register(get_types_from_msg(DRIVE, 'acme/msg/Drive'))


def build(name, *fields):
    return STORE.types[name.replace('/', '/msg/')](*fields)


def header(time):
    stamp = build('builtin_interfaces/Time', START + int(time), round(time % 1 * 1e9))
    return build('std_msgs/Header', stamp, 'base')


def laser_scan(time, ranges):
    ranges, none = np.array(ranges, np.float32), np.empty(0, np.float32)
    return build('sensor_msgs/LaserScan', header(time), 0, 1, 0.1, 0, 0, 0.1, 9.0, ranges, none)


def counting(count, topic='/n', first=0):
    """Return messages at 100 Hz whose values count up."""
    return [(i / 100, topic, build('std_msgs/Float64', i)) for i in range(first, first + count)]


def ticks(time):
    return START * 10**9 + round(time * 1e9)


def write_bag(path, messages, storage='MCAP', compression=None):
    writer = rosbag2.Writer(path, version=8, storage_plugin=rosbag2.StoragePlugin[storage])
    if compression:
        writer.set_compression(rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD)
    with writer:
        kinds = {topic: message.__msgtype__ for _, topic, message in messages}
        links = {t: writer.add_connection(t, kind, typestore=STORE) for t, kind in kinds.items()}
        for time, topic, message in messages:
            writer.write(links[topic], ticks(time), STORE.serialize_cdr(message, kinds[topic]))
    return path


def write_mcap(path, messages, **options):
    from mcap.writer import Writer

    with path.open('wb') as file:
        writer = Writer(file, **options)
        writer.start('ros2')
        schema = writer.register_schema('std_msgs/msg/Float64', 'ros2msg', b'float64 data')
        channel = writer.register_channel('/n', 'cdr', schema)
        for time, _, message in messages:
            raw = bytes(STORE.serialize_cdr(message, message.__msgtype__))
            writer.add_message(channel, ticks(time), raw, ticks(time))
        writer.finish()
    return path


def write_ros1(path, messages, compression=None):
    writer = rosbag1.Writer(path)
    writer.chunk_threshold = 2000
    if compression:
        writer.set_compression(writer.CompressionFormat[compression])
    with writer:
        link = writer.add_connection('n', 'std_msgs/msg/Float64', typestore=STORE)
        for time, _, message in messages:
            writer.write(link, ticks(time), STORE.serialize_ros1(message, message.__msgtype__))
    return path


def play(path, wiring='n.data', **options):
    """Check that the outline announces what the blocks hold, and return their sink."""
    wiring = Wiring([wiring]) if isinstance(wiring, str) else wiring
    recording, peeked, sink, done = (
        open_recording(path, **options),
        RecordingSink(),
        RecordingSink(),
        [],
    )
    peeked.take(recording.outline(wiring))
    for block in recording.blocks(wiring):
        sink.take(block)
        done.append(block.done)
    assert (peeked.pushes, peeked.skipped) == ([], [])
    assert sorted(map(repr, peeked.connections)) == sorted(map(repr, sink.connections))
    assert done == sorted(done)
    assert done[-1] == 1
    return sink
