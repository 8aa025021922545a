import random
import shutil
import sqlite3
import tracemalloc
from contextlib import closing

import pytest
from mcap.writer import CompressionType
from recordings.bag_making import (
    DATA,
    DRIVE,
    START,
    STORE,
    WHEEL,
    build,
    counting,
    needs_data,
    play,
    ticks,
    write_bag,
    write_mcap,
    write_ros1,
)
from rosbags.highlevel import AnyReader
from stream.recording_sink import RecordingSink

from robot_learning.errors import RobotLearningError
from robot_learning.recordings import open_recording
from robot_learning.stream.wiring import Wiring

WRITERS = {
    'mcap zstd': lambda path, m: write_mcap(path / 'a.mcap', m, chunk_size=2000),
    'mcap lz4': lambda path, m: write_mcap(
        path / 'a.mcap', m, chunk_size=2000, compression=CompressionType.LZ4
    ),
    'mcap one chunk': lambda path, m: write_mcap(
        path / 'a.mcap', m, compression=CompressionType.NONE
    ),
    'mcap no chunks': lambda path, m: write_mcap(path / 'a.mcap', m, use_chunking=False),
    'sqlite': lambda path, m: next(write_bag(path / 'a', m, 'SQLITE3').glob('*.db3')),
    'ros1': lambda path, m: write_ros1(path / 'a.bag', m),
    'ros1 bz2': lambda path, m: write_ros1(path / 'a.bag', m, 'BZ2'),
    'ros1 lz4': lambda path, m: write_ros1(path / 'a.bag', m, 'LZ4'),
}


def numbers(sink):
    return [value for (value,) in sink.values()]


@pytest.mark.parametrize('kind', WRITERS)
def test_pushes_follow_record_time(tmp_path, kind):
    messages = counting(500)
    random.Random(0).shuffle(messages)
    sink = play(WRITERS[kind](tmp_path, messages))
    assert numbers(sink) == list(range(500))
    assert sink.pushes[150][1:3] == (None, pytest.approx(START + 1.5, abs=1e-6))
    assert sink.warnings == []


@pytest.mark.parametrize('kind', WRITERS)
def test_a_file_cut_short_gives_what_came_before_the_cut(tmp_path, kind):
    path = WRITERS[kind](tmp_path, counting(3000))
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    sink = play(path)
    assert len(sink.pushes) > 900
    assert numbers(sink) == list(range(len(sink.pushes)))
    assert 'cut short' in sink.warnings[0]


@pytest.mark.parametrize('kind', WRITERS)
def test_damage_gives_data_or_a_message(tmp_path, kind):
    path, rng = WRITERS[kind](tmp_path, counting(100)), random.Random(0)
    whole, gave_data = path.read_bytes(), 0
    for _ in range(60):
        start = rng.randrange(len(whole))
        path.write_bytes(whole[:start] + rng.randbytes(8) + whole[start + 8 :])
        try:
            gave_data += bool(play(path).pushes)
        except RobotLearningError:
            continue
    assert gave_data > 10


@pytest.mark.parametrize('storage', ['MCAP', 'SQLITE3'])
@pytest.mark.parametrize('compression', ['FILE', 'MESSAGE'])
def test_compressed_bags(tmp_path, storage, compression):
    path = write_bag(tmp_path / 'bag', counting(20), storage, compression)
    assert numbers(play(path)) == list(range(20))


def test_split_files_without_metadata_are_merged(tmp_path):
    messages = counting(90)
    for name, part in {
        'b_10': messages[60:],
        'b_2': messages[1:60:2],
        'b_1': messages[:60:2],
    }.items():
        write_mcap(tmp_path / f'{name}.mcap', part)
    (tmp_path / 'b_11.mcap').touch()
    sink = play(tmp_path)
    assert numbers(sink) == list(range(90))
    assert 'metadata.yaml' in sink.warnings[0]
    assert 'b_11.mcap is empty' in sink.warnings[1]


def test_messages_left_in_the_write_ahead_log_are_used(tmp_path):
    path = WRITERS['sqlite'](tmp_path, counting(2))
    raw = bytes(STORE.serialize_cdr(build('std_msgs/Float64', 2), 'std_msgs/msg/Float64'))
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        database.execute('PRAGMA journal_mode = WAL')
        database.execute('INSERT INTO messages VALUES (9, 1, ?, ?)', (ticks(1), raw))
        crashed = shutil.copytree(path.parent, tmp_path / 'crashed')
    before = {file: file.read_bytes() for file in crashed.iterdir()}
    assert numbers(play(crashed)) == [0, 1, 2]
    assert {file: file.read_bytes() for file in crashed.iterdir()} == before


def test_custom_types_come_from_the_bag_or_from_msg_files(tmp_path):
    wheels = [build('acme/Wheel', 1, 0.5), build('acme/Wheel', 2, 0.25)]
    drive = build('acme/Drive', build('std_msgs/Empty'), True, wheels)
    path = write_bag(tmp_path / 'bag', [*counting(1), (0, '/drive', drive)], 'SQLITE3')
    assert play(path, 'drive').values() == [(1, 1, 0.5, 2, 0.25)]

    with closing(sqlite3.connect(next(path.glob('*.db3')))) as database:
        database.execute('DROP TABLE message_definitions')
    assert numbers(play(path)) == [0]
    with pytest.raises(RobotLearningError, match=r'Drive\.msg with --msg-dir'):
        play(path, 'drive')
    (tmp_path / 'Drive.msg').write_text(DRIVE)
    (tmp_path / 'Wheel.msg').write_text(WHEEL)
    assert play(path, 'drive.wheels.slip', definitions=tmp_path).values() == [(0.5, 0.25)]
    (tmp_path / 'Wheel.msg').write_text(WHEEL + 'float64 added_later')
    sink = RecordingSink()
    sink.take(open_recording(path, definitions=tmp_path).outline(Wiring(['drive.on'])))
    assert 'does not match' in sink.warnings[0]


@pytest.mark.parametrize(
    ('selector', 'options'),
    [
        ('/robot/brain/n', {}),
        ('brain/n', {'node': '/robot/learner'}),
        ('~/n', {'node': '/robot/brain'}),
        ('in', {'node': '/robot/learner', 'remaps': {'/robot/in': 'brain/n'}}),
    ],
)
def test_topics_resolve_as_in_a_node(tmp_path, selector, options):
    sink = play(write_bag(tmp_path / 'bag', counting(1, '/robot/brain/n')), selector, **options)
    assert sink.columns == [f'{selector}.data']


def test_an_absent_input_is_an_error_and_an_absent_label_a_warning(tmp_path):
    path = write_bag(tmp_path / 'bag', counting(2, '/speed'))
    with pytest.raises(RobotLearningError, match="Did you mean '/speed'"):
        play(path, 'sped.data')
    sink = play(path, Wiring(['speed'], labels=['terrain.data']))
    assert (len(sink.connections), len(sink.pushes)) == (1, 2)
    assert 'no topic /terrain' in sink.warnings[0]


def test_a_wrong_path_is_explained(tmp_path):
    (tmp_path / 'drive.mcap').write_text('not a bag')
    (tmp_path / 'folder').mkdir()
    for name, words in [
        ('driv.mcap', 'Did you'),
        ('drive.mcap', 'not in a bag'),
        ('folder', 'no .mcap'),
    ]:
        with pytest.raises(RobotLearningError, match=words):
            open_recording(tmp_path / name)


def test_memory_does_not_grow_with_length(tmp_path, monkeypatch):
    monkeypatch.setattr('robot_learning.messages.gathering.BLOCK_ROWS', 300)
    peaks = []
    for count in (1000, 10_000):
        recording = open_recording(
            write_mcap(tmp_path / 'a.mcap', counting(count), chunk_size=20_000)
        )
        recording.outline(Wiring(['n']))
        tracemalloc.start()
        assert sum(map(len, recording.blocks(Wiring(['n'])))) == count
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.5 * peaks[0]


@needs_data
@pytest.mark.parametrize('name', ['husky_ros1.bag', 'simulated_jazzy_mcap'])
def test_real_bags_agree_with_rosbags(name):
    expected = []
    with AnyReader([DATA / 'bags' / name]) as reader:
        for link, time, raw in reader.messages(reader.topics['/imu/data'].connections):
            imu = reader.deserialize(raw, link.msgtype)
            stamp = imu.header.stamp.sec + imu.header.stamp.nanosec / 1e9
            expected.append((stamp, time / 1e9, (imu.linear_acceleration.z,)))
    sink = play(DATA / 'bags' / name, 'imu/data.linear_acceleration.z')
    assert [push[1:] for push in sink.pushes] == expected


@needs_data
def test_real_bags_explain_an_empty_result():
    with pytest.raises(RobotLearningError, match='no readable message on /rosout'):
        play(DATA / 'bags/empty', 'rosout.level')
    with pytest.raises(RobotLearningError, match="Did you mean 'fer_joint"):
        play(DATA / 'bags/panda.db3', 'joint_states.effort[fer_jont1]')


def test_an_idl_definition_may_include_others(tmp_path):
    from mcap.writer import Writer

    line = '=' * 80
    definition = (
        f'{line}\nIDL: rover/msg/Steer\n// generated\n#include "rover/msg/Angle.idl"\n\n'
        'module rover { module msg { struct Steer { rover::msg::Angle angle; }; }; };\n'
        f'{line}\nIDL: rover/msg/Angle\n'
        'module rover { module msg { struct Angle { float degrees; }; }; };\n'
    )
    with (tmp_path / 'idl.mcap').open('wb') as file:
        writer = Writer(file)
        writer.start('ros2')
        schema = writer.register_schema('rover/msg/Steer', 'ros2idl', definition.encode())
        writer.add_message(writer.register_channel('/n', 'cdr', schema), 1, b'\0\1\0\0\0\0\0?', 1)
        writer.finish()
    sink = play(tmp_path / 'idl.mcap', 'n')
    assert (sink.columns, sink.values(), sink.warnings) == (['n.angle.degrees'], [(0.5,)], [])


def test_a_bag_starts_with_its_first_message_on_any_topic(tmp_path):
    path = write_bag(tmp_path / 'bag', [*counting(1, '/early'), *counting(2, first=50)])
    assert open_recording(path).start(Wiring(['n.data'])) == START
