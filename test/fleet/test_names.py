"""A name is one class, however it is typed."""

import numpy as np
import pytest
from fleet.fleet_support import Fleet
from learning_support import pipeline_of

from robot_learning import Pipeline
from robot_learning.fleet.merging import merge
from robot_learning.text import class_key


def taught(labels, seed=0, **settings):
    pipeline = pipeline_of(['bayes'], targets=[], **settings)
    pipeline.step_many(np.random.default_rng(seed).normal(size=(len(labels), 2)), labels=labels)
    return pipeline


@pytest.mark.parametrize(
    'ways',
    [
        ['snow', 'Snow', ' SNOW ', 'snow.', 'snow!?', '"snow"', '\ufeffsnow', '\uff53now'],
        ['wet grass', 'wet_grass', 'Wet-Grass', 'wet\u00a0 grass', 'WetGrass'],
        ['caf\u00e9', 'cafe\u0301', 'CAF\u00c9'],
        ['x-', 'X\u2212', 'x -'],
        ['bay 2', 'bay_2', 'Bay2.'],
    ],
)
def test_the_first_way_of_typing_names_the_class(ways):
    assert taught(ways).class_counts() == {ways[0]: len(ways)}


def test_signs_and_digits_differ():
    names = ['x', 'x+', 'x-', '5', '.5', '-5', '1.5', '1,5', '15', '1 5', '1-5', '?', '!', "x'"]
    assert len(set(map(class_key, names))) == len(names)


def test_single_steps_and_scores_go_by_the_class():
    pipeline = pipeline_of(['bayes'], targets=[])
    rows = np.random.default_rng(0).normal(size=(80, 2)) + [[0, 0], [9, 9]] * 40
    for row, label in zip(rows, ['snow', 'ice', 'Snow', 'ICE.'] * 20):
        pipeline.step(row, label=label)
    assert pipeline.class_counts() == {'snow': 40, 'ice': 40}
    assert pipeline.score(rows, labels=['SNOW', 'Ice'] * 40)['bayes']['accuracy'] == 1


def test_forgetting_and_renaming_take_any_way_of_typing():
    pipeline = taught(['snow', 'ice', 'mud', 'slush'] * 5)
    pipeline.forget('Mud.')
    pipeline.rename('SLUSH', 'Snow')
    pipeline.rename('ice', 'Ice')
    pipeline.step([0, 0], label='ice')
    assert pipeline.class_counts() == {'snow': 10, 'Ice': 6}


def test_a_setting_keeps_them_apart_and_a_model_with_both_keeps_both(tmp_path):
    taught(['a', 'A'] * 5, options={'exact_labels': True}).save(tmp_path / 'model.npz')
    pipeline = Pipeline.load(tmp_path / 'model.npz')
    pipeline.set({'options.exact_labels': False})
    pipeline.step_many(np.zeros((3, 2)), labels=['A', 'a', 'a.'])
    assert pipeline.class_counts() == {'a': 7, 'A': 6}


def test_a_merge_joins_them():
    merged, _ = merge({'north': taught(['snow', 'ice'] * 9), 'south': taught(['Snow'] * 9, 1)})
    assert merged.class_counts() == {'snow': 18, 'ice': 9}
    assert set(merged.heads[0].model.classes) == {'snow', 'ice'}


def test_peers_join_them_and_forget_them_together():
    fleet = Fleet('ab')
    fleet.teach('a', 'snow')
    fleet.teach('b', 'snow', label='Snow')
    fleet.teach('b', 'ice')
    fleet.run(5)
    assert fleet.counts() == {'a': {'snow': 80, 'ice': 40}, 'b': {'Snow': 80, 'ice': 40}}
    fleet['a'].forget('snow')
    fleet.all_reach({'ice': 40})
