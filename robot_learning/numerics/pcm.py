"""Samples as sound cards and converters give them, and as shares of full scale."""

import re
from typing import NamedTuple

import numpy as np

# As GStreamer and ALSA name them: S16LE, S24_3LE, U8, F32LE.
_NAME = re.compile(r'([SUF])(8|16|24|32|64)(?:_3)?_?(LE|BE)?')
_KINDS = {'S': 'i', 'U': 'u', 'F': 'f'}


class SampleFormat(NamedTuple):
    """`kind` and `byte_order` are NumPy's, and `size` is in bytes.

    >>> SampleFormat.named('S24LE').decode(bytes([0, 0, 0x40, 0, 0, 0x80])).tolist()
    [0.5, -1.0]
    """

    kind: str
    size: int
    byte_order: str = '<'

    @classmethod
    def named(cls, name: str) -> 'SampleFormat | None':
        parts = _NAME.fullmatch(name.strip().upper())
        if not parts or (parts[1] == 'F' and int(parts[2]) < 32):
            return None
        return cls(_KINDS[parts[1]], int(parts[2]) // 8, '>' if parts[3] == 'BE' else '<')

    def decode(self, data: bytes | memoryview) -> np.ndarray:
        """Whole numbers of any size come to lie between -1 and 1, so that all formats agree."""
        size = self.size
        if size == 3:
            padded, size = np.zeros((len(data) // 3, 4), np.uint8), 4
            first = int(self.byte_order == '<')
            padded[:, first : first + 3] = np.frombuffer(data, np.uint8).reshape(-1, 3)
            data = padded.data
        with np.errstate(invalid='ignore'):  # A signalling NaN is missing, like any other.
            samples = np.frombuffer(data, f'{self.byte_order}{self.kind}{size}').astype(float)
        if self.kind == 'f':
            return samples
        return samples / 2.0 ** (8 * size - 1) - (self.kind == 'u')
