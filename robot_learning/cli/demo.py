"""`robot-learning demo`."""

from argparse import ArgumentParser, Namespace
from importlib.util import find_spec

from robot_learning.errors import RobotLearningError


def add_arguments(parser: ArgumentParser) -> None:
    """The demo takes none."""


def run(arguments: Namespace) -> None:
    if find_spec('rclpy') is None:
        raise RobotLearningError(
            'The demo needs ROS 2. Source your distribution, or run `pip install ".[ros]"` in the '
            'checkout.'
        )
    from robot_learning.nodes.demo import run_demo

    run_demo()
