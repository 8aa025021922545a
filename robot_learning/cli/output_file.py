"""Results that are written at the end of long work."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from robot_learning.drafts import blamed_on, drafting
from robot_learning.errors import RobotLearningError


def require_writable(path: Path) -> None:
    with blamed_on(path):
        if path.exists() and not path.is_file():
            raise RobotLearningError(f'{path} is a folder or a device. Name a file.')
        with drafting(path) as draft:
            # A full disk still takes an empty file.
            draft.write_bytes(b'\n')


def write_whole(path: Path, text: str) -> None:
    """An earlier file stays until the new one is whole."""
    with blamed_on(path), drafting(path) as draft:
        draft.write_text(text, encoding='utf-8', errors='surrogateescape')
        draft.replace(path)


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
