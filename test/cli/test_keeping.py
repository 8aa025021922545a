"""No command destroys a model or a user's file."""

import json

import pytest
from cli.table_making import drive, write_config, write_table
from learning_support import command

from robot_learning import Pipeline
from robot_learning.upkeep import restore_requests
from robot_learning.upkeep.model_keeper import ModelKeeper

pytestmark = pytest.mark.slow

SETTINGS = {'inputs': ['shake'], 'label': 'surface', 'models': ['bayes']}


@pytest.fixture
def replay(tmp_path, capsys):
    def run(surfaces, *arguments, **changes):
        table = write_table(tmp_path / 'drive.csv', drive(surfaces, known=surfaces))
        config = write_config(tmp_path, **{**SETTINGS, **changes})
        return command(capsys, 'replay', config, table, *arguments)

    return run


def test_a_forgotten_load_is_listed_and_restored_and_so_is_the_restore(replay, tmp_path, capsys):
    path = tmp_path / 'model.npz'
    replay(['tile', 'sand', 'ice\x1b[2J'], '--save', path)
    good = Pipeline.load(path).class_counts()
    assert 'no earlier versions' in command(capsys, 'history', path)[1]
    assert 'now version 1 of its history' in replay(['mud'], '--save', path)[2]
    for _ in range(3):
        replay(['mud'], '--frozen', '--save', path, '--set', 'options.history_megabytes=0')
    first, *_, last = json.loads(command(capsys, 'history', path, '--json')[1])
    assert (first['version'], first['cause'], first['classes']) == (1, 'save', good)
    assert (first['samples'], last['samples']) == (sum(good.values()), 0)
    assert Pipeline.load(first['file']).class_counts() == good
    table = command(capsys, 'history', path)[1]
    assert f'tile ({good["tile"]})' in table and '\x1b' not in table

    assert 'has no version 99' in command(capsys, 'restore', path, 99)[2]
    assert 'now version 5' in command(capsys, 'restore', path, 1)[1]
    assert Pipeline.load(path).class_counts() == good
    assert command(capsys, 'restore', path, 5)[0] == 0
    assert Pipeline.load(path).samples_learned == 0


def test_a_damaged_version_or_a_silent_holder_leaves_the_model(
    replay, tmp_path, capsys, monkeypatch
):
    path = tmp_path / 'model.npz'
    for surface in ('tile', 'sand'):
        replay([surface], '--save', path)
    before, keeper = path.read_bytes(), ModelKeeper(path)
    monkeypatch.setattr(restore_requests, 'NOTICE_SECONDS', 0.1)
    assert 'nothing was restored' in command(capsys, 'restore', path, 1)[2]
    keeper.release()
    keeper.history.path_of(1).write_bytes(before[:200])
    assert 'damaged' in command(capsys, 'restore', path, 1)[2]
    assert path.read_bytes() == before


def test_a_merge_keeps_the_model_that_it_replaces(replay, tmp_path, capsys):
    paths = [tmp_path / f'{surface}.npz' for surface in ('tile', 'sand', 'ice')]
    for number, path in enumerate(paths):
        replay([path.stem] * (number + 1), '--save', path)
    assert command(capsys, 'merge', *paths[:2], '--save', paths[2])[0] == 0
    (version,) = json.loads(command(capsys, 'history', paths[2], '--json')[1])
    assert (version['cause'], list(version['classes'])) == ('merge', ['ice'])


def test_a_loaded_model_is_not_taught_from_another_column(replay, tmp_path):
    replay(['tile'], '--save', path := tmp_path / 'model.npz')
    status, _, errors = replay(['tile'], '--load', path, '--save', path, label='driver')
    assert (status, "taught from the label 'surface'" in errors) == (1, True)


@pytest.mark.parametrize(
    ('option', 'name', 'content'),
    [
        ('--out', 'tue.csv', 'time,shake,surface\r\n0,1,tile\r\n'),
        ('--out', 'own.csv', 'time,imu.x,recording\r\n0,1,monday\r\n'),
        ('--out', 'labels.tsv', 'recording\tstart\tend\tlabel\n'),
        ('--out', 'noted.csv', 'time,bayes.label,truth,recording,my notes\r\n'),
        ('--report', 'notes.html', '<!DOCTYPE html>\n<html lang="en"><p>mine'),
    ],
)
def test_a_result_replaces_only_an_earlier_result(option, name, content, replay, tmp_path):
    (path := tmp_path / name).write_bytes(content.encode())
    status, _, errors = replay(['tile', 'sand'], option, path)
    assert (status, 'Choose another name' in errors) == (1, True)
    assert path.read_bytes() == content.encode()
    path.unlink()
    assert [replay(['tile', 'sand'], option, path)[0] for _ in range(2)] == [0, 0]


@pytest.mark.parametrize('model', ['linear', 'auto', 'gmm', 'kmeans', 'ppca', 'fault_detector'])
def test_the_table_of_any_model_is_known_again(model, replay, tmp_path):
    settings = {'models': [model], 'label': '', 'targets': ['shake']}
    statuses = [replay(['tile'], '--out', tmp_path / 'out.csv', **settings)[0] for _ in range(2)]
    assert statuses == [0, 0]
