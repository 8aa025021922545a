import numpy as np
import pytest

from robot_learning import Pipeline
from robot_learning.decisions.class_lengths import ClassLengths
from robot_learning.engine import Engine, Listener
from robot_learning.saving import model_file
from robot_learning.stream.wiring import Role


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


@pytest.mark.parametrize('answers_wanted', [True, False])
def test_it_takes_its_pace_from_brief_classes_and_erases_none(answers_wanted):
    pipeline = Pipeline({'inputs': ['x'], 'label': 'y', 'models': ['bayes'], 'bayes.steady': True})
    labels = np.array((['flat'] * 96 + ['bump'] * 4) * 6)
    values = 6.0 * (labels == 'bump') + np.random.default_rng(0).normal(size=600)
    pipeline.want_answers(answers_wanted)
    pipeline.step_many(values[:, None], labels=labels, times=np.arange(600) / 20)
    pipeline.want_answers(True)
    pipeline.set({'learning': False})
    found = steady_labels(pipeline, values, 100 + np.arange(600) / 20)
    assert (found[1:] != found[:-1]).sum() == 11 and np.mean(found == labels) > 0.98
    pipeline.set({'bayes.steady_seconds': 1})
    assert set(steady_labels(pipeline, values, 200 + np.arange(600) / 20)) == {'flat'}


@pytest.mark.parametrize(
    'labels',
    [
        (['ice'] + [None] * 99 + ['snow'] + [None] * 99) * 5,
        (['ice'] * 100 + ['snow'] * 100) * 2 + ['ice'] * 100 + ['snow'] * 3 + ['ice'] * 100,
        ['ice', 'snow'] * 100,
    ],
    ids=['sparse labels', 'a slip', 'rows out of order'],
)
def test_what_makes_no_class_brief(labels):
    lengths = ClassLengths()
    for tick, label in enumerate(labels):
        lengths.see(tick / 10, label)
    assert lengths.briefest >= 9.9


def test_behind_a_closed_gate_it_holds_and_so_does_mapped():
    pipeline, found, listener = taught(map=['ice=1', 'snow=0.5']), [], Listener()
    listener.concluded = lambda sample: found.append(sample.predictions[0])
    engine = Engine(pipeline.config.changed({'learn_when': 'speed'}), listener, pipeline)
    gate = engine.connect(Role.GATE, ['speed'], ['speed'])
    push = engine.connect(Role.INPUT, ['x'], ['x'])
    for tick, (speed, x) in enumerate(np.repeat([(0, 1), (1, -1), (0, 1), (1, 1)], 30, axis=0)):
        gate(None, 1000 + tick / 10, (float(speed),))
        push(None, 1000 + tick / 10, (float(x),))
    assert [(each.label, each.steady_label, each.mapped) for each in found[29::30]] == [
        ('snow', 'unknown', 0.5),
        ('ice', 'ice', 1),
        ('snow', 'ice', 1),
        ('snow', 'snow', 0.5),
    ]


@pytest.mark.parametrize('gap', [3, 8])
def test_a_silent_gate_gives_the_least_number_and_in_time_no_label(gap):
    pipeline, found, listener = taught(map=['ice=1', 'snow=0.5']), [], Listener()
    listener.concluded = lambda sample: found.append(sample.predictions[0])
    config = pipeline.config.changed({'learn_when': 'speed', 'max_age': 0.25})
    engine = Engine(config, listener, pipeline)
    gate = engine.connect(Role.GATE, ['speed'], ['speed'])
    push = engine.connect(Role.INPUT, ['x'], ['x'])
    for tick, speed in enumerate([1.0] * 30 + [None] * 10 * gap + [0.0] * 20):
        if speed is not None:
            gate(None, 1000 + tick / 10, (speed,))
        push(None, 1000 + tick / 10, (-1.0,))
    assert found[31].mapped == 1 and {each.mapped for each in found[32:-10]} == {0.5}
    assert (found[-1].steady_label, found[-1].mapped) == (('ice', 1), ('unknown', 0.5))[gap > 5]
