"""A sensor and a learner on two hosts, over a link that fails."""

import re
import signal
import sys

import pytest
from nodes.hosts import ADDRESSES, linked_hosts
from nodes.learner_rig import PATIENT

from robot_learning.nodes.middleware import is_fast_dds
from robot_learning.pipeline import Pipeline

pytestmark = pytest.mark.slow
ROBOT, LAPTOP = ADDRESSES
SETTINGS = {
    'inputs': ['imu/data.linear_acceleration'],
    'label': 'terrain.data',
    'models': ['bayes'],
}
WATCH = """
import sys, rclpy
from diagnostic_msgs.msg import DiagnosticArray
from sensor_msgs.msg import JointState
rclpy.init()
node = rclpy.create_node('watcher', namespace=sys.argv[1])
count = lambda m: print('learned', m.position[m.name.index('samples_learned')])
node.create_subscription(JointState, 'learner/metrics', count, 10)
report = lambda m: print(*(status.message for status in m.status))
node.create_subscription(DiagnosticArray, '/diagnostics', report, 10)
stamp = lambda m: print('at', m.header.stamp.sec + m.header.stamp.nanosec / 1e9)
node.create_subscription(JointState, 'learner/bayes/prediction', stamp, 1000)
rclpy.spin(node)
"""

LABELLER = """
import sys, time, rclpy
from std_msgs.msg import String
rclpy.init()
labels = rclpy.create_node('operator', namespace=sys.argv[1]).create_publisher(String, 'said', 1)
while not labels.get_subscription_count():
    time.sleep(0.05)
while True:
    labels.publish(String(data='mud'))
    time.sleep(0.2)
"""


@pytest.fixture
def hosts(ros):
    with linked_hosts(ros) as pair:
        yield pair


class Watcher:
    """Listens beside the learner, since the test's own node is on neither host."""

    def __init__(self, ros, host):
        self.process = ros.run(*host.prefix(ROBOT), sys.executable, '-c', WATCH, ros.namespace)

    def learned(self):
        return int(['0', *re.findall(r'learned (\d+)\.', self.process.output)][-1])

    def seconds_answered(self):
        stamps = re.findall(r'^at (\S+)\n', self.process.output, re.MULTILINE)
        return float(stamps[-1]) - float(stamps[0]) if stamps else 0.0


def start_learner(ros, host, path, **settings):
    settings = SETTINGS | PATIENT | {'model_file': str(path)} | settings
    return ros.start('learner', settings, prefix=host.prefix(ROBOT))


def test_a_cut_link_costs_no_model_and_no_restart(hosts, ros, tmp_path):
    robot, laptop = hosts
    sensor = ros.start('simulated_sensor', {'surface': 'sand'}, prefix=robot.prefix(LAPTOP))
    learner = start_learner(ros, laptop, tmp_path / 'model.npz', max_age=1)
    watcher = Watcher(ros, laptop)
    ros.wait_for(lambda: watcher.learned() > 50)
    seen = len(watcher.process.output)
    assert robot.ip('link set wire down')
    ros.wait_for(lambda: watcher.process.output[seen:].count('has been silent') >= 2)
    before = watcher.learned()
    assert robot.ip('link set wire up')
    ros.wait_for(lambda: watcher.learned() > before + 100)
    assert (sensor.stop(), learner.stop()) == (0, 0)
    model = Pipeline.load(tmp_path / 'model.npz')
    assert (model.samples_learned > before + 100, model.classes) == (True, [['sand']])
    assert 'afresh' not in learner.output


@pytest.mark.long
def test_two_per_cent_of_lost_packets_cost_under_a_tenth_of_the_teaching(hosts, ros, tmp_path):
    robot, laptop = hosts
    ros.start('simulated_sensor', {'surface': 'sand'}, prefix=robot.prefix(LAPTOP))
    learner = start_learner(
        ros,
        laptop,
        tmp_path / 'model.npz',
        inputs=['imu/data.linear_acceleration', 'joint_states.velocity'],
        features=['window'],
        window={'seconds': 1.0, 'every': 0.1},
        max_age=2,
    )
    watcher = Watcher(ros, laptop)
    ros.wait_for(lambda: watcher.learned() and watcher.seconds_answered())
    before, start = watcher.learned(), watcher.seconds_answered()
    for host in hosts:
        host.lose(2)
    ros.wait_for(lambda: watcher.seconds_answered() > start + 15)
    assert learner.stop() == 0
    # On a clean link, each `every` of the stamps gives one sample to learn.
    clean = (watcher.seconds_answered() - start) / 0.1
    assert Pipeline.load(tmp_path / 'model.npz').samples_learned - before >= 0.9 * clean
    assert 'jumped back' not in learner.output


@pytest.mark.long
def test_a_learner_starts_afresh_when_its_address_appears_and_when_it_changes(hosts, ros):
    robot, laptop = hosts
    assert laptop.ip('address flush dev wire')
    ros.start('simulated_sensor', {'surface': 'sand'}, prefix=robot.prefix(LAPTOP))
    learner = start_learner(ros, laptop, '')
    ros.wait_for(lambda: 'Nothing publishes' in learner.output)
    assert laptop.ip(f'address add {LAPTOP}/29 dev wire')
    watcher = Watcher(ros, laptop)
    ros.wait_for(lambda: watcher.learned() > 50)
    watcher.process.stop()

    assert laptop.ip('address flush dev wire') and laptop.ip('address add 192.0.2.3/29 dev wire')
    ros.wait_for(lambda: learner.output.count('Starting afresh') == 2)
    ros.wait_for(lambda: 'Carrying on' in learner.output)
    assert int(re.findall(r'Carrying on with (\d+) samples', learner.output)[0]) > 50
    watcher = Watcher(ros, laptop)
    ros.wait_for(lambda: watcher.learned() > 50)
    assert learner.stop() == 0


@pytest.mark.long
def test_links_come_and_go_beside_a_local_sensor_and_the_label_holds(hosts, ros, tmp_path):
    _, robot = hosts
    assert robot.ip('address flush dev wire')
    ros.start('simulated_sensor', {'surface': 'sand'}, prefix=robot.prefix())
    learner = start_learner(ros, robot, tmp_path / 'model.npz', label='said.data')
    watcher = Watcher(ros, robot)
    labeller = ros.run(*robot.prefix(), sys.executable, '-c', LABELLER, ros.namespace)
    ros.wait_for(lambda: "teaching 'mud'" in watcher.process.output)
    labeller.stop()
    # A learner that has never heard its sensor starts afresh for any new address.
    ros.wait_for(watcher.learned)

    def goes_on(seconds):
        """Counted in reports, of which there is one a second."""
        seen, answered = len(watcher.process.output), watcher.seconds_answered()
        ros.wait_for(lambda: watcher.process.output[seen:].count("teaching 'mud'") >= seconds)
        ros.wait_for(lambda: watcher.seconds_answered() > answered + seconds)

    assert robot.ip('link add docker0 type veth peer name guest') and robot.ip('link set guest up')
    assert robot.ip('address add 172.17.0.1/16 dev docker0') and robot.ip('link set docker0 up')
    goes_on(3)
    assert 'afresh' not in learner.output
    assert robot.ip(f'address add {LAPTOP}/29 dev wire')
    # Cyclone DDS would lose the sensor by a restart.
    if is_fast_dds():
        ros.wait_for(lambda: 'Loaded' in learner.output)
    goes_on(3)
    assert robot.ip('address flush dev wire') and robot.ip('link delete docker0')
    goes_on(2)
    assert learner.output.count('afresh') == is_fast_dds()
    assert learner.stop() == 0


def test_a_learner_whose_address_is_gone_saves_and_stops(hosts, ros, tmp_path):
    _, robot = hosts
    ros.start('simulated_sensor', {'surface': 'sand'}, prefix=robot.prefix())
    learner = start_learner(ros, robot, tmp_path / 'model.npz')
    watcher = Watcher(ros, robot)
    ros.wait_for(watcher.learned)
    watcher.process.stop()
    assert robot.ip('address flush dev wire')
    assert learner.stop(signal.SIGTERM) == 0
    assert Pipeline.load(tmp_path / 'model.npz').samples_learned
