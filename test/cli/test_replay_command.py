import csv
import json
import tracemalloc

import numpy as np
import pytest
from learning_support import blobs, command, write_config, write_table

from benchmarks import protocols
from benchmarks.data import shipped
from robot_learning.recordings import open_recording
from robot_learning.saving import model_lock

SETTINGS = {'inputs': ['x*'], 'label': 'class', 'targets': ['y'], 'features': ['scale', 'pca']}


def table(path, count=150, seed=0, header=('x0', 'x1', 'class', 'y')):
    rows, labels = blobs(count, seed=seed)
    columns = {
        'x0': rows[:, 0],
        'x1': rows[:, 1],
        'x2': rows[:, 1],
        'class': labels,
        'y': 2 * rows[:, 0],
    }
    return write_table(path, header, zip(*(columns[name] for name in header)))


def read(path):
    with path.open(newline='') as file:
        return list(csv.DictReader(file))


@pytest.fixture
def files(tmp_path):
    models = ['bayes', 'logistic', 'gmm', 'linear']
    never = str(tmp_path / 'node.npz')
    config = write_config(tmp_path / 'config.yaml', **SETTINGS, models=models, model_file=never)
    return config, table(tmp_path / 'table.csv')


def test_the_summary_gives_counts_and_scores_beside_baselines(files, capsys):
    with files[1].open('a') as file:
        file.write('nan,1,class0,1\n')
    status, out, _ = command(capsys, 'replay', *files)
    assert status == 0
    assert 'rows: 150 used, 1 skipped (missing values: 1)' in out
    assert 'baselines: repeating the last label' in out
    assert 'baselines: repeating the last value' in out
    summary = json.loads(command(capsys, 'replay', *files, '--json')[1])
    assert (
        summary['models']['bayes']['accuracy']
        > 0.95
        > 0.5
        > summary['models']['bayes']['baseline_repeat_last']
    )


def test_the_table_has_the_columns_of_the_contract_and_two_runs_are_identical(
    files, tmp_path, capsys
):
    for name in 'ab':
        command(
            capsys,
            'replay',
            *files,
            '--out',
            tmp_path / f'{name}.csv',
            '--save',
            tmp_path / f'{name}.npz',
        )
    for suffix in ('csv', 'npz'):
        assert (tmp_path / f'a.{suffix}').read_bytes() == (tmp_path / f'b.{suffix}').read_bytes()
    rows = read(tmp_path / 'a.csv')
    assert list(rows[0]) == [
        'time',
        'bayes.label',
        'bayes.confidence',
        'logistic.label',
        'logistic.confidence',
        'gmm.cluster',
        'gmm.novelty',
        'gmm.steady_cluster',
        'linear.value.y',
        'truth',
        'truth.y',
        'recording',
    ]
    assert [row['time'] for row in rows] == list(map(str, range(150)))
    assert set(list(rows[0].values())[:9]) == {'0', ''}
    assert all(rows[-1].values())
    assert not (tmp_path / 'node.npz').exists()


@pytest.mark.parametrize('model', ['auto', 'gaussian_process'])
def test_the_table_has_the_deviations_of_the_summary(model, tmp_path, capsys):
    config = write_config(tmp_path / 'c.yaml', inputs=['x1'], targets=['y'], models=[model])
    words = [table(tmp_path / 't.csv'), '--holdout', 0.5, '--out', tmp_path / 'out.csv', '--json']
    scores = json.loads(command(capsys, 'replay', config, *words)[1])['models'][model]
    names = f'{model}.value.y', f'{model}.deviation.y', 'truth.y'
    rows = [[float(row[name]) for name in names] for row in read(tmp_path / 'out.csv')]
    within = [abs(value - truth) <= 2 * deviation for value, deviation, truth in rows]
    assert np.mean(within) == pytest.approx(scores['within_two_deviations'])


def test_stopping_between_recordings_changes_nothing(files, tmp_path, capsys):
    config, first = files
    second, model = table(tmp_path / 'second.csv', seed=1), tmp_path / 'model.npz'
    command(capsys, 'replay', config, first, second, '--out', tmp_path / 'whole.csv')
    command(capsys, 'replay', config, first, '--save', model)
    command(capsys, 'replay', config, second, '--load', model, '--out', tmp_path / 'rest.csv')
    assert read(tmp_path / 'whole.csv')[150:] == read(tmp_path / 'rest.csv')


def test_a_recording_without_truth_or_in_another_order_is_simply_predicted(files, tmp_path, capsys):
    model, frozen = tmp_path / 'model.npz', ['--load', tmp_path / 'model.npz', '--frozen']
    command(capsys, 'replay', *files, '--save', model)
    bare = table(tmp_path / 'bare.csv', header=('x1', 'x0'))
    command(capsys, 'replay', *files, *frozen, '--out', tmp_path / 'a.csv')
    status, out, err = command(
        capsys, 'replay', files[0], bare, *frozen, '--out', tmp_path / 'b.csv'
    )
    assert (status, 'not scored' in out, 'class' in err) == (0, True, True)
    answers = [[list(row.values())[:8] for row in read(tmp_path / f'{n}.csv')] for n in 'ab']
    assert answers[0] == answers[1]
    wider = table(tmp_path / 'wider.csv', header=('x0', 'x1', 'x2'))
    assert 'does not know x2' in command(capsys, 'replay', files[0], wider, *frozen)[2]


def test_labels_stay_text_in_a_spreadsheet(tmp_path, capsys):
    config = write_config(tmp_path / 'c.yaml', inputs=['x'], label='c', models=['bayes'])
    rows = [(0, '=SUM(A1)'), (5, '-1'), (10, '@home')] * 5
    source = write_table(tmp_path / 't.csv', ['x', 'c'], rows)
    command(capsys, 'replay', config, source, '--out', tmp_path / 'out.csv')
    assert [row['bayes.label'] for row in read(tmp_path / 'out.csv')[-3:]] == [
        "'=SUM(A1)",
        '-1',
        "'@home",
    ]


def test_out_can_be_a_bag_with_the_topics_of_the_node(files, tmp_path, capsys):
    assert command(capsys, 'replay', *files, '--out', tmp_path / 'bag')[0] == 0
    topics = {stream.name for stream in open_recording(tmp_path / 'bag').survey().streams}
    assert {'/learner/bayes/label', '/learner/gmm/cluster', '/learner/linear/prediction'} < topics


@pytest.mark.parametrize(
    ('arguments', 'message'),
    [
        (['--set', 'pca.component=2'], "Did you mean 'pca.components'"),
        (['--set', 'seed'], 'NAME=VALUE'),
        (['--set', 'inputs=[z]'], 'z'),
        (['--set', 'pca.columns=[z]'], "pca: columns: nothing matches 'z'"),
        (['--set', 'features=[window]', '--set', 'window.seconds=500'], 'gave no sample'),
        (['--set', 'features=[nmf]'], 'values of 0 or more'),
        (['--set', 'inputs=[x0, "x*"]'], 'more than once'),
        (['--remap', 'a=b'], 'FROM:=TO'),
        (['--load', 'absent.npz'], 'absent.npz'),
        (['--load', 'table.csv'], 'not a robot_learning model'),
        (['--save', 'table.csv'], 'is not a model'),
        (['--save', 'table.csv/model.npz'], 'table.csv'),
        (['--out', 'table.csv'], 'overwritten'),
        (['--out', 'out.xlsx'], '.csv'),
        (['absent.csv'], 'does not exist'),
    ],
)
def test_a_mistake_gives_one_message_and_loses_nothing(
    arguments, message, files, capsys, monkeypatch
):
    monkeypatch.chdir(files[0].parent)
    before = files[1].read_bytes()
    status, out, err = command(capsys, 'replay', *files, *arguments)
    (line,) = [line for line in err.splitlines() if not line.startswith('warning:')]
    assert (status, out) == (1, '')
    assert message in line
    assert files[1].read_bytes() == before


def test_the_file_of_a_running_learner_is_not_overwritten(files, tmp_path, capsys):
    assert model_lock.claim(tmp_path / 'node.npz') is not None
    assert 'in use' in command(capsys, 'replay', *files, '--save', tmp_path / 'node.npz')[2]


def test_a_dead_channel_is_named(tmp_path, capsys):
    config = write_config(tmp_path / 'c.yaml', inputs=['*'], models=['gmm'])
    source = write_table(tmp_path / 't.csv', ['alive', 'gyro'], [(n % 5, 0) for n in range(100)])
    assert 'never to change: gyro.' in command(capsys, 'replay', config, source)[2]


def test_a_truth_selector_scores_alarms_and_never_teaches(tmp_path, capsys):
    faulty = (np.arange(1000) >= 800) & (np.arange(1000) < 850)
    rows = np.random.default_rng(0).normal(size=1000) + 15 * faulty
    gmm = {'alarm': True, 'alarm_after': 400, 'alarm_hold': 2, 'components': 1}
    config = write_config(
        tmp_path / 'c.yaml', inputs=['*'], alarm_truth='fault', models=['gmm'], gmm=gmm
    )
    source = write_table(tmp_path / 't.csv', ['x', 'fault'], zip(rows, faulty))
    scores = json.loads(command(capsys, 'replay', config, source, '--json')[1])['models']['gmm']
    assert scores['auroc'] > 0.98
    assert (scores['faults_caught'], scores['false_alarms'], scores['mean_detection_delay']) == (
        1,
        0,
        2,
    )


@pytest.mark.long
def test_ten_times_the_length_takes_the_same_memory(tmp_path, capsys, monkeypatch):
    # Small blocks and bounds let short tables stand for long ones.
    monkeypatch.setattr('robot_learning.recordings.tables.file.BLOCK_ROWS', 100)
    monkeypatch.setattr('robot_learning.offline.contents.MOST_RUNS', 100)
    config = write_config(
        tmp_path / 'c.yaml', inputs=['x*'], label='class', models=['bayes'], memory_size=100
    )
    peaks = []
    for count in (50, 300, 3000):
        source = table(tmp_path / 't.csv', count)
        tracemalloc.start()
        for words in (['--out', tmp_path / 'out.csv'], ['--holdout', 0.25]):
            assert command(capsys, 'replay', config, source, *words)[0] == 0
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < peaks[1] + 150_000


def test_the_arm_config_meets_its_target_on_the_panda(shared_data):
    assert protocols.panda(shipped('arm_dynamics'))['linear'] <= 2.0
