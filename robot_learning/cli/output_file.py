"""A text file that is written at the end of long work."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from robot_learning.drafts import drafting
from robot_learning.errors import RobotLearningError


@contextmanager
def _blamed_on(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise RobotLearningError(
            f'Cannot write {path}: {error.strerror}. Choose another place.'
        ) from error


@contextmanager
def reserved(path: Path) -> Iterator[Callable[[str], None]]:
    """Fail now if the file cannot be written. An earlier one stays until the new one is whole."""
    with ExitStack() as stack:
        with _blamed_on(path):
            if path.exists() and not path.is_file():
                raise RobotLearningError(f'{path} is a folder or a device. Name a file.')
            draft = stack.enter_context(drafting(path))
            draft.touch()

        def write(text: str) -> None:
            with _blamed_on(path):
                draft.write_text(text, encoding='utf-8')
                draft.replace(path)

        yield write
