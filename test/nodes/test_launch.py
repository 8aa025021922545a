import os
import re
import signal
import sys

import pytest
from lifecycle_msgs.srv import GetState
from ros_support import ROOT
from sensor_msgs.msg import JointState

from robot_learning.simulation.robot import SimulatedRobot
from robot_learning.simulation.serial_board import SerialBoard

pytest.importorskip('launch_ros', reason='launch_ros comes only with a ROS distribution')

LAUNCH = """
import sys
from ros2launch.api import launch_a_launch_file
sys.exit(launch_a_launch_file(launch_file_path=sys.argv[1], launch_file_arguments=sys.argv[2:]))
"""


@pytest.fixture
def launch(ros, tmp_path, monkeypatch):
    """Launch from this checkout, through a prefix that is laid out like an installed package."""
    index = tmp_path / 'share' / 'ament_index' / 'resource_index' / 'packages'
    index.mkdir(parents=True)
    (index / 'robot_learning').touch()
    (tmp_path / 'lib').mkdir()
    (tmp_path / 'lib' / 'robot_learning').symlink_to(ROOT / 'scripts')
    monkeypatch.setenv('AMENT_PREFIX_PATH', str(tmp_path), prepend=os.pathsep)
    monkeypatch.setenv('PATH', os.path.dirname(sys.executable), prepend=os.pathsep)
    monkeypatch.setenv('HOME', str(tmp_path))

    def start(file, **arguments):
        pairs = [f'{key}:={value}' for key, value in arguments.items()]
        path = ROOT / 'launch' / f'{file}.launch.py'
        return ros.run(sys.executable, '-c', LAUNCH, path, f'namespace:={ros.namespace}', *pairs)

    return start


@pytest.fixture
def config(tmp_path):
    path = tmp_path / 'config.yaml'
    path.write_text('/**: {ros__parameters: {inputs: [serial.position], models: [gmm]}}')
    return path


def test_learner_takes_config_namespace_and_sim_time(ros, launch, config):
    launch('learner', config=config, use_sim_time='true')
    assert ros.get_parameter('learner', 'inputs') == ['serial.position']
    assert ros.get_parameter('learner', 'use_sim_time') is True


def test_a_missing_config_fails_the_launch(launch):
    process = launch('learner', config='absent.yaml')
    assert process.wait() != 0
    assert "There is no config 'absent.yaml'" in process.output
    assert 'terrain' in process.output


def test_a_shipped_config_by_its_name_for_a_managed_node_that_comes_back(ros, launch, tmp_path):
    arguments = {'name': 'ground', 'model_file': tmp_path / '1.npz', 'log_level': 'warn'}
    process = launch('learner', config='demo', lifecycle='true', respawn='true', **arguments)
    assert ros.get_parameter('ground', 'model_file') == str(tmp_path / '1.npz')
    assert ros.call(GetState, 'ground/get_state').current_state.label == 'unconfigured'
    (pid,) = re.findall(r'started with pid \[(\d+)', process.output)
    os.kill(int(pid), signal.SIGTERM)
    ros.wait_for(lambda: process.output.count('started with pid') == 2)


def test_demo_starts_both_nodes(ros, launch):
    launch('demo')
    assert ros.get_parameter('simulated_sensor', 'rate') == 100
    assert ros.get_parameter('learner', 'label') == 'terrain.data'


def test_serial_reads_the_port(ros, launch, tmp_path):
    board, robot = SerialBoard(str(tmp_path / 'board')), SimulatedRobot()
    readings = ros.listen(JointState, 'serial')
    launch('serial', port=tmp_path / 'board', baud_rate=9600, names='x,y')
    ros.wait_for(lambda: board.print(robot.drive(0.01)) or readings)
    board.close()
    assert ros.get_parameter('serial_sensor', 'names') == ['x', 'y']
    assert ros.get_parameter('serial_sensor', 'baud_rate') == 9600


def test_replay_ends_with_the_player(launch, config, tmp_path, monkeypatch):
    player = tmp_path / 'bin' / 'ros2'
    player.parent.mkdir()
    player.write_text('#!/bin/sh\necho "ros2 $*"\n')
    player.chmod(0o755)
    monkeypatch.setenv('PATH', str(player.parent), prepend=os.pathsep)
    process = launch('replay', config=config, bag='drive', rate=2)
    assert process.wait() == 0
    assert 'ros2 bag play drive --rate 2' in process.output
    assert '[learner-1]: process started' in process.output
