"""What `init` reads from the rows for modes, and for a gate."""

import json

import numpy as np
import pytest
from learning_support import command, write_table

from robot_learning.config.config_file import read_config
from robot_learning.offline.proposing.gate import gate_for
from robot_learning.offline.proposing.modes import modes_recipe
from robot_learning.offline.rows import Rows


def rows_of(columns, values, labels=None):
    labels = np.array([''] * len(values) if labels is None else labels, object)
    return Rows(columns, [], np.arange(len(values)) / 10, values, values[:, :0], labels)


@pytest.mark.parametrize(('slow', 'seconds'), [(3, 6.0), (0, 2.0)])
def test_the_window_spans_a_cycle_only_if_modes_lie_behind_it(slow, seconds):
    ticks = np.arange(6000)
    values = np.column_stack([ticks % 60 < 20, ticks % 60 > 40, slow * (ticks // 2000)])
    values = values + np.random.default_rng(0).normal(0, 0.05, values.shape)
    recipe = modes_recipe([rows_of(list('abc'), values)], 10, timed=True)
    assert recipe.stages['window']['seconds'] == seconds


@pytest.mark.parametrize(('digits', 'count'), [(0, 1), (3, 2)])
def test_a_slow_sensor_that_repeats_its_reading_gives_no_deviation(digits, count):
    values = np.random.default_rng(0).normal(0, 0.05, (2000, 2)).cumsum(axis=0).round(digits)
    recipe = modes_recipe([rows_of(list('ab'), values)], 10, timed=True)
    assert len(recipe.stages['window']['statistics']) == count


def test_only_the_statistics_that_last_are_clustered():
    states, noise = np.arange(6000) // 500 % 2, np.random.default_rng(0).normal(size=(6000, 3))
    values = np.column_stack([3 * states + noise[:, 0], (1 + states) * noise[:, 1], noise[:, 2]])
    recipe = modes_recipe([rows_of(['oil', 'shaking', 'hum'], values)], 10, timed=True)
    assert recipe.stages['select'] == {'columns': ['oil:mean', 'shaking:log_deviation']}
    assert 'select' not in modes_recipe([rows_of(list('abc'), noise)], 10, timed=True).stages


@pytest.mark.parametrize(('width', 'timed'), [(576, True), (3, False)])
def test_wide_rows_and_rows_out_of_order_get_no_window(width, timed):
    values = np.random.default_rng(0).normal(size=(500, width))
    recipe = modes_recipe([rows_of(list(map(str, range(width))), values)], 10, timed=timed)
    assert list(recipe.stages) == ['scale', 'pca']


def drive(*, speed='wheel_speed', sag=0.0, parked_class=False, rows=900):
    """Each surface thrice, with a stop in the middle. They differ in how much they shake."""
    labels = np.repeat(['tile', 'grass'] * 3, 150).astype(object)
    moving, random = np.tile(np.repeat([1, 0, 1], 50), 6), np.random.default_rng(0)
    shaking = random.normal(size=900) * (0.02 + moving * np.where(labels == 'tile', 0.2, 2))
    values = np.column_stack(
        [shaking + sag * (labels == 'tile'), moving * random.normal(-1, 0.1, 900)]
    )
    if parked_class:
        labels[moving == 0] = 'parked'
    return rows_of(['az', speed], values[:rows], labels[:rows])


@pytest.mark.parametrize(
    ('changes', 'wanted'),
    [
        ({}, True),
        ({'speed': 'odom.twist.twist.linear.x'}, True),
        ({'speed': 'joint_states.velocity[elbow]'}, False),
        ({'sag': 0.5}, False),
        ({'parked_class': True}, False),
        ({'rows': 300}, True),
        ({'rows': 300, 'sag': 5}, False),
    ],
)
def test_a_gate_is_proposed_only_where_rest_hides_the_classes(changes, wanted):
    assert bool(gate_for([drive(**changes)])) == wanted


def test_the_proposed_gate_keeps_the_stops_from_being_learned(tmp_path, capsys):
    rows, config = drive(), tmp_path / 'robot.yaml'
    lines = zip(rows.seconds, *rows.values.T, rows.labels)
    table = write_table(tmp_path / 'a.csv', ['time', *rows.columns, 'label'], lines)
    fixed = '--set', 'features=[]', '--set', 'models=[bayes]'
    config.write_text(command(capsys, 'init', table, *fixed)[1])
    assert read_config(config).options.learn_when_min == 0.1
    assert '600 learned' in command(capsys, 'replay', config, table)[1]

    model = tmp_path / 'model.npz'
    command(capsys, 'replay', config, table, '--save', model)
    frozen = 'replay', config, table, '--load', model, '--frozen'
    assert '300 samples behind the closed gate' in command(capsys, *frozen)[1]
    scores = json.loads(command(capsys, *frozen, '--json')[1])['models']['bayes']
    assert scores['headline']['accuracy'] > scores['all_answers']['accuracy'] + 0.1


def test_no_gate_is_proposed_where_the_class_changes_at_rest():
    rows = drive()
    rows.labels[:] = np.roll(rows.labels, 75)
    assert not gate_for([rows])
