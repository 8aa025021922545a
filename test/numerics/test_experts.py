"""The parts of `auto`, each against an independent computation."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import log_softmax

from robot_learning.models.ensemble import pools
from robot_learning.models.ensemble.growth import Growth
from robot_learning.models.ensemble.lesson import FOLDS, Lesson
from robot_learning.models.ensemble.nearby import WIDTH, Nearby
from robot_learning.models.ensemble.solved import Ridge
from robot_learning.models.ensemble.standard import Standard
from robot_learning.models.ensemble.timeline import Timeline
from robot_learning.numerics.sampling import inclusion


def fitted(expert, lesson):
    random = np.random.default_rng(0)
    while not expert.done:
        expert.step(lesson, random)
    return expert


def numbers_lesson(count, width):
    random = np.random.default_rng(1)
    rows = random.normal(size=(count, width)).astype(np.float32)
    targets = rows[:, :2] - 1 + 0.01 * random.normal(size=(count, 2))
    return Lesson(rows, targets, np.ones(count), classifies=False, budget=1)


def test_a_split_is_the_best_of_all_columns_and_cuts():
    random = np.random.default_rng(0)
    rows = random.normal(size=(60, 3)).astype(np.float32)
    slopes = np.sin(2 * rows[:, 1:2]) + 0.1 * random.normal(size=(60, 1))
    settings = {'tries': 200, 'least_rows': 1, 'damping': 1e-6}
    everything = np.ones((1, 60), dtype=bool)
    growth = Growth(everything, slopes, np.ones(60), np.arange(3)[None], random, **settings)
    growth.deepen(rows, random)

    def error(above):
        return sum(np.var(slopes[side]) * side.sum() for side in (above, ~above))

    least = min(error(column > cut) for column in rows.T for cut in np.sort(column)[:-1])
    assert error(growth.grove.leaves(rows)[0] == 2) == pytest.approx(least)


def test_a_held_out_answer_is_that_of_a_fit_without_its_fold():
    lesson = numbers_lesson(80, 3)
    lesson.hold_out()
    ridge = fitted(Ridge(lesson), lesson)
    design = np.column_stack((lesson.rows, np.ones(80)))
    for fold in range(FOLDS):
        seen = lesson.folds != fold
        slopes = np.linalg.lstsq(design[seen], lesson.targets[seen], rcond=None)[0]
        assert ridge.held_out[~seen] == pytest.approx(design[~seen] @ slopes, abs=2e-3)


def test_folds_are_unbroken_stretches_of_each_class():
    classes = np.repeat([0, 1, 0, 2], [30, 12, 10, 1])
    rows = np.zeros((53, 1), dtype=np.float32)
    lesson = Lesson(rows, np.eye(3)[classes], np.ones(53), classifies=True, budget=1)
    lesson.hold_out()
    for number in (0, 1):
        assert np.count_nonzero(np.diff(lesson.folds[classes == number])) == FOLDS - 1
    assert lesson.checked.tolist() == list(range(52))


def test_nearby_is_the_textbook_gaussian_process():
    lesson = numbers_lesson(20, 3)
    nearby = fitted(Nearby(lesson), lesson)
    nearby.recall(lesson.rows, lesson.targets, np.ones(20))
    question = np.array([0.3, -0.2, 0.5], dtype=np.float32)
    points = np.vstack((lesson.rows - question, np.zeros(3))) / 3**0.5
    reach = 3**0.5 * np.linalg.norm(points[:, None] - points, axis=2) / WIDTH
    kernel = (1 + reach) * np.exp(-reach) + points @ points.T + nearby.noise * np.eye(21)
    expected = kernel[-1, :-1] @ np.linalg.solve(kernel[:-1, :-1], lesson.targets)
    assert nearby.answer(question) == pytest.approx(expected, abs=1e-4)


def test_the_pool_finds_the_least_log_loss_and_silences_a_misleading_expert():
    random = np.random.default_rng(0)
    truths = np.eye(3)[random.integers(3, size=2000)]
    scores = np.array([1, 0.5, -1])[:, None, None] * truths + random.normal(size=(3, 2000, 3))
    pool = pools.ClassPool(3)
    while not pool.improve(scores, truths, np.full(2000, 1 / 2000)):
        pass

    def loss(weights):
        return -(log_softmax(np.tensordot(weights, scores, 1), axis=1) * truths).sum() / 2000

    best = minimize(loss, np.ones(3), bounds=[(0, None)] * 3).x
    assert pool.weights == pytest.approx(best, abs=0.02)
    assert pool.weights[2] == 0


def test_chances_follow_the_weights_until_they_are_certain():
    assert inclusion(np.array([1.0, 100.0, 3.0]), 2) == pytest.approx([0.25, 1, 0.75])


def test_a_full_memory_covers_all_of_the_stream_in_order():
    memory, random = Timeline(1, 200), np.random.default_rng(0)
    for time in range(5000):
        memory.add(np.array([time]), 0, [], random)
    times = memory.rows[:, 0]
    assert len(times) <= 200
    assert times[-1] == 4999
    assert (np.diff(times) > 0).all()
    assert np.bincount((times // 1000).astype(int)).min() > 20
    assert memory.counts.sum() == pytest.approx(5000, rel=0.05)


@pytest.mark.parametrize('size', [1e-25, 1.0, 1e25])
def test_standard_scores_do_not_depend_on_the_unit(size):
    rows = (size * np.array([[1.0, 7.0], [3.0, 7.0]])).astype(np.float32)
    assert Standard(rows, np.ones(2)).apply(rows) == pytest.approx(np.array([[-1, 0], [1, 0]]))
