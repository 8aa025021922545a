"""Arguments and checks that several commands share."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from robot_learning.errors import RobotLearningError
from robot_learning.recordings import Recording, open_recording
from robot_learning.saving import model_file, model_lock
from robot_learning.text import printable


def user_path(text: str) -> Path:
    return Path(text).expanduser()


def add_config_and_recordings(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add('config', type=user_path, metavar='CONFIG', help='a ROS 2 parameter file')
    add(
        'recordings',
        type=user_path,
        nargs='+',
        metavar='RECORDING',
        help='bags or tables, in order',
    )
    add('--set', action='append', default=[], metavar='NAME=VALUE', help='override a setting')
    add('--node', default='/learner', metavar='/NS/NAME', help='the node to stand in for')
    add('--remap', action='append', default=[], metavar='FROM:=TO', help='read another topic')
    add('--msg-dir', type=user_path, metavar='FOLDER', help='.msg files of types that a bag lacks')


def open_recordings(paths: Iterable[Path], arguments: Namespace) -> list[Recording]:
    remaps = {}
    for rule in arguments.remap:
        source, _, destination = rule.partition(':=')
        if not source or not destination:
            raise RobotLearningError(f'--remap {rule!r} is not FROM:=TO, as in imu/data:=/imu.')
        remaps[source] = destination
    return [
        open_recording(path, node=arguments.node, remaps=remaps, definitions=arguments.msg_dir)
        for path in paths
    ]


def refuse_overwriting(outputs: Iterable[Path | None], inputs: Iterable[Path | None]) -> None:
    """Refuse outputs that are also inputs, or each other."""
    taken = {path.resolve() for path in inputs if path}
    for path in filter(None, outputs):
        if path.resolve() in taken:
            raise RobotLearningError(f'{path} would be overwritten. Choose another name.')
        taken.add(path.resolve())


def claim_model(path: Path) -> None:
    """Refuse to save over a file that is no model, or that a running learner owns."""
    holds_something = path.exists() and (not path.is_file() or path.stat().st_size)
    if holds_something and model_file.version_of(path) not in model_file.READABLE_FORMATS:
        raise RobotLearningError(f'{path} exists, and is not a model. Choose another name.')
    model_lock.claim(path, create=False)


def warn(text: str) -> None:
    from tqdm import tqdm

    tqdm.write(f'warning: {printable(text)}', file=sys.stderr)


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[float], None]]:
    """Give a function that takes the fraction done. The bar shows only on a terminal."""
    from tqdm import tqdm

    layout = '{desc} {percentage:3.0f}%|{bar}| {elapsed}<{remaining}'
    with tqdm(total=1.0, desc=title, bar_format=layout, disable=None, leave=False) as bar:

        def show(done: float) -> None:
            bar.update(min(done, 1.0) - bar.n)

        yield show
