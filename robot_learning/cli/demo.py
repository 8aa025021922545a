"""`robot-learning demo`."""

from argparse import ArgumentParser, Namespace

from robot_learning.cli.live import require_ros


def add_arguments(parser: ArgumentParser) -> None:
    """The demo takes none."""


def run(arguments: Namespace) -> None:
    require_ros()
    from robot_learning.nodes.demo import run_demo

    run_demo()
