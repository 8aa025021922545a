"""Reads ROS 1 bags (http://wiki.ros.org/Bags/Format/2.0), also those that were never closed.

Only the index of chunks is kept, since an index of every message would grow with the bag.
"""

import io
from collections.abc import Iterator, Mapping
from pathlib import Path
from struct import error, iter_unpack, unpack, unpack_from
from typing import BinaryIO

from robot_learning.messages.batch import Batch, StoredMessage
from robot_learning.recordings.bags.compression import DamagedChunkError, decompress
from robot_learning.recordings.bags.storage import (
    Batches,
    Channel,
    Source,
    Warn,
    damage_warning,
)

MAGIC = b'#ROSBAG V2.0\n'
_MESSAGE, _CHUNK, _CHUNK_INFO, _CONNECTION = b'\2', b'\5', b'\6', b'\7'
_DAMAGE = (error, KeyError, DamagedChunkError)

Fields = dict[bytes, bytes]


class Ros1File:
    def __init__(self, path: Path, name: str, warn: Warn) -> None:
        self.channels: dict[int, Channel] = {}
        self._path = path
        self._size = path.stat().st_size
        self._damaged = lambda: warn(damage_warning(name))
        # The earliest time, the offset and the channels of each chunk.
        self._chunks: list[tuple[int, int, set[int]]] = []
        with path.open('rb') as file:
            try:
                if not self._read_index(file):
                    self._damaged()
                    self._scan(file)
            except _DAMAGE:
                self._damaged()

    def sources(self, wanted: Mapping[int, int]) -> list[Source]:
        chunks = [chunk for chunk in self._chunks if not chunk[2].isdisjoint(wanted)]
        share = self._size / max(len(chunks), 1)
        return [Source(start, self._batches(offset, wanted, share)) for start, offset, _ in chunks]

    def _batches(self, offset: int, wanted: Mapping[int, int], share: float) -> Batches:
        found: list[StoredMessage] = []
        try:
            for fields, data in self._chunk_records(offset):
                if fields[b'op'] == _MESSAGE and (channel := _number(fields[b'conn'])) in wanted:
                    found.append((_nanoseconds(fields[b'time']), wanted[channel], data))
        except _DAMAGE:
            self._damaged()
        yield Batch.of(found), share

    def _read_index(self, file: BinaryIO) -> bool:
        file.seek(len(MAGIC))
        header, _ = next(_records(file, self._size), ({}, b''))
        if not 0 < _number(header[b'index_pos']) <= self._size:
            return False
        file.seek(_number(header[b'index_pos']))
        for fields, data in _records(file, self._size):
            if fields[b'op'] == _CHUNK_INFO:
                start, offset = _nanoseconds(fields[b'start_time']), _number(fields[b'chunk_pos'])
                self._chunks.append((start, offset, {key for (key,) in iter_unpack('<I4x', data)}))
            self._declare(fields, data)
        return len(self._chunks) == _number(header[b'chunk_count'])

    def _scan(self, file: BinaryIO) -> None:
        self._chunks = []
        offset = file.seek(len(MAGIC))
        while offset < self._size:
            fields = _fields(_sized(file, self._size))
            size = _number(file.read(4))
            if fields[b'op'] == _CHUNK:
                times, channels = [], set()
                for inner, data in self._chunk_records(offset):
                    self._declare(inner, data)
                    if inner[b'op'] == _MESSAGE:
                        times.append(_nanoseconds(inner[b'time']))
                        channels.add(_number(inner[b'conn']))
                self._chunks.append((min(times, default=0), offset, channels))
                if not size:
                    return
            offset = file.seek(size, io.SEEK_CUR)

    def _chunk_records(self, offset: int) -> Iterator[tuple[Fields, bytes]]:
        with self._path.open('rb') as file:
            file.seek(min(offset, self._size))
            compression = _fields(_sized(file, self._size))[b'compression'].decode(errors='replace')
            # The size is filled in when a chunk is closed. An open one runs to the end of the file.
            data = decompress(_sized(file, self._size) or file.read(), compression)
        return _records(io.BytesIO(data), len(data))

    def _declare(self, fields: Fields, data: bytes) -> None:
        if fields[b'op'] == _CONNECTION:
            details = _fields(data)
            topic, kind, definition = (
                text.decode(errors='replace')
                for text in (fields[b'topic'], details[b'type'], details[b'message_definition'])
            )
            self.channels[_number(fields[b'conn'])] = Channel(topic, kind, 'ros1', definition)


def _records(file: BinaryIO, size: int) -> Iterator[tuple[Fields, bytes]]:
    """Yield the header fields and the data of each whole record."""
    while True:
        header = file.read(min(_number(file.read(4)), size))
        length = file.read(4)
        data = file.read(min(_number(length), size))
        if len(length) < 4 or len(data) < _number(length):
            return
        yield _fields(header), data


def _sized(file: BinaryIO, size: int) -> bytes:
    return file.read(min(_number(file.read(4)), size))


def _fields(header: bytes) -> Fields:
    fields = {}
    position = 0
    while position < len(header):
        start = position + 4
        position = start + unpack_from('<I', header, position)[0]
        name, _, value = header[start:position].partition(b'=')
        fields[name] = value
    return fields


def _number(data: bytes) -> int:
    return int.from_bytes(data, 'little')


def _nanoseconds(data: bytes) -> int:
    seconds, nanoseconds = unpack('<II', data)
    return int(seconds * 10**9 + nanoseconds)
