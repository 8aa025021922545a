"""The parts of `auto`, each against an independent computation."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import log_softmax

from robot_learning.models.ensemble.blending import fit_class_weights
from robot_learning.models.ensemble.folded import FOLDS, FoldedData
from robot_learning.models.ensemble.nearby import WIDTH, fit_nearby
from robot_learning.models.ensemble.solved import fit_ridge
from robot_learning.models.ensemble.standard import Standard
from robot_learning.models.ensemble.thinning import fair_chances
from robot_learning.numerics.jobs import finish
from robot_learning.numerics.row_store import RowStore
from robot_learning.numerics.sampling import inclusion
from robot_learning.numerics.trees import grow


def fitted(fit, data):
    return finish(fit(data, np.random.default_rng(0)))


def numbers_data(count, width):
    random = np.random.default_rng(1)
    rows = random.normal(size=(count, width)).astype(np.float32)
    targets = rows[:, :2] - 1 + 0.01 * random.normal(size=(count, 2))
    return FoldedData(rows, targets, np.ones(count), classifies=False, budget=1)


def test_a_split_is_the_best_of_all_columns_and_cuts():
    random = np.random.default_rng(0)
    rows = random.normal(size=(60, 3)).astype(np.float32)
    slopes = np.sin(2 * rows[:, 1:2]) + 0.1 * random.normal(size=(60, 1))
    settings = {'tries': 200, 'least_rows': 1, 'damping': 1e-6}
    everything = np.ones((1, 60), dtype=bool)
    grove, _ = finish(grow(rows, everything, slopes, np.ones(60), random, depth=1, **settings))

    def error(above):
        return sum(np.var(slopes[side]) * side.sum() for side in (above, ~above))

    least = min(error(column > cut) for column in rows.T for cut in np.sort(column)[:-1])
    assert error(grove.leaves(rows)[0] == 2) == pytest.approx(least)


def test_a_held_out_answer_is_that_of_a_fit_without_its_fold():
    data = numbers_data(80, 3)
    data.hold_out()
    ridge = fitted(fit_ridge, data)
    design = np.column_stack((data.rows, np.ones(80)))
    for fold in range(FOLDS):
        seen = data.folds != fold
        slopes = np.linalg.lstsq(design[seen], data.targets[seen], rcond=None)[0]
        assert ridge.held_out[~seen] == pytest.approx(design[~seen] @ slopes, abs=2e-3)


def test_folds_are_unbroken_stretches_of_each_class():
    classes = np.repeat([0, 1, 0, 2], [30, 12, 10, 1])
    rows = np.zeros((53, 1), dtype=np.float32)
    data = FoldedData(rows, np.eye(3)[classes], np.ones(53), classifies=True, budget=1)
    data.hold_out()
    for number in (0, 1):
        assert np.count_nonzero(np.diff(data.folds[classes == number])) == FOLDS - 1
    assert data.checked.tolist() == list(range(52))


def test_nearby_is_the_textbook_gaussian_process():
    data = numbers_data(20, 3)
    nearby = fitted(fit_nearby, data).expert
    nearby.recall(data.rows, data.targets, np.ones(20))
    question = np.array([0.3, -0.2, 0.5], dtype=np.float32)
    points = np.vstack((data.rows - question, np.zeros(3))) / 3**0.5
    reach = 3**0.5 * np.linalg.norm(points[:, None] - points, axis=2) / WIDTH
    kernel = (1 + reach) * np.exp(-reach) + points @ points.T + nearby.noise * np.eye(21)
    expected = kernel[-1, :-1] @ np.linalg.solve(kernel[:-1, :-1], data.targets)
    assert nearby.answer(question[None])[0] == pytest.approx(expected, abs=1e-4)


def test_the_blend_finds_the_least_log_loss_and_silences_a_misleading_expert():
    random = np.random.default_rng(0)
    truths = np.eye(3)[random.integers(3, size=2000)]
    scores = np.array([1, 0.5, -1])[:, None, None] * truths + random.normal(size=(3, 2000, 3))
    found = finish(fit_class_weights(scores, truths, np.full(2000, 1 / 2000)))

    def loss(weights):
        return -(log_softmax(np.tensordot(weights, scores, 1), axis=1) * truths).sum() / 2000

    best = minimize(loss, np.ones(3), bounds=[(0, None)] * 3).x
    assert found == pytest.approx(best, abs=0.02)
    assert found[2] == 0


def test_chances_follow_the_weights_until_they_are_certain():
    assert inclusion(np.array([1.0, 100.0, 3.0]), 2) == pytest.approx([0.25, 1, 0.75])


def test_a_full_memory_covers_all_of_the_stream_in_order():
    memory = RowStore(1, 200)
    for time in range(5000):
        memory.append(np.array([time]), fair_chances)
    times = memory.rows[: memory.size, 0]
    assert len(times) <= 200
    assert times[-1] == 4999
    assert (np.diff(times) > 0).all()
    assert np.bincount((times // 1000).astype(int)).min() > 20
    assert memory.counts[: memory.size].sum() == pytest.approx(5000, rel=0.05)


@pytest.mark.parametrize('size', [1e-25, 1.0, 1e25])
def test_standard_scores_do_not_depend_on_the_unit(size):
    rows = (size * np.array([[1.0, 7.0], [3.0, 7.0]])).astype(np.float32)
    assert Standard(rows, np.ones(2)).apply(rows) == pytest.approx(np.array([[-1, 0], [1, 0]]))
