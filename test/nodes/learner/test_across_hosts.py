"""A sensor and a learner in two network namespaces, whose only link is to each other."""

import re
import shutil
import subprocess
import sys

import pytest
from nodes.learner_rig import PATIENT

from robot_learning.pipeline import Pipeline

ADDRESSES = '192.0.2.1', '192.0.2.2'
# With a shared /dev/shm or machine id, DDS would take the two for one host and bypass the link.
BOOT = """
mount -t tmpfs shm /dev/shm && ip link set lo up || exit
if [ -e /etc/machine-id ]; then
  tr -d - </proc/sys/kernel/random/uuid >/dev/shm/id && mount --bind /dev/shm/id /etc/machine-id
fi
echo up && exec cat
"""
WATCH = """
import sys, rclpy
from diagnostic_msgs.msg import DiagnosticArray
from sensor_msgs.msg import JointState
rclpy.init()
node = rclpy.create_node('watcher', namespace=sys.argv[1])
count = lambda m: print('learned', m.position[m.name.index('samples_learned')])
node.create_subscription(JointState, 'learner/metrics', count, 10)
node.create_subscription(DiagnosticArray, '/diagnostics', lambda m: print(m.status[0].message), 10)
rclpy.spin(node)
"""


class Host:
    def __init__(self):
        self.process = subprocess.Popen(
            ['unshare', '--net', '--mount', 'sh', '-c', BOOT],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        if (said := self.process.stdout.readline().strip()) != 'up':
            self.process.communicate()
            pytest.skip(f'network namespaces cannot be made here: {said}')
        self.enter = ['nsenter', '--target', str(self.process.pid), '--net', '--mount']

    def ip(self, command):
        return subprocess.run([*self.enter, 'ip', *command.split()]).returncode == 0

    def is_linked(self):
        return b'state UP' in subprocess.check_output([*self.enter, 'ip', 'link', 'show', 'wire'])


@pytest.fixture
def hosts():
    if not all(map(shutil.which, ('ip', 'unshare', 'nsenter'))):
        pytest.skip('network namespaces need iproute2 and util-linux')
    pair = Host(), Host()
    try:
        if not pair[0].ip(f'link add wire type veth peer name wire netns {pair[1].process.pid}'):
            pytest.skip('this kernel makes no veth links')
        for host, address in zip(pair, ADDRESSES):
            assert host.ip(f'address add {address}/30 dev wire') and host.ip('link set wire up')
        yield pair
    finally:
        for host in pair:
            host.process.communicate()


def test_a_cut_link_costs_no_model_and_no_restart(hosts, ros, tmp_path):
    robot, laptop = (
        [*host.enter, 'env', '-u', 'ROS_LOCALHOST_ONLY', f'ROS_STATIC_PEERS={other}']
        for host, other in zip(hosts, reversed(ADDRESSES))
    )
    settings = {
        'inputs': ['imu/data.linear_acceleration'],
        'label': 'terrain.data',
        'models': ['bayes'],
        'model_file': str(tmp_path / 'model.npz'),
    }
    # Fast DDS uses only interfaces that run when it starts, and a new link takes up to a second.
    ros.wait_for(lambda: all(host.is_linked() for host in hosts))
    sensor = ros.start('simulated_sensor', {'surface': 'sand'}, prefix=robot)
    learner = ros.start('learner', settings | PATIENT | {'max_age': 1}, prefix=laptop)
    watcher = ros.run(*laptop, sys.executable, '-c', WATCH, ros.namespace)

    def learned():
        return int(['0', *re.findall(r'learned (\d+)\.', watcher.output)][-1])

    ros.wait_for(lambda: learned() > 50)
    seen = len(watcher.output)
    assert hosts[0].ip('link set wire down')
    ros.wait_for(lambda: watcher.output[seen:].count('has been silent') >= 2)
    before = learned()
    assert hosts[0].ip('link set wire up')
    ros.wait_for(lambda: learned() > before + 100)
    assert (sensor.stop(), learner.stop()) == (0, 0)
    model = Pipeline.load(tmp_path / 'model.npz')
    assert (model.trainer.samples > before + 100, model.classes) == (True, [['sand']])
