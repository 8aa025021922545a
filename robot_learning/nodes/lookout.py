"""What `replay.launch.py` sees of the graph: other learners, and how its own has fared."""

import os
import time
from collections.abc import Iterator
from typing import Any

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import JointState

from robot_learning.decisions.mapping import MAPPED
from robot_learning.errors import RobotLearningError
from robot_learning.nodes.middleware import start_ros
from robot_learning.nodes.remote import SECOND_LOOK_SECONDS, learners_on_graph

# The middleware keeps the last message, so nothing has to spin meanwhile.
LATEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)


class Lookout:
    def __init__(self) -> None:
        self._context = context = rclpy.Context()
        start_ros(context=context)
        self._node = rclpy.create_node(
            f'robot_learning_lookout_{os.getpid()}', context=context, start_parameter_services=False
        )
        self._executor = SingleThreadedExecutor(context=context)
        self._executor.add_node(self._node)
        self._metrics: dict[str, float] = {}

    def learners(self, node: str) -> list[str]:
        """Name the learners on the graph. An unconfigured one shows only if its name is `node`."""
        time.sleep(SECOND_LOOK_SECONDS)
        names = self._node.get_node_names_and_namespaces()
        namesakes = {node} & {f'{namespace.rstrip("/")}/{name}' for name, namespace in names}
        return sorted({*namesakes, *learners_on_graph(self._node)})

    def in_the_way(self, node: str) -> list[str]:
        """Name the learners, and the nodes that would be steered by a test under this name."""
        return sorted({*self.learners(node), *self._steered(node)})

    def _steered(self, node: str) -> Iterator[str]:
        for topic, _ in self._node.get_topic_names_and_types():
            if topic.startswith(f'{node}/') and topic.endswith(f'/{MAPPED.name}'):
                for each in self._node.get_subscriptions_info_by_topic(topic):
                    # Tools such as `ros2 topic echo` are hidden nodes.
                    if not each.node_name.startswith('_'):
                        yield f'{each.node_namespace.rstrip("/")}/{each.node_name}'

    def watch(self, node: str) -> None:
        self._node.create_subscription(JointState, f'{node}/metrics', self._on_metrics, LATEST)

    def _on_metrics(self, message: Any) -> None:
        self._metrics = dict(zip(message.name, message.position))

    def require_rows(self) -> None:
        """Fail unless the watched learner has had input. A player also ends well on none."""
        deadline = time.monotonic() + SECOND_LOOK_SECONDS
        while not self._metrics.get('rows_used'):
            if time.monotonic() > deadline:
                raise RobotLearningError(
                    'The learner has used no row of the bag. If it was not ready, raise `delay`. '
                    'Otherwise see that `ros2 bag info` gives each input messages, an installed '
                    'type, and a name that starts with a slash.'
                )
            self._executor.spin_once(timeout_sec=0.1)

    def close(self) -> None:
        self._executor.shutdown()
        self._node.destroy_node()
        self._context.try_shutdown()
