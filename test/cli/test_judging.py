"""Holding out, stretches, the scores of labels, and `compare`."""

import csv
import json
import re

import numpy as np
import pytest
from cli.table_making import drive, write_config, write_table
from learning_support import command

from robot_learning import Pipeline

pytestmark = pytest.mark.slow

SETTINGS = {'inputs': ['shake', 'noise'], 'label': 'surface', 'models': ['bayes']}


def replayed(capsys, *arguments):
    status, out, errors = command(capsys, 'replay', *arguments, '--json')
    assert status == 0, errors
    return json.loads(out)


def read(path):
    return list(csv.DictReader(path.read_text().splitlines()))


@pytest.mark.parametrize('whole', [False, True])
def test_a_holdout_equals_teaching_the_rest_and_scoring_frozen(whole, tmp_path, capsys):
    config, model = write_config(tmp_path, **SETTINGS), tmp_path / 'model.npz'
    days = [
        write_table(tmp_path / f'{seed}.csv', drive(['ice', 'sand'] * 4, each=10, seed=seed))
        for seed in range(8 if whole else 1)
    ]
    held = replayed(capsys, config, *days, '--holdout', 0.25, '--out', tmp_path / 'held.csv')
    counts = held['holdout']['samples_learned'], held['samples'], held['samples_learned']
    assert counts == (60 * len(days), 20 * len(days), 0)
    taught, scored = (days[:6], days[6:]) if whole else ([*days, '--to', 6], [*days, '--from', 6])
    replayed(capsys, config, *taught, '--save', model)
    frozen = ['--load', model, '--frozen', '--out', tmp_path / 'frozen.csv']
    forecast = held['models']['bayes'].pop('forecast')
    assert replayed(capsys, config, *scored, *frozen)['models'] == held['models']
    assert read(tmp_path / 'held.csv') == read(tmp_path / 'frozen.csv')
    assert [own['name'] for own in forecast['recordings']] == (
        [f'{day}.csv' for day in (6, 7, 4, 5, 2, 3, 0, 1)] if whole else ['0.csv']
    )


@pytest.mark.parametrize('option', [['--holdout', 0.5], ['--frozen']])
def test_a_saved_model_can_go_on_learning(option, tmp_path, capsys):
    source = write_table(tmp_path / 't.csv', drive(['ice', 'sand'] * 2))
    config, model = write_config(tmp_path, **SETTINGS), tmp_path / 'model.npz'
    replayed(capsys, config, source, *option, '--save', model)
    assert Pipeline.load(model).config.options.learning


def test_a_class_that_only_the_end_has_is_taught_too_or_else_pointed_out(tmp_path, capsys):
    source = write_table(tmp_path / 't.csv', drive(['ice', 'sand', 'ice', 'snow']))
    config, model = write_config(tmp_path, **SETTINGS), tmp_path / 'model.npz'
    summary = replayed(capsys, config, source, '--holdout', 0.25)
    assert summary['holdout']['description'] == 'the last 25% of each class'
    assert summary['models']['bayes']['recall'] == {'ice': 1, 'sand': 1, 'snow': 1}
    replayed(capsys, config, source, '--to', 12, '--save', model)
    summary = replayed(capsys, config, source, '--from', 12, '--load', model, '--frozen')
    assert 'These classes are scored, but were never taught: snow.' in summary['warnings']


@pytest.mark.parametrize('surfaces', [['ice', 'sand'] * 4, ['ice'] * 4 + ['sand'] * 4])
def test_all_commands_give_one_mean_recall(surfaces, tmp_path, capsys):
    # The surfaces overlap, some rows lack a value, and windows span the changes.
    columns = drive(surfaces, each=100)
    shake = columns['shake'] + 5 * columns['noise']
    shake[::50] = np.nan
    columns = {'time': columns['time'] / 5, 'shake': shake, 'surface': columns['surface']}
    source, config, model = (
        write_table(tmp_path / 't.csv', columns),
        tmp_path / 'c.yaml',
        tmp_path / 'm.npz',
    )

    def recall_in(text):
        return re.search(r'mean recall (\d+\.\d%)', text)[1]

    config.write_text(command(capsys, 'init', source, '--effort', 0.05)[1])
    recall = recall_in(config.read_text())
    assert recall != '100.0%'
    assert (
        recall_in(command(capsys, 'replay', config, source, '--holdout', 0.25, '--save', model)[1])
        == recall
    )
    table = command(
        capsys, 'tune', config, source, '--try=seed=0', '--out', tmp_path / 'best.yaml'
    )[1]
    assert re.search(rf'1 +{recall} +9\d\.\d%', table)
    if 'of each class' not in table:
        assert recall in command(capsys, 'compare', model, source, '--from', 12)[1]


def test_episodes_are_held_out_whole_and_get_one_line_each(tmp_path, capsys):
    lengths = [3, 9, 4, 30, 5, 6, 2, 7]
    ids = np.repeat(range(8), lengths)
    outcomes = ['' if new == old else 'ab'[old % 2] for old, new in zip(ids, [*ids[1:], -1])]
    force = ids % 2 * 5 + np.random.default_rng(0).normal(size=len(ids))
    source = write_table(tmp_path / 't.csv', {'grasp': ids, 'f': force, 'outcome': outcomes})
    settings = {'inputs': ['*'], 'label': 'outcome', 'options': {'episode': 'grasp'}}
    config, out = write_config(tmp_path, **settings, models=['bayes']), tmp_path / 'out.csv'
    summary = replayed(capsys, config, source, '--holdout', 0.25, '--out', out)
    assert (summary['holdout']['samples'], summary['rows_used']) == (6, 9)
    assert [(row['episode'], row['truth']) for row in read(out)] == [('6', 'a'), ('7', 'b')]
    replayed(capsys, config, source, '--from', 5, '--to', 17, '--out', out)
    assert [(row['episode'], row['time']) for row in read(out)] == [('2', '15'), ('3', '45')]


def test_the_score_over_all_answers_counts_windows_that_span_a_change(tmp_path, capsys):
    source = write_table(tmp_path / 't.csv', drive(['ice', 'snow'] * 8))
    window = {'seconds': 2.0, 'every': 0.1, 'statistics': ['mean']}
    config = write_config(tmp_path, **SETTINGS, features=['window'], window=window)
    out = tmp_path / 'out.csv'
    scores = replayed(capsys, config, source, '--holdout', 0.5, '--out', out)['models']['bayes']
    rows, every = read(out), scores['all_answers']
    right = np.array([row['bayes.label'] == row['truth'] for row in rows])
    assert (scores['accuracy'], every['scored']) == (1, len(rows))
    assert every['accuracy'] == pytest.approx(right.mean())
    assert every['accuracy'] < 0.85
    assert (every['true_changes'], every['true_changes_followed']) == (7, 7)
    assert every['median_delay'] == pytest.approx(1.0, abs=0.3)
    assert every['changes_per_minute'] == pytest.approx(14, abs=0.5)
    assert 'over all answers' in command(capsys, 'replay', config, source)[1]


@pytest.mark.parametrize(
    ('options', 'message'),
    [
        (['--holdout', 0.25, '--frozen'], 'teaches first'),
        (['--holdout', 0.001], 'too few'),
        (['--from', 3, '--to', 2], 'must be after'),
        (['--from', 500], 'the stretch is empty'),
    ],
)
def test_a_wrong_stretch_is_explained(options, message, tmp_path, capsys):
    source = write_table(tmp_path / 't.csv', drive(['ice', 'sand']))
    status, _, errors = command(
        capsys, 'replay', write_config(tmp_path, **SETTINGS), source, *options
    )
    assert (status, message in errors) == (1, True)


def test_compare_gives_each_model_its_frozen_score(tmp_path, capsys):
    teach, test = (
        write_table(tmp_path / f'{seed}.csv', drive(['ice', 'sand'] * 2, seed=seed))
        for seed in (0, 1)
    )
    models, expected = [tmp_path / 'shake.npz', tmp_path / 'noise.npz'], {}
    for model in models:
        config = write_config(tmp_path, **{**SETTINGS, 'inputs': [model.stem]})
        replayed(capsys, config, teach, '--save', model)
        expected[str(model)] = replayed(capsys, config, test, '--load', model, '--frozen')
    assert json.loads(command(capsys, 'compare', *models, test, '--json')[1]) == expected
    heading, good, bad, _ = command(capsys, 'compare', *models, test)[1].splitlines()
    assert 'mean recall' in heading
    assert ('100.0%' in good, '100.0%' in bad) == (True, False)
    assert 'Give models and recordings' in command(capsys, 'compare', *models)[2]
