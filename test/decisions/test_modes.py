"""Clusters that are described, steadied and named."""

import json
import re

import numpy as np
import pytest
from learning_support import command, state, write_table

from robot_learning import Pipeline, RobotLearningError
from robot_learning.cli.status_text import status_lines
from robot_learning.config import Config
from robot_learning.decisions.mode_record import even_chances
from robot_learning.numerics.row_store import RowStore

pytestmark = pytest.mark.slow
LEVELS = {'idle': (20, 1), 'cutting': (20, 9), 'hot': (70, 1)}
HOT = re.compile(r'oil (69\.[5-9]|70)\S* \(others (19|20)')
GMM = {'components': 6, 'choose_components': True, 'resolution': 0.1}
SETTINGS = {'inputs': ['oil', 'amps'], 'label': 'label.data', 'models': ['gmm'], 'gmm': GMM}


def machine(turns, seed=0, run=50):
    """Return rows at 5 Hz in which the modes take turns, and each one's mode."""
    modes = np.repeat(list(LEVELS) * turns, run)
    noise = np.random.default_rng(seed).normal(size=(len(modes), 2)) * (1, 0.3)
    return np.array([LEVELS[mode] for mode in modes]) + noise, modes


def play(pipeline, rows, start, labels=None):
    answers = pipeline.step_many(rows, labels=labels, times=start + np.arange(len(rows)) / 5)
    return [each['gmm'] for each in answers]


@pytest.fixture(scope='module')
def saved(tmp_path_factory):
    pipeline, path = Pipeline(SETTINGS), tmp_path_factory.mktemp('modes') / 'model.npz'
    play(pipeline, machine(4)[0], 0)
    pipeline.save(path)
    return path


def modes_of(pipeline):
    return pipeline.heads[0].summary()['modes']


def names_given(pipeline, start):
    return [each.steady_label for each in play(pipeline, machine(1, 9)[0], start)[49::50]]


def test_each_cluster_is_described_in_the_units_of_its_sensors(saved, capsys):
    modes = modes_of(Pipeline.load(saved))
    assert [mode['share'] for mode in modes] == pytest.approx([1 / 3] * 3, abs=0.02)
    (hot,) = [mode for mode in modes if mode['last'] > 115]
    assert hot['traits'][0]['column'] == 'oil'
    assert [hot['traits'][0]['value'], *hot['traits'][0]['others']] == pytest.approx(
        [70, 20, 20], abs=0.5
    )
    assert hot['longest'][1] - hot['longest'][0] == pytest.approx(10, abs=0.5)
    assert HOT.search(command(capsys, 'inspect', saved)[1])


def test_quiet_modes_that_come_once_are_not_taken_for_stops():
    pipeline, (_, modes) = Pipeline(SETTINGS), machine(1, run=400)
    noise = np.random.default_rng(0).normal(0, 0.01, (len(modes), 2))
    play(pipeline, np.array([LEVELS[mode] for mode in modes]) + noise, 0)
    assert [mode['share'] for mode in modes_of(pipeline)] == pytest.approx([1 / 3] * 3, abs=0.02)


def test_the_steady_cluster_ignores_a_stray_sample(saved):
    found = play(Pipeline.load(saved), [LEVELS['idle']] * 20 + [LEVELS['hot']], 200)
    assert found[-1].cluster != found[-1].steady_cluster == found[0].cluster
    assert found[-1].label is None


def test_a_brief_label_names_its_cluster_through_refits_and_restarts(saved, tmp_path):
    pipeline, (rows, modes) = Pipeline.load(saved), machine(1, seed=1)
    labels = [
        mode if 20 <= n % 50 < 30 and mode != 'idle' else None for n, mode in enumerate(modes)
    ]
    play(pipeline, rows, 200, labels)
    assert names_given(pipeline, 300) == ['unknown', 'cutting', 'hot']
    pipeline.save(tmp_path / 'model.npz')
    pipeline = Pipeline.load(tmp_path / 'model.npz')
    mixture = pipeline.heads[0].model.mixture
    # No refit may be relied on to keep the ids.
    mixture.ids = [5 - id_ for id_ in mixture.ids]
    play(pipeline, np.random.default_rng(0).normal((45, 15), 0.5, size=(300, 2)), 400)
    assert len(modes_of(pipeline)) == 4
    assert names_given(pipeline, 500) == ['unknown', 'cutting', 'hot']
    pipeline.set({'gmm.map': ['cutting=1', 'hot=0.2'], 'gmm.map_fallback': 0})
    assert [each.mapped for each in play(pipeline, rows, 600)[49::50]] == [0, 1, 0.2]


def test_a_cluster_is_named_renamed_merged_and_forgotten_as_a_class_is(saved):
    pipeline = Pipeline.load(saved)
    pipeline.set({'learning': False})
    ids = [each.cluster for each in play(pipeline, list(LEVELS.values()), 200)]
    for id_, name in zip(ids, 'abc'):
        pipeline.rename(f'cluster{id_}', name)
    assert names_given(pipeline, 300) == ['a', 'b', 'c']
    pipeline.rename('b', 'a')
    pipeline.rename(f'cluster{ids[2]}', 'hot')
    assert names_given(pipeline, 400) == ['a', 'a', 'hot']
    pipeline.forget('a')
    assert names_given(pipeline, 500) == ['unknown', 'unknown', 'hot']
    with pytest.raises(RobotLearningError, match='no cluster 40'):
        pipeline.rename('cluster40', 'x')


def test_of_two_names_in_one_cluster_the_loser_is_pointed_out(saved):
    pipeline, (rows, _) = Pipeline.load(saved), machine(1, seed=1)
    play(pipeline, rows, 200, ['idle'] * 40 + ['warm'] * 100 + ['hot'] * 10)
    assert pipeline.heads[0].summary()['names_without_cluster'] == []
    play(pipeline, rows[:20], 300, ['off'] * 20)
    assert pipeline.heads[0].summary()['names_without_cluster'] == ['off']


def test_a_label_that_a_classifier_learns_names_no_cluster():
    values = Pipeline({**SETTINGS, 'models': ['gmm', 'bayes']}).config.values()
    assert not values['gmm.named'] and Pipeline(SETTINGS).config.values()['gmm.named']


def test_blocks_and_single_steps_agree():
    rows, modes = machine(2)
    labels = [mode if n % 7 < 3 else None for n, mode in enumerate(modes.tolist())]
    settings = {**SETTINGS, 'gmm.map': ['idle=1', 'hot=0.2']}
    whole, single = Pipeline(settings), Pipeline(settings)
    expected = play(whole, rows, 0, labels)
    steps = [single.step(rows[n], label=labels[n], time=n / 5)['gmm'] for n in range(len(rows))]
    assert steps == expected and state(whole) == state(single)


def test_an_even_sample_is_bounded_and_falls_in_step_with_no_cycle():
    store = RowStore(1, 100)
    for tick in range(6400):
        store.append(np.array([tick]), even_chances)
    ticks, counts = store.rows[: store.size, 0], store.counts[: store.size]
    assert 75 <= store.size <= 100 and np.diff(ticks).max() < 400
    assert np.average(ticks, weights=counts) == pytest.approx(3200, rel=0.1)
    assert np.average(ticks % 64, weights=counts) == pytest.approx(31.5, abs=4)


def test_status_says_where_the_machine_is_and_what_the_clusters_are(saved):
    model = dict.fromkeys(('answer', 'alarm', 'held_out'), None)
    model.update(task='describe', cluster=1, frozen_scores={}, learning_scores={})
    model.update(Pipeline.load(saved).heads[0].summary())
    facts = {'node': '/n', 'teaching': '', 'learning': True, 'takes_labels': True, 'classes': {}}
    facts.update(samples_learned=9, held_back=[], diagnostics={}, models={'gmm': model})
    text = '\n'.join(status_lines(facts))
    assert 'gmm: in cluster1' in text and text.count('% of the time') == 3
    assert HOT.search(text)


def test_from_init_to_names_from_a_labels_file(tmp_path, capsys):
    rows, modes = machine(2, run=300)
    gear = np.random.default_rng(0).integers(3, size=len(rows))
    columns = zip(np.arange(len(rows)) / 5, *rows.T, gear)
    table = write_table(tmp_path / 'day.csv', ['time', 'oil', 'amps', 'gear'], columns)
    config, model = tmp_path / 'modes.yaml', tmp_path / 'model.npz'
    config.write_text(command(capsys, 'init', '--modes', table)[1])
    assert "- 'gear'" not in config.read_text()
    report = tmp_path / 'r.html'
    _, _, errors = command(capsys, 'replay', config, table, '--save', model, '--report', report)
    assert not errors and HOT.search(report.read_text())
    spans = [('day', 60 * n + 20, 60 * n + 30, name) for n, name in enumerate(LEVELS)]
    file = write_table(tmp_path / 'labels.csv', ['recording', 'start', 'end', 'label'], spans)
    command(capsys, 'replay', config, table, '--labels', file, '--load', model, '--save', model)
    out = tmp_path / 'out.csv'
    words = 'replay', config, table, '--load', model, '--frozen', '--out', out, '--json'
    scores = json.loads(command(capsys, *words)[1])['models']['gmm']
    assert scores['steady_cluster_changes_per_minute'] < 2
    header, *lines = (line.split(',') for line in out.read_text().splitlines())
    names = [line[header.index('gmm.steady_label')] for line in lines]
    assert np.mean(np.array(names) == modes[[round(5 * float(own[0])) for own in lines]]) > 0.9


def test_clusters_that_were_found_with_no_label_can_be_named_later(tmp_path):
    pipeline, (rows, modes) = Pipeline({**SETTINGS, 'label': ''}), machine(4)
    play(pipeline, rows[:-7], 0)
    pipeline.save(tmp_path / 'model.npz')
    pipeline = Pipeline.load(tmp_path / 'model.npz')
    pipeline.resume(Config(SETTINGS))
    play(pipeline, rows[:150], 200, list(modes[:150]))
    pipeline.save(tmp_path / 'model.npz')
    pipeline = Pipeline.load(tmp_path / 'model.npz')
    assert names_given(pipeline, 300) == list(pipeline.class_counts()) == list(LEVELS)


def test_a_named_model_writes_no_truth_under_a_config_with_no_label(saved, tmp_path, capsys):
    table = write_table(tmp_path / 'a.csv', ['oil', 'amps'], machine(1)[0])
    config, out = tmp_path / 'modes.yaml', tmp_path / 'out.csv'
    config.write_text(json.dumps({'/**': {'ros__parameters': {**SETTINGS, 'label': ''}}}))
    command(capsys, 'replay', config, table, '--load', saved, '--frozen', '--out', out)
    assert len({line.count(',') for line in out.read_text().splitlines()}) == 1
