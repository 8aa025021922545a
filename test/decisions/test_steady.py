import numpy as np
import pytest

from robot_learning import Pipeline
from robot_learning.saving import model_file


def taught(**settings):
    """Return a frozen classifier that calls -1 `ice` and 1 `snow`."""
    bayes = {'steady': True, **settings}
    pipeline = Pipeline({'inputs': ['x'], 'label': 'y', 'models': ['bayes'], 'bayes': bayes})
    noise = np.random.default_rng(0).normal(0, 0.4, 400)
    pipeline.step_many((np.tile([-1, 1], 200) + noise)[:, None], labels=['ice', 'snow'] * 200)
    pipeline.set({'learning': False})
    return pipeline


def steady_labels(pipeline, values, times=None):
    answers = pipeline.step_many(np.array(values)[:, None], times=times)
    return np.array([answer['bayes'].steady_label for answer in answers])


def delay(pipeline, rate):
    times = np.arange(20 * rate) / rate
    labels = steady_labels(pipeline, np.where(times < 10, -1.0, 1.0), 1000 + times)
    assert (labels[1:] != labels[:-1]).sum() == 1
    return times[np.argmax(labels == 'snow') + 1] - 10


@pytest.mark.parametrize('rate', [5, 20, 200])
def test_a_sure_change_takes_half_of_steady_seconds_at_any_rate(rate):
    assert delay(taught(), rate) == pytest.approx(0.55, abs=0.15)


def test_the_one_live_setting_trades_calm_against_delay():
    delays = []
    for seconds in (0, 1, 4):
        pipeline = taught()
        pipeline.set({'bayes.steady_seconds': seconds})
        delays.append(delay(pipeline, 20))
    assert delays == pytest.approx([0.05, 0.5, 2], rel=0.3)


@pytest.mark.parametrize('seed', range(3))
def test_sure_mistakes_in_a_fifth_of_the_answers_do_not_move_it(seed):
    values = np.where(np.random.default_rng(seed).random(600) < 0.2, 1.5, -1.0)
    values[0] = -1
    assert set(steady_labels(taught(), values, 1000 + np.arange(600) / 20)) == {'ice'}


def test_a_lasting_unknown_becomes_the_steady_label_and_a_brief_one_does_not():
    values = [-1.0] * 40 + [30.0] * 3 + [-1.0] * 40 + [30.0] * 40
    labels = steady_labels(taught(unknown_quantile=0.99), values, 1000 + np.arange(123) / 20)
    assert set(labels[:83]) == {'ice'} and labels[-1] == 'unknown'


def test_after_a_long_gap_or_a_jump_back_it_starts_from_the_answer():
    pipeline = taught()
    steady_labels(pipeline, [-1.0] * 50, 1000 + np.arange(50) / 10)
    assert steady_labels(pipeline, [1.0], [1100.0]) == ['snow']
    with pytest.warns(UserWarning, match='jumped back'):
        assert steady_labels(pipeline, [-1.0], [10.0]) == ['ice']


@pytest.mark.parametrize('times', [None, 1000 + np.arange(60) / 20])
def test_a_save_and_a_load_change_no_answer(tmp_path, times):
    pipeline, values = taught(steady_seconds=1 if times is not None else 10), [-1.0] * 30
    halves = (None, None) if times is None else np.split(times, 2)
    steady_labels(pipeline, values, halves[0])
    pipeline.save(tmp_path / 'model.npz')
    loaded = steady_labels(Pipeline.load(tmp_path / 'model.npz'), [1.0] * 30, halves[1])
    assert list(loaded) == list(steady_labels(pipeline, [1.0] * 30, halves[1]))
    assert (loaded[0], loaded[-1]) == ('ice', 'snow')


def test_predict_is_steadied_too_and_changes_nothing_that_is_saved():
    pipeline = taught()
    before = model_file.snapshot(pipeline)
    answers = pipeline.predict_many([[-1.0]] * 30 + [[1.0]], times=1000 + np.arange(31) / 20)
    assert (answers[-1]['bayes'].label, answers[-1]['bayes'].steady_label) == ('snow', 'ice')
    np.testing.assert_equal(model_file.snapshot(pipeline), before)


def test_a_forgotten_class_is_no_steady_label():
    pipeline = taught()
    steady_labels(pipeline, [-1.0] * 20, 1000 + np.arange(20) / 20)
    pipeline.forget('ice')
    assert steady_labels(pipeline, [-1.0], [1001.0]) == ['snow']
