import os
import re
import signal
import sys

import pytest
from lifecycle_msgs.srv import GetState
from nodes.learner_rig import CLASSIFIER, Sensor
from nodes.replay_support import ROWS, contents, write_config, write_drive
from ros_support import ROOT
from sensor_msgs.msg import JointState
from std_msgs.msg import String

from robot_learning.pipeline import Pipeline
from robot_learning.simulation.robot import SimulatedRobot
from robot_learning.simulation.serial_board import SerialBoard

pytest.importorskip('launch_ros', reason='launch_ros comes only with a ROS distribution')

LAUNCH = """
import sys
from ros2launch.api import launch_a_launch_file
sys.exit(launch_a_launch_file(
    launch_file_path=sys.argv[1], launch_file_arguments=sys.argv[2:], noninteractive=True
))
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


@pytest.fixture
def replay(ros, launch, learner, tmp_path, monkeypatch):
    """Launch with the real player, and check that no temporary file is left."""
    (temporary := tmp_path / 'temporary').mkdir()
    config = write_config(tmp_path / 'robot.yaml', model_file=str(learner.model_file))
    usual = {'config': config, 'bag': write_drive(tmp_path / 'drive', ros.namespace)}

    def start(**arguments):
        with monkeypatch.context() as patch:
            patch.setenv('TMPDIR', str(temporary))
            return launch('replay', **usual | arguments)

    yield start
    assert not contents(temporary)


@pytest.fixture
def taught(learner):
    """The robot's learner, running, with two classes in its file."""
    learner.start(CLASSIFIER)
    Sensor(learner).teach('tile', 'sand')
    learner.saved()
    return learner


def status(ros, process):
    ros.wait_for(lambda: process.popen.poll() is not None)
    return process.wait()


@pytest.mark.parametrize('frozen', [False, True])
def test_replay_answers_on_the_usual_topics_from_a_copy(ros, replay, taught, frozen):
    assert taught.process.stop() == 0
    before, labels = contents(taught.model_file.parent), taught.listen(String, 'bayes/label')
    process = replay(frozen=frozen)
    assert status(ros, process) == 0, process.output
    answers = [label.data for label in labels if label.data]
    assert len(answers) == ROWS
    assert set(answers) <= {'tile', 'sand', 'ice'}
    assert ('ice' in answers) != frozen
    assert contents(taught.model_file.parent) == before


def test_replay_beside_a_learner_reaches_only_its_own_model_file(ros, replay, taught, tmp_path):
    learned = taught.saved().samples_learned
    heard = [ros.listen(String, topic) for topic in ('cmd_vel', 'terrain', 'learner/bayes/label')]
    before = contents(taught.model_file.parent)
    process = replay(model_file=tmp_path / 'test.npz', rate=2)
    assert status(ros, process) == 0, process.output
    assert 'is running, so the test learner moves aside' in process.output
    assert heard == [[], [], []]
    assert contents(taught.model_file.parent) == before
    robots, tests = taught.saved(), Pipeline.load(tmp_path / 'test.npz')
    assert (set(robots.classes[0]), robots.samples_learned) == ({'tile', 'sand'}, learned)
    assert set(tests.classes[0]) == {'tile', 'sand', 'ice'}
    assert tests.samples_learned == learned + ROWS


@pytest.mark.parametrize(
    ('arguments', 'cause'),
    [
        ({'bag': 'absent'}, 'Cannot read the bag absent'),
        ({'config': 'terrain'}, 'has no topic'),
        ({'lifecycle': True, 'delay': 0.1}, 'The learner has used no row'),
        ({'rate': 'fast'}, 'The player ended with status 2'),
        ({'log_level': 'loud', 'delay': 600}, 'The learner ended with status 1'),
        ({'log_level': 'loud', 'respawn': True}, 'The learner ended with status 1'),
        ({'model_file': '/proc/unwritable.npz'}, 'Cannot save the model'),
    ],
)
def test_replay_fails_with_either_process(ros, replay, arguments, cause):
    process = replay(**arguments)
    assert status(ros, process) == 1, process.output
    assert cause in process.output


def test_replay_ends_well_at_ctrl_c(ros, replay, tmp_path):
    answers = ros.listen(JointState, 'learner/features')
    process = replay(model_file=tmp_path / 'test.npz', rate=0.1)
    ros.wait_for(lambda: len(answers) > 5)
    os.killpg(process.popen.pid, signal.SIGINT)
    assert status(ros, process) == 0, process.output
    assert 5 < Pipeline.load(tmp_path / 'test.npz').samples_learned < ROWS
