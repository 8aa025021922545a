"""A picture message is rewritten as its header and its numbers, and then read like any other."""

import numpy as np

from robot_learning.messages.layout import CorruptMessageError, Layout
from robot_learning.messages.schema import Field, Schema
from robot_learning.messages.topics import TopicRouter
from robot_learning.pictures.errors import BROKEN, BadPictureError
from robot_learning.pictures.eye import Eye, Frame

PICTURE_TYPES = ('sensor_msgs/Image', 'sensor_msgs/CompressedImage')
_LENGTH_BYTES = 4


def is_watched(router: TopicRouter, topic: str, schema: Schema) -> bool:
    """Whether a topic is of pictures, and is selected whole. A field of it is plain numbers."""
    return schema.name in PICTURE_TYPES and any(
        not selector.steps
        for group in router.groups
        if group.topic == topic and not group.role.is_text
        for selector in group.selectors
    )


def encoded_schema(schema: Schema, eye: Eye) -> Schema:
    numbers = Field(eye.encoder.name, 'float32', eye.encoder.width)
    return Schema(f'{schema.name}, as a picture,', (schema.fields[0], numbers))


class PictureMessage:
    def __init__(self, schema: Schema, raw: bytes, ros1: bool = False) -> None:
        try:
            layout = Layout(schema, raw, ['data'], ros1)
        except CorruptMessageError:
            raise BadPictureError(BROKEN, 'the message is cut short') from None
        fields, self._byte_order = layout.fields, layout.byte_order
        seconds, nanoseconds = layout.unpacker(fields['header']['stamp'].values())(raw)
        self.stamp = seconds + nanoseconds / 1e9
        offset, _, length = fields['data']
        data = memoryview(raw)[offset : offset + length]
        if 'format' in fields:
            self._header = raw[: fields['format'].offset - _LENGTH_BYTES]
            self.frame = Frame(data, layout.text(fields['format']))
        else:
            self._header = raw[: fields['height'].offset]
            slots = (fields[name] for name in ('width', 'height', 'step', 'is_bigendian'))
            shape = tuple(layout.unpacker([slot])(raw)[0] for slot in slots)
            self.frame = Frame(data, layout.text(fields['encoding']), shape)

    def holding(self, values: np.ndarray) -> bytes:
        """Return the message with these in place of its picture."""
        return self._header + values.astype(f'{self._byte_order}f4').tobytes()

    def __str__(self) -> str:
        size = ' x '.join(map(str, self.frame.shape[:2]))
        return f'{size} {self.frame.encoding[:40]}'.strip()


def skipping(topic: str, error: BadPictureError) -> str:
    return f'A picture on {topic} is skipped, as is any like it: {error}.'
