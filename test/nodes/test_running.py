import os
import signal
import subprocess
import sys

import pytest
from ros_support import ROOT

SLOW_TO_CLOSE = """
import os, signal, sys
from robot_learning.errors import RobotLearningError
from robot_learning.nodes.running import SteppedNode, run

class Saver(SteppedNode):
    def step(self):
        print('stepping')

    def close(self):
        os.kill(os.getpid(), signal.SIGINT)
        print('saved')

def fail():
    raise RobotLearningError('The timer failed.')

def make():
    node = Saver('saver')
    if sys.argv[1] == 'failing':
        node.create_timer(0.01, fail)
    return node

sys.exit(run(make, []))
"""


@pytest.mark.parametrize('number', [signal.SIGINT, signal.SIGTERM])
def test_a_second_signal_does_not_abort_the_closing(ros, number):
    process = ros.run(sys.executable, '-c', SLOW_TO_CLOSE, 'healthy')
    ros.wait_for(lambda: 'stepping' in process.output)
    assert process.stop(number) == 0
    assert process.output.endswith('saved\n')


def test_an_error_in_a_callback_closes_the_node_and_gives_one_message(ros):
    process = ros.run(sys.executable, '-c', SLOW_TO_CLOSE, 'failing')
    assert process.wait() == 1
    assert process.output.endswith('saved\nerror: The timer failed.\n')


@pytest.mark.parametrize(
    ('arguments', 'cause'),
    [
        (['-p', 'prot:=x'], "Did you mean 'port'"),
        ([], 'port is not set'),
        (['--params-file', 'absent.yaml'], 'absent.yaml'),
        (['--params-file', __file__], 'test_running.py'),
        (['--nonsense'], '--nonsense'),
        (['-p', 'use_sim_time:=3'], 'use_sim_time'),
        (['--', 'config.yaml'], "Unexpected argument 'config.yaml'"),
    ],
)
def test_a_mistake_at_the_start_gives_a_message_and_no_traceback(ros, arguments, cause):
    process = ros.start('serial_sensor', None, *arguments)
    assert process.wait() == 1
    assert cause in process.output.splitlines()[-1]
    assert 'Traceback' not in process.output


@pytest.mark.parametrize(('given', 'expected'), [({}, '1'), ({'OMP_NUM_THREADS': '3'}, 'None')])
def test_blas_gets_one_thread_before_numpy_loads_unless_the_user_chose(given, expected):
    environment = {name: value for name, value in os.environ.items() if 'NUM_THREADS' not in name}
    code = (
        'import os, sys, robot_learning.nodes;'
        'print(os.environ.get("OPENBLAS_NUM_THREADS"), "numpy" in sys.modules)'
    )
    output = subprocess.check_output(
        [sys.executable, '-c', code], env=environment | given, cwd=ROOT, text=True
    )
    assert output.split() == [expected, 'False']
