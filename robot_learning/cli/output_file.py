"""Results that are written at the end of long work."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from robot_learning.errors import RobotLearningError
from robot_learning.replacing import blamed_on, temporary_beside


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
