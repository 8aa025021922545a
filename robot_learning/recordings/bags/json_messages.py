"""Gives JSON messages a type and ROS's serialisation, so that one reader serves every bag."""

import json
import math
import re
from collections.abc import Iterable
from contextlib import suppress
from struct import pack
from typing import Any

from robot_learning import cells
from robot_learning.messages.schema import SEQUENCE, Field, Schema

_LITTLE_ENDIAN_CDR = b'\0\1\0\0'
_BLANK = ('', *cells.WORDS)
_TIME = 'builtin_interfaces/Time'
# As ROS 2, Foxglove and ROS 1 name the parts of a time.
_TIME_PARTS = [('sec', 'nanosec'), ('sec', 'nsec'), ('secs', 'nsecs')]


def schema_of_json(name: str, raws: Iterable[bytes]) -> Schema:
    """Describe all the fields that any message has. A recorded JSON Schema need not list them."""
    shape: Any = {}
    for raw in raws:
        shape = _merged(shape, _decoded(raw))
    return Schema(name, _fields(shape))


def as_cdr(schema: Schema, raw: bytes) -> bytes:
    """Return no bytes for what is not JSON, which is then counted as a corrupt message."""
    message = _decoded(raw)
    if message is None:
        return b''
    body = bytearray()
    _write(body, schema, message)
    return _LITTLE_ENDIAN_CDR + body


def _decoded(raw: bytes) -> dict[str, Any] | None:
    try:
        message = json.loads(raw, parse_int=float, object_hook=_selectable)
    except (ValueError, RecursionError):
        return None
    return message if isinstance(message, dict) else {'data': message}


def _selectable(members: dict[str, Any]) -> dict[str, Any]:
    return {re.sub(r'\W|^(?![A-Za-z_])', '_', key): value for key, value in members.items()}


def _merged(shape: Any, value: Any) -> Any:
    """A shape is a message with every field met so far, and one element in each array."""
    if isinstance(value, dict):
        shape = shape if isinstance(shape, dict) else {}
        return shape | {key: _merged(shape.get(key), member) for key, member in value.items()}
    if isinstance(value, list):
        element = shape[0] if isinstance(shape, list) else None
        for each in value:
            element = _merged(element, each)
        return [element]
    return max(shape, value, key=_weight)


def _weight(value: Any) -> int:
    """A text among bare numbers is a missing one, but among numbers in quotes it is a class."""
    if not isinstance(value, str):
        return 0 if value is None else 4
    return 2 if not math.isnan(_number(value)) else 3 if value.strip().lower() not in _BLANK else 1


def _number(value: Any) -> float:
    with suppress(TypeError, ValueError):
        return float(value.replace('_', ' ') if isinstance(value, str) else value)
    return math.nan


def _fields(shape: dict[str, Any]) -> tuple[Field, ...]:
    return tuple(
        Field(key, _kind(member[0]), SEQUENCE)
        if isinstance(member, list)
        else Field(key, _kind(member))
        for key, member in shape.items()
    )


def _kind(shape: Any) -> str | Schema:
    if isinstance(shape, list):
        return Schema('array', _fields({'data': shape}))
    if not isinstance(shape, dict):
        return 'string' if isinstance(shape, str) and math.isnan(_number(shape)) else 'float64'
    for parts in _TIME_PARTS:
        if shape.keys() == set(parts):
            return Schema(_TIME, tuple(Field(part, 'float64') for part in parts))
    stamp = _kind(shape.get('stamp'))
    if isinstance(stamp, Schema) and stamp.name == _TIME:
        return Schema('std_msgs/Header', _fields(shape | {'frame_id': ''}))
    return Schema('object', _fields(shape))


def _write(body: bytearray, kind: str | Schema, value: Any) -> None:
    if isinstance(kind, Schema):
        members = value if isinstance(value, dict) else {'data': value}
        if not kind.fields:
            body += b'\0'
        for field in kind.fields:
            elements = [members.get(field.name)]
            if field.length is not None:
                elements = elements[0] if isinstance(elements[0], list) else []
                _write_aligned(body, pack('<I', len(elements)))
            for element in elements:
                _write(body, field.kind, element)
    elif kind == 'string':
        text = (value if isinstance(value, str) else '').encode(errors='replace') + b'\0'
        _write_aligned(body, pack('<I', len(text)))
        body += text
    else:
        _write_aligned(body, pack('<d', _number(value)))


def _write_aligned(body: bytearray, number: bytes) -> None:
    body += bytes(-len(body) % len(number)) + number
