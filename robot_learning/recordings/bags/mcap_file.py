"""Reads MCAP files (https://mcap.dev/spec), also those that were never closed.

The libraries either refuse a file without its summary or spend more on each message than the rest
of a replay does.
"""

import zlib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from struct import Struct, error, iter_unpack, unpack_from
from typing import BinaryIO, NamedTuple

import numpy as np

from robot_learning.messages.batch import Batch, byte_rows
from robot_learning.recordings.bags.compression import DamagedChunkError, decompress
from robot_learning.recordings.bags.storage import (
    BATCH_BYTES,
    Batches,
    Channel,
    Source,
    Warn,
    damage_warning,
)

MAGIC = b'\x89MCAP0\r\n'
_FOOTER, _SCHEMA, _CHANNEL, _MESSAGE, _CHUNK, _CHUNK_INDEX, _DATA_END = 2, 3, 4, 5, 6, 8, 15
# Opcode and length of the content.
_RECORD = Struct('<BQ')
# The same, then channel, (sequence), log time, (publish time).
_MESSAGE_HEAD = np.dtype('u1, <u8, <u2, V4, <i8, V8')
# The same, then the start of the summary, (its offsets and checksum), and the closing magic.
_TAIL = Struct('<BQQ12x8s')


class _Extent(NamedTuple):
    """A stretch of the file: one chunk, or some records that are in no chunk."""

    start: int
    offset: int
    size: int
    channels: frozenset[int]  # Empty if unknown.


class McapFile:
    def __init__(self, path: Path, name: str, warn: Warn) -> None:
        self.channels: dict[int, Channel] = {}
        self._path = path
        self._damaged = lambda: warn(damage_warning(name))
        self._schemas: dict[int, tuple[str, str]] = {}
        self._extents: list[_Extent] = []
        self._size = path.stat().st_size
        with path.open('rb') as file:
            if not self._read_summary(file):
                self._extents = []
                self._scan(file)

    def sources(self, wanted: Mapping[int, int]) -> list[Source]:
        extents = [b for b in self._extents if not b.channels or not b.channels.isdisjoint(wanted)]
        share = self._size / max(len(extents), 1)
        return [Source(extent.start, self._batches(extent, wanted, share)) for extent in extents]

    def _batches(self, extent: _Extent, wanted: Mapping[int, int], share: float) -> Batches:
        yield _messages(self._load(extent.offset, extent.size), wanted), share

    def _load(self, offset: int, size: int) -> bytes:
        """Return the records in a stretch of the file, unpacked if it is a chunk."""
        with self._path.open('rb') as file:
            file.seek(min(offset, self._size))
            data = file.read(min(size, self._size))
        if data[:1] != bytes([_CHUNK]):
            return data
        with suppress(error, DamagedChunkError):
            full_size, checksum = unpack_from('<QI', data, _RECORD.size + 16)
            (compression,), end = _texts(data, _RECORD.size + 28, 1)
            records = decompress(data[end + 8 :], compression)
            if len(data) < size:
                return records
            if len(records) == full_size and checksum in (0, zlib.crc32(records)):
                return records
        self._damaged()
        return b''

    def _read_summary(self, file: BinaryIO) -> bool:
        with suppress(error):
            file.seek(max(self._size - _TAIL.size, 0))
            opcode, _, start, magic = _TAIL.unpack(file.read())
            if (opcode, magic) != (_FOOTER, MAGIC) or not 0 < start < self._size:
                return False
            file.seek(start)
            for opcode, content in _records(file.read()):
                self._declare(opcode, content)
                if opcode == _CHUNK_INDEX:
                    time, offset, size, map_bytes = unpack_from('<Q8xQQI', content)
                    indexed = iter_unpack('<H8x', content[36 : 36 + map_bytes])
                    channels = frozenset(channel for (channel,) in indexed)
                    self._extents.append(_Extent(time, offset, size, channels))
            return bool(self._extents and self.channels and self._schemas)
        return False

    def _scan(self, file: BinaryIO) -> None:
        """Find the channels and extents of a file that has no index."""
        begin = position = len(MAGIC)
        while True:
            file.seek(min(position, self._size))
            head = file.read(_RECORD.size)
            opcode, length = _RECORD.unpack(head) if len(head) == _RECORD.size else (0, 0)
            at_end = opcode in (0, _DATA_END, _FOOTER)
            if at_end or opcode == _CHUNK or position - begin > BATCH_BYTES:
                self._index(begin, position - begin)
                begin = position
            if at_end:
                break
            position += _RECORD.size + length
            if opcode == _CHUNK:
                self._index(begin, position - begin)
                begin = position
        if opcode == 0:
            self._damaged()

    def _index(self, offset: int, size: int) -> None:
        firsts: dict[int, int] = {}
        try:
            for opcode, content in _records(self._load(offset, size)):
                if opcode == _MESSAGE:
                    channel, time = unpack_from('<H4xQ', content)
                    firsts[channel] = min(time, firsts.get(channel, time))
                else:
                    self._declare(opcode, content)
        except error:
            self._damaged()
        if firsts:
            self._extents.append(_Extent(min(firsts.values()), offset, size, frozenset(firsts)))

    def _declare(self, opcode: int, content: bytes) -> None:
        if opcode == _SCHEMA:
            (name, _, definition), _ = _texts(content, 2, 3)
            self._schemas[unpack_from('<H', content)[0]] = name, definition
        elif opcode == _CHANNEL:
            channel, schema = unpack_from('<HH', content)
            (topic, encoding), _ = _texts(content, 4, 2)
            name, definition = self._schemas.get(schema, ('', ''))
            self.channels[channel] = Channel(topic, name, encoding, definition)


def _messages(records: bytes, wanted: Mapping[int, int]) -> Batch:
    """Only finding the records takes a loop. One index then gives the heads of all."""
    head_size, read = _MESSAGE_HEAD.itemsize, Struct('<xQ').unpack_from
    positions, position, last = [], 0, len(records) - head_size
    while position <= last:
        positions.append(position)
        position += read(records, position)[0] + 9
    if position > len(records):
        positions.pop()
    if not positions:
        return Batch.of([])
    starts = np.array(positions)
    heads = byte_rows(records, starts, head_size).view(_MESSAGE_HEAD)[:, 0]
    opcodes, sizes, keys, times = heads['f0'], heads['f1'], heads['f2'], heads['f4']
    numbers = np.full(max(int(keys.max()), *wanted) + 1, -1)
    numbers[list(wanted)] = list(wanted.values())
    lengths = np.maximum(sizes.astype(np.int64) + _RECORD.size - head_size, 0)
    batch = Batch(records, times, numbers[keys], starts + head_size, lengths)
    return batch[(opcodes == _MESSAGE) & (batch.channels >= 0)]


def _records(data: bytes) -> Iterator[tuple[int, bytes]]:
    """Yield the opcode and content of each whole record."""
    position = 0
    while position + _RECORD.size <= len(data):
        opcode, length = _RECORD.unpack_from(data, position)
        position += _RECORD.size + length
        if position <= len(data):
            yield opcode, data[position - length : position]


def _texts(data: bytes, position: int, count: int) -> tuple[list[str], int]:
    """Return `count` length-prefixed texts, and the position after them."""
    texts = []
    for _ in range(count):
        (length,) = unpack_from('<I', data, position)
        position += 4 + length
        texts.append(data[position - length : position].decode(errors='replace'))
    return texts, position
