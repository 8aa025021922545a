"""The same messages in the same order give the same numbers, live or replayed."""

import csv
import sys

import numpy as np
import pytest
import yaml
from nodes.learner_rig import BURST, PATIENT, START, named
from rclpy.serialization import serialize_message
from ros_support import ROOT, nanoseconds
from rosbags import rosbag2
from rosbags.typesys import Stores, get_typestore
from sensor_msgs.msg import Imu, JointState
from std_msgs.msg import Int32, String

from robot_learning.simulation.robot import SimulatedRobot

TYPES = {'terrain': String, 'joint_states': JointState, 'imu/data': Imu}


def record(topic, seconds, message):
    stamp = START + round(seconds * 1e9)
    if topic != 'terrain':
        message.header.stamp.sec, message.header.stamp.nanosec = divmod(stamp, 10**9)
    return stamp, topic, serialize_message(message)


def stretch(start, terrain, imu, wheels):
    """Take rows that start with their time: six IMU values; two velocities and two efforts."""
    yield record('terrain', start - 1e-3, String(data=terrain))
    for seconds, *values in wheels.tolist():
        message = JointState(name=['left', 'right'], velocity=values[:2], effort=values[2:])
        yield record('joint_states', start + seconds - 1e-4, message)
    for seconds, *values in imu.tolist():
        message = Imu()
        gyro, force = message.angular_velocity, message.linear_acceleration
        gyro.x, gyro.y, gyro.z, force.x, force.y, force.z = values
        yield record('imu/data', start + seconds, message)


def simulated(request):
    for number, surface in enumerate(['grass', 'sand', 'grass']):
        drive = SimulatedRobot(surface=surface, seed=number).drive(10)
        wheels = np.column_stack([drive.time, drive.wheel_velocity, drive.wheel_effort])[::10]
        yield from stretch(10 * number, surface, np.column_stack([drive.time, drive.imu]), wheels)


def real(request):
    folder = request.getfixturevalue('shared_data') / 'borealtc'

    def first_seconds(path, *fields):
        table = np.genfromtxt(path, delimiter=',', names=True, max_rows=1200)
        rows = np.column_stack([table[field] for field in ('time', *fields)])
        return rows[rows[:, 0] < 12]

    for number, terrain in enumerate(['ASPHALT', 'SNOW', 'ICE']):
        run = min((folder / terrain).glob('imu_*.csv'))
        imu = first_seconds(run, 'wx', 'wy', 'wz', 'ax', 'ay', 'az')
        drive = run.with_name(run.name.replace('imu', 'pro'))
        wheels = first_seconds(drive, 'velL', 'velR', 'curL', 'curR')
        yield from stretch(20 * number, terrain, imu, wheels)


def write_bag(path, records):
    store = get_typestore(Stores.ROS2_HUMBLE)
    with rosbag2.Writer(path, version=8, storage_plugin=rosbag2.StoragePlugin.MCAP) as bag:
        links = {
            topic: bag.add_connection(
                f'/{topic}', f'{kind.__module__.split(".")[0]}/msg/{kind.__name__}', typestore=store
            )
            for topic, kind in TYPES.items()
        }
        for stamp, topic, raw in records:
            bag.write(links[topic], stamp, raw)


@pytest.mark.parametrize('drive', [simulated, pytest.param(real, marks=pytest.mark.long)])
def test_publishing_a_bag_gives_the_predictions_of_replay(ros, learner, tmp_path, request, drive):
    bag, config, out = tmp_path / 'bag', tmp_path / 'config.yaml', tmp_path / 'out.csv'
    write_bag(bag, sorted(drive(request)))
    terrain = yaml.safe_load((ROOT / 'config' / 'terrain.yaml').read_text())
    settings = terrain['/**']['ros__parameters'] | PATIENT
    settings['models'] = [*settings['models'], 'linear']
    settings['linear'] = {'targets': ['joint_states.effort'], 'solver': 'rls', 'alarm': True}
    config.write_text(yaml.safe_dump({'/**': {'ros__parameters': settings}}))
    command = sys.executable, '-m', 'robot_learning.cli', 'replay', config, bag, '--out', out
    replay = ros.run(*command)

    live = {m: learner.listen(JointState, f'{m}/prediction') for m in settings['models']}
    clusters = learner.listen(Int32, 'gmm/cluster')
    learner.start(settings)
    publishers = {f'/{topic}': ros.publisher(kind, topic) for topic, kind in TYPES.items()}
    with rosbag2.Reader(bag) as reader:
        for number, (connection, _, raw) in enumerate(reader.messages()):
            is_label = connection.topic == '/terrain'
            if is_label or number % BURST == 0:
                learner.await_delivery()
            publishers[connection.topic].publish(bytes(raw))
            if is_label:
                learner.await_delivery()

    assert replay.wait() == 0, replay.output
    rows = list(csv.DictReader(out.read_text().splitlines()))
    assert learner.metrics(lambda m: m['samples'] >= len(rows))['samples'] == len(rows) > 100
    for model in ('bayes', 'logistic'):
        expected = [row for row in rows if row[f'{model}.label']]
        answers = [message for message in live[model] if message.name]
        assert len(answers) == len(expected) > 50
        for row, message in zip(expected, answers):
            assert nanoseconds(message) / 1e9 == pytest.approx(float(row['time']), abs=2e-6, rel=0)
            assert named(message)[row[f'{model}.label']] == max(message.position)
            assert max(message.position) == pytest.approx(float(row[f'{model}.confidence']), 1e-9)
    expected = [row for row in rows if row['gmm.cluster']]
    assert [m.data for m in clusters if m.data >= 0] == [int(r['gmm.cluster']) for r in expected]
    for model in ('gmm', 'linear'):
        novelties = [named(m)['_novelty'] for m in live[model] if '_novelty' in m.name]
        expected = [float(row[f'{model}.novelty']) for row in rows if row[f'{model}.novelty']]
        # The last sample waits for a target that may yet come.
        assert novelties == pytest.approx(expected[: len(novelties)])
        assert len(novelties) >= len(expected) - 1 > 20
