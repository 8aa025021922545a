"""A description of a message type that depends on neither rclpy nor a bag library."""

import re
from dataclasses import dataclass
from importlib import import_module
from typing import Any

# The `struct` code of each kind of number, under its .msg name and its IDL name.
NUMBER_CODES = {
    'bool': '?',
    'boolean': '?',
    'byte': 'B',
    'octet': 'B',
    'char': 'B',
    'int8': 'b',
    'uint8': 'B',
    'int16': 'h',
    'uint16': 'H',
    'int32': 'i',
    'uint32': 'I',
    'int64': 'q',
    'uint64': 'Q',
    'float32': 'f',
    'float': 'f',
    'float64': 'd',
    'double': 'd',
}
# The length of an array whose length is sent with each message.
SEQUENCE = -1
FLOATS = ('float32', 'float', 'float64', 'double')
SCAN_LIMITS = ('range_min', 'range_max')
RANGE_LIMITS = ('min_range', 'max_range')

_BOOKKEEPING_TYPES = {
    'std_msgs/Header',
    'std_msgs/MultiArrayLayout',
    'builtin_interfaces/Time',
    'builtin_interfaces/Duration',
}
_NAMES = re.compile(r'(\w+_)?names?|interface_groups')
_DECLARATION = re.compile(r'(?P<sequence>sequence<)?(?P<kind>[\w/ ]+).*?(\[(?P<length>\d+)\])?')


@dataclass(frozen=True)
class Field:
    """`kind` is a nested type, 'string' or a key of NUMBER_CODES. A scalar has no `length`."""

    name: str
    kind: 'str | Schema'
    length: int | None = None

    @property
    def is_bookkeeping(self) -> bool:
        """Whether selectors leave this field out unless they name it."""
        nested = self.kind.name if isinstance(self.kind, Schema) else ''
        return nested in _BOOKKEEPING_TYPES or 'covariance' in self.name


@dataclass(frozen=True)
class Schema:
    """A message type, named like 'sensor_msgs/Imu'."""

    name: str
    fields: tuple[Field, ...]

    def field(self, name: str) -> Field | None:
        return next((field for field in self.fields if field.name == name), None)

    @property
    def has_header(self) -> bool:
        header = self.field('header')
        if header is None or header.length is not None or not isinstance(header.kind, Schema):
            return False
        return header.kind.name == 'std_msgs/Header'

    @property
    def names_field(self) -> str:
        """The array that names the elements of the others, as JointState's `name` does, or ''."""
        texts = [f.name for f in self.fields if f.kind == 'string' and f.length is not None]
        naming = [name for name in texts if _NAMES.fullmatch(name)]
        return 'name' if 'name' in naming else naming[0] if len(naming) == 1 else ''

    def names_elements_of(self, array: Field) -> bool:
        """Whether names suit an array. A trajectory's name the values in each point instead."""
        kind = array.kind
        if self.names_field == 'name' or not isinstance(kind, Schema) or kind.names_field:
            return True
        return not any(field.length == SEQUENCE for field in kind.fields)

    @property
    def has_own_name(self) -> bool:
        return Field('name', 'string') in self.fields

    @property
    def source_fields(self) -> list[str]:
        """The fields that say what a message is about, the most particular first."""
        texts = [
            name for name in ('child_frame_id', 'name') if Field(name, 'string') in self.fields
        ]
        return [*texts, 'header'] if self.has_header else texts

    @property
    def is_scan(self) -> bool:
        return self._has_floats(*SCAN_LIMITS) and self._has_floats('ranges', length=SEQUENCE)

    @property
    def is_range(self) -> bool:
        return self._has_floats(*RANGE_LIMITS, 'range')

    @property
    def is_quaternion(self) -> bool:
        names = ''.join(field.name for field in self.fields)
        alike = len({field.kind for field in self.fields}) == 1
        return names in ('xyzw', 'wxyz') and alike and self._has_floats(*names)

    def covariance_of(self, name: str) -> str:
        """The array whose first value is -1 where an Imu does not measure a quantity, or ''."""
        array = f'{name}_covariance'
        return array if self.name == 'sensor_msgs/Imu' and self._has_floats(array, length=9) else ''

    def holds_quaternion(self, name: str) -> bool:
        """Whether an array is a quaternion, w first. Elsewhere than in PX4, `q` means joints."""
        is_px4 = self.name.startswith('px4_msgs/') and name in ('q', 'q_d')
        return (is_px4 or name == 'quaternion') and self._has_floats(name, length=4)

    def _has_floats(self, *names: str, length: int | None = None) -> bool:
        floats = {f.name for f in self.fields if f.kind in FLOATS and f.length == length}
        return floats.issuperset(names)


def schema_of_class(message_class: Any) -> Schema:
    """Describe a message class that rosidl generated for rclpy."""
    fields = []
    declarations = message_class.get_fields_and_field_types().items()
    for (name, declaration), slot in zip(declarations, message_class.SLOT_TYPES):
        parts = _DECLARATION.fullmatch(declaration)
        assert parts, declaration
        kind: str | Schema = parts['kind']
        if '/' in parts['kind']:
            is_array = parts['sequence'] or parts['length']
            nested = slot.value_type if is_array else slot
            module = import_module('.'.join(nested.namespaces))
            kind = schema_of_class(getattr(module, nested.name))
        length = int(parts['length']) if parts['length'] else None
        fields.append(Field(name, kind, SEQUENCE if parts['sequence'] else length))
    package = message_class.__module__.partition('.')[0]
    return Schema(f'{package}/{message_class.__name__}', tuple(fields))
