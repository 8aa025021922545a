"""Merging models that have samples in common."""

from pathlib import Path

import numpy as np
import pytest
from fleet.fleet_support import Fleet
from learning_support import blobs, command, pipeline_of

from robot_learning import Pipeline, RobotLearningError
from robot_learning.fleet.merging import merge
from robot_learning.saving.state import clone

pytestmark = pytest.mark.slow

FORMAT_1 = Path(__file__).parents[1] / 'fixtures' / 'format_1'


def taught(count, seed, start=None, *, step=0, **settings):
    """Teach a copy of a model, or a new one. A coarse sensor has a `step`."""
    pipeline = clone(start) if start else pipeline_of(['bayes'], targets=[], **settings)
    rows, labels = blobs(count, seed=seed, spread=2)
    pipeline.step_many(np.round(rows / step) if step else rows, labels=labels)
    return pipeline


def merged(*pipelines):
    return merge({f'{number}.npz': each for number, each in enumerate(pipelines)})[0]


@pytest.mark.parametrize('step', [0, 6])
@pytest.mark.parametrize(('count', 'memory_size'), [(5, 100), (300, 5000), (900, 100)])
def test_a_model_and_its_copy_come_to_that_model(count, memory_size, step):
    model = taught(count, 0, step=step, memory_size=memory_size)
    result, methods = merge({'a': model, 'b': clone(model)})
    assert result.class_counts() == model.class_counts()
    assert methods == {'bayes': 'as it is in a, counting common samples once'}


@pytest.mark.parametrize('step', [0, 6])
def test_a_common_ancestor_counts_once(step):
    ancestor = taught(300, 0, step=step)
    first, second = taught(100, 1, ancestor, step=step), taught(150, 2, ancestor, step=step)
    result, whole = merged(first, second), taught(150, 2, first, step=step)
    assert (result.samples_learned, result.class_counts()) == (550, whole.class_counts())
    whole.flush()
    for row in blobs(20)[0] / (step or 1):
        found, expected = (each.predict(row)['bayes'] for each in (result, whole))
        assert found.confidence == pytest.approx(expected.confidence, abs=0.05)
    assert merged(ancestor, first).samples_learned == 400


def test_an_ancestor_counts_about_once_when_the_memory_has_overflowed():
    ancestor = taught(2000, 0, memory_size=500)
    result = merged(taught(1000, 1, ancestor), taught(1000, 2, ancestor))
    assert result.samples_learned == pytest.approx(4000, rel=0.06)


def test_a_class_that_only_one_heir_has_forgotten_is_kept():
    ancestor = taught(300, 0)
    first = clone(ancestor)
    first.forget('class0')
    assert merged(first, ancestor).class_counts() == ancestor.class_counts()


def test_a_merged_model_and_one_of_its_parts_count_once_or_are_refused():
    first, second = taught(200, 1), taught(200, 2)
    assert merged(merged(first, second), taught(50, 3, second)).samples_learned == 450
    first, second = (taught(400, seed, memory_size=200) for seed in (1, 2))
    with pytest.raises(RobotLearningError, match=r'1\.npz cannot .* would count twice'):
        merged(merged(first, second), second)


@pytest.mark.parametrize('step', [0.02, 0.2, 1, 6])
def test_strangers_with_coarse_sensors_and_a_standstill_are_no_kin(step):
    resting = pipeline_of(['bayes'], targets=[])
    resting.step_many(np.zeros((50, 2)), labels=['class0'] * 50)
    robots = {str(seed): taught(500, seed, resting, step=step) for seed in range(3)}
    result, methods = merge(robots)
    assert (result.samples_learned, methods) == (1650, {'bayes': 'exactly'})


def test_robots_of_a_fleet_count_shared_samples_once_and_keep_a_withdrawal():
    fleet = Fleet('ab')
    for robot, surface in (('a', 'tile'), ('b', 'sand'), ('b', 'snow')):
        fleet.teach(robot, surface)
    fleet.all_reach({'tile': 40, 'sand': 40, 'snow': 40})
    fleet.teach('a', 'ice', 10)
    fleet.teach('b', 'tile', 5)
    fleet['b'].forget('snow')
    expected = {'tile': 45, 'sand': 40, 'ice': 10}
    result = merged(fleet['a'], fleet['b'])
    assert result.class_counts() == expected
    fleet.start('c', result)
    fleet.all_reach(expected)


@pytest.mark.parametrize('name', ['frozen', 'alarms', 'two_labels'])
def test_a_released_file_and_its_copy_count_once(name, tmp_path, capsys):
    original, copy = FORMAT_1 / f'{name}.npz', tmp_path / 'copy.npz'
    copy.write_bytes(original.read_bytes())
    status, out, _ = command(capsys, 'merge', original, copy, '--save', tmp_path / 'both.npz')
    assert (status, 'counting common samples once' in out, 'exactly' in out) == (0, True, False)
    both = Pipeline.load(tmp_path / 'both.npz')
    assert both.samples_learned == Pipeline.load(original).samples_learned


def test_fault_detectors_add_up_what_they_do_not_have_in_common():
    def detector(seed, start=None):
        pipeline = clone(start) if start else pipeline_of(['fault_detector'], targets=[], label='')
        rows = np.random.default_rng(seed).normal(size=(600, 2))
        pipeline.step_many(rows, times=6 * seed + np.arange(600) / 100)
        return pipeline

    first, second = detector(0), detector(1)
    result, methods = merge({'a': first, 'b': second})
    assert methods == {'fault_detector': 'exactly'}
    rows = [each.heads[0].model.normal_rows for each in (first, second, result)]
    assert rows[2] == rows[0] + rows[1] > 0
    heir = detector(2, first)
    result, methods = merge({'a': heir, 'b': detector(3, first)})
    assert methods == {'fault_detector': 'exactly'}
    assert result.heads[0].model.normal_rows == pytest.approx(3 * rows[0], rel=0.05)
