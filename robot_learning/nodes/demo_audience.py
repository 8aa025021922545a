"""The demo's own node: it listens to the simulator and the learner, and sets their parameters."""

import time
from collections.abc import Callable
from statistics import fmean
from typing import Any

import rclpy
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from sensor_msgs.msg import JointState
from std_msgs.msg import String

from robot_learning.errors import RobotLearningError
from robot_learning.simulation.robot import WHEEL_RADIUS

PATIENCE_SECONDS = 60
SPEEDUP = 10
# On a busy machine simulated time slows down, so that answers are at most about this far behind.
LONGEST_LAG_SECONDS = 0.75


class Audience:
    """Scores the learner's published answers against the simulator's published labels."""

    def __init__(self, namespace: str, processes: dict[str, Any]) -> None:
        self.node = rclpy.create_node('demo', namespace=namespace)
        self.processes = processes
        self.surface = ''
        self.top_speedup = SPEEDUP
        self._speedup = 1
        # The stamp of each learner's latest answer.
        self.answered_at = {'learner': 0.0}
        self.known: list[str] = []
        self.answers: list[tuple[str, bool]] = []
        # Each stretch of one surface, with the robot's speeds on it.
        self.stretches: list[tuple[str, list[float]]] = [('', [])]
        self.node.create_subscription(String, 'terrain', self._on_label, 100)
        self.node.create_subscription(JointState, 'learner/bayes/prediction', self._on_answer, 100)
        self.node.create_subscription(JointState, 'joint_states', self._on_wheels, 1)
        self.clients: dict[str, Any] = {
            name: self.node.create_client(SetParameters, f'{name}/set_parameters')
            for name in processes
        }

    def _on_label(self, message: String) -> None:
        if message.data != self.surface:
            self.stretches.append((message.data, []))
        self.surface = message.data

    def _on_wheels(self, message: JointState) -> None:
        self.stretches[-1][1].append(WHEEL_RADIUS * fmean(message.velocity))
        keeps_up = seconds_of(message) - min(self.answered_at.values()) < LONGEST_LAG_SECONDS
        speedup = self.top_speedup if keeps_up else 1
        if speedup != self._speedup and self.is_ready():
            self._speedup = speedup
            self.set('simulated_sensor', speedup=float(speedup))

    def is_ready(self) -> bool:
        return bool(self.answers) and all(each.service_is_ready() for each in self.clients.values())

    def _on_answer(self, message: JointState) -> None:
        if message.name:
            self.answered_at['learner'] = seconds_of(message)
            self.known = list(message.name)
            _, answer = max(zip(message.position, message.name))
            self.answers.append((self.surface, answer == self.surface))

    def wait(self, seconds: float, until: Callable[[], object] = lambda: False) -> None:
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline and not until():
            if any(process.poll() is not None for process in self.processes.values()):
                raise RobotLearningError('A node of the demo stopped; its message is above.')
            rclpy.spin_once(self.node, timeout_sec=0.05)

    def await_first_answer(self) -> None:
        self.wait(PATIENCE_SECONDS, self.is_ready)
        if not self.answers:
            raise RobotLearningError(f'The learner gave no answer within {PATIENCE_SECONDS} s.')

    def await_end_of_stretch(self, number: int) -> None:
        self.wait(PATIENCE_SECONDS, lambda: len(self.stretches) > number + 1)
        if len(self.stretches) <= number + 1:
            raise RobotLearningError(f'The simulator has been stuck for {PATIENCE_SECONDS} s.')

    def set(self, node: str, **values: Any) -> None:
        changes = [
            Parameter(name, value=value).to_parameter_msg() for name, value in values.items()
        ]
        self.clients[node].call_async(SetParameters.Request(parameters=changes))

    def watch(self, seconds: int) -> list[tuple[str, bool]]:
        """Print the accuracy once a second; return that act's answers."""
        first = len(self.answers)
        for _ in range(seconds):
            start = len(self.answers)
            self.wait(1.0)
            accuracy = share([right for _, right in self.answers[start:]])
            bar = '#' * round(20 * accuracy)
            print(
                f'  accuracy {accuracy:4.0%} |{bar:<20}| knows {", ".join(self.known)}', flush=True
            )
        return self.answers[first:]


def share(outcomes: list[bool]) -> float:
    return sum(outcomes) / max(len(outcomes), 1)


def seconds_of(message: JointState) -> float:
    return message.header.stamp.sec + message.header.stamp.nanosec / 1e9
