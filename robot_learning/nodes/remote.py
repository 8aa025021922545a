"""A running learner, as an operator's program sees it."""

import json
import math
import os
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import rclpy
from rcl_interfaces.srv import SetParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.qos import qos_profile_sensor_data
from std_msgs.msg import String
from std_srvs.srv import Trigger

from robot_learning.errors import RobotLearningError, suggest
from robot_learning.nodes.middleware import start_ros
from robot_learning.nodes.running import LEAVING_SECONDS
from robot_learning.text import class_key

SPIN_SECONDS, REPEAT_SECONDS = 0.02, 0.1
# How long to look for a learner, and then for a second one.
SEARCH_SECONDS, SECOND_LOOK_SECONDS = 8.0, 2.0
ANSWER_SECONDS, END_SECONDS = 20.0, 2.0


class RemoteLearner:
    """Call `spin` often: that repeats the label, which the learner ends when it stops coming."""

    def __init__(self, node: Node, name: str) -> None:
        self.name, self._node = name, node
        self.facts: dict[str, Any] = {}
        self.heard_at = self._sent_at = -math.inf
        self.label, self._ending = '', False
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(node)
        node.create_subscription(String, f'{name}/status', self._on_status, qos_profile_sensor_data)
        self._teach = node.create_publisher(String, f'{name}/teach', qos_profile_sensor_data)
        self._requests = {
            topic: node.create_publisher(String, f'{name}/{topic}', 10)
            for topic in ('rename', 'meant', 'mark')
        }
        # Made now, since a service drops its answer to a client that it has not discovered yet.
        self._clients: dict[str, Any] = {
            service: node.create_client(Trigger, f'{name}/{service}')
            for service in ('save', 'undo', 'accept')
        }
        self._clients['set'] = node.create_client(SetParameters, f'{name}/set_parameters')

    def _on_status(self, message: String) -> None:
        self.facts, self.heard_at = json.loads(message.data), time.monotonic()

    def spin(self) -> None:
        self._executor.spin_once(timeout_sec=SPIN_SECONDS)
        if (self.label or self._ending) and time.monotonic() - self._sent_at >= REPEAT_SECONDS:
            self._send_label()

    def wait(self, until: Callable[[], object], seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while not until():
            if time.monotonic() > deadline:
                return False
            self.spin()
        return True

    def require(self, condition: Callable[[], object]) -> None:
        if not self.wait(condition, ANSWER_SECONDS):
            raise RobotLearningError(
                f'{self.name} has not answered within {ANSWER_SECONDS:.0f} s. '
                'If it is a lifecycle_learner, activate it.'
            )

    def class_named(self, typed: str) -> str:
        """Return the class that the learner takes a name for, or else the name."""
        classes = self.facts['classes']
        if typed in classes or self.facts['exact_labels']:
            return typed
        return next((name for name in classes if class_key(name) == class_key(typed)), typed)

    def teach(self, label: str) -> None:
        # After an undo the learner takes the same label again only once it has been ended.
        if label == self.label:
            self.stop_teaching()
        self.label = label
        self._send_label()

    def stop_teaching(self) -> None:
        """End the label, whoever gave it, and wait a moment for the learner to confirm that."""
        self.label, self._ending = '', True
        self._send_label()
        asked_at = time.monotonic()
        self.wait(lambda: self.heard_at > asked_at and not self.facts['label'], END_SECONDS)
        self._ending = False

    def _send_label(self) -> None:
        self._teach.publish(String(data=self.label))
        self._sent_at = time.monotonic()

    def trigger(self, service: str) -> str:
        """Call a service such as `~/save`, and return the outcome or the refusal."""
        return self._call(service, Trigger.Request()).message

    def set_learning(self, learning: bool) -> None:
        change = Parameter('learning', value=learning).to_parameter_msg()
        (result,) = self._call('set', SetParameters.Request(parameters=[change])).results
        if not result.successful:
            raise RobotLearningError(result.reason)
        self.require(lambda: self.facts['learning'] == learning)

    def request(self, topic: str, text: str) -> str:
        """Publish on `~/rename`, `~/meant` or `~/mark`, and return the outcome."""
        before = self.facts['last_outcome']
        self._requests[topic].publish(String(data=text))
        self.wait(lambda: self.facts['last_outcome'] != before, END_SECONDS)
        return self.facts['last_outcome']

    def _call(self, service: str, request: Any) -> Any:
        client = self._clients[service]
        self.require(client.service_is_ready)
        answer = client.call_async(request)
        self.require(answer.done)
        return answer.result()


@contextmanager
def connected(wanted: str | None) -> Iterator[RemoteLearner]:
    """Find the only learner, or the one of that name. A label that was given ends on leaving."""
    start_ros()
    node = rclpy.create_node(
        f'robot_learning_operator_{os.getpid()}', start_parameter_services=False
    )
    try:
        learner = RemoteLearner(node, _find(node, wanted))
        learner.require(lambda: learner.facts)
        try:
            yield learner
        finally:
            if learner.label:
                learner.stop_teaching()
    finally:
        signal.alarm(LEAVING_SECONDS)
        node.destroy_node()
        rclpy.try_shutdown()
        signal.alarm(0)


def _find(node: Node, wanted: str | None) -> str:
    def fitting() -> list[str]:
        names = learners_on_graph(node)
        if not wanted:
            return names
        if (full := f'/{wanted.strip("/")}') in names:
            return [full]
        return [name for name in names if name.endswith(full) and not wanted.startswith('/')]

    deadline = time.monotonic() + SEARCH_SECONDS
    while not fitting() and time.monotonic() < deadline:
        time.sleep(0.1)
    if fitting() not in ([], [wanted]):
        time.sleep(SECOND_LOOK_SECONDS)
    if len(found := fitting()) == 1:
        return found[0]
    if found:
        raise RobotLearningError(
            f'Several learners run: {", ".join(found)}. Choose one with --node.'
        )
    if wanted and (others := learners_on_graph(node)):
        raise RobotLearningError(f'No learner is named {wanted}. {suggest(wanted, others)}')
    raise RobotLearningError(
        f'No learner was found in ROS domain {os.environ.get("ROS_DOMAIN_ID") or 0}. Start one, or '
        'configure a lifecycle_learner, and check ROS_DOMAIN_ID and the network.'
    )


def learners_on_graph(node: Node) -> list[str]:
    topics = [name for name, _ in node.get_topic_names_and_types() if name.endswith('/teaching')]
    names = [topic.removesuffix('/teaching') for topic in topics]
    return sorted(
        name
        for name in names
        if node.count_publishers(f'{name}/teaching') and node.count_publishers(f'{name}/status')
    )
