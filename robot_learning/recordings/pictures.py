"""Recorded pictures: a file of one, and a bag's topic of them."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from robot_learning import limits
from robot_learning.errors import RobotLearningError
from robot_learning.messages.schema import Schema
from robot_learning.messages.topics import TopicReader, TopicRouter
from robot_learning.pictures.errors import HUGE, BadPictureError
from robot_learning.pictures.eye import Frame
from robot_learning.pictures.messages import PictureMessage, encoded_schema, skipping
from robot_learning.pictures.store import RememberingEye
from robot_learning.recordings.survey import Selection, Stream, Survey
from robot_learning.stream.blocks import Block, Connection, Messages
from robot_learning.stream.wiring import Role, Wiring
from robot_learning.text import printable

SUFFIXES = ('.jpg', '.jpeg', '.png', '.bmp', '.tif', '.tiff', '.webp', '.ppm', '.pgm')
# The input of config/camera.yaml, so that a model of files goes on a robot as it is.
USUAL_TOPIC = 'camera/image_raw'
# Few, so that a progress bar moves, and little is encoded past the end of an excerpt.
PICTURES_IN_A_BLOCK = 64


def is_picture(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES and not path.is_dir()


def describe_files(paths: Sequence[Path]) -> list[str]:
    """Return a paragraph for `inspect`, if there are any."""
    counts = Counter(path.parent for path in paths)
    lines = [printable(f'  {folder}: {count:,}') for folder, count in counts.items()]
    return ['\n'.join([f'pictures: {len(paths):,}', *lines])] if paths else []


class PictureFile:
    """One row. It stands in for the config's one input, whatever the name of that."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def outline(self, wiring: Wiring) -> Block:
        if others := [*wiring.inputs[1:], *wiring.targets, *filter(None, [wiring.gate])]:
            raise RobotLearningError(
                f'{self.path} is a picture, so it has no {others[0]!r}. Leave that out.'
            )
        columns = RememberingEye(wiring.sight).encoder.columns(wiring.inputs[0])
        connection = Connection(Role.INPUT, (wiring.inputs[0],), columns)
        return Block({connection: Messages.of(connection)}, connection, timed=False)

    def blocks(self, wiring: Wiring) -> Iterator[Block]:
        (connection,) = nothing = self.outline(wiring).messages
        try:
            values = RememberingEye(wiring.sight).encode(frame := self.frame())
        except BadPictureError as error:
            warning = f'{self.path} is skipped: {error}.'
            yield Block(nothing, connection, False, Counter([error.reason]), [warning], 1.0)
        else:
            if wiring.on_picture:
                wiring.on_picture('', 0.0, 0.0, frame)
            times = np.full(1, np.nan), np.zeros(1)
            row = Messages(np.zeros(1, np.int64), *times, values[None].astype(float))
            yield Block({connection: row}, connection, timed=False, done=1.0)

    def frame(self) -> Frame:
        try:
            if self.path.stat().st_size > limits.PICTURE_FILE_BYTES:
                cause = f'it is over the limit of {limits.PICTURE_FILE_BYTES:,} bytes'
                raise BadPictureError(HUGE, cause)
            return Frame(self.path.read_bytes())
        except OSError as error:
            raise RobotLearningError(f'Cannot read {self.path}: {error.strerror}.') from error

    def start(self, wiring: Wiring) -> float:
        return 0.0

    def survey(self, wiring: Wiring | None = None) -> Survey:
        stream = Stream('pictures', selections=[Selection(USUAL_TOPIC, picture='files')])
        stream.timing.add(np.zeros(1))
        return Survey(self.path, [stream], has_time=False)


class PictureReader(TopicReader):
    """Encodes each message, and reads what comes of that."""

    def __init__(
        self, router: TopicRouter, topic: str, schema: Schema, ros1: bool, wiring: Wiring
    ) -> None:
        self._sink, self._pictures, self._on_picture = router.sink, schema, wiring.on_picture
        self._eye = RememberingEye(wiring.sight)
        super().__init__(router, topic, encoded_schema(schema, self._eye), ros1)
        # Another input's value may hold for long, so only the leading one's can be spared.
        self._unused_before = wiring.unused_before if topic == router.leading_topic else -math.inf
        self._received, self._count = -math.inf, 0

    def handle(self, raw: bytes, received: float) -> None:
        if received < self._received:
            self._unused_before = -math.inf
        self._received, self._count = received, self._count + 1
        try:
            message = PictureMessage(self._pictures, raw, self._ros1)
            if received < self._unused_before:
                values = np.full(self._eye.encoder.width, np.nan)
            else:
                values = self._eye.encode(message.frame)
        except BadPictureError as error:
            self._sink.skip(error.reason)
            self._sink.warn(skipping(self._topic, error))
        else:
            if self._on_picture:
                self._on_picture(self._topic, message.stamp, received, message.frame)
            super().handle(message.holding(values), received)
            # With a plan, a run of messages would be read past this method.
            self.plan = None

    def ends_block(self) -> bool:
        is_full = self._count >= PICTURES_IN_A_BLOCK
        self._count = 0 if is_full else self._count
        return is_full
