"""Where each field of a serialised message lies.

Offsets depend only on the lengths of strings and sequences. So one walk serves every later
message with the same length words, which a single `struct` call can check.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from struct import Struct, calcsize
from typing import Any, NamedTuple

import numpy as np

from robot_learning.errors import RobotLearningError
from robot_learning.messages.schema import NUMBER_CODES, SEQUENCE, Field, Schema

# The first two bytes of a ROS 2 message: plain CDR, big- or little-endian.
_BYTE_ORDERS = {b'\0\0': '>', b'\0\1': '<'}
_CDR_PREFIX_BYTES = 4


class CorruptMessageError(Exception):
    """The bytes do not fit the message type."""


class Slot(NamedTuple):
    """One value: its offset and its `struct` code, such as 'd', or '5s' for a text."""

    offset: int
    code: str


class Numbers(NamedTuple):
    """An array of numbers."""

    offset: int
    code: str
    length: int

    def slot(self, index: int) -> Slot:
        return Slot(self.offset + index * calcsize('<' + self.code), self.code)


def source_name(text: str) -> str:
    """ROS 1 wrote frames with and without a leading slash."""
    return text.strip().lstrip('/')


def _bytes_of(slots: Iterable[Slot]) -> list[int]:
    return [at + byte for at, code in slots for byte in range(calcsize('<' + code))]


class Layout:
    """The places of one message's fields, as far as the last of the `needed` ones.

    In `fields`, a nested message is a dict, a scalar is a Slot, and an array is Numbers or a list.
    """

    def __init__(self, schema: Schema, raw: bytes, needed: Collection[str], ros1: bool) -> None:
        self._raw = raw
        self._ros1 = ros1
        self._position = 0 if ros1 else _CDR_PREFIX_BYTES
        # The padding that may follow the last field.
        self._spare = 3
        self._guarded = set() if ros1 else {Slot(0, '2s')}
        self.byte_order = '<' if ros1 else _BYTE_ORDERS.get(bytes(raw[:2]), '')
        if not self.byte_order:
            raise CorruptMessageError
        self._length_word = Struct(self.byte_order + 'I').unpack_from
        last = max((i for i, field in enumerate(schema.fields) if field.name in needed), default=-1)
        self.fields = {field.name: self._field(field) for field in schema.fields[: last + 1]}

    @classmethod
    def accounts_for(cls, schema: Schema, raw: bytes, ros1: bool) -> bool:
        """Whether the type explains every byte of a message, apart from padding."""
        try:
            layout = cls(schema, raw, [field.name for field in schema.fields], ros1)
        except CorruptMessageError:
            return False
        except RobotLearningError:
            return True  # It has a field that cannot be measured, so there is no telling.
        return len(raw) - layout._position <= layout._spare

    def text(self, slot: Slot) -> str:
        """Return a text on which the layout's meaning depends, such as a joint's name."""
        self._guarded.add(slot)
        return self.unpacker([slot])(self._raw)[0].decode(errors='replace')

    def count(self, slot: Slot) -> int:
        """Return a whole number on which the layout's meaning depends."""
        self._guarded.add(slot)
        return int(self.unpacker([slot])(self._raw)[0])

    def is_near_minus_one(self, slot: Slot) -> bool:
        """Go by a float's top byte, which seldom changes. -0.0 and NaN have a sign too."""
        last = slot.offset + calcsize('<' + slot.code) - 1
        return self.count(Slot(last if self.byte_order == '<' else slot.offset, 'B')) == 0xBF

    def sources(self, schema: Schema, node: dict[str, Any]) -> dict[str, str]:
        """Return the frames or the name that a message, or one within it, gives in its fields."""
        slots = {
            name: node[name]['frame_id'] if name == 'header' else node[name]
            for name in schema.source_fields
            if name in node
        }
        return {name: source_name(self.text(slot)) for name, slot in slots.items()}

    def guard(self) -> Callable[[bytes], tuple[Any, ...]]:
        """Return a function that gives equal results for messages that share this layout."""
        # The empty slot at the end makes a message that is cut short fail here, not in a reader.
        return self.unpacker([*sorted(self._guarded), Slot(self._position, '0s')])

    def count_alike(self, messages: np.ndarray) -> int:
        """Count the leading rows of bytes that have the layout of the first, which is this one."""
        guarded = messages[:, _bytes_of(self._guarded)]
        return int(np.append((guarded == guarded[0]).all(axis=1), False).argmin())

    def gather(self, messages: np.ndarray, slots: Sequence[Slot]) -> np.ndarray:
        """Return the numbers at some slots, (n, slots), from rows of bytes with this layout."""
        numbers = np.empty((len(messages), len(slots)))
        for code in {slot.code for slot in slots}:
            columns = [i for i, slot in enumerate(slots) if slot.code == code]
            taken = messages.take(_bytes_of(slots[i] for i in columns), axis=1)
            with np.errstate(invalid='ignore'):  # A signalling NaN is missing, like any other.
                numbers[:, columns] = taken.view(self.byte_order + code)
        return numbers

    def unpacker(self, slots: Iterable[Slot]) -> Callable[[bytes], tuple[Any, ...]]:
        """Return a function that reads slots, given in rising order, in one call."""
        codes, end = [self.byte_order], 0
        for offset, code in slots:
            codes.append(f'{offset - end}x{code}')
            end = offset + calcsize('<' + code)
        return Struct(''.join(codes)).unpack_from

    def _field(self, field: Field) -> Any:
        if field.length is None:
            return self._value(field.kind)
        length = self._length() if field.length == SEQUENCE else field.length
        if isinstance(field.kind, str) and (code := NUMBER_CODES.get(field.kind)):
            if not length and not self._ros1 and calcsize('<' + code) == 8:
                # rclpy sizes its buffer as if an empty array were aligned, and sends all of it.
                self._spare += 8
            return Numbers(self._advance(calcsize('<' + code), length), code, length)
        return [self._value(field.kind) for _ in range(length)]

    def _value(self, kind: str | Schema) -> Any:
        if isinstance(kind, Schema):
            if not kind.fields and not self._ros1:
                self._advance(1, 1)  # ROS 2 gives an empty type one dummy byte.
            return {field.name: self._field(field) for field in kind.fields}
        if code := NUMBER_CODES.get(kind):
            return Slot(self._advance(calcsize('<' + code), 1), code)
        if kind in ('string', 'wstring'):
            length = self._length()
            # Middlewares disagree on the width of a wstring's characters.
            if kind == 'string' or not length:
                terminator = 1 if length and not self._ros1 else 0
                return Slot(self._advance(1, length), f'{length - terminator}s')
        raise RobotLearningError(
            f'A field of type {kind} cannot be read, nor can the fields after it. '
            'Select fields that come before it.'
        )

    def _length(self) -> int:
        offset = self._advance(4, 1)
        self._guarded.add(Slot(offset, 'I'))
        length: int = self._length_word(self._raw, offset)[0]
        if length > len(self._raw):
            raise CorruptMessageError
        return length

    def _advance(self, size: int, count: int) -> int:
        """Step over `count` values and return the offset of the first."""
        start = self._position
        if count and not self._ros1:
            start += -(start - _CDR_PREFIX_BYTES) % size
        self._position = start + size * count
        if self._position > len(self._raw):
            raise CorruptMessageError
        return start
