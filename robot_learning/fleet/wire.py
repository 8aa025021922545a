"""The fleet's messages as bytes. docs/fleet.md gives the format, which later releases must read."""

import json
import struct
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np

from robot_learning import limits
from robot_learning.errors import RobotLearningError
from robot_learning.pipeline.ledger import ENDLESS, Course

MAGIC, VERSION = b'RLF', 1
# The magic, the version, a checksum of all that follows the header, and the length of the JSON.
HEADER = struct.Struct('<3sBII')
VALUE = np.dtype('<f8')
# With the headers of DDS, UDP and IP, this is one packet. Each further packet is a further risk.
PACKET_BYTES = 1360
# What a message may hold besides one sample.
LARGEST_BYTES = 16_384
LONGEST_ROBOT_NAME = 1024

# A list of one shape is any number of those, and a tuple is one of each.
SHAPES: dict[str, Any] = {
    'robot': str,
    'run': int,
    'structure': (int, int, int, int),
    'millihertz': int,
    'courses': [(int, str, bool, int, [str], int, int, int)],
    'span': (int, int),
    'digest': int,
    'wants': [(int, int, [(int, int)])],
    'targets': [(str, [str])],
}


class Malformed(RobotLearningError):
    pass


class Want(NamedTuple):
    """Asks one run of one robot for spans of a course."""

    run: int
    course: int
    spans: list[tuple[int, int]]


@dataclass
class Message:
    """With a `span`, it carries samples of its one course. Without, it is a beacon."""

    robot: str
    run: int
    structure: tuple[int, ...]
    # The rate of the rows, where the samples depend on it. 0 is unknown.
    millihertz: int = 0
    courses: list[Course] = field(default_factory=list)
    # `values` holds all that the sender still has of the samples with these numbers.
    span: tuple[int, int] | None = None
    # Of the sender's courses. A frozen robot gives none, since it will not come to agree.
    digest: int | None = None
    wants: list[Want] = field(default_factory=list)
    # Each selector with its columns, for robots on which that topic has not spoken.
    targets: list[tuple[str, list[str]]] = field(default_factory=list)
    # For each sample in turn: its number, its row and its targets.
    values: np.ndarray = field(default_factory=lambda: np.zeros(0))


def as_json(thing: Any) -> bytes:
    return json.dumps(thing, separators=(',', ':')).encode()


def encode(message: Message) -> bytes:
    fields = {name: value for name, value in vars(message).items() if name in SHAPES}
    text = as_json({name: value for name, value in fields.items() if value not in (None, [])})
    body = text + message.values.astype(VALUE).tobytes()
    return HEADER.pack(MAGIC, VERSION, crc32(body), len(text)) + body


def room_in(message: Message) -> int:
    """Return how many bytes more would leave it one packet, allowing for one more key."""
    return PACKET_BYTES - len(encode(message)) - len(',"courses":[]')


def decode(data: bytes) -> Message:
    """Raise `Malformed` for all but a sound message. Unknown keys are skipped."""
    if len(data) < HEADER.size or not data.startswith(MAGIC):
        raise Malformed('it is not a message of a fleet')
    _, version, checksum, length = HEADER.unpack_from(data)
    if version != VERSION:
        raise Malformed(f'it has version {version}, and this release reads {VERSION}')
    body = data[HEADER.size :]
    if crc32(body) != checksum:
        raise Malformed('its checksum is wrong')
    try:
        document = dict(json.loads(body[:length]))
        fields = {
            name: _checked(document[name], SHAPES[name]) for name in SHAPES if name in document
        }
        message = Message(**fields, values=np.frombuffer(body, VALUE, offset=length))
    except (ValueError, TypeError, RecursionError) as error:
        raise Malformed('its content does not follow the format') from error
    message.courses = [_course(*fields) for fields in message.courses]
    message.wants = [Want(*fields) for fields in message.wants]
    if message.span is not None:
        start, end = message.span
        if len(message.courses) != 1 or not start < end <= message.courses[0].size:
            raise Malformed('its samples are not those of one course')
    return message


def _checked(value: Any, shape: Any) -> Any:
    if type(value) is shape:
        if shape is int and not 0 <= value < 2**63:
            raise ValueError('out of range')
        if shape is str:
            # JSON can spell half of a surrogate pair, which no topic or terminal takes.
            value.encode()
        return value
    if type(value) is list and type(shape) is list:
        return [_checked(item, shape[0]) for item in value]
    if type(value) is list and type(shape) is tuple and len(value) == len(shape):
        return tuple(map(_checked, value, shape))
    raise TypeError('another shape')


def _course(*fields: Any) -> Course:
    course = Course(*fields)
    longest_label = max(map(len, course.names), default=0)
    if longest_label > limits.LABEL_CHARACTERS or len(course.robot) > LONGEST_ROBOT_NAME:
        raise Malformed('a name in it is too long')
    if not course.id or course.size > ENDLESS:
        raise Malformed('a number in it is out of range')
    return course._replace(names=tuple(course.names))
