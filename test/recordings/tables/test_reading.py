import tracemalloc
from datetime import timedelta
from math import isnan

import numpy as np
import pytest
from recordings.bag_making import DATA, needs_data, play

from robot_learning import limits
from robot_learning.errors import RobotLearningError
from robot_learning.recordings import open_recording
from robot_learning.stream.wiring import OwnRow, Partial, Wiring

CLEAN = 'time,a,b,kind\n0.5,1.25,-2,ice\n1.5,1234.5,4,3\n'


@pytest.fixture
def table(tmp_path):
    def read(text, inputs=('*',), **wiring):
        path = tmp_path / 'table.csv'
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return play(path, Wiring(inputs, **wiring))

    return read


@pytest.mark.parametrize(
    'text',
    [
        CLEAN,
        '\ufeff' + CLEAN.replace('\n', '\r\n'),
        CLEAN.replace('\n', '\r'),
        CLEAN.replace(',', '\t'),
        CLEAN.replace(',', ' , '),
        CLEAN.replace(',', '   '),
        CLEAN.replace(',', ';').replace('.', ','),
        'sep=;\n' + CLEAN.replace(',', ';').replace('.', ',').replace('1234', '1.234'),
        CLEAN.replace('1234.5', '"1,234.5"').replace('-', '\u2212').replace(',3', ',3.0'),
        'Drive 7, Tuesday\nrate,100\n\n' + CLEAN,
        '# ' + CLEAN + '# end\n',
        '# ' + CLEAN.replace(',', ' '),
        '% ' + CLEAN.replace(',', ' '),
        CLEAN.replace('kind\n', 'kind\ns,m/s,A,\n'),
        CLEAN.replace('kind\n', 'kind\n,-,-,\n'),
        CLEAN.replace('\n', ',,\n,,,,,\n\n'),
        CLEAN.replace('ice\n', 'ice\ntime,a,b,kind\n'),
    ],
)
def test_a_table_as_saved_reads_like_the_clean_one(table, text):
    sink = table(text, labels=['kind'])
    assert sink.columns == ['a', 'b', 'kind']
    assert [push[1:] for push in sink.pushes] == [
        (None, 0.5, 'ice'),
        (None, 0.5, (1.25, -2)),
        (None, 1.5, '3'),
        (None, 1.5, (1234.5, 4)),
    ]
    assert sink.warnings == []


@pytest.mark.parametrize(
    ('text', 'words'),
    [
        ('', 'is empty'),
        ('a,b\n', 'no rows'),
        ('a,b\n1,5,2,5\n', 'decimal commas'),
        ('a;b\n1,234;5\n', 'decimals or thousands'),
        ('a,a\n1,2\n', 'more than one column'),
        ('a,b\n1,2\n"3,4\n5,6\n7,8\n', 'stray quote'),
        ('a,b\n1,2\n"3,4\n5,6\n7,"8\n9,1\n', 'stray quote'),
        ('a,b\n1 V,2 V\n', 'holds text'),
        ('run\n3_1\n3_2\n', 'holds text'),
        (',a\n1 V,2 V\n3 V,4 V\n', 'holds text'),
        ('time,a\n1,\n', 'No line'),
        ('time,a\n01/02/2024 10:00,1\n', 'day or the month'),
        ('time,a\n4,1\n3,1\n2,1\n1,1\n', 'do not rise'),
        (CLEAN.encode('utf-16'), 'CSV UTF-8'),
        pytest.param('a\n' + '1' * (limits.TABLE_LINE_CHARACTERS + 1), 'limit', id='long line'),
    ],
)
def test_what_cannot_be_read_names_its_cause(table, text, words):
    with pytest.raises(RobotLearningError, match=words):
        table(text)


@pytest.mark.parametrize(
    ('name', 'cell', 'seconds'),
    [
        ('%time', '2500000000', 2.5),
        ('Time (ms)', '2500', 2.5),
        ('timestamp', '1700000000500', 1_700_000_000.5),
        ('timestamp', '1.7e15', 1_700_000_000),
        ('Timestamp', '"""2023-11-14T22:13:20.5Z"""', 1_700_000_000.5),
        ('time', '2023-11-15 00:13:20+02:00', 1_700_000_000),
        ('time', '14.11.2023 22:13:20', 1_700_000_000),
        ('time', '11/14/2023 10:13:20 PM', 1_700_000_000),
        ('t', '0:01:02.5', 62.5),
    ],
)
def test_times(table, name, cell, seconds):
    assert table(f'{name},a\n{cell},1\n').pushes == [('*', None, seconds, (1,))]


def test_time_column_names_the_time_and_without_one_rows_are_numbered(table):
    text = 'clock,a\n7,1\n9,2\n'
    assert [push[2] for push in table(text, time_column='clock').pushes] == [7, 9]
    assert [push[2] for push in table(text).pushes] == [0, 1]


def test_globs_skip_other_roles_and_an_exact_name_wins(table):
    text = 'x1,x2,x*,y1,y2,on,fault,note\n1,2,3,4,5,TRUE,FALSE,hi\n'
    sink = table(text, targets=['y?'], gate='on', truth='fault')
    assert sink.connections[0][2] == ['x1', 'x2', 'x*']
    assert sink.values() == [(1,), (0,), (4, 5), (1, 2, 3)]
    assert "'note' holds text" in sink.warnings[0]
    assert table(text, ['x*']).columns == ['x*']


def test_an_absent_input_is_an_error_and_an_absent_label_a_warning(table):
    with pytest.raises(RobotLearningError, match="Did you mean 'speed'"):
        table('speed\n1\n', ['sped'])
    sink = table('speed\n1\n', labels=['kind'])
    assert (sink.columns, len(sink.warnings)) == (['speed'], 1)


def test_empty_cells_hold_only_in_a_table_with_time(table):
    text = 'time,a,b,c,kind\n0,1,2,,\n1,,5,6,ice\n'
    timed = table(text, ['a', 'b', 'c'], labels=['kind'])
    assert timed.values() == ['', (2, None), (1,), (5, 6)]
    assert [type(value) for value in timed.values()[:2]] == [OwnRow, Partial]
    assert len(timed.skipped) == 1
    assert isnan(table(text.replace('time', 'n'), ['a', 'b', 'c']).values('b')[0][1])


def test_bad_cells_and_lines_are_reported(table):
    sink = table('time,a,b\n0,1,2\n1,oops,n/a\n2,1,2,3\nlater,1,2\n4,5,6\n')
    assert [push[2] for push in sink.pushes] == [0, 1, 4]
    assert all(map(isnan, sink.values()[1]))
    assert len(sink.skipped) == 2
    assert "line 5: 'later' is not a time" in sink.warnings[0]
    assert "line 3: 'oops'" in sink.warnings[1]


@pytest.mark.parametrize('chunk', [1, 11, 1000])
@pytest.mark.parametrize(
    ('line', 'last', 'is_cut'),
    [
        *(('{}.25,grass', last, True) for last in ('1,gra', '1,gra\0\0', '1,"gra', '1')),
        *(('{}.25,grass', last, False) for last in ('1,grass', '1,ice', '1,gra\n', '1,')),
        ('{}.25,wheel 6"', '1,wheel 6"', False),
        ('grass,0.{}1', 'grass,1', False),
        ('grass,{}.25', 'gra', True),
        ('grass,{}.25', 'grass,1', True),
        ('grass,{}.25', 'grass,1.75', False),
        ('1,{}', '1,2', False),
    ],
)
def test_a_last_line_that_is_cut_off_is_skipped(table, monkeypatch, chunk, line, last, is_cut):
    monkeypatch.setattr('robot_learning.recordings.tables.file.BLOCK_ROWS', chunk)
    header = 'kind,a' if line.startswith('grass') else 'a,kind'
    sink = table('\n'.join([header, *map(line.format, range(30)), last]), ['a'], labels=['kind'])
    assert (len(sink.values('kind')), len(sink.skipped)) == (31 - is_cut, is_cut)


def test_in_a_sparse_export_one_topic_leads_and_labels_hold(table):
    text = '__time,/a/x,/a/y,/b/x,/kind/data\n0,,,,2.000000\n1,1,2,3,\n2,,,4,\n3,5,6,,\n4,7,8,,\n'
    sink = table(text, ['/*'], labels=['/kind/data'])
    assert sink.columns == ['/a/x', '/a/y', '/b/x', '/kind/data']
    assert sink.values() == ['2', (1, 2, 3), (5, 6, 4), (7, 8, None)]
    assert (type(sink.values()[0]), sink.skipped) == (str, [])


@needs_data
@pytest.mark.parametrize(
    ('name', 'selector', 'rows', 'skipped', 'first_time'),
    [
        ('plotjuggler_turtlesim.csv', '/turtle2/*', 207, 0, 1396293888.886),
        ('rostopic_fake_joints.csv', 'field.position*', 2725, 0, 1486559106.139797),
        ('ur3_cobotops.csv', 'Current_*', 7363, 46, 1666772241.847),
        ('wall_following.csv', 'S*', 5456, 0, 0),
    ],
)
def test_real_tables(name, selector, rows, skipped, first_time):
    sink = play(DATA / 'tables' / name, selector)
    assert (len(sink.pushes), len(sink.skipped), sink.warnings) == (rows, skipped, [])
    assert sink.pushes[0][2] == pytest.approx(first_time, abs=1e-6)


def test_the_episode_is_pushed_first_and_must_exist(table):
    sink = table('a,kind,trial\n1,ice,7.0\n', labels=['kind'], episode='trial')
    assert sink.values() == ['7', 'ice', (1,)]
    with pytest.raises(RobotLearningError, match="no column 'trial'"):
        table('a\n1\n', episode='trial')


def test_an_unread_column_is_kept_out_of_globs(table):
    assert table('a,kind\n1,2\n', unread=['kind', 'absent']).columns == ['a']


def test_filled_columns_travel_together_and_a_late_empty_cell_still_holds(table):
    sink = table('t,a,b\n' + ''.join(f'{t},1,2\n' for t in range(300)) + '300,3,\n301,,4\n', 'ab')
    assert sink.connections[0][1:] == (['a', 'b'], ['a', 'b'])
    assert (sink.values()[-2:], len(sink.skipped)) == ([(1, 2), (3, None)], 1)


@pytest.mark.parametrize('rows_above', [0, 5000])
def test_another_encoding_is_refused_with_the_place_and_a_remedy(table, rows_above):
    text = 'a,kind\n' + '1,ice\n' * rows_above + '2,béton\n'
    with pytest.raises(RobotLearningError, match=r'2,b.ton.*CSV UTF-8'):
        table(text.encode('cp1252'), labels=['kind'])
    assert table(text, labels=['kind']).values('kind')[-1] == 'béton'


def ragged_log(header):
    """Lines with empty, wrong and quoted cells, on a coarse clock that passes midnight."""
    random = np.random.default_rng(0)
    lines = [header]
    for number in range(300):
        odd = ['', '', 'nan', 'oops', 'TRUE', '1,2']
        numbers = [random.choice(odd) if random.random() < 0.2 else f'{number}.5' for _ in 'abc']
        kind = random.choice(['ice', '2.0', '', '"two,\nlines"'])
        second = (86_380 + number // 7) % 86_400
        time = number if '__time' in header else timedelta(seconds=second)
        lines.append(f'{time},{",".join(numbers)},{kind}' if number % 50 != 49 else header)
    return '\n'.join(lines)


@pytest.mark.parametrize('header', ['time,x1,x2,y,kind', '__time,x1,x2,y,kind'])
@pytest.mark.parametrize('inputs', [['x*'], ['x1', 'x2']])
def test_the_size_of_chunks_changes_nothing(table, monkeypatch, header, inputs):
    def read():
        sink = table(ragged_log(header), inputs, labels=['kind'], targets=['y'])
        return repr(sink.pushes), sorted(sink.skipped), sorted(sink.warnings)

    whole = read()
    monkeypatch.setattr('robot_learning.recordings.tables.file.BLOCK_ROWS', 11)
    assert read() == whole
    assert 'two,' in whole[0]


def test_memory_does_not_grow_with_length(tmp_path, monkeypatch):
    monkeypatch.setattr('robot_learning.recordings.tables.file.BLOCK_ROWS', 1000)
    path, peaks = tmp_path / 'table.csv', []
    for count in (3000, 30_000):
        path.write_text('t,a,kind\n' + ''.join(f'{row / 100},{row},ice\n' for row in range(count)))
        blocks = open_recording(path).blocks(Wiring(['a'], ['kind']))
        tracemalloc.start()
        assert sum(map(len, blocks)) == count
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.3 * peaks[0]


@pytest.mark.parametrize(
    'header',
    [
        'qx;qy;qz;qw',
        '/imu/orientation/x;/imu/orientation/y;/imu/orientation/z;/imu/orientation/w',
        'q[1];q[2];q[3];q[0]',
    ],
)
def test_q_and_minus_q_read_the_same(table, header):
    text = f'{header}\n0;0;0,6;0,8\n0;0;-0,6;-0,8\n'
    assert table(text).values() == [(0, 0, 0.6, 0.8)] * 2
    assert table(text, align_quaternions=False).values()[1] == (0, 0, -0.6, -0.8)
    assert table(text + '0;0;2;2\n').values()[1] == (0, 0, -0.6, -0.8)
