"""`robot-learning merge`."""

from argparse import ArgumentParser, Namespace

from robot_learning.cli import common
from robot_learning.errors import RobotLearningError
from robot_learning.fleet.merging import merge
from robot_learning.pipeline import Pipeline
from robot_learning.text import printable
from robot_learning.upkeep.versions import Action


def add_arguments(parser: ArgumentParser) -> None:
    add, path = parser.add_argument, common.user_path
    add('models', type=path, nargs='+', metavar='MODEL', help='models that share a config')
    add('--save', type=path, required=True, metavar='MODEL', help='where the merged model goes')


def run(arguments: Namespace) -> None:
    paths = arguments.models
    if len({path.resolve() for path in paths}) < max(len(paths), 2):
        raise RobotLearningError('Give two or more models, each of them once.')
    common.refuse_overwriting([arguments.save], paths)
    common.require_place_for_model(arguments.save)
    merged, methods = merge({str(path): Pipeline.load(path) for path in paths})
    common.save_model(arguments.save, merged, Action.MERGE)
    for name, method in methods.items():
        print(printable(f'{name}: merged {method}'))
    for classes in filter(None, merged.classes):
        print(printable(f'classes: {", ".join(classes)}'))
    print(printable(f'Saved {arguments.save}, from {merged.samples_learned:,} samples.'))
