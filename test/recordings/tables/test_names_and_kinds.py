"""Columns are found whatever their case, and none vanishes."""

import json

import pytest
from recordings.bag_making import play

from robot_learning.cli.main import main
from robot_learning.errors import RobotLearningError
from robot_learning.recordings import open_recording
from robot_learning.stream.wiring import Wiring


@pytest.fixture
def saved(tmp_path):
    def write(text, name='table.csv'):
        (tmp_path / name).write_text(text, 'utf-8')
        return tmp_path / name

    return write


@pytest.fixture
def run(capsys):
    def command(*words):
        status = main(list(map(str, words)))
        return status, *capsys.readouterr()

    return command


def log(header, rows=60):
    lines = (f'{n / 10},{n * 7 % 11},{n * 3 % 13 + 0.5},{"ab"[n // 15 % 2]}' for n in range(rows))
    return '\n'.join([header, *lines])


def test_case_matters_only_between_twins(saved):
    path = saved('FORCE,Ax,ay,q,Q\n1,2,3,4,5\n')
    assert play(path, Wiring(['force', 'a*'])).columns == ['force', 'Ax', 'ay']
    assert [play(path, Wiring([name])).values() for name in 'qQ'] == [[(4,)], [(5,)]]
    assert play(path, Wiring(['q*'])).columns == ['q']
    # An older model that never had `Ax` does not gain it.
    assert play(path, Wiring(['a*'], known_columns=['ay'])).columns == ['ay']


def test_a_saved_model_reads_a_table_and_a_config_in_another_case(saved, run):
    config = saved('/**:\n  ros__parameters: {inputs: [ax], targets: [ay], models: [linear]}', 'c')
    lower, upper = saved(log('time,ax,ay,kind')), saved(log('TIME,AX,AY,KIND'), 'upper.csv')
    model = lower.with_suffix('.npz')
    assert run('replay', config, lower, '--save', model)[0] == 0
    frozen = ['--load', model, '--frozen', '--json']
    other = ['--set', 'inputs=[A*]', '--set', 'targets=[Ay]']
    first = json.loads(run('replay', config, lower, *frozen)[1])['models']['linear']
    second = json.loads(run('replay', config, upper, *frozen, *other)[1])['models']['linear']
    assert first['rmse'] == second['rmse'] > 0


def test_a_table_in_other_units_than_the_models_is_refused(saved, run):
    config = saved('/**:\n  ros__parameters: {inputs: [ax], label: kind, models: [bayes]}', 'c')
    si, alike, g = (
        saved(log(f'time,ax,ay,kind\ns,{unit},V,'), f'{n}.csv')
        for n, unit in enumerate(['m/s^2', '[m/s²]', 'g'])
    )
    model = si.with_suffix('.npz')
    assert run('replay', config, si, alike, '--save', model)[0] == 0
    status, _, errors = run('replay', config, g, '--load', model)
    assert status == 1
    assert "'ax' in g, and the model has it in m/s^2" in errors


@pytest.mark.parametrize('first', ['', 'none', 'NA', 'null', '0'])
def test_a_label_does_not_hang_on_its_first_rows(saved, first):
    path = saved('a,kind\n' + f'1,{first}\n' * 5000 + '2,ice\n3,mud\n' * 200)
    classes = {first, 'ice', 'mud'}
    assert set(play(path, Wiring(['a'], ['kind'])).values('kind')) == classes
    assert open_recording(path).survey().streams[0].selections[1].columns[0].values == classes - {
        ''
    }


def test_one_late_word_beside_one_number_is_a_class(saved):
    path = saved('a,kind\n' + '1,0\n' * 5000 + '2,slip\n' * 50)
    assert open_recording(path).survey().streams[0].selections[1].columns[0].values == {'0', 'slip'}


@pytest.mark.parametrize('first', ['', '[]'])
def test_vectors_do_not_hang_on_their_first_rows(saved, first):
    sink = play(saved('a,v\n' + f'1,{first}\n' * 5000 + '1,[2 3]\n'), Wiring(['*']))
    assert (sink.values()[-1], sink.warnings) == ((1, 2, 3), [])


def test_numbers_do_not_hang_on_their_first_rows(saved):
    path = saved('a,b,kind\n' + '1,warming,NA\n' * 300 + ''.join(f'1,{n},1\n' for n in range(99)))
    sink = play(path, Wiring(['*'], ['kind']))
    assert (sink.values()[-1], set(sink.values('kind'))) == ((1, 98), {'', '1'})


@pytest.mark.parametrize(
    'header',
    [
        ',acc,acc,gyro\ntime,x,y,x',
        ',acc,,gyro\ntime,x,y,x',
        'time,acc,acc,gyro\n,x,y,x',
        ',acc,acc,gyro\n,x,y,x\ntime,,,',
        'time,acc,acc,gyro\n,x,y,x\ns,g,g,dps',
    ],
)
def test_a_header_in_two_rows(saved, header):
    assert open_recording(saved(f'{header}\n0,1,2,3\n')).names[1:] == ['acc.x', 'acc.y', 'gyro.x']


def test_a_column_beside_groups_that_repeat_is_in_none(saved):
    path = saved(',acc,acc,gyro,gyro,\ntime,x,y,x,y,label\n0,1,2,3,4,ice\n')
    assert open_recording(path).names[-2:] == ['gyro.y', 'label']


def test_a_flaw_in_the_first_row_is_no_unit(saved):
    sink = play(saved('time,a\n2024-01-31 09:00,oops\n2024-01-31 09:01,2\n'), Wiring(['a']))
    assert len(sink.pushes) == 2 and "line 2: 'oops'" in sink.warnings[0]


@pytest.mark.parametrize('cell', ['\u20131.5', '(1.5)', '1.5-', '\uff0d\uff11\uff0e\uff15'])
def test_odd_minus_signs(saved, cell):
    assert play(saved(f'a,b\n{cell},2\n'), Wiring(['a'])).values() == [(-1.5,)]


def test_a_copy_of_the_serial_monitor(saved):
    path = saved('10:15:00.0 -> a,b\n10:15:00.5 -> 1,2\n10:15:01.0 -> 3,4\n')
    sink = play(path, Wiring(['*']))
    assert sink.columns == ['a', 'b']
    assert [push[2:] for push in sink.pushes] == [(36_900.5, (1, 2)), (36_901, (3, 4))]


def test_init_accounts_for_every_column_and_writes_down_the_time(saved, run):
    rows = (f'{n},{n * 20},{n * 7 % 11},{n % 3}%,run {n},4,{"ab"[n // 15 % 2]}' for n in range(120))
    path = saved('\n'.join([',Stamp,ax,battery,remark,fixed,label', *rows]))
    config = run('init', path, '--effort', '0.01')[1]
    left_out = ''.join(line for line in config.splitlines() if 'Left out' in line)
    assert all(name in left_out for name in ('column1', 'battery', 'remark', 'fixed'))
    assert "time_column: 'Stamp'" in config
    assert "options.time_unit: 'ms'" in config
    assert 'no unit' not in run('replay', saved(config, 'config.yaml'), path)[2]


@pytest.mark.parametrize(
    ('name', 'cause'),
    [
        ('long_joints', "one signal, which 'joint_name' names"),
        ('foxglove_plot', "one signal, which 'topic' names"),
        ('second_header', 'Line 802 of'),
        ('blackbox', 'options.time_unit'),
    ],
)
def test_tables_from_the_field_are_refused_for_their_true_cause(shared_data, run, name, cause):
    status, _, errors = run('init', shared_data.parent / 'faults' / 'logs' / f'{name}.csv')
    assert status == 1
    assert cause in errors


@pytest.mark.parametrize('second', ['t,b,a', 't,a,b,c', 't,c,d'])
def test_a_second_header_that_differs_is_refused(saved, second):
    with pytest.raises(RobotLearningError, match=r'Line 4 .* second header'):
        play(saved(f't,a,b\n0,1,2\n1,1,2\n{second}\n2,1,2,3\n3,1,2,3\n'), Wiring(['a']))


@pytest.mark.parametrize(
    'cell',
    [
        '(1, 2)',
        '{1,2}',
        'tensor([1., 2.])',
        '[[1.]\n [2.]]',
        "array('d', [1, 2])",
        '[np.float64(1), np.float64(2)]',
    ],
)
def test_vectors_in_cells(saved, cell):
    assert play(saved(f't,v\n0,"{cell}"\n'), Wiring(['v'])).values() == [(1, 2)]


def test_a_vector_of_another_length_is_missing_and_told_once(saved):
    sink = play(saved('v,a\n[1 2],0\n[1 2],0\n[1 2 3],0\n'), Wiring(['v']))
    (warning,) = sink.warnings
    assert "line 4: '[1 2 3]' in column 'v' is not as many numbers" in warning


@pytest.mark.parametrize('below', ['s,g,g', 'NA,NA,NA'])
def test_a_header_with_a_gap_is_not_outdone_by_the_line_below(saved, below):
    assert open_recording(saved(f',a,b\n{below}\n0,1,2\n')).names == ['a', 'b']


def test_a_time_without_a_name_is_not_left_out(saved):
    survey = open_recording(saved(',a\n2024-01-31 09:00,1\n2024-01-31 09:01,2\n')).survey()
    assert (survey.has_time, survey.left_out) == (True, {})


def test_rows_that_r_has_named(saved):
    assert play(saved('"a","b"\n"1",5,6\n"2",7,8\n'), Wiring(['*'])).values() == [(5, 6), (7, 8)]
