"""Choose the subcommand, and turn a user's mistake into one message."""

import gc
import io
import os
import signal
import sys
import threading
from argparse import ArgumentParser
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib import import_module

from robot_learning.blas_threads import use_one_thread
from robot_learning.errors import RobotLearningError, missing_library
from robot_learning.text import printable

# Each is a module with `add_arguments` and `run`. Only the chosen one is imported.
COMMANDS = {
    'demo': 'watch a simulated robot learn its terrain, over real ROS 2',
    'teach': 'teach a running learner from the keyboard, or for a set time',
    'status': 'show what a running learner is taught, knows and answers',
    'init': 'print a config for recordings, checked on held-out data',
    'replay': 'run recordings through a config, and score the models',
    'compare': 'score saved models on the same recordings, side by side',
    'inspect': 'show what a model knows, or what a recording holds',
    'tune': 'try settings on held-out data, and write the best config',
    'merge': "combine several robots' models",
    'history': 'list the earlier versions of a model',
    'restore': 'bring an earlier version of a model back',
}


def main(arguments: Sequence[str] | None = None) -> int:
    """Return 0 only if the command has delivered all of its results."""
    use_one_thread()
    if sys.stdout is None:
        return _fail('The standard output is closed. Send it to a file, or to /dev/null.')
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors='backslashreplace')
    try:
        try:
            _run(list(sys.argv[1:] if arguments is None else arguments))
        finally:
            _flush()
    except RobotLearningError as error:
        return _fail(str(error))
    except ModuleNotFoundError as error:
        return _fail(missing_library(error))
    except BrokenPipeError:
        # The reader, such as `head`, has gone. Like other tools, say so by the status alone.
        return 128 + signal.SIGPIPE
    except OSError as error:
        return _fail(f'{error.filename or "Cannot write the output"}: {error.strerror}.')
    except KeyboardInterrupt:
        print('interrupted', file=sys.stderr)
        return 128 + signal.SIGINT
    return 0


def _run(words: list[str]) -> None:
    parser = ArgumentParser(prog='robot-learning', description='Online learning for ROS 2 robots.')
    commands = parser.add_subparsers(required=True, metavar='COMMAND')
    for name, summary in COMMANDS.items():
        commands.add_parser(name, help=summary, description=f'{summary[0].upper()}{summary[1:]}.')
    name = words[0] if words else ''
    if name not in COMMANDS:
        parser.parse_args(words[:1])
    command = import_module(f'robot_learning.cli.{name}')
    # Modules live as long as the process, so the collector need not walk them again and again.
    gc.freeze()
    # Samples wait in blocks of hundreds, and each look would walk them for nothing.
    gc.set_threshold(20_000)
    command.add_arguments(commands.choices[name])
    with _exiting_on_sigterm():
        command.run(commands.choices[name].parse_intermixed_args(words[1:]))


@contextmanager
def _exiting_on_sigterm() -> Iterator[None]:
    """Ending by an exception lets a command remove its drafts and stop its workers."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    earlier = signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, earlier or signal.SIG_DFL)


def _flush() -> None:
    try:
        sys.stdout.flush()
    except OSError:
        # Python would try again at exit, and complain with a traceback.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise


def _fail(message: str) -> int:
    with suppress(OSError):
        print('error:', '\n'.join(map(printable, message.split('\n'))), file=sys.stderr)
    return 1
