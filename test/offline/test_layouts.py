"""Folders, a file for each sensor or episode, and labels from names, through the commands."""

import csv
import json
import shutil

import numpy as np
import pytest
import yaml
from learning_support import command, write_config, write_table
from recordings.bag_making import build, counting, header, write_bag, write_mcap

from robot_learning.offline.rows import Rows, read_rows
from robot_learning.recordings import open_recording
from robot_learning.recordings.layout import Layout
from robot_learning.recordings.tables import file as table_file
from robot_learning.stream.wiring import Wiring


def table(path, names=('time', 'x'), level=0.0, rows=12, step=0.1, start=0.0):
    path.parent.mkdir(parents=True, exist_ok=True)
    noise = np.random.default_rng(list(str(path.parts[-3:]).encode())).normal(size=(rows, 9))
    lines = [(start + n * step, *(level + noise[n, : len(names) - 1] / 9)) for n in range(rows)]
    return write_table(path, list(names), lines)


@pytest.fixture
def gestures(tmp_path):
    for level, name in enumerate(('tap', 'wave')):
        for number in range(4):
            table(tmp_path / 'gestures' / name / f'{number}.csv', level=level)
    return tmp_path / 'gestures'


@pytest.fixture
def replayed(tmp_path, capsys):
    """Return the labels that each recording got, and what was told."""

    def run(*words, **settings):
        base = {'inputs': ['x'], 'label': 'label', 'models': ['bayes']}
        config, out = write_config(tmp_path / 'c.yaml', **base | settings), tmp_path / 'out.csv'
        status, _, errors = command(capsys, 'replay', config, *words, '--out', out)
        assert status == 0, errors
        found = {}
        for row in csv.DictReader(out.read_text().splitlines()):
            found.setdefault(row['recording'], []).append(row['truth'])
        return found, errors

    return run


def opened(*paths, **options):
    layout = Layout(paths, open_recording, **options)
    layout.require_alike()
    return layout


def rows_of(recording, inputs, **settings):
    wiring = Wiring(inputs, [settings['label']] if settings else [])
    return Rows.joined(list(read_rows(recording, wiring, {'inputs': inputs, **settings}, chunk=99)))


def test_a_folder_for_each_class_serves_every_command(gestures, tmp_path, capsys, monkeypatch):
    (gestures / 'README.txt').write_text('Two gestures.')
    (gestures / 'labels.csv').write_text('file,label\ntap,other\n')
    (gestures / 'tap' / 'empty.csv').touch()
    status, text, errors = command(capsys, 'init', gestures, '--episode=recording', '--effort=0.01')
    assert status == 0 and 'classes: tap, wave' in errors and 'empty.csv is empty' in errors
    settings = yaml.safe_load(text)['/**']['ros__parameters']
    assert (settings['label'], settings['options.episode']) == ('label.data', 'recording')

    config = write_config(tmp_path / 'c.yaml', inputs=['x'], label='label', models=['bayes'])
    words, model = [config, gestures, '--episode', 'recording'], gestures / 'm.npz'
    held = json.loads(command(capsys, 'replay', *words, '--holdout', 0.25, '--json')[1])
    assert held['holdout']['description'] == '2 of 8 recordings (tap/3.csv, wave/3.csv)'
    assert held['models']['bayes']['scored'] == 2
    command(capsys, 'replay', *words, '--save', model, '--set', 'options.history_megabytes=0')
    for folder, count in ((gestures, 8), (gestures / 'wave', 4)):
        (scores,) = json.loads(command(capsys, 'compare', model, folder, '--json')[1]).values()
        assert scores['models']['bayes']['scored'] == count

    monkeypatch.setattr('os.cpu_count', lambda: 1)
    test = shutil.copytree(gestures / 'tap', tmp_path / 'test' / 'tap')
    for path in test.glob('?.csv'):
        table(path)
    tried = ['--try=episode.parts=1,2', '--out', tmp_path / 't.yaml', '--test', test.parent]
    _, text, errors = command(capsys, 'tune', *words, *tried)
    assert 'the same 4 episodes' in text, errors


@pytest.mark.parametrize(
    ('folders', 'classes'),
    [
        (['train/ice', 'train/mud', 'test/ice', 'test/mud'], {'ice', 'mud'}),
        (['ice/day1', 'ice/day2', 'mud/day1'], {'ice', 'mud'}),
        (['2025-01-31/ice', '2025-02-01/mud'], {'ice', 'mud'}),
        (['monday', 'tuesday'], {''}),
        (['train1', 'train2', 'test1'], {''}),
        (['31.01.2025', '01.02.2025'], {''}),
        (['2025/01/30', '2025/01/31'], {''}),
        (['jan31', 'feb01', 'old'], {''}),
        (['S01/walk', 'S01/run', 'S02/walk'], {'walk', 'run'}),
        (['0', '1', 'fault2'], {'0', '1', 'fault2'}),
        (['ice', 'mud', 'test/ice', 'backup'], {'ice', 'mud', ''}),
        (['csv'], {''}),
        (['ice', 'mud', '.'], {'ice', 'mud', ''}),
        (['anna/ice', 'anna/mud', 'ben/ice'], {''}),
    ],
)
def test_only_one_level_of_folders_can_be_the_classes(replayed, tmp_path, folders, classes):
    for folder in folders:
        table(tmp_path / 'data' / folder / 'a.csv')
    found, errors = replayed(tmp_path / 'data')
    assert {label for own in found.values() for label in own} == classes
    assert ('--labels-from' in errors) == ('anna/ice' in folders)


def test_a_class_may_have_one_run_of_several_sensors(replayed, tmp_path):
    for run in ('ice/1', 'ice/2', 'mud/1'):
        table(tmp_path / 'data' / f'{run}_imu.csv')
        table(tmp_path / 'data' / f'{run}_odom.csv', ['time', 'v'])
    found, _ = replayed(tmp_path / 'data', inputs=['*'])
    assert [own[-1] for own in found.values()] == ['ice', 'ice', 'mud']


def test_a_pattern_finds_the_class_in_a_name(replayed, tmp_path):
    for name in ('ice_10', 'ice_2', 'mud_1'):
        table(tmp_path / 'data' / f'{name}.csv', rows=2)
    found, _ = replayed(tmp_path / 'data', '--labels-from', '^([a-z]+)_')
    assert [(name, own[0]) for name, own in found.items()] == [
        ('ice_2.csv', 'ice'),
        ('ice_10.csv', 'ice'),
        ('mud_1.csv', 'mud'),
    ]


def test_folders_do_not_overrule_labels_or_teach_a_loaded_model(replayed, gestures, tmp_path):
    for place in ('north', 'south'):
        (tmp_path / 'sites' / place).mkdir(parents=True)
        write_table(tmp_path / 'sites' / place / 'a.csv', ['x', 'label'], [(1, 'a'), (2, 'b')])
    model = tmp_path / 'm.npz'
    found, _ = replayed(tmp_path / 'sites', '--save', model)
    assert list(found.values()) == [['a', 'b']] * 2
    found, errors = replayed(gestures, '--load', model)
    assert set(found['tap/0.csv']) == {''} and 'knows none of them' in errors


@pytest.mark.parametrize(
    ('files', 'join', 'expected'),
    [
        ({'accel': 'x', 'gyro': 'x'}, False, [['accel', 'gyro']]),
        ({'monday': 'x', 'tuesday': 'x'}, False, [['monday'], ['tuesday']]),
        ({'accelerate': 'x', 'gravel': 'x'}, False, [['accelerate'], ['gravel']]),
        ({'left': 'x', 'right': 'x'}, True, [['left', 'right']]),
        (
            {'a_12.5Hz_1': 'a', 'a_12.5Hz_2': 'a', 'v_25Hz_1': 'v', 'v_25Hz_2': 'v'},
            False,
            [['a_12.5Hz_1', 'v_25Hz_1'], ['a_12.5Hz_2', 'v_25Hz_2']],
        ),
        ({'imu_0931': 'a', 'odom_0932': 'v'}, False, [['imu_0931', 'odom_0932']]),
        (
            {'imu_1': 'a', 'imu_2': 'a', 'imu_3': 'a', 'odom_1': 'v', 'odom_3': 'v'},
            False,
            [['imu_1', 'odom_1'], ['imu_3', 'odom_3']],
        ),
        (
            {'imu/a': 'a', 'imu/b': 'a', 'odom/a': 'v', 'odom/b': 'v'},
            False,
            [['a', 'a'], ['b', 'b']],
        ),
    ],
)
def test_the_sensors_of_a_run_are_found(tmp_path, files, join, expected):
    for name, column in files.items():
        table(tmp_path / f'{name}.csv', ['time', column])
    layout = opened(tmp_path, join=join)
    found = [getattr(each, 'parts', [each.path]) for each in layout.recordings]
    assert [[path.stem for path in own] for own in found] == expected
    assert len(layout.warnings()) == len(files) - sum(map(len, expected))


@pytest.mark.parametrize('chunk', [7, 4096])
def test_each_row_has_the_latest_of_the_other_sensors(tmp_path, monkeypatch, chunk):
    monkeypatch.setattr(table_file, 'BLOCK_ROWS', chunk)
    fast = write_table(tmp_path / 'accel.csv', ['time', 'x'], [(n / 100, n) for n in range(300)])
    slow = tmp_path / 'gyro.csv'
    lines = (f'{100 * n};{n},5;{"ice" if n < 9 else ""}\n' for n in range(30))
    slow.write_text('time_ms;x;kind\n' + ''.join(lines))
    (recording,) = opened(fast, slow).recordings
    rows = rows_of(recording, ['accel.x', 'gyro.x'], label='kind')
    assert rows.values.tolist() == [[n, n // 10 + 0.5] for n in range(300)]
    assert rows.labels.tolist() == ['ice'] * 90 + [''] * 210


def test_sensors_whose_names_do_not_pair_go_by_their_dates(tmp_path):
    for name, second in (('imu', 11), ('imu', 50), ('odom', 12), ('odom', 49)):
        table(tmp_path / f'{name}_{second}.csv', ['time', name], rows=50, start=1.7e9 + second)
    found = [[path.stem for path in each.parts] for each in opened(tmp_path).recordings]
    assert found == [['imu_11', 'odom_12'], ['imu_50', 'odom_49']]


def test_sensors_on_different_clocks_are_refused(tmp_path, capsys):
    paths = table(tmp_path / 'accel.csv'), table(tmp_path / 'gyro.csv', start=1.7e9)
    assert 'the same clock' in command(capsys, 'init', *paths)[2]


def test_topics_in_two_bags_are_joined_where_their_times_overlap(tmp_path):
    for run, first in (('a', 0), ('b', 9000)):
        write_bag(tmp_path / f'odom_{run}', counting(20, '/v', first))
        write_bag(tmp_path / f'imu_{run}', counting(20, '/n', first))
    one, other = opened(tmp_path).recordings
    assert [path.name for path in other.parts] == ['imu_b', 'odom_b']
    rows = rows_of(one, ['v.data', 'n.data']).values
    assert len(rows) >= 19 and np.abs(rows[:, 0] - rows[:, 1]).max() <= 1


def test_bags_of_two_robots_are_refused_with_the_remedy(tmp_path, capsys):
    bags = [write_bag(tmp_path / name, counting(9, f'/{name}/n')) for name in ('tb1', 'tb2')]
    assert '--node /tb2/learner' in command(capsys, 'init', *bags)[2]
    assert len(opened(*bags, join=True).recordings) == 1


@pytest.mark.parametrize(
    ('names', 'second', 'count'),
    [(('gravel', 'tile'), 0, 2), (('run_0', 'run_1'), 0, 2), (('run_0', 'run_1'), 100, 1)],
)
def test_bag_files_are_runs_unless_they_are_parts_that_follow_on(tmp_path, names, second, count):
    for name, first in zip(names, (0, second)):
        write_mcap(tmp_path / f'{name}.mcap', counting(100, first=first))
    assert len(opened(tmp_path).recordings) == count


def test_a_bag_taught_from_the_console_has_its_labels(replayed, tmp_path, capsys):
    messages = [(n, '/x', build('std_msgs/Float32', n % 4)) for n in range(8)]
    said = [(-1, ''), (0.5, 'a'), (3.5, 'b'), (5.5, '')]
    messages += [(t, '/terrain/teaching', build('std_msgs/String', name)) for t, name in said]
    messages += [
        (n, '/terrain/auto/label', build('std_msgs/String', 'ab'[n % 2])) for n in range(8)
    ]
    bag = write_bag(tmp_path / 'bag', sorted(messages, key=lambda message: message[0]))
    found, errors = replayed(bag, label='label.data', label_timeout=0.5)
    assert found == {'bag': ['', 'a', 'a', 'a', 'b', 'b', '', '']} and 'no topic' not in errors
    settings = yaml.safe_load(command(capsys, 'init', bag, '--effort=0.01')[1])['/**']
    assert settings['ros__parameters']['label'] == 'label.data'


def test_interleaved_episodes_are_refused(tmp_path, capsys):
    rows = [(n % 5, n // 5, n % 7, 'ab'[n % 5 % 2]) for n in range(50)]
    source = write_table(tmp_path / 't.csv', ['id', 'time', 'x', 'label'], rows)
    config = write_config(tmp_path / 'c.yaml', inputs=['x'], label='label', models=['bayes'])
    for words in (['init'], ['replay', config]):
        assert "Sort the table by 'id'" in command(capsys, *words, source, '--episode', 'id')[2]


def test_init_goes_by_the_stamps_of_a_slow_simulator(tmp_path, capsys):
    def reading(n):
        return build('sensor_msgs/Temperature', header(n / 50), float(np.sin(n * n)), 0.0)

    bag = write_bag(tmp_path / 'slow', [(n / 12.5, '/t', reading(n)) for n in range(600)])
    assert '50.0 Hz' in command(capsys, 'inspect', bag)[1]
    settings = yaml.safe_load(command(capsys, 'init', bag)[1])['/**']['ros__parameters']
    assert settings['fault_detector']['alarm_after'] == pytest.approx(9, abs=1)


def test_drives_with_renamed_columns_are_not_joined(tmp_path, capsys):
    for names in (('monday', 'tuesday'), ('run_1', 'run_2')):
        paths = [table(tmp_path / f'{own}.csv', ['time', x]) for own, x in zip(names, 'ab')]
        assert 'runs of the same sensors' in command(capsys, 'init', *paths)[2]


def test_exported_topics_are_joined_though_they_share_a_header(replayed, tmp_path):
    for name in ('speed', 'load'):
        table(tmp_path / 'run' / f'{name}.csv', ['time', 'header.seq', 'header.frame_id', name])
    found, errors = replayed(tmp_path / 'run', inputs=['speed', 'load'])
    assert list(found) == ['run'] and 'Joined by time' in errors


@pytest.mark.parametrize(('later', 'is_told'), [(0.1, True), (1.2, False), (60, False)])
def test_like_sensors_of_one_drive_are_not_stacked_in_silence(replayed, tmp_path, later, is_told):
    paths = table(tmp_path / 'front.csv', start=1.7e9), tmp_path / 'rear.csv'
    table(paths[1], start=1.7e9 + later)
    assert ('give --join' in replayed(*paths)[1]) == is_told


@pytest.mark.parametrize(
    ('names', 'rows', 'is_told'),
    [('left right', 12, True), ('left right', 13, False), ('monday tuesday', 12, False)],
)
def test_tables_with_the_same_times_are_not_stacked_in_silence(tmp_path, names, rows, is_told):
    for name, count in zip(names.split(), (12, rows)):
        table(tmp_path / f'{name}.csv', rows=count)
    layout = opened(tmp_path)
    assert (len(layout.recordings), 'give --join' in ''.join(layout.notes)) == (2, is_told)


@pytest.mark.parametrize(
    ('start', 'rows', 'step', 'is_told'),
    [(3, 600, 0.1, True), (0, 600, 0.01, True), (0.4, 58, 1, False), (20, 3, 9, False)],
)
def test_sensors_whose_clocks_seem_unlike_are_pointed_out(
    replayed, tmp_path, start, rows, step, is_told
):
    imu = table(tmp_path / 'imu.csv', rows=600)
    odom = table(tmp_path / 'odom.csv', ['time_s', 'v'], rows=rows, step=step, start=start)
    assert replayed(imu, odom)[1].count('misaligned') == is_told


def test_an_earlier_bag_of_predictions_does_not_hide_the_tables(replayed, gestures, capsys):
    before, _ = replayed(gestures)
    config = gestures.parent / 'c.yaml'
    assert command(capsys, 'replay', config, gestures, '--out', gestures / 'out')[0] == 0
    assert replayed(gestures)[0] == before


def test_files_of_another_kind_are_not_passed_over_in_silence(gestures):
    assert not opened(gestures).notes
    write_bag(gestures / 'bag', counting(9))
    (note,) = opened(gestures).notes
    assert '8 such as' in note


@pytest.mark.parametrize(('start', 'last', 'remedy'), [(0, 6000, 'start_ms'), (3, 12, 'on-clock')])
def test_labels_that_miss_are_refused_before_the_end(
    tmp_path, capsys, monkeypatch, start, last, remedy
):
    monkeypatch.setattr(table_file, 'BLOCK_ROWS', 10)
    source, labels = table(tmp_path / 'a.csv', rows=100, start=start), tmp_path / 'labels.csv'
    write_table(labels, ['start', 'end', 'label'], [(start, last / 2, 'a'), (last / 2, last, 'b')])
    config = write_config(tmp_path / 'c.yaml', inputs=['x'], models=['bayes'])
    status, _, errors = command(capsys, 'replay', config, source, '--labels', labels, '--to', 2)
    assert status == 1 and remedy in errors
