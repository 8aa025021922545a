"""From a picture's bytes to its numbers. Making an `Eye` imports the `camera` extra."""

import io
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from robot_learning.errors import RobotLearningError, missing_library
from robot_learning.stream.wiring import Sight

if TYPE_CHECKING:
    from robot_learning.pictures.encoder import Encoder

THUMBNAIL_SIZE = 160, 160


class Frame(NamedTuple):
    """A picture as it came. A file is like a CompressedImage with no format."""

    data: bytes | memoryview
    encoding: str = ''
    # An Image's width, height, step and is_bigendian. A compressed picture has none.
    shape: tuple[Any, ...] = ()


class Eye:
    def __init__(self, sight: Sight) -> None:
        self.region = sight.region
        file = Path(sight.encoder).expanduser()
        version = file.stat().st_mtime_ns if sight.encoder and file.exists() else 0
        try:
            self.encoder = _encoder(sight.encoder, sight.encoder_input, version)
        except ModuleNotFoundError as error:
            raise RobotLearningError(f'An input is a picture. {missing_library(error)}') from error

    def encode(self, frame: Frame) -> np.ndarray:
        return self.encoder.encode(self.decode(frame), self.region)

    def thumbnail(self, frame: Frame) -> bytes:
        """Return a small JPEG of the region."""
        from robot_learning.pictures.encoder import resized

        file = io.BytesIO()
        resized(self.decode(frame), self.region, THUMBNAIL_SIZE).save(file, 'JPEG', quality=80)
        return file.getvalue()

    def decode(self, frame: Frame) -> Any:
        from robot_learning.pictures.pixels import compressed_picture, raw_picture

        if frame.shape:
            return raw_picture(frame.data, frame.encoding, *frame.shape)
        return compressed_picture(frame.data, frame.encoding, self.encoder.least_side(self.region))


@lru_cache(maxsize=2)
def _encoder(file: str, scaling: str, version: int) -> 'Encoder':
    from robot_learning.pictures.encoder import Encoder

    return Encoder(file, scaling)
