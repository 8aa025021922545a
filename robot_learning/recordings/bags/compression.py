"""Unpacks the compressed parts of bags. Each format imports only its own library."""

import bz2
import sys
from collections.abc import Iterable, Iterator

from robot_learning.errors import RobotLearningError

LARGEST_CHUNK_BYTES = 2**31
_PIECE_BYTES = 2**20


class DamagedChunkError(Exception):
    """A part of a file cannot be unpacked."""


def decompress(data: bytes, compression: str) -> bytes:
    """Unpack a chunk or a message. Of one that is cut short, give as much as there is."""
    if compression in ('', 'none'):
        return data
    try:
        if compression == 'zstd':
            unpacked = bytearray()
            for piece in unpack_zstd([data]):
                unpacked += piece
                if len(unpacked) >= LARGEST_CHUNK_BYTES:
                    break
            return bytes(unpacked)
        if compression == 'lz4':
            import lz4.frame

            return bytes(lz4.frame.LZ4FrameDecompressor().decompress(data, LARGEST_CHUNK_BYTES))
        if compression == 'bz2':
            return bz2.BZ2Decompressor().decompress(data, LARGEST_CHUNK_BYTES)
    except (RuntimeError, OSError) as error:
        raise DamagedChunkError from error
    raise RobotLearningError(
        f'The bag is compressed with {compression!r}. Convert it to zstd, lz4 or no compression.'
    )


def unpack_zstd(parts: Iterable[bytes]) -> Iterator[bytes]:
    """Yield pieces of bounded size, up to the end of the data or to where it is cut short."""
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd

    frame = zstd.ZstdDecompressor()
    try:
        for part in parts:
            while part or not frame.needs_input:
                yield frame.decompress(part, _PIECE_BYTES)
                part = b''
                if frame.eof:
                    part, frame = frame.unused_data, zstd.ZstdDecompressor()
    except zstd.ZstdError as error:
        raise DamagedChunkError from error
