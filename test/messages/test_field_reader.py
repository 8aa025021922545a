"""The raw reader against rclpy's and rosbags' own serialisers, on generated messages."""

import random
from importlib import import_module

import numpy as np
import pytest
from stream.recording_sink import RecordingSink

from robot_learning.messages.layout import Layout
from robot_learning.messages.schema import NUMBER_CODES, SEQUENCE, Schema, schema_of_class
from robot_learning.messages.topics import TopicRouter
from robot_learning.stream.wiring import Wiring

serialization = pytest.importorskip('rclpy.serialization')

TYPES = [
    'sensor_msgs/Imu',
    'sensor_msgs/BatteryState',
    'sensor_msgs/Temperature',
    'sensor_msgs/Joy',
    'sensor_msgs/NavSatFix',
    'sensor_msgs/CameraInfo',
    'sensor_msgs/PointCloud',
    'sensor_msgs/PointCloud2',
    'nav_msgs/Odometry',
    'nav_msgs/Path',
    'geometry_msgs/WrenchStamped',
    'geometry_msgs/Twist',
    'std_msgs/Int16MultiArray',
    'std_msgs/UInt64MultiArray',
    'std_msgs/Float32MultiArray',
    'rcl_interfaces/ParameterEvent',
    'rcl_interfaces/ParameterDescriptor',
]


def class_of(name):
    package, short = name.split('/')
    return getattr(import_module(f'{package}.msg'), short)


def generate(schema, rng, lengths):
    """Return a random message. `lengths` keeps the length of each array between messages."""

    def value(kind):
        if isinstance(kind, Schema):
            return generate(kind, rng, lengths)
        if kind == 'string':
            return ''.join(rng.choices('abé', k=rng.randrange(7)))
        code = NUMBER_CODES[kind]
        if code in 'fd?':
            return rng.random() < 0.5 if code == '?' else rng.uniform(-9, 9)
        number = rng.randint(int(np.iinfo('<' + code).min), int(np.iinfo('<' + code).max))
        return bytes([number]) if kind == 'octet' else number

    fields = {}
    for field in schema.fields:
        length = field.length
        if length == SEQUENCE:
            most = 1 if field.name.endswith('_range') else 3
            length = lengths.setdefault((schema.name, field.name), rng.randint(0, most))
        many = length is not None
        fields[field.name] = (
            [value(field.kind) for _ in range(length)] if many else value(field.kind)
        )
        if field.name.endswith('_covariance'):
            fields[field.name][0] = 0.5  # A negative one says that there is no value.
    if schema.has_own_name:
        fields['name'] = ''  # Unnamed elements go by position, as in `flatten`.
    return class_of(schema.name)(**fields)


def flatten(value, path):
    """Return every number that a bare topic selects, found by attribute access."""
    if hasattr(value, 'get_fields_and_field_types'):
        if type(value).__name__ in ('Header', 'Time', 'MultiArrayLayout'):
            return {}
        names = [name for name in value.get_fields_and_field_types() if 'covariance' not in name]
        parts = [flatten(getattr(value, name), f'{path}.{name}') for name in names]
    elif isinstance(value, str | bytes):
        return {path: float(value[0])} if isinstance(value, bytes) else {}
    elif hasattr(value, '__len__'):
        parts = [flatten(item, f'{path}[{index}]') for index, item in enumerate(value)]
    else:
        return {path: float(value)}
    return {column: number for part in parts for column, number in part.items()}


def read(selector, schema, raws, ros1=False):
    sink = RecordingSink()
    handle = TopicRouter(Wiring([selector]), sink, str).handler('t', schema, ros1)
    for raw in raws:
        handle(raw, 0.0)
    return sink


@pytest.mark.parametrize('name', TYPES)
def test_agrees_with_rclpy(name):
    kind, rng, compared = class_of(name), random.Random(name), 0
    schema = schema_of_class(kind)
    for _ in range(8):
        lengths = {}
        raws = [serialization.serialize_message(generate(schema, rng, lengths)) for _ in range(6)]
        raws += raws[::-1]
        expected = [flatten(serialization.deserialize_message(raw, kind), 't') for raw in raws]
        sink = read('t', schema, raws)
        assert sink.columns == list(expected[0])
        assert sink.values() == [tuple(row.values()) for row in expected if row]
        assert all(type(number) is float for row in sink.values() for number in row)
        for column in rng.sample(sink.columns, min(3, len(sink.columns))):
            assert read(column, schema, raws).values() == [(row[column],) for row in expected]
            compared += 1
    assert compared


@pytest.mark.parametrize('name', ['sensor_msgs/Joy', 'nav_msgs/Odometry', 'nav_msgs/Path'])
def test_big_endian_gives_the_same(name):
    typesys = pytest.importorskip('rosbags.typesys')
    store, full_name = typesys.get_typestore(typesys.Stores.LATEST), name.replace('/', '/msg/')
    schema = schema_of_class(class_of(name))
    lengths = {(name, field): 2 for field in ('axes', 'buttons', 'poses')}
    little = serialization.serialize_message(generate(schema, random.Random(0), lengths))
    message = store.deserialize_cdr(little, full_name)
    big = bytes(store.serialize_cdr(message, full_name, little_endian=False))
    first, second = read('t', schema, [little, big]).pushes
    assert big != little
    assert first == second


def test_slices_are_pythons():
    from std_msgs.msg import Int32MultiArray

    rng, numbers = random.Random(0), list(range(12))
    raw = serialization.serialize_message(Int32MultiArray(data=numbers))
    for _ in range(300):
        bounds = [rng.choice([None, rng.randint(-15, 15)]) for _ in range(2)]
        bounds.append(rng.choice([None, 2, -1, -3]))
        text = ':'.join('' if bound is None else str(bound) for bound in bounds)
        sink = read(f't.data[{text}]', schema_of_class(Int32MultiArray), [raw])
        assert [number for row in sink.values() for number in row] == numbers[slice(*bounds)]


def test_a_cut_message_is_skipped_and_the_next_is_read():
    schema = schema_of_class(class_of('sensor_msgs/Joy'))
    lengths = {('sensor_msgs/Joy', 'axes'): 3, ('sensor_msgs/Joy', 'buttons'): 2}
    raw = serialization.serialize_message(generate(schema, random.Random(0), lengths))
    sink = read('t', schema, [raw, *(raw[:end] for end in range(len(raw))), b'\xff' * 99, raw])
    assert len(sink.skipped) == len(raw) + 1
    assert sink.pushes == [sink.pushes[0]] * 2


@pytest.mark.parametrize('name', [*TYPES, 'sensor_msgs/JointState'])
def test_the_padding_of_rclpy_is_no_sign_of_another_definition(name):
    schema, rng = schema_of_class(class_of(name)), random.Random(name)
    for _ in range(20):
        raw = serialization.serialize_message(generate(schema, rng, {}))
        assert Layout.accounts_for(schema, raw, ros1=False)
        assert not Layout.accounts_for(schema, raw + bytes(200), ros1=False)
