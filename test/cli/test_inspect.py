import html
import json

import numpy as np
import pytest
from cli.table_making import drive, write_config, write_table

from robot_learning import Pipeline
from robot_learning.cli.main import main


@pytest.fixture
def model(tmp_path, capsys):
    config = write_config(
        tmp_path,
        inputs=['shake', 'noise'],
        label='surface',
        targets=['power'],
        features=['scale'],
        models=['bayes', 'linear', 'gmm'],
    )
    table = write_table(tmp_path / 'drive.csv', drive(['ice', 'sand', 'ice'], each=41))
    assert main(['replay', config, table, '--save', str(tmp_path / 'model.npz')]) == 0
    capsys.readouterr()
    return tmp_path / 'model.npz'


def test_a_model_shows_what_it_knows(model, capsys):
    before = model.read_bytes()
    assert main(['inspect', str(model), '--json']) == 0
    facts = json.loads(capsys.readouterr().out)
    assert facts['format_version'] == 3
    assert (facts['columns'], facts['targets']) == (['shake', 'noise'], ['power'])
    assert facts['stages'] == {'scale': {'type': 'scale', 'ready': True, 'outputs': 2}}
    assert facts['settings']['gmm.components'] == 4
    counts = facts['models']['bayes']['classes']
    assert sum(counts.values()) == facts['samples_learned']
    assert counts == pytest.approx({'ice': 82, 'sand': 41}, abs=3)
    assert main(['inspect', str(model)]) == 0
    text = capsys.readouterr().out
    for part in ('format 3', f'ice ({counts["ice"]})', 'baselines', 'RMSE', 'gmm.components: 4'):
        assert part in text
    assert model.read_bytes() == before


def test_an_untaught_model_is_known_by_its_contents(tmp_path, capsys):
    settings = {'inputs': ['a\x1b[2J'], 'label': 'b', 'features': ['pca'], 'models': ['svm']}
    Pipeline(settings).save(tmp_path / 'fresh')
    assert main(['inspect', str(tmp_path / 'fresh')]) == 0
    text = capsys.readouterr().out
    assert 'not ready' in text and 'none yet' in text and '\x1b' not in text


@pytest.mark.parametrize(('name', 'size'), [('cut.npz', 900), ('empty.npz', 0), ('cut', 900)])
def test_a_damaged_model_is_not_taken_for_a_table(model, capsys, name, size):
    model.with_name(name).write_bytes(model.read_bytes()[:size])
    assert main(['inspect', str(model.with_name(name))]) == 1
    assert 'is damaged, or is not a robot_learning model' in capsys.readouterr().err


def test_a_recording_shows_its_selectors(tmp_path, capsys):
    table = write_table(tmp_path / 'drive.csv', drive(['ice', 'sand']))
    assert main(['inspect', table]) == 0
    text = capsys.readouterr().out
    assert '10.0 Hz' in text and "'ice', 'sand'" in text
    assert main(['inspect', table, '--json']) == 1
    assert '--json is for models' in capsys.readouterr().err


def test_a_model_names_the_columns_of_each_stage(tmp_path, capsys):
    settings = {'inputs': ['angle'], 'features': ['sincos'], 'models': ['gmm']}
    Pipeline(settings).save(tmp_path / 'model.npz')
    assert main(['inspect', str(tmp_path / 'model.npz')]) == 0
    assert 'angle:sin, angle:cos' in capsys.readouterr().out


def test_the_report_proposes_the_same_name_for_stretches_that_look_alike(tmp_path, capsys):
    random, page, paths = np.random.default_rng(0), tmp_path / 'page.html', []
    for name, spreads in (('monday', [1, 4, 1]), ('<b>friday', [4, 1])):
        shake = np.repeat(spreads, 1000) * random.normal(size=1000 * len(spreads))
        columns = {'time': 50 + np.arange(len(shake)) / 100, '<script>': shake}
        paths.append(write_table(tmp_path / f'{name}.csv', columns))
    assert main(['inspect', *paths, '--report', str(page)]) == 0
    table = [
        'recording,start,end,label',
        *('monday.csv,0,10,kind1', 'monday.csv,10,20,kind2', 'monday.csv,20,30,kind1'),
        *('<b>friday.csv,0,10,kind2', '<b>friday.csv,10,20,kind1'),
    ]
    assert capsys.readouterr().out.splitlines()[-6:] == table
    text = page.read_text(encoding='utf-8')
    assert html.escape('\n'.join(table)) in text
    assert (text.count('<svg'), '<script' in text, '<b>' in text) == (2, False, False)
