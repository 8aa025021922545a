"""What the commands that need ROS have in common."""

from argparse import ArgumentParser
from importlib.util import find_spec

from robot_learning.errors import RobotLearningError


def require_ros() -> None:
    if find_spec('rclpy') is None:
        raise RobotLearningError(
            'This command needs ROS 2. Source your distribution, or run `pip install ".[ros]"` in '
            'the checkout.'
        )


def add_node_argument(parser: ArgumentParser) -> None:
    parser.add_argument('--node', help='the learner, such as /rover/learner, if several run')
