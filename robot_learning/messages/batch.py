"""Serialised messages that lie in one buffer, so that reading them makes no object for each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

# A record time in nanoseconds, the number of a channel, and the bytes.
StoredMessage = tuple[int, int, bytes]


@dataclass(frozen=True)
class Batch:
    data: bytes
    # For each message: its time and channel, and where it lies in `data`.
    times: np.ndarray
    channels: np.ndarray
    starts: np.ndarray
    lengths: np.ndarray

    @classmethod
    def of(cls, messages: Sequence[StoredMessage]) -> 'Batch':
        facts = [(time, channel, len(raw)) for time, channel, raw in messages]
        times, channels, lengths = np.array(facts, dtype=np.int64).reshape(-1, 3).T
        data = b''.join([raw for _, _, raw in messages])
        return cls(data, times, channels, np.cumsum(lengths) - lengths, lengths)

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, which: slice | np.ndarray) -> 'Batch':
        arrays = self.times, self.channels, self.starts, self.lengths
        return Batch(self.data, *(array[which] for array in arrays))

    def __iter__(self) -> Iterator[StoredMessage]:
        return zip(self.times.tolist(), self.channels.tolist(), self.raws())

    @property
    def received(self) -> np.ndarray:
        return self.times / 1e9

    def raws(self) -> Iterator[bytes]:
        spans = map(slice, self.starts.tolist(), (self.starts + self.lengths).tolist())
        return map(self.data.__getitem__, spans)

    def as_rows(self) -> np.ndarray:
        """Return a row of bytes for each message. They must be of one length."""
        return byte_rows(self.data, self.starts, self.lengths[0])

    def by_channel(self) -> Iterator[tuple[int, 'Batch', np.ndarray]]:
        """Yield each channel with its messages, and their places among all."""
        for channel in dict.fromkeys(self.channels.tolist()):
            places = np.flatnonzero(self.channels == channel)
            yield channel, self[places], places


def byte_rows(data: bytes, starts: np.ndarray, length: int) -> np.ndarray:
    return sliding_window_view(np.frombuffer(data, np.uint8), length)[starts]
