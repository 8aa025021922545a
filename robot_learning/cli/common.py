"""Arguments and checks that several commands share."""

import math
import os
import re
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from robot_learning.cli.output_file import is_report, require_own, require_writable
from robot_learning.config import Config
from robot_learning.config.config_file import read_config
from robot_learning.config.config_text import as_yaml
from robot_learning.errors import RobotLearningError
from robot_learning.pipeline import Pipeline
from robot_learning.saving import model_file, model_lock
from robot_learning.text import printable
from robot_learning.upkeep.label_check import LABEL_SELECTOR
from robot_learning.upkeep.overwriting import save_over
from robot_learning.upkeep.versions import Action


def user_path(text: str) -> Path:
    return Path(text).expanduser()


def number_that(fits: Callable[[float], bool], expected: str) -> Callable[[str], float]:
    def convert(text: str) -> float:
        with suppress(ValueError):
            if math.isfinite(number := float(text)) and fits(number):
                return number
        raise ArgumentTypeError(f'must be {expected}, not {text!r}')

    return convert


def add_recordings(parser: ArgumentParser) -> None:
    help_text = 'bags, tables or folders of them, in order'
    parser.add_argument(
        'recordings', type=user_path, nargs='+', metavar='RECORDING', help=help_text
    )
    add_reading(parser)


def add_reading(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add('--labels', type=user_path, metavar='FILE', help='a table: recording,start,end,label')
    add('--labels-on-clock', action='store_true', help="its times are on the recording's clock")
    add('--labels-from', type=_pattern, metavar='REGEX', help='the class within each path')
    help_text = 'give the classes that match a glob another name'
    add('--relabel', type=_rule, action='append', default=[], metavar='OLD=NEW', help=help_text)
    add('--background', default='', metavar='NAME', help='the class between events')
    add('--join', action='store_true', help="each folder's files are the sensors of one recording")
    _add_setting(parser, 'columns', 'A,B1..6', "names for a table's columns", _names)
    add('--msg-dir', type=user_path, metavar='FOLDER', help='.msg files of types that a bag lacks')
    parser.set_defaults(node='/learner', remap=[], begin=0.0, end=math.inf)


def add_overrides(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add('--set', action='append', default=[], metavar='NAME=VALUE', help='override a setting')
    _add_setting(parser, 'episode', 'COLUMN', "what marks episodes, or 'recording'", str)
    _add_setting(parser, 'rate', 'HZ', 'rate of a table without time', _rate, 'row_rate')
    add('--node', metavar='/NS/NAME', help='the node to stand in for')
    add('--remap', action='append', metavar='FROM:=TO', help='read another topic')


def _add_setting(
    parser: ArgumentParser,
    flag: str,
    metavar: str,
    help_text: str,
    convert: Callable[[str], Any],
    option: str = '',
) -> None:
    """Add a flag that is short for a `--set`."""

    def assignment(text: str) -> str:
        return f'options.{option or flag}={as_yaml(convert(text))}'

    settings: dict[str, Any] = {'dest': 'set', 'action': 'append', 'default': []}
    parser.add_argument(f'--{flag}', type=assignment, metavar=metavar, help=help_text, **settings)


def _names(text: str) -> list[str]:
    return text.split(',')


def _rate(text: str) -> float:
    return number_that(lambda value: value > 0, 'above 0')(text)


def _rule(text: str) -> tuple[str, str]:
    old, equals, new = text.rpartition('=')
    if not equals or not old:
        raise ArgumentTypeError(f"must be OLD=NEW, as in '*_turn=turn', not {text!r}")
    return old.strip(), new.strip()


def add_config_and_recordings(parser: ArgumentParser) -> None:
    parser.add_argument('config', type=user_path, metavar='CONFIG', help='a ROS 2 parameter file')
    add_recordings(parser)
    add_overrides(parser)


def add_stretch(parser: ArgumentParser) -> None:
    add, seconds = parser.add_argument, number_that(lambda value: value >= 0, 'seconds, from 0')
    add('--from', dest='begin', type=seconds, metavar='SECONDS', help='start this far into each')
    add('--to', dest='end', type=seconds, metavar='SECONDS', help='and stop this far into each')


def add_rate(parser: ArgumentParser) -> None:
    help_text = 'rate of a table without time'
    parser.add_argument('--rate', type=_rate, default=0.0, metavar='HZ', help=help_text)


def _pattern(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text)
    except re.error as error:
        raise ArgumentTypeError(f'{text!r} is no regular expression: {error}') from error


def add_group(parser: ArgumentParser) -> None:
    help_text = 'hold out together the recordings whose names give the same match'
    parser.add_argument('--group', type=_pattern, metavar='REGEX', help=help_text)


def config_for(arguments: Namespace) -> Config:
    is_labelled = arguments.labels or arguments.labels_from
    defaults = {'label': LABEL_SELECTOR} if is_labelled else {}
    return read_config(arguments.config, arguments.node, arguments.set, defaults=defaults)


def adjusted(config: Config, changes: Mapping[str, Any]) -> Config:
    """Change settings for one run, and keep the warnings about the file."""
    changed = config.changed(changes)
    changed.warnings = config.warnings
    return changed


def is_model(path: Path) -> bool:
    """Go by the archive's first entry, which a file that was cut short still has.

    A .npz that is no archive at all is reported as a damaged model.
    """
    start = b''
    if os.path.isfile(path) and os.access(path, os.R_OK):
        with path.open('rb') as file:
            start = file.read(64)
    if start.startswith(b'PK') and len(start) == 64:
        return b'format_version.npy' in start
    return path.name.lower().endswith('.npz')


def refuse_overwriting(outputs: Iterable[Path | None], inputs: Iterable[Path | None]) -> None:
    """Refuse outputs that are also inputs, or each other."""
    taken = {os.path.realpath(path) for path in inputs if path}
    for path in filter(None, outputs):
        if os.path.realpath(path) in taken:
            raise RobotLearningError(f'{path} would be overwritten. Choose another name.')
        taken.add(os.path.realpath(path))


def require_place_for_report(path: Path) -> None:
    if path.suffix.lower() not in ('.html', '.htm'):
        raise RobotLearningError(f'--report {path}: end the name in .html.')
    require_own(path, is_report, 'report')
    require_writable(path)


def require_place_for_model(path: Path) -> None:
    """Refuse a place that cannot be written, holds no model, or belongs to a running learner."""
    holds_something = path.exists() and (not path.is_file() or path.stat().st_size)
    if holds_something and model_file.version_of(path) not in model_file.READABLE_FORMATS:
        raise RobotLearningError(f'{path} exists, and is not a model. Choose another name.')
    require_writable(Path(os.path.realpath(path)))
    if (lock := model_lock.claim(path, create=False)) is not None:
        os.close(lock)


def save_model(
    path: Path, pipeline: Pipeline, action: Action, megabytes: float | None = None
) -> None:
    if former := save_over(path, pipeline, action, megabytes):
        tell(f'The model that was in {path} is now version {former} of its history.')


def tell(text: str) -> None:
    """Write to stderr. If that is full or closed, the work goes on."""
    if sys.stderr is not None:
        # Any progress bar is wiped, and draws itself again.
        wipe = '\r\x1b[K' if sys.stderr.isatty() else ''
        with suppress(OSError):
            print(f'{wipe}{printable(text)}', file=sys.stderr)


def warn(text: str) -> None:
    tell(f'warning: {text}')


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[float], None]]:
    """Give a function that takes the fraction done. The bar shows only on a terminal."""
    if sys.stderr is None or not sys.stderr.isatty():
        yield lambda done: None
        return
    from tqdm import tqdm

    layout = '{desc} {percentage:3.0f}%|{bar}| {elapsed}<{remaining}'
    with tqdm(total=1.0, desc=title, bar_format=layout, leave=False) as bar:

        def show(done: float) -> None:
            bar.update(min(done, 1.0) - bar.n)

        yield show
