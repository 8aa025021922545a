"""What the file formats of bags have in common."""

import heapq
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from robot_learning.messages.batch import Batch

# Some messages, and the number of the file's bytes that they account for.
Batches = Iterator[tuple[Batch, float]]
Warn = Callable[[str], None]

BATCH_BYTES = 2**20


class Channel(NamedTuple):
    """A topic in one file. `encoding` is 'cdr', 'ros1' or 'json' where it can be read."""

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


def damage_warning(name: str) -> str:
    return f'{name} is cut short or damaged. What can be read of it is used.'
