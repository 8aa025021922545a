"""`robot-learning status`."""

import json
from argparse import ArgumentParser, Namespace

from robot_learning.cli.live import add_node_argument, require_ros
from robot_learning.cli.status_text import status_lines


def add_arguments(parser: ArgumentParser) -> None:
    add_node_argument(parser)
    parser.add_argument('--json', action='store_true', help='print the facts as JSON')


def run(arguments: Namespace) -> None:
    require_ros()
    from robot_learning.nodes.remote import connected

    with connected(arguments.node) as learner:
        facts = learner.facts
    print(json.dumps(facts, indent=2) if arguments.json else '\n'.join(status_lines(facts)))
