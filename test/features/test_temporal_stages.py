from itertools import pairwise

import numpy as np
import pytest
from features.stage_driver import names, push_all

from robot_learning import limits
from robot_learning.errors import RobotLearningError
from robot_learning.features.arm import Arm
from robot_learning.features.base import TemporalStage
from robot_learning.features.derivative import Derivative
from robot_learning.features.lags import Lags
from robot_learning.features.window import Window
from robot_learning.features.window_statistics import STATISTICS
from robot_learning.numerics.history import History


class Smooth(TemporalStage):
    """A user's stage, which has only `push` and returns the same array each time."""

    def setup(self):
        self.outputs, self._level = self.inputs, np.zeros(len(self.inputs))

    def push(self, time, x):
        self._level += 0.1 * (np.nan_to_num(x) - self._level)
        return self._level if x[0] > 0 else None


@pytest.mark.parametrize('seed', range(3))
@pytest.mark.parametrize(
    ('kind', 'settings'),
    [
        (Window, {'seconds': 0.5, 'every': 0}),
        (Window, {'seconds': 0.8, 'statistics': STATISTICS}),
        (Window, {'seconds': 2.5, 'statistics': STATISTICS}),
        (Lags, {}),
        (Lags, {'rows': [2, 40], 'seconds': [0.03, 0.2]}),
        (Lags, {'seconds': [0.5]}),
        (Derivative, {}),
        (Derivative, {'seconds': 0.1}),
        (Arm, {}),
        (Smooth, {}),
    ],
)
def test_blocks_give_exactly_what_rows_give_however_they_are_cut(kind, settings, seed):
    random, count = np.random.default_rng(seed), 1500
    steps = random.choice([0, 4e-7, 0.007, 0.01, 0.013], count, p=[0.03, 0.03, 0.2, 0.54, 0.2])
    steps[1000:] *= 0.6
    times, rows = 1.7e9 * (seed > 0) + steps.cumsum(), random.normal(size=(count, 1 + 2 * seed))
    rows[700, 0] = np.nan
    by_row, by_block = (kind(names(rows.shape[1]), **settings) for _ in range(2))

    def push_each(stage, first, end):
        for at in range(first, end):
            if (output := stage.push(times[at], rows[at].copy())) is not None:
                stage.taught()
                yield [at, getattr(stage, 'oldest', times[at]), *output]

    found, cuts = [], [0, 0, 1, 3, *np.sort(random.integers(3, count, 12)), count]
    for number, (first, end) in enumerate(pairwise(cuts)):
        if number % 4 == 3:
            found += push_each(by_block, first, end)
        else:
            block = rows[first:end].copy()
            positions, outputs, starts = by_block.push_many(times[first:end], block, True)
            found += np.column_stack((first + positions, starts, outputs)).tolist()
            block[:] = outputs[:] = 0
    assert len(found) > 30
    np.testing.assert_array_equal(found, list(push_each(by_row, 0, count)))
    assert by_block.trouble() == by_row.trouble()
    assert vars(by_block).get('taught_rates') == vars(by_row).get('taught_rates')


def test_derivative_matches_differences_at_uneven_times():
    random = np.random.default_rng(0)
    times, rows = random.uniform(0.001, 0.1, 50).cumsum(), random.normal(size=(50, 2))
    rates = np.diff(rows, axis=0) / np.diff(times)[:, None]
    outputs = push_all(Derivative(names(2)), rows, times)
    np.testing.assert_allclose(outputs, np.hstack((rows[1:], rates)))


def test_derivative_over_a_span():
    times = np.arange(100) / 100
    outputs = push_all(Derivative(['x'], seconds=0.2), times[:, None] ** 2, 1.7e9 + times)
    np.testing.assert_allclose(outputs[:, 1], 2 * (times[20:] - 0.1), rtol=1e-5)


def test_equal_stamps_measure_from_the_last_earlier_row():
    rows = np.array([[0.0], [1.0], [2.0], [3.0], [5.0]])
    outputs = push_all(Derivative(['x']), rows, [0.0, 0.0, 0.5, 0.5, 1.0])
    np.testing.assert_array_equal(outputs[:, 1], [2.0, 4.0, 4.0])


def test_lags_in_rows_and_seconds():
    stage, counter = Lags(['x'], rows=[3, 1], seconds=[0.1]), np.arange(50.0)
    assert stage.outputs == ['x', 'x:lag1', 'x:lag3', 'x:lag0.1s']
    outputs = push_all(stage, counter[:, None], 1.7e9 + counter / 100)
    np.testing.assert_array_equal(outputs, counter[10:, None] - [0, 1, 3, 10])


def test_jitter_does_not_shift_a_lag_in_seconds():
    counter = np.arange(200.0)
    times = counter / 100 + np.random.default_rng(0).uniform(-0.002, 0.002, 200)
    outputs = push_all(Lags(['x'], seconds=[0.05, 0.5]), counter[:, None], times)
    np.testing.assert_array_equal(outputs, outputs[:, :1] - [0, 5, 50])


@pytest.mark.parametrize(
    'stage', [Derivative(['x']), Derivative(['x'], seconds=0.3), Lags(['x'], rows=[2], seconds=[1])]
)
def test_a_bad_row_is_gone_within_its_echoes(stage):
    rows = np.ones((100, 1))
    rows[50] = np.nan
    spoiled = np.flatnonzero(np.isnan(push_all(stage, rows, np.arange(100) / 10)).any(axis=1))
    assert 2 <= np.ptp(spoiled) + 1 <= stage.echoes(0.1)


@pytest.mark.parametrize('step', [0.0, 0.01])
def test_history_is_bounded(step):
    history = History(1.0)
    for at in range(2000):
        history.add(at * step, np.zeros(1))
    assert len(history.rows) < 120


def test_long_histories_are_refused(monkeypatch):
    with pytest.raises(RobotLearningError, match='at most 600'):
        Lags(['x'], seconds=[601])
    with pytest.raises(RobotLearningError, match='Values of history'):
        Lags(names(100), rows=[100_000])
    monkeypatch.setattr(limits, 'WINDOW_VALUES', 50)
    with pytest.raises(RobotLearningError, match='Values of history'):
        push_all(Lags(['x'], seconds=[1]), np.zeros((100, 1)), np.arange(100) / 100)
    with pytest.raises(RobotLearningError, match='Values of history'):
        Lags(['x'], seconds=[1]).push_many(np.arange(100) / 100, np.zeros((100, 1)), False)


def test_lags_in_rows_name_both_rates_when_rows_come_at_another():
    stage = Lags(['x'], rows=[2])
    for times, trouble in [(np.arange(1000) / 100, ''), (10 + np.arange(200) / 50, '50 Hz')]:
        for time in times:
            stage.push(time, np.zeros(1))
            stage.taught()
        assert bool(stage.trouble()) == bool(trouble) and trouble in stage.trouble()
    assert 'taught at 100 Hz' in stage.trouble() and 'no answer' in stage.trouble()
    assert stage.push(14.0, np.zeros(1)) is None
    served = stage.push_many(14.01 + np.arange(400) / 100, np.zeros((400, 1)), False).positions
    assert 0 < served[0] < 250 and served.tolist() == list(range(served[0], 400))
