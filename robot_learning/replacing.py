"""Write a file beside its place, so that an earlier one stays until the new one is whole."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from robot_learning.errors import RobotLearningError


@contextmanager
def blamed_on(path: Path) -> Iterator[None]:
    """Turn a failure to write into a message that names the file."""
    try:
        yield
    except OSError as error:
        raise RobotLearningError(
            f'Cannot write {path}: {error.strerror}. Choose another place.'
        ) from error


def temporary_of(path: Path, process: int | str) -> Path:
    return path.with_name(f'.{path.name}.{process}.tmp')


@contextmanager
def temporary_beside(path: Path) -> Iterator[Path]:
    """Give a path to write and then `replace` the file with. An unused temporary is removed."""
    temporary = temporary_of(path, os.getpid())
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        yield temporary
    finally:
        temporary.unlink(missing_ok=True)


@contextmanager
def replace_whole(path: Path) -> Iterator[BinaryIO]:
    """Give a file to write, which then takes the path in one step that survives a power cut."""
    with temporary_beside(path) as temporary:
        with temporary.open('wb') as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(path)
    sync_folder(path.parent)


def sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
