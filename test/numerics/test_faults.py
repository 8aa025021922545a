"""The numerics of the fault detector, against plain computations."""

import numpy as np
import pytest
from scipy.signal import lfilter
from scipy.special import expit

from robot_learning.models.faults.classifier import PRIOR, boost
from robot_learning.models.faults.first_rows import FirstRows
from robot_learning.models.faults.frames import PARTS, Frame, Framer, FrameTiming
from robot_learning.models.faults.limits import running_average
from robot_learning.models.faults.regimes import Regimes
from robot_learning.models.faults.store import FrameStore, glitched, usual_range
from robot_learning.numerics.jobs import finish


def test_a_frame_holds_its_level_those_before_and_its_roughness():
    rows, framer = np.random.default_rng(0).normal(size=(50, 2)), Framer(FrameTiming(10, 0.01))
    frames = [frame for n, row in enumerate(rows) if (frame := framer.add(n / 100, row))]
    levels = rows.reshape(5, 10, 2).mean(axis=1)
    roughness = np.abs(np.diff(rows[39:], axis=0)).mean(axis=0)
    assert [frame.age for frame in frames] == [0, 1, 2]
    assert frames[-1].parts == pytest.approx(np.array([*levels[[4, 3, 2, 2]], roughness]))


def test_no_frame_looks_back_across_a_gap_and_a_long_one_starts_afresh():
    framer, times = Framer(FrameTiming(1, 1.0)), [0, 1, 2, 3, 9, 10, 11, 50, 51, 52]
    frames = [frame for time in times if (frame := framer.add(time, np.array([float(time)])))]
    assert [(frame.age, *frame.parts[:3, 0]) for frame in frames] == [
        (0, 2, 1, 0),
        (1, 3, 2, 1),
        (2, 11, 10, 9),
        (0, 52, 51, 50),
    ]


@pytest.mark.parametrize('batch', [1, 10, 50])
def test_rows_that_are_stamped_in_batches_give_their_true_rate(batch):
    first_rows = FirstRows(1)
    while not first_rows.add(len(first_rows.labels) // batch * batch / 500, np.zeros(1), None):
        pass
    assert first_rows.timing() == pytest.approx((50, 0.002), rel=0.05)


def test_short_recordings_give_their_true_rate():
    first_rows = FirstRows(1)
    while not first_rows.add(len(first_rows.labels) % 70 / 100, np.zeros(1), None):
        pass
    assert first_rows.timing() == pytest.approx((10, 0.01))


def test_a_running_average_is_that_of_a_linear_filter():
    series = np.random.default_rng(0).normal(size=(3000, 2))
    for rate in (1.0, 0.2, 0.001):
        expected = lfilter([rate], [1, rate - 1], series, axis=0)
        assert running_average(series, rate) == pytest.approx(expected, abs=1e-7)


def test_a_residual_is_the_error_of_a_regression_on_the_others():
    random = np.random.default_rng(0)
    rows = random.normal(size=(5000, 3)) @ [[1, 1, 0], [0, 1, 1], [0, 0, 1.0]]
    regimes = Regimes(rows, np.zeros(5000, dtype=int), np.zeros(3), 1)
    others = np.column_stack([rows[:, 1:], np.ones(5000)])
    errors = rows[:, 0] - others @ np.linalg.lstsq(others, rows[:, 0], rcond=None)[0]
    residuals, *_ = regimes.measure(rows)
    assert np.abs(residuals[:, 0] - errors / errors.std()).mean() < 0.02


def test_one_row_is_measured_as_many_are():
    members = np.arange(300) % 3
    rows = np.random.default_rng(0).normal(size=(300, 4)) + 6 * members[:, None]
    regimes = Regimes(rows, members, np.zeros(4), 2)
    assert np.array_equal(regimes.likeliest(rows), members)
    for row, residuals, distance, regime in zip(rows[:9] * 1.5, *regimes.measure(rows[:9] * 1.5)):
        own, own_distance, own_regime = regimes.measure_one(row)
        assert [*own, own_distance, own_regime] == pytest.approx([*residuals, distance, regime])


def test_a_full_store_keeps_a_regime_that_came_once():
    random, store = np.random.default_rng(0), FrameStore(2, 512)
    for age in range(5000):
        store.extend([Frame(random.normal(size=(PARTS, 2)) + 10 * (640 <= age < 704), age)])
    assert 448 <= store.size <= 512
    assert (store.parts[:, 0, 0] > 5).sum() == 64
    assert (np.diff(store.ages) > 0).all()


@pytest.mark.parametrize('seed', range(3))
def test_glitches_stand_apart_and_a_long_tail_does_not(seed):
    random = np.random.default_rng(seed)
    parts = random.standard_t(3, size=(2000, PARTS, 3))
    assert not glitched(parts, *usual_range(parts), 2.0).any()
    places = np.sort(random.choice(2000, 4, replace=False))
    parts[places, 0, 1] = [3e3, -1e4, 65535, 1e20]
    assert np.array_equal(np.flatnonzero(glitched(parts, *usual_range(parts), 2.0)), places)


def test_the_trees_learn_a_corner():
    random = np.random.default_rng(0)
    rows = random.normal(size=(1500, 5)).astype(np.float32)
    corner = (rows[:, 1] > 0.5) & (rows[:, 3] < 0)
    weights = np.array([np.arange(1500) < 1000, np.arange(1500) >= 500], dtype=float)
    trees, log_odds = finish(boost(rows, corner, weights, 20, random))
    assert np.mean(((expit(log_odds) > 0.5) == corner)[weights == 0]) > 0.96
    assert trees.total(rows)[:, 0] + PRIOR == pytest.approx(log_odds.mean(axis=0))
