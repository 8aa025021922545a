"""What the file formats of bags have in common."""

import bz2
import heapq
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from robot_learning.errors import RobotLearningError
from robot_learning.messages.batch import Batch

# Some messages, and the number of the file's bytes that they account for.
Batches = Iterator[tuple[Batch, float]]
Warn = Callable[[str], None]

BATCH_BYTES = 2**20
LARGEST_CHUNK_BYTES = 2**31


class Channel(NamedTuple):
    """A topic in one file. `encoding` is 'cdr' or 'ros1' where it can be read."""

    topic: str
    type: str
    encoding: str
    definition: str


class Source(NamedTuple):
    """Batches in time order, none of whose messages is earlier than `start`."""

    start: int
    batches: Batches


class Storage(Protocol):
    channels: dict[int, Channel]

    def sources(self, wanted: Mapping[int, int]) -> list[Source]:
        """Return the wanted channels, under the numbers given. Nothing is read until asked for."""


class DamagedChunkError(Exception):
    """A part of a file cannot be unpacked."""


def in_time_order(sources: Sequence[Source]) -> Batches:
    """Merge sources, holding only those whose times overlap in memory."""
    waiting = [(source.start, index) for index, source in enumerate(sources)]
    heapq.heapify(waiting)
    pending = Batch.of([])
    while waiting:
        time, index = heapq.heappop(waiting)
        batch, size = next(sources[index].batches, (None, 0.0))
        if batch is not None:
            heapq.heappush(waiting, (batch.times.item(-1) if len(batch) else time, index))
            pending = Batch.of([*pending, *batch]) if len(pending) else batch
            pending = pending[np.argsort(pending.times, kind='stable')]
        ready = np.count_nonzero(pending.times <= waiting[0][0]) if waiting else len(pending)
        yield pending[:ready], size
        pending = pending[ready:]


def decompress(data: bytes, compression: str) -> bytes:
    """Unpack a chunk or a message. Of one that is cut short, give as much as there is."""
    if compression in ('', 'none'):
        return data
    import lz4.frame
    import zstandard

    try:
        if compression == 'zstd':
            with zstandard.ZstdDecompressor().stream_reader(data) as reader:
                unpacked = bytearray()
                while len(unpacked) < LARGEST_CHUNK_BYTES and (part := reader.read(2**17)):
                    unpacked += part
                return bytes(unpacked)
        if compression == 'lz4':
            return bytes(lz4.frame.LZ4FrameDecompressor().decompress(data))
        if compression == 'bz2':
            return bz2.BZ2Decompressor().decompress(data, LARGEST_CHUNK_BYTES)
    except (zstandard.ZstdError, RuntimeError, OSError) as error:
        raise DamagedChunkError from error
    raise RobotLearningError(
        f'The bag is compressed with {compression!r}. Convert it to zstd, lz4 or no compression.'
    )


def damage_warning(name: str) -> str:
    return f'{name} is cut short or damaged. What can be read of it is used.'
