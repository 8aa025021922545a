"""Write a file beside its place, so that an earlier one stays until the new one is whole."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def draft_of(path: Path, process: int | str) -> Path:
    return path.with_name(f'.{path.name}.{process}.tmp')


@contextmanager
def drafting(path: Path) -> Iterator[Path]:
    """Give a path to write and then `replace` the file with. An unused draft is removed."""
    draft = draft_of(path, os.getpid())
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        yield draft
    finally:
        draft.unlink(missing_ok=True)
