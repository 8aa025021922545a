"""Reads the sqlite3 files of rosbag2."""

import sqlite3
from collections.abc import Mapping
from contextlib import closing, suppress
from pathlib import Path

from robot_learning.messages.batch import Batch, StoredMessage
from robot_learning.recordings.bags.storage import (
    BATCH_BYTES,
    Batches,
    Channel,
    Source,
    Warn,
    damage_warning,
)

MAGIC = b'SQLite format 3\0'


class SqliteFile:
    """`private` says that the file is a copy, into which SQLite may fold its write-ahead log."""

    def __init__(self, path: Path, name: str, warn: Warn, *, private: bool = False) -> None:
        self.channels: dict[int, Channel] = {}
        self._size = path.stat().st_size
        # Without `immutable`, reading a bag would leave lock files in its folder.
        self._address = path.resolve().as_uri() + ('' if private else '?immutable=1')
        self._damaged = lambda: warn(damage_warning(name))
        self._start = self._end = 0
        try:
            with closing(self._open()) as database:
                self._read_contents(database)
        except (sqlite3.Error, UnicodeDecodeError):
            self._damaged()

    def sources(self, wanted: Mapping[int, int]) -> list[Source]:
        return [Source(self._start, self._batches(wanted))]

    def _open(self) -> sqlite3.Connection:
        database = sqlite3.connect(self._address, uri=True)
        # This lets SQLite read a file that is shorter than its header says.
        database.execute('PRAGMA writable_schema = ON')
        return database

    def _read_contents(self, database: sqlite3.Connection) -> None:
        definitions = {}
        with suppress(sqlite3.OperationalError):  # Bags before Iron have no such table.
            query = 'SELECT topic_type, encoded_message_definition FROM message_definitions'
            definitions = dict(database.execute(query))
        query = 'SELECT id, name, type, serialization_format FROM topics'
        for key, topic, kind, encoding in database.execute(query):
            self.channels[key] = Channel(topic, kind, encoding, definitions.get(kind, ''))
        self._start = database.execute('SELECT min(timestamp) FROM messages').fetchone()[0] or 0
        self._end = database.execute('SELECT max(timestamp) FROM messages').fetchone()[0] or 0

    def _batches(self, wanted: Mapping[int, int]) -> Batches:
        query = (
            'SELECT timestamp, topic_id, data FROM messages '
            f'WHERE topic_id IN ({",".join("?" * len(wanted))}) '
            "AND typeof(data) = 'blob' AND typeof(timestamp) = 'integer' ORDER BY timestamp, id"
        )
        bytes_per_tick = self._size / (self._end - self._start) if self._end > self._start else 0.0
        batch: list[StoredMessage] = []
        held, reported = 0, self._start
        try:
            with closing(self._open()) as database:
                for time, key, raw in database.execute(query, list(wanted)):
                    batch.append((time, wanted[key], raw))
                    held += len(raw) + 200  # Python's own objects outweigh a small message.
                    if held > BATCH_BYTES:
                        yield Batch.of(batch), (time - reported) * bytes_per_tick
                        batch, held, reported = [], 0, time
        except sqlite3.Error:
            self._damaged()
        yield Batch.of(batch), (self._end - reported) * bytes_per_tick
