import csv
import json
import math
from pathlib import Path

import pytest
from learning_support import command, write_config, write_table
from recordings.bag_making import START, build, write_bag

from robot_learning.errors import RobotLearningError
from robot_learning.offline.labels_file import LabelledSpan, as_table, read_stretches
from robot_learning.offline.labels_matching import stretches_for

HEADER = 'recording,start,end,label\n'


@pytest.fixture
def labels(tmp_path):
    def write(text, encoding='utf-8'):
        path = tmp_path / 'labels.csv'
        path.write_bytes(text.encode(encoding))
        return path

    return write


@pytest.fixture
def truths(tmp_path, capsys):
    """Replay with a labels file, and return the `truth` column of each recording."""

    def run(recordings, labels, *options, **settings):
        config = write_config(
            tmp_path / 'c.yaml', **{'inputs': ['x'], 'models': ['bayes'], **settings}
        )
        out, found = tmp_path / 'out.csv', {}
        arguments = ['replay', config, *recordings, '--labels', labels, '--out', out, *options]
        status, _, errors = command(capsys, *arguments)
        assert status == 0, errors
        for row in csv.DictReader(out.read_text().splitlines()):
            found[row['recording']] = found.get(row['recording'], '') + (row['truth'] or '-')
        return found

    return run


def table(path, start=1.7e9):
    path.parent.mkdir(exist_ok=True)
    return write_table(path, ['time', 'x'], [(start + n / 10, n % 3) for n in range(10)])


@pytest.mark.parametrize(
    'text',
    [
        HEADER + 'monday,,1.5,ice\nmonday,62.5,,"wet, cold"\n',
        '\ufeffRecording;Start (s);End (s);Label\r\n'
        'monday;;1,5;ice\r\n\r\nmonday;62,5;;wet, cold\r\n',
        'My drives\nlabel\trecording\tstart\tend\tnote\nice\tmonday\t0\t1.5\n'
        'wet, cold\tmonday\t1:02.5\t\tslow\n',
        'File,Start Time (ms),end_ms,Class\nmonday,0,1500,ice\nmonday,62500,,"wet, cold"\n',
        'file;t_start;t_end;event_name\nmonday;0s;1.5 s;ice\nmonday;62.5;;wet, cold\n',
        'recording;start;end;label\nmonday;0:00;0:01.5;ice\nmonday;1:02.5;;wet, cold\n',
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(labels, text):
    found = [stretch[:4] for stretch in read_stretches(labels(text))]
    assert found == [('monday', 0, 1.5, 'ice'), ('monday', 62.5, math.inf, 'wet, cold')]


@pytest.mark.parametrize(
    ('text', 'message'),
    [
        ('recording,inicio,fim,label\nmonday,0,1,ice\n', 'has the columns recording, inicio'),
        ('csv,label\nmonday,"[{""start"": 0}]"\n', 'JSON inside a cell'),
        ('onset,duration,label\n1,4,ice\n', 'has the columns onset, duration'),
        ('start_frame,end_frame,label\n0,90,ice\n', 'has the columns start_frame'),
        (HEADER + 'monday,begin,,ice\nfriday,5,,snow\n', 'a word for a time'),
        (HEADER + 'monday,begin,,ice\nmonday,5,,snow\n', "line 2: 'begin' is not a time"),
        (HEADER, 'no rows'),
        ('about 0,4,ice\n4,8,snow\n', "begins with 'about 0'"),
        (HEADER + 'monday,0,5,\n', 'no line with a label'),
        (HEADER + 'monday,soon,,ice\n', "line 2: 'soon' is not a time"),
        (HEADER + 'monday,-1,,ice\n', 'not a time'),
        (HEADER + 'monday,nan,,ice\n', 'not a time'),
        (HEADER + 'monday,5,5,ice\n', 'not after the start'),
        (HEADER + ',0,5,ice\n', 'recording is empty'),
        (HEADER + 'monday,9,,ice\nmonday,0,5,7,5,ice\n', 'more cells than its header'),
        (HEADER + 'monday,ice\n', "line 2: 'ice' is not a time"),
        (HEADER + 'monday,0,5,"ice\nmonday,5,9,snow\n', 'quote is never closed'),
        (HEADER + 'monday,,,b\xe9ton\n', 'UTF-8'),
        (
            HEADER + 'mondy,,,ice\n',
            "line 2: 'mondy' is none of the recordings. Did you mean 'monday",
        ),
        (HEADER + 'monday,0,5,ice\nmonday.csv,4,,snow\n', r'lines 2 .* and 3 .* overlap'),
        (HEADER + 'monday,,,ice\na,7,8,snow\n', 'overlap'),
        (HEADER + 'run.csv,,,ice\n', 'Give its folder too'),
    ],
)
def test_a_mistake_is_named_with_its_line(labels, text, message):
    paths = [Path('a/monday.csv'), Path('a/run.csv'), Path('b/run.csv')]
    with pytest.raises(RobotLearningError, match=message):
        stretches_for([[path] for path in paths], [labels(text, 'latin-1')])


def test_the_last_stretch_needs_no_line_end(labels):
    assert read_stretches(labels(HEADER + 'a,0,1,ice_wet\na,1,2,ice'))[-1].label == 'ice'


def test_times_count_from_the_start_of_each_recording(labels, truths, tmp_path):
    recordings = table(tmp_path / 'monday.csv'), table(tmp_path / 'snow' / 'run.csv', start=5)
    file = labels(HEADER + 'monday.csv,,0.3,a\nmonday,0.3,0.5,b\nmonday,0.8,,a\nsnow/,,,s\n')
    assert truths(recordings, file) == {'monday.csv': 'aaabb---aa', 'run.csv': 's' * 10}
    stretch = truths(recordings, file, '--from', 0.2, '--to', 0.6, label_delay=3)
    assert stretch == {'monday.csv': 'abb-', 'run.csv': 'ssss'}


def test_a_bag_starts_at_its_first_message_on_any_topic(labels, truths, tmp_path):
    messages = [(10, '/log', build('std_msgs/String', 'own'))]
    messages += [(12 + n, '/x', build('std_msgs/Float32', n)) for n in range(4)]
    bag = write_bag(tmp_path / 'monday', messages)
    file = labels(HEADER + 'monday,3,5,a\n')
    assert truths([bag], file, label='log.data') == {'monday': '-aa-'}


def test_one_file_serves_recordings_that_are_played_apart(labels, truths, tmp_path):
    monday, _ = table(tmp_path / 'monday.csv'), table(tmp_path / 'friday.csv')
    assert truths([monday], labels(HEADER + 'monday,,,a\nfriday,,,b\n')) == {'monday.csv': 'a' * 10}


def test_the_replaced_label_is_no_input(labels, tmp_path, capsys):
    source = write_table(tmp_path / 't.csv', ['x', 'class'], [(n, n % 2) for n in range(9)])
    config = write_config(tmp_path / 'c.yaml', inputs=['*'], label='class', models=['bayes'])
    file, model = labels(HEADER + 't,0,9,a\n'), tmp_path / 'm.npz'
    command(capsys, 'replay', config, source, '--labels', file, '--save', model)
    facts = json.loads(command(capsys, 'inspect', model, '--json')[1])
    assert (facts['columns'], facts['models']['bayes']['classes']) == (['x'], {'a': 9})


def test_a_written_table_runs_no_formula_and_names_the_same_recording(labels):
    text = as_table([LabelledSpan('=1+1.csv', 0.0, 2.5, 'kind1')])
    assert text.splitlines()[1] == './=1+1.csv,0,2.5,kind1'
    assert stretches_for([[Path('=1+1.csv')]], [labels(text)])[0][0].end == 2.5


@pytest.mark.parametrize(
    'text',
    [
        '0.000000\t0.300000\ta\n0.500000\t0.800000\tb\n',
        '0\t0.3\ta\t\n0.5\t0.8\tb\t\n',
        'start,end,label\n,0.3,a\n0.5,0.8,b\n',
        'evento, inicio, fim\na,0,0.3\nb,0.5,0.8\n',
    ],
)
def test_a_file_that_names_no_recording_labels_the_only_one(labels, truths, tmp_path, text):
    assert truths([table(tmp_path / 'a' / 'run.csv')], labels(text)) == {'run.csv': 'aaa--bbb--'}


def test_each_recording_may_have_its_own_file_beside_it(truths, tmp_path, capsys):
    for name, end in (('one', 0.2), ('two', 0.5)):
        table(tmp_path / name / 'run.csv')
        (tmp_path / name / 'truth.csv').write_text(f'start,end,label\n0,{end},left_{name}\n')
    folders = [tmp_path / 'one', tmp_path / 'two']
    expected = {'one/run.csv': 'ttcccccccc', 'two/run.csv': 'tttttccccc'}
    for given in ('truth.csv', tmp_path / '*' / 'truth.csv'):
        assert truths(folders, given, '--background', 'c', '--relabel', '*=t') == expected
    (alone := tmp_path / 'alone.csv').write_text('start,end,label\n0,1,a\n')
    errors = command(capsys, 'init', *folders, '--labels', alone)[2]
    assert 'does not say which of the 2 recordings' in errors


def test_a_name_of_both_a_recording_and_its_folder_is_refused(labels, truths, tmp_path):
    paths = [table(tmp_path / 'monday' / f'{day}.csv') for day in ('monday', 'tuesday')]
    with pytest.raises(RobotLearningError, match="'monday' is ambiguous"):
        stretches_for([[path] for path in paths], [labels(HEADER + 'monday,,,a\n')])
    assert truths(paths, labels(HEADER + 'monday/,,,a\n'))['tuesday.csv'] == 'a' * 10
    assert truths(paths, labels(HEADER + 'monday.csv,,,a\n'))['tuesday.csv'] == '-' * 10


@pytest.mark.parametrize(
    ('start', 'lines', 'remedy'),
    [
        (3, 't,3,8,a\nt,8,13,b\n', '--labels-on-clock'),
        (1.7e9, 't,1700003600,1700003605,a\n', 'seconds on that clock'),
        (0, 't,1700000000,,a\n', 'seconds on that clock'),
        (0, 't,0,5000,a\nt,5000,10000,b\n', 'start_ms and end_ms'),
        (0, 't,0,5,a\nt,12,13,b\n', 'outside it: line 3'),
    ],
)
def test_labels_that_miss_their_recording_are_refused(
    labels, truths, tmp_path, capsys, start, lines, remedy
):
    source = write_table(tmp_path / 't.csv', ['time', 'x'], [(start + n, n) for n in range(11)])
    file = labels(HEADER + lines)
    status, _, errors = command(capsys, 'init', source, '--labels', file)
    assert status == 1 and remedy in errors
    assert f'from {start:.1f} to {start + 10:.1f} s on its own clock' in errors
    if remedy.startswith('--'):
        assert truths([source], file, remedy)['t.csv'][:10] == 'aaaaabbbbb'


@pytest.mark.parametrize(
    'lines',
    [
        '1700000000.25,1700000000.55,a',
        '1700000000250000000,1700000000550000000,a',
        '14.11.2023 22:13:20.25,14.11.2023 22:13:20.55,a',
        '2023-11-14T22:13:20.25Z,2023-11-14 23:13:20.55+01:00,a',
    ],
)
def test_dates_are_on_the_recordings_clock(labels, truths, tmp_path, lines):
    file = labels(f'label_start,label_end,label\n{lines}\n')
    assert truths([table(tmp_path / 't.csv')], file) == {'t.csv': '---aaa----'}


def test_a_bag_on_simulated_time_starts_when_the_clock_is_first_heard(labels, truths, tmp_path):
    times = [-START, -START, *(300 - START + n for n in range(4))]
    bag = write_bag(tmp_path / 'sim', [(t, '/x', build('std_msgs/Float32', 1)) for t in times])
    assert truths([bag], labels(HEADER + 'sim,1,3,a\n')) == {'sim': '---aa-'}
