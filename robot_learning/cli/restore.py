"""`robot-learning restore`."""

from argparse import ArgumentParser, Namespace

from robot_learning.cli import common
from robot_learning.saving.model_lock import InUse
from robot_learning.text import printable
from robot_learning.upkeep import restore_requests
from robot_learning.upkeep.history import History
from robot_learning.upkeep.overwriting import restore_over
from robot_learning.upkeep.versions import restored


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add('model', type=common.user_path, metavar='MODEL', help='a model file')
    add('version', type=int, metavar='VERSION', help='a number from `robot-learning history`')


def run(arguments: Namespace) -> None:
    history = History.of(arguments.model)
    version = history.version(arguments.version)
    try:
        outcome = restored(version, restore_over(arguments.model, version.number))
    except InUse:
        outcome = restore_requests.ask(history, version.number)
    print(printable(outcome))
