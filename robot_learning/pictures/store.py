"""The numbers of recorded pictures, kept on disk, so that no command encodes one again."""

import os
import sqlite3
from contextlib import suppress
from functools import lru_cache
from hashlib import sha256
from pathlib import Path

import numpy as np

from robot_learning import limits
from robot_learning.pictures.eye import Eye, Frame
from robot_learning.pictures.mobilenet import cache_folder

# The number goes up whenever a picture would be decoded to other pixels.
FILE_NAME = 'encoded_pictures_1.sqlite'
_TABLE = 'CREATE TABLE IF NOT EXISTS encoded (key BLOB UNIQUE, numbers BLOB)'


class RememberingEye(Eye):
    """A picture is known by its content, so it may be moved, renamed or recorded again."""

    def encode(self, frame: Frame) -> np.ndarray:
        digest = sha256(repr((self.encoder.name, self.region, *frame[1:])).encode())
        digest.update(frame.data)
        store, key = _store(cache_folder() / FILE_NAME, os.getpid()), digest.digest()
        if (known := store.get(key)) is not None and len(known) == 4 * self.encoder.width:
            return np.frombuffer(known, '<f4')
        values = super().encode(frame)
        store.put(key, values.astype('<f4').tobytes())
        return values


class _Store:
    """Where the file is read-only, full or damaged, a temporary one serves this command."""

    def __init__(self, path: Path) -> None:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            self._open(str(path))
            self._trim()
        except (OSError, sqlite3.Error):
            self._open('')

    def _open(self, name: str) -> None:
        self._base = sqlite3.connect(name, isolation_level=None, check_same_thread=False)
        self._base.execute('PRAGMA synchronous = OFF')
        self._base.execute(_TABLE)

    def _trim(self) -> None:
        """Only at the start, so that a long recording does not push out its own beginning."""
        pages, free, size = (
            self._base.execute(f'PRAGMA {name}').fetchone()[0]
            for name in ('page_count', 'freelist_count', 'page_size')
        )
        if (pages - free) * size > limits.ENCODED_PICTURE_BYTES:
            middle = 'SELECT (min(rowid) + max(rowid)) / 2 FROM encoded'
            self._base.execute(f'DELETE FROM encoded WHERE rowid <= ({middle})')
            self._base.execute('VACUUM')

    def get(self, key: bytes) -> bytes | None:
        with suppress(sqlite3.Error):
            query = self._base.execute('SELECT numbers FROM encoded WHERE key = ?', [key])
            return next((numbers for (numbers,) in query.fetchall()), None)
        return None

    def put(self, key: bytes, numbers: bytes) -> None:
        try:
            self._base.execute('REPLACE INTO encoded VALUES (?, ?)', [key, numbers])
        except sqlite3.Error:
            self._open('')


@lru_cache(maxsize=1)
def _store(path: Path, process: int) -> _Store:
    """A forked process must not use its parent's connection."""
    return _Store(path)
