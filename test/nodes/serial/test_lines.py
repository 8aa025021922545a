import math
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from robot_learning import limits
from robot_learning.nodes.serial.lines import LineParser

seeded = settings(derandomize=True, deadline=None, database=None)
UNNAMED = {'value0': 1.5, 'value1': 2}
NAMED = {'a': 1.5, 'b': 2}


def opened(names=()):
    parser = LineParser(names)
    parser.feed(b'\n')
    return parser


def read(parser, data):
    return [dict(zip(*reading)) for reading in parser.feed(data)]


@pytest.mark.parametrize('end', ['\n', '\r\n', '\r'])
@pytest.mark.parametrize(
    ('line', 'expected'),
    [
        ('1.5,2', UNNAMED),
        ('1.5 , 2', UNNAMED),
        ('1.5 2', UNNAMED),
        ('1.5\t2', UNNAMED),
        (' +15e-1;2.;', UNNAMED),
        ('a:1.5,b:2', NAMED),
        ('a: 1.5\tb: 2', NAMED),
        ('a = 1.5 b = 2', NAMED),
        ('a: 1.5 °C  b (hPa): 2 %', NAMED),
        ('{"a": 1.5, "b": 2}', NAMED),
        ('Left motor: 1.5V, Right motor: 2V', {'Left_motor': 1.5, 'Right_motor': 2}),
        ('accel: 1, 2 gyro: 3', {'accel0': 1, 'accel1': 2, 'gyro': 3}),
        ('x:1.5 x:2', {'x': 1.5, 'x_1': 2}),
        ('Level is, 0.6', {'Level_is': 0.6}),
        ('Distance 12 cm', {'Distance': 12}),
        ('(1.5, 2)', UNNAMED),
        ('[[ 1.5  2. ]]', UNNAMED),
        ('<1.5,2>', UNNAMED),
        ('$1.5 2;', UNNAMED),
        ('1.5V, 2 m/s', UNNAMED),
        ('(1.5,)', {'value0': 1.5}),
        ('12:30:05.250 -> 1.5,2', UNNAMED),
        ('2025-03-04 12:30:05,1.5,2', UNNAMED),
        ('01/02/2025,12:30:05.25,1.5,2,', UNNAMED),
        ('2025-03-04T12:30:05Z a=1.5 b=2', NAMED),
        ('1.5,2,idle', UNNAMED),
        ('1.5, 2, wet grass', UNNAMED),
        ('>a:1000:1.5§V|g', {'a': 1.5}),
        ('>path:1.5:2|xy', {'path0': 1.5, 'path1': 2}),
        ('a 1.5 b 2', NAMED),
        ('\0a:\xa01.5, b:\xa02', NAMED),
        ('a: 1.5 deg C  b: 2  m/s^2', NAMED),
        ('a: 1.5 Gauss b: 2 Gauss', NAMED),
        ('Heat: 1.5°C 2°F', {'Heat0': 1.5, 'Heat1': 2}),
        ('a,1.5,b,2', NAMED),
        ('V 1.5 A 2', {'V': 1.5, 'A': 2}),
        ('a 1.5 m/s^2,b 2 m/s^2', NAMED),
        ('a=1.5, b=2, state=idle', NAMED),
        ('a=1.5 state=idle b=2', NAMED),
        ('a: 1.5 furlongs b: 2', NAMED),
        ('{"a": "1.5", "b": [2], "at": "12:30:05"}', NAMED),
        ('\x1b[0;32mI (812) imu: a=1.5 b=2\x1b[0m', NAMED),
        ('[00:00:01.250,000] <inf> imu: a: 1.5, b: 2', NAMED),
        ('[   812][I][main.cpp:40] loop(): a=1.5 b=2', NAMED),
        ('[12.500] [INFO] a=1.5 b=2', NAMED),
        ('I (812) imu: 1.5, 2', {'imu0': 1.5, 'imu1': 2}),
        ('rpy\t1.5\t2', {'rpy0': 1.5, 'rpy1': 2}),
        ('$IMU,1.5,2*7A', {'IMU0': 1.5, 'IMU1': 2}),
        ('acc: (1, 2) gyro=[3, 4] dps', {'acc0': 1, 'acc1': 2, 'gyro0': 3, 'gyro1': 4}),
        ('{"acc":[1,2],"ok":true}', {'acc0': 1, 'acc1': 2, 'ok': 1}),
        ("{'hit': [False, True], 't': 2}", {'hit0': 0, 'hit1': 1, 't': 2}),
        ('{"wheels":[{"v":1.5},{"v":2}]}', {'wheels_v': 1.5, 'v': 2}),
        ('Wheel 1=1.5 Wheel 2=2', {'Wheel_1': 1.5, 'Wheel_2': 2}),
        ('left motor: 1.5 V right motor: 2 V', {'left_motor': 1.5, 'right_motor': 2}),
        ('Temp: 1.5 C Left motor: 2', {'Temp': 1.5, 'Left_motor': 2}),
        ('Force X: 1.5, Y: 2 N', {'Force_X': 1.5, 'Y': 2}),
    ],
)
def test_lines_that_sketches_print(line, expected, end):
    parser = opened()
    assert read(parser, (line + end).encode() * 3) == [expected] * 3
    assert not parser.skipped


def test_an_empty_field_after_a_name_is_missing():
    assert math.isnan(read(opened(), b'x,1,y,,z,3\n' * 3)[-1]['y'])


def test_the_node_loads_nothing_that_reads_tables():
    program = 'import sys, robot_learning.nodes.serial.lines; print(*sys.modules)'
    loaded = subprocess.check_output([sys.executable, '-c', program], text=True).split()
    assert not {'pandas', 'robot_learning.recordings'} & set(loaded)


@pytest.mark.parametrize(
    'line', [b'nan,,ovf,4', b'a:,b:,c:-,d:4', b'-, NA, null, 4', b'a: n/a, b: -, c: None, d: 4']
)
def test_missing_values_keep_their_place(line):
    (reading,) = opened().feed(line + b'\n')
    assert [math.isnan(value) for value in reading.values] == [True, True, True, False]


@pytest.mark.parametrize(
    'line',
    [
        b'Booting v1.2',
        b'Firmware version: 1.2',
        b'MPU6050 found at 0x68',
        b'address: 0x68',
        b'entry 0x400805e4',
        b'time 12:30:05',
        b'IP: 1.2.3.4',
        b'ets Jun  8 2016 00:22:57',
        b'Sensor online',
        b'50%',
        b'Calibrated: true',
        b'Built Jun 8 2016',
        b'W (12) imu: retry 1 of 3',
        b'\xff\xfe',
        b'1.5,\x002',
    ],
)
def test_banners_and_noise_are_skipped_and_counted(line):
    parser = opened()
    assert read(parser, line + b'\n1.5 2\n') == [UNNAMED]
    assert parser.skipped.total() == 1


@pytest.mark.parametrize(
    'line', [b'low battery', b'Satellites: 3', b'Step 4', b'1.5', b'1 2 1 2', b'1.52.3 2']
)
def test_status_text_and_damaged_lines_between_readings_change_nothing(line):
    parser = opened()
    assert read(parser, (b'1.5 2\n' * 2 + line + b'\n') * 4) == [UNNAMED] * 8
    assert parser.skipped.total() == 4


@pytest.mark.parametrize(
    'text',
    [
        b'a,b\n1.5,2\n',
        b'My logger\n# a (m/s), b [V]\nReady, go\n1.5,2\n',
        b'time, a, b\n00:03:00, 1.5, 2\n',
        b'date,time,a,b,kind,\n01/01/2000,00:00:00.10,1.5,2,idle,\n',
        b'10:15:00.000 -> a,b\n10:15:00.020 -> 1.5,2\n',
        b'a,b\nm/s2,[g]\n1.5,2\n',
        b'a b\nSensor ready\n1.5 2\n',
        b'"a"\t"b"\nx\ty\tz\n1.5\t2\n',
    ],
)
def test_a_fitting_header_gives_the_names(text):
    assert read(LineParser(), text) == [NAMED]


def test_names_outlast_later_text_and_a_reconnection():
    parser = opened()
    assert read(parser, b'a,b\n1.5,2\nc,d\n1.5,2\n1.') == [NAMED] * 2
    parser.restart()
    assert read(parser, b'5,2\n1.5,2\n') == [NAMED]


def test_given_names_win_and_fix_the_width():
    assert read(opened(['a', 'b']), b'7\nc,d\n1.5,2\n') == [NAMED]


def test_named_lines_may_alternate():
    assert read(opened(), b'a: 1\nb: 2\n' * 3) == [{'a': 1}, {'b': 2}] * 3


@pytest.mark.parametrize(
    'style', ['{} x: 1, y: 2 N', 'I (5) {}: x=1 y=2', '{{"sensor": "{}", "x": 1, "y": 2}}']
)
def test_lines_that_take_turns_with_the_same_names_are_kept_apart(style):
    lines = ''.join(f'{style.format(tag)}\n' for tag in ('force', 'torque'))
    expected = [{'force_x': 1, 'force_y': 2}, {'torque_x': 1, 'torque_y': 2}]
    assert read(opened(), lines.encode() * 4) == expected * 4


def test_a_damaged_tag_renames_nothing():
    whole = b'Accel X: 1, Y: 2\n' * 3
    assert read(opened(), whole + b'cel X: 1, Y: 2\n' + whole)[-1] == {'Accel_X': 1, 'Y': 2}


def test_a_banner_with_numbers_is_not_the_first_reading():
    assert read(opened(), b'offsets 4 5 6\n' + b'rpy 1 2\n' * 3) == [{'rpy0': 1, 'rpy1': 2}] * 3


@pytest.mark.parametrize(
    ('name', 'count'),
    [
        ('array', 4),
        ('coloured_log', 3),
        ('numbered_names', 3),
        ('tag_then_tabs', 3),
        ('tuple', 3),
        ('two_sensors', 6),
    ],
)
def test_lines_from_the_field(shared_data, name, count):
    data = (shared_data.parent / 'faults' / 'serial' / f'{name}.txt').read_bytes()
    named = {pair for reading in read(LineParser(), data) for pair in reading.items()}
    assert len(named) == len(dict(named)) == count
    assert {0.5, -1.5, 9.5} <= set(dict(named).values())


def test_a_lasting_change_of_width_is_followed():
    assert read(opened(), b'7\n' * 3 + b'1.5,2\n' * 4)[3:] == [UNNAMED] * 2


def test_a_pause_does_not_end_a_line():
    parser = opened()
    assert parser.feed(b'1.0,2') == parser.feed(b'') == []
    assert parser.feed(b'.5\n')[0].values == (1.0, 2.5)


def test_the_fragment_at_opening_is_dropped_though_it_parses():
    parser = LineParser()
    assert [reading.values for reading in parser.feed(b'2.3,4.5\n12.3,4.5\n')] == [(12.3, 4.5)]
    assert parser.skipped == {'fragment': 1}


def test_a_megabyte_without_a_line_end_is_not_kept():
    parser = opened()
    for _ in range(1000):
        parser.feed(b'1' * 1000)
        assert len(parser._unfinished) <= limits.SERIAL_LINE_BYTES
    assert parser.overflowing
    assert read(parser, b'1,1\n1.5,2\n') == [UNNAMED]
    assert parser.skipped == {'too long': 1}


@seeded
@given(
    values=st.lists(st.floats(allow_nan=False), min_size=1, max_size=8),
    separator=st.sampled_from([',', ' , ', ' ', '\t', ';']),
    label=st.sampled_from(['', 'c{}:', 'c{}: ', 'c{} = ']),
)
def test_printed_numbers_come_back_exactly(values, separator, label):
    line = separator.join(f'{label.format(i)}{value!r}' for i, value in enumerate(values))
    (reading,) = opened().feed(f'{line}\n'.encode())
    assert list(reading.values) == values
    assert reading.names[0] == ('c0' if label else 'value0')


PIECES = [
    *(bytes([byte]) for byte in b'\n\n\r,;:= \t.-e12ab"()[]\xff'),
    b'nan',
    b'1.2.3',
    b'12:30',
    b'1,2\n',
    b'7' * 2500,
]


@settings(seeded, max_examples=300)
@given(st.lists(st.sampled_from(PIECES) | st.binary(max_size=4), max_size=60))
def test_any_bytes_give_the_same_sound_readings_however_they_are_cut(pieces):
    whole, cut = LineParser(), LineParser()
    readings = whole.feed(b''.join(pieces))
    assert repr([reading for piece in pieces for reading in cut.feed(piece)]) == repr(readings)
    assert cut.skipped == whole.skipped
    for names, values in readings:
        assert len(set(names)) == len(names) == len(values) > 0
