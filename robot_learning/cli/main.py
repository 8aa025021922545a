"""Choose the subcommand, and turn a user's mistake into one message."""

import gc
import os
import sys
from argparse import ArgumentParser
from collections.abc import Sequence
from importlib import import_module

from robot_learning.blas_threads import use_one_thread
from robot_learning.errors import RobotLearningError

# Each is a module with `add_arguments` and `run`. Only the chosen one is imported.
COMMANDS = {
    'demo': 'watch a simulated robot learn its terrain, over real ROS 2',
    'init': 'print a first config for a recording',
    'replay': 'run recordings through a config, and score the models',
    'inspect': 'show what a model knows, or what a recording holds',
    'tune': 'try settings on held-out data, and write the best config',
    'merge': "combine several robots' models",
}


def main(arguments: Sequence[str] | None = None) -> int:
    use_one_thread()
    words = list(sys.argv[1:] if arguments is None else arguments)
    parser = ArgumentParser(prog='robot-learning', description='Online learning for ROS 2 robots.')
    commands = parser.add_subparsers(required=True, metavar='COMMAND')
    for name, summary in COMMANDS.items():
        commands.add_parser(name, help=summary, description=f'{summary[0].upper()}{summary[1:]}.')
    name = words[0] if words else ''
    if name not in COMMANDS:
        parser.parse_args(words[:1])
    try:
        command = import_module(f'robot_learning.cli.{name}')
        # Modules live as long as the process, so the collector need not walk them again and again.
        gc.freeze()
        command.add_arguments(commands.choices[name])
        command.run(commands.choices[name].parse_intermixed_args(words[1:]))
        sys.stdout.flush()
    except RobotLearningError as error:
        print(f'error: {error}', file=sys.stderr)
        return 1
    except ModuleNotFoundError as error:
        library = (error.name or '').partition('.')[0]
        print(f'error: this needs the Python package {library}. Install it.', file=sys.stderr)
        return 1
    except BrokenPipeError:
        # The reader, such as `head`, has all that it wants. Python would complain again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except KeyboardInterrupt:
        print('interrupted', file=sys.stderr)
        return 130
    return 0
