"""The demo's conductor: it starts a simulator and a learner, and shows what they say."""

import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import rclpy
import yaml
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import JointState
from std_msgs.msg import String

from robot_learning.errors import RobotLearningError
from robot_learning.simulation.surfaces import SURFACES

SPEEDUP, TOUR_SECONDS = 10, 5
START_SECONDS, FIRST_ACT_SECONDS, SECOND_ACT_SECONDS = 60, 6, 7
LEARNER = {
    'inputs': [
        'imu/data.angular_velocity',
        'imu/data.linear_acceleration',
        'joint_states.velocity',
        'joint_states.effort',
    ],
    'label': 'terrain.data',
    'features': ['window', 'scale'],
    'models': ['bayes', 'logistic'],
    'model_file': '',
}


@contextmanager
def _started(name: str, settings: dict[str, Any], folder: Path, namespace: str) -> Iterator[Any]:
    config = folder / f'{name}.yaml'
    config.write_text(yaml.safe_dump({'/**': {'ros__parameters': settings}}))
    program = f'from robot_learning.nodes.{name} import main; raise SystemExit(main())'
    arguments = ['--ros-args', '--params-file', str(config), '-r', f'__ns:={namespace}']
    process = subprocess.Popen([sys.executable, '-c', program, *arguments, '--log-level', 'error'])
    try:
        yield process
    finally:
        process.terminate()
        process.wait()


class Audience:
    """Scores the learner's published answers against the simulator's published labels."""

    def __init__(self, namespace: str, processes: list[Any]) -> None:
        self.node = rclpy.create_node('demo', namespace=namespace)
        self.processes = processes
        self.surface = ''
        self.known: list[str] = []
        self.answers: list[tuple[str, bool]] = []
        self.node.create_subscription(String, 'terrain', self._on_label, 100)
        self.node.create_subscription(JointState, 'learner/bayes/prediction', self._on_answer, 100)
        self.settings: Any = self.node.create_client(
            SetParameters, 'simulated_sensor/set_parameters'
        )

    def _on_label(self, message: String) -> None:
        self.surface = message.data

    def _on_answer(self, message: JointState) -> None:
        if message.name:
            self.known = list(message.name)
            _, answer = max(zip(message.position, message.name))
            self.answers.append((self.surface, answer == self.surface))

    def wait(self, seconds: float, until: Callable[[], object] = lambda: False) -> None:
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline and not until():
            if any(process.poll() is not None for process in self.processes):
                raise RobotLearningError('A node of the demo stopped; its message is above.')
            rclpy.spin_once(self.node, timeout_sec=0.05)

    def set_simulator(self, **values: Any) -> None:
        changes = [
            Parameter(name, value=value).to_parameter_msg() for name, value in values.items()
        ]
        self.settings.call_async(SetParameters.Request(parameters=changes))

    def watch(self, seconds: int) -> list[tuple[str, bool]]:
        """Print the accuracy once a second; return that act's answers."""
        first = len(self.answers)
        for _ in range(seconds):
            start = len(self.answers)
            self.wait(1.0)
            accuracy = _share([right for _, right in self.answers[start:]])
            bar = '#' * round(20 * accuracy)
            print(
                f'  accuracy {accuracy:4.0%} |{bar:<20}| knows {", ".join(self.known)}', flush=True
            )
        return self.answers[first:]


def _share(outcomes: list[bool]) -> float:
    return sum(outcomes) / max(len(outcomes), 1)


def _perform(audience: Audience, familiar: list[str], new: str) -> None:
    audience.wait(START_SECONDS, lambda: audience.answers and audience.settings.service_is_ready())
    if not audience.answers:
        raise RobotLearningError(f'The learner gave no answer within {START_SECONDS} s.')
    audience.set_simulator(speedup=float(SPEEDUP))
    print(f'The robot drives over {", ".join(familiar)}, at {SPEEDUP} times real time.')
    print('Each answer is given before its sample is learned.')
    audience.watch(FIRST_ACT_SECONDS)
    print(f'A new surface appears: {new}.')
    audience.set_simulator(tour=[name for other in familiar for name in (new, other)])
    answers = audience.watch(SECOND_ACT_SECONDS)
    late = answers[len(answers) // 2 :]
    on_new = _share([right for surface, right in late if surface == new])
    on_old = _share([right for surface, right in late if surface != new])
    print(f'It now recognises {new} {on_new:.0%} of the time, and the others {on_old:.0%}.')
    print('Most misses are the moments when a window spans two surfaces.')


def run_demo() -> None:
    os.environ['ROS_AUTOMATIC_DISCOVERY_RANGE'] = 'LOCALHOST'
    if os.environ.get('ROS_DISTRO') == 'humble':
        os.environ['ROS_LOCALHOST_ONLY'] = '1'
    os.environ.pop('ROS_STATIC_PEERS', None)
    # A domain of its own keeps the demo away from a real robot's graph, even in that one's shell.
    robots = int(os.environ.get('ROS_DOMAIN_ID') or 0)
    os.environ['ROS_DOMAIN_ID'] = str(random.choice([n for n in range(215, 233) if n != robots]))
    namespace = f'/demo_{os.getpid()}'
    *familiar, new = list(SURFACES)[:4]
    simulator = {'tour': familiar, 'tour_seconds': float(TOUR_SECONDS), 'wheel_rate': 20.0}
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    print('Starting simulated_sensor and learner, over DDS on this machine only.', flush=True)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        nodes: dict[str, Any] = {'learner': LEARNER, 'simulated_sensor': simulator}
        processes = [
            stack.enter_context(_started(*node, folder, namespace)) for node in nodes.items()
        ]
        rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
        stack.callback(rclpy.try_shutdown)
        audience = Audience(namespace, processes)
        stack.callback(audience.node.destroy_node)
        _perform(audience, familiar, new)
