import json
from math import isnan

import pytest
from mcap.writer import Writer
from recordings.bag_making import START, play, ticks

from robot_learning.recordings import open_recording
from robot_learning.stream.wiring import Wiring


def write(tmp_path, raws, encoding='json', schema=('Reading', 'jsonschema', b'{}')):
    path = tmp_path / 'bag.mcap'
    with path.open('wb') as file:
        writer = Writer(file)
        writer.start()
        channel = writer.register_channel('/t', encoding, writer.register_schema(*schema))
        for i, raw in enumerate(raws):
            data = raw if isinstance(raw, bytes) else json.dumps(raw).encode()
            writer.add_message(channel, ticks(i), data, ticks(i))
        writer.finish()
    return path


@pytest.mark.parametrize(('sec', 'nanosec'), [('sec', 'nanosec'), ('secs', 'nsecs')])
def test_json_is_selected_like_any_message(tmp_path, sec, nanosec):
    messages = [
        {
            'header': {'stamp': {nanosec: 5e8, sec: START + i}},
            'ground': 'sand',
            'a': {'x (g)': i, 'on': True},
            'grid': [[1, 2], [3, 4]],
        }
        for i in range(40)
    ]
    sink = play(write(tmp_path, messages), Wiring(['t'], labels=['t.ground']))
    assert sink.columns[-6:-3] == ['t.a.x__g_', 't.a.on', 't.grid[0].data[0]']
    assert [tuple(row) for row in sink.values('t')] == [(i, 1, 1, 2, 3, 4) for i in range(40)]
    assert set(sink.values('t.ground')) == {'sand'}
    assert sink.pushes[-1][1] == START + 39.5


def test_a_json_field_does_not_hang_on_the_first_messages(tmp_path):
    path = write(tmp_path, [{}, {'x': None}, {'x': 'NaN'}, b'{"x": ', {'x': 2}])
    sink = play(path, 't.x')
    assert [None if isnan(x) else x for (x,) in sink.values()] == [None, None, None, 2]
    assert sink.skipped == ['corrupt message']
    (stream,) = open_recording(path).survey().streams
    assert [selection.selector for selection in stream.selections] == ['t.x']


def test_numbers_in_quotes_are_numbers_unless_words_come_among_them(tmp_path):
    rows = [('n/a', 1, '0'), ('1.5', '2', 'slip'), ('-2', 3, '0')]
    path = write(tmp_path, [dict(zip(('x', 'y', 'kind'), row)) for row in rows])
    sink = play(path, Wiring(['t'], labels=['t.kind']))
    assert [tuple(row) for row in sink.values('t')][1:] == [(1.5, 2), (-2, 3)]
    assert sink.values('t.kind') == ['0', 'slip', '0']


@pytest.mark.parametrize('line_end', ['\r\n', '\r'])
def test_a_definition_may_have_any_line_ends(tmp_path, line_end):
    definition = line_end.join(['# A wheel', 'uint8 slip', 'uint8 speed', '']).encode()
    path = write(tmp_path, [b'\0\1\0\0\3\4'], 'cdr', ('acme/msg/Wheel', 'ros2msg', definition))
    assert [tuple(row) for row in play(path, 't').values()] == [(3, 4)]
