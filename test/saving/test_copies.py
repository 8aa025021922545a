"""A wide model's copies decide a node's peak memory, and the garbage collector comes seldom."""

import gc
import weakref

import pytest

from robot_learning import Pipeline
from robot_learning.saving import model_file


@pytest.fixture
def snapshots():
    pipeline = Pipeline({'inputs': ['a', 'b'], 'label': 'kind', 'models': ['bayes']})
    pipeline.step_many([[0, 1], [1, 0]] * 20, labels=['x', 'y'] * 20)
    gc.disable()
    yield [model_file.snapshot(pipeline)]
    gc.enable()


def test_a_snapshot_is_freed_once_it_is_written(snapshots, tmp_path):
    arrays = list(map(weakref.ref, snapshots[0].arrays))
    model_file.write(snapshots.pop(), tmp_path / 'model.npz')
    assert arrays and all(array() is None for array in arrays)


def test_a_restored_model_is_freed_once_it_is_replaced(snapshots):
    pipeline = model_file.restore(snapshots[0], Pipeline)
    scatter = weakref.ref(pipeline.heads[0].model.mixtures['x'].parts[0].scatter)
    del pipeline
    assert scatter() is None
