"""What the file formats of bags have in common."""

import bz2
import heapq
import math
from bisect import bisect_right
from collections.abc import Callable, Iterator, Mapping, Sequence
from operator import itemgetter
from typing import Any, NamedTuple, Protocol

from robot_learning.errors import RobotLearningError

# Record time in nanoseconds, the value that the caller gave for the channel, and the bytes.
StoredMessage = tuple[int, Any, bytes]
# Some messages, and the number of the file's bytes that they account for.
Batch = tuple[list[StoredMessage], float]
Warn = Callable[[str], None]

BATCH_BYTES = 2**20
LARGEST_CHUNK_BYTES = 2**31

_time_of = itemgetter(0)


class Channel(NamedTuple):
    """A topic in one file. `encoding` is 'cdr' or 'ros1' where it can be read."""

    topic: str
    type: str
    encoding: str
    definition: str


class Source(NamedTuple):
    """Batches in time order, none of whose messages is earlier than `start`."""

    start: int
    batches: Iterator[Batch]


class Storage(Protocol):
    channels: dict[int, Channel]

    def sources(self, wanted: Mapping[int, Any]) -> list[Source]:
        """Return the messages of the wanted channels. Nothing is read until it is asked for."""


class DamagedChunkError(Exception):
    """A part of a file cannot be unpacked."""


def in_time_order(sources: Sequence[Source]) -> Iterator[Batch]:
    """Merge sources, holding only those whose times overlap in memory."""
    waiting = [(source.start, index) for index, source in enumerate(sources)]
    heapq.heapify(waiting)
    pending: list[StoredMessage] = []
    while waiting:
        time, index = heapq.heappop(waiting)
        batch = next(sources[index].batches, None)
        if batch:
            pending += batch[0]
            pending.sort(key=_time_of)
            heapq.heappush(waiting, (batch[0][-1][0] if batch[0] else time, index))
        ready = bisect_right(pending, waiting[0][0] if waiting else math.inf, key=_time_of)
        yield pending[:ready], batch[1] if batch else 0.0
        del pending[:ready]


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
