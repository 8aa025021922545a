"""`robot-learning demo`."""

from argparse import ArgumentParser, Namespace

from robot_learning.cli.live import require_ros


def add_arguments(parser: ArgumentParser) -> None:
    help_text = 'the wheels teach a camera; downloads its encoder once'
    parser.add_argument('--camera', action='store_true', help=help_text)


def run(arguments: Namespace) -> None:
    require_ros()
    from robot_learning.nodes.demo import run_demo
    from robot_learning.nodes.demo_camera import run_camera_demo

    (run_camera_demo if arguments.camera else run_demo)()
