"""`robot-learning history`."""

import json
from argparse import ArgumentParser, Namespace
from datetime import datetime
from typing import Any

from robot_learning.cli import common
from robot_learning.errors import RobotLearningError
from robot_learning.text import listed, printable
from robot_learning.upkeep.history import History
from robot_learning.upkeep.versions import Version

MOST_CLASSES = 12


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument('model', type=common.user_path, metavar='MODEL', help='a model file')
    parser.add_argument('--json', action='store_true', help='print the versions as JSON')


def run(arguments: Namespace) -> None:
    path = arguments.model
    history = History.of(path)
    versions = history.versions()
    if not versions and not path.is_file():
        raise RobotLearningError(f'There is no model {path}, and no history of one.')
    if arguments.json:
        print(json.dumps([_facts(history, version) for version in versions]))
    elif not versions:
        print(printable(f'{path} has no earlier versions.'))
    else:
        print('\n'.join(_table(versions)))
        print(printable(f'Bring one back with: robot-learning restore {path} VERSION'))


def _facts(history: History, version: Version) -> dict[str, Any]:
    return {
        'version': version.number,
        'time': _local_time(version).isoformat(timespec='seconds'),
        'cause': str(version.cause),
        'classes': version.contents.classes,
        'samples': version.contents.samples,
        'file': str(history.path_of(version.number)),
    }


def _local_time(version: Version) -> datetime:
    return datetime.fromtimestamp(version.time).astimezone()


def _table(versions: list[Version]) -> list[str]:
    rows = [('version', 'time', 'kept before', 'samples', 'classes')]
    for version in versions:
        classes, samples = version.contents
        counts = [f'{name} ({count:,})' for name, count in classes.items()]
        rows.append(
            (
                str(version.number),
                f'{_local_time(version):%Y-%m-%d %H:%M:%S}',
                printable(str(version.cause)),
                'unknown' if samples is None else f'{samples:,}',
                printable(listed(counts, MOST_CLASSES)),
            )
        )
    widths = [max(map(len, column)) for column in zip(*rows)]
    return ['  '.join(map(str.ljust, row, widths)).rstrip() for row in rows]
