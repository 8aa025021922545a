"""Results that are written at the end of long work."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from robot_learning.errors import RobotLearningError
from robot_learning.replacing import blamed_on, temporary_beside

# Enough for the header of the widest table.
START_BYTES = 2**22
REPORT_START = (
    '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">'
    '<meta name="viewport" content="width=device-width, initial-scale=1">'
    '<link rel="icon" href="data:,"><title>'
)
# The time, the outputs of the models, any truths, and where the row came from.
PREDICTIONS_HEADER = re.compile(
    r'time([,\t])("?(\w+\.(label|value|cluster|novelty)|truth)\b.*\1)?recording(\1episode)?\r\n'
)


def is_report(start: str) -> bool:
    return start.startswith(REPORT_START)


def is_predictions(start: str) -> bool:
    return PREDICTIONS_HEADER.match(start) is not None


def require_own(path: Path, is_own: Callable[[str], bool], what: str) -> None:
    """Refuse to replace a file whose start does not show it to be an earlier result."""
    if not path.is_file():
        return
    with blamed_on(path), path.open('rb') as file:
        start = file.read(START_BYTES).decode(errors='replace')
    if start and not is_own(start):
        raise RobotLearningError(
            f'{path} exists, and is no {what} of robot-learning. Choose another name, or remove it.'
        )


def require_writable(path: Path) -> None:
    with blamed_on(path):
        if path.exists() and not path.is_file():
            raise RobotLearningError(f'{path} is a folder or a device. Name a file.')
        with temporary_beside(path) as temporary:
            # A full disk still takes an empty file.
            temporary.write_bytes(b'\n')


def write_whole(path: Path, text: str) -> None:
    """An earlier file stays until the new one is whole."""
    with blamed_on(path), temporary_beside(path) as temporary:
        temporary.write_text(text, encoding='utf-8', errors='surrogateescape')
        temporary.replace(path)


class Deliveries:
    """Lets one result fail without costing the others. Leaving the block reports all failures."""

    def __init__(self) -> None:
        self._failures: list[str] = []

    def __enter__(self) -> 'Deliveries':
        return self

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> None:
        if self._failures and (kind is None or issubclass(kind, OSError)):
            raise RobotLearningError(' '.join(self._failures))

    @contextmanager
    def attempt(self) -> Iterator[None]:
        try:
            yield
        except RobotLearningError as error:
            self._failures.append(str(error))
