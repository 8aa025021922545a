"""Glitches leave no trace, while lasting changes and labelled rarities are learned."""

import numpy as np
import pytest
from learning_support import accuracy, blobs, pipeline_of, teach, values

from robot_learning import Pipeline, limits
from robot_learning.pipeline.class_list import lookalike

pytestmark = pytest.mark.slow

CLASSIFIERS = ['bayes', 'logistic']
REGRESSORS = {'linear': {}, 'exact': {'type': 'linear', 'solver': 'rls'}}


def line(count, seed=0):
    random = np.random.default_rng(seed)
    rows = random.normal(size=(count, 3)) + np.array([0, 5, 0])
    return rows, rows @ [1, 0.5, -1] + 0.1 * random.normal(size=count)


def error(pipeline, name, rows, targets):
    return np.sqrt(np.mean((values(pipeline, name, rows)[:, 0] - targets) ** 2))


def spoil(table, seed):
    """Put in a sentinel or other units, in one of several patterns. Return the column."""
    random = np.random.default_rng(seed)
    column, start = random.integers(table.shape[1]), random.integers(300, 1200)
    rows = [
        [0],
        [0, 1, 2],
        random.integers(1500, size=3),
        random.integers(1500, size=25),
        np.arange(100),
        np.arange(start, start + 100),
    ][seed % 6]
    table[rows, column] = 65535 if seed < 6 else 1000 * (table[rows, column] + 9)
    return column


@pytest.mark.parametrize('seed', range(12))
def test_glitches_leave_a_classifier_as_good_and_are_named(seed):
    rows, labels = blobs(2100, 3, seed=seed)
    column, pipeline = spoil(rows, seed), pipeline_of(CLASSIFIERS, 3)
    teach(pipeline, rows[:1900], labels)
    for name in CLASSIFIERS:
        assert accuracy(pipeline, name, rows[1900:], labels[1900:]) > 0.98, name
    assert list(pipeline.wild_values()) == [f'x{column}']
    assert any(f'x{column} has wild values' in text for text in pipeline.data_troubles())


@pytest.mark.parametrize('in_targets', [False, True])
@pytest.mark.parametrize(
    'seed', [0, 3, *(pytest.param(n, marks=pytest.mark.long) for n in (4, 5, 7, 8, 10, 11))]
)
def test_glitches_leave_a_regressor_as_good(seed, in_targets):
    rows, targets = line(2100, seed)
    column = spoil(targets[:, None] if in_targets else rows, seed)
    pipeline = pipeline_of(REGRESSORS, 3)
    teach(pipeline, rows[:1900], targets=targets)
    for name in REGRESSORS:
        assert error(pipeline, name, rows[1900:], targets[1900:]) < 0.125, name
    assert list(pipeline.wild_values()) == ['y' if in_targets else f'x{column}']


@pytest.mark.parametrize('glitches', [[0], [200, 400, 401]])
@pytest.mark.parametrize('name', ['ppca', 'linear', 'gmm'])
def test_glitches_do_not_blind_an_alarm(name, glitches):
    rows, targets = line(1100)
    rows[:, 2] = rows[:, 0] + 0.1 * rows[:, 2]
    targets = targets * 0.1 + rows[:, 0]
    rows[glitches, 0] = 65535
    pipeline = pipeline_of({name: {'alarm': True, 'alarm_hold': 3, 'alarm_after': 800}}, 3)
    assert not any(a[name] and a[name].alarm for a in teach(pipeline, rows[:1000], targets=targets))
    broken = teach(pipeline, rows[1000:] + np.array([5, 0, 0]), targets=targets[1000:])
    assert broken[-1][name].alarm


@pytest.mark.parametrize('glitch', [900, 65535])
def test_a_glitch_shortly_before_the_end_is_named(glitch):
    (rows, labels), pipeline = blobs(1500, 3), pipeline_of(['bayes'], 3)
    rows[-15, 1] = glitch
    pipeline.step_many(rows, labels=labels)
    assert (pipeline.wild_values(), pipeline.samples_learned) == ({'x1': 1}, 1499)


def test_a_change_that_lasts_is_followed_and_none_of_it_is_lost():
    rows, targets = line(1700)
    rows[800:, 0] += 5000
    targets[800:] += 5000
    pipeline = pipeline_of({'exact': REGRESSORS['exact']}, 3)
    teach(pipeline, rows[:1500], targets=targets)
    assert error(pipeline, 'exact', rows[1500:], targets[1500:]) < 2
    assert (pipeline.samples_learned, pipeline.wild_values()) == (1500, {})


@pytest.mark.parametrize('change', ['rename', 'forget'])
def test_a_change_that_has_just_begun_outlives_a_correction(change):
    (rows, labels), pipeline = blobs(1200, 3), pipeline_of(['bayes'], 3)
    rows[800:, 0] += 5000
    pipeline.step_many(rows[:40] + 20, labels=['typo'] * 40)
    pipeline.step_many(rows[:860], labels=labels[:860])
    pipeline.rename('typo', 'meant') if change == 'rename' else pipeline.forget('typo')
    pipeline.step_many(rows[860:], labels=labels[860:])
    assert sum(map(pipeline.class_counts().get, set(labels))) == 1200


def test_few_wide_rows_tell_only_a_gross_glitch():
    """A picture's values are mostly near 0, and each is large for a few things."""
    rows, pipeline = np.random.default_rng(0).random((80, 576)), pipeline_of(['bayes'], 576)
    rows[22, 5], rows[50, 9] = 40, 65535
    pipeline.step_many(rows, labels=np.repeat(list('abcd'), 20))
    pipeline.finish()
    assert pipeline.class_counts() == {'a': 20, 'b': 20, 'c': 19, 'd': 20}
    assert pipeline.wild_values() == {'x9': 1}


def test_a_short_drive_is_not_taken_back_after_a_long_stop():
    rows, targets = line(1200)
    rows[:, 1] -= 5
    rows[150:] *= 1e-4
    targets = rows @ [1, 0.5, -1]
    pipeline = pipeline_of({'exact': REGRESSORS['exact']}, 3)
    teach(pipeline, rows, targets=targets)
    assert error(pipeline, 'exact', rows[:150], targets[:150]) < 0.05
    assert 150 <= pipeline.samples_learned == 1200 - pipeline.stream.tally.not_learned['idle']


def test_rare_labelled_collisions_are_learned():
    random = np.random.default_rng(0)
    rows, labels = random.normal(size=(6000, 3)), np.full(6000, 'free', dtype=object)
    rows[1001::1002, 1] += 300
    labels[1001::1002] = 'collision'
    pipeline = pipeline_of(CLASSIFIERS, 3)
    teach(pipeline, rows, labels)
    assert pipeline.class_counts() == {'free': 5995, 'collision': 5}
    assert {answer.label for answer in pipeline.predict([0, 300, 0]).values()} == {'collision'}
    assert all(accuracy(pipeline, name, rows[:200], labels[:200]) == 1 for name in CLASSIFIERS)


@pytest.mark.parametrize('noise', [1e-6, 1e-13])
def test_a_channel_that_was_still_gives_sane_answers_and_is_named(noise):
    rows, targets = line(900)
    rows[:700, 1] = noise * (rows[:700, 1] - 5)
    targets = rows[:, 0] + 0.1 * np.random.default_rng(1).normal(size=900)
    pipeline = pipeline_of(REGRESSORS, 3)
    teach(pipeline, rows[:700], targets=targets)
    assert not pipeline.data_troubles()
    pipeline.set({'learning': False})
    assert all(error(pipeline, name, rows[700:], targets[700:]) < 0.2 for name in REGRESSORS)
    assert list(pipeline.far_inputs()) == ['x1']


def test_a_far_input_is_named_through_a_window_while_it_is_far():
    rows, labels = blobs(900)
    pipeline = pipeline_of(['bayes'], features=['window'], window={'seconds': 4, 'bands': 1})
    teach(pipeline, rows[:600], labels)
    teach(pipeline, rows[600:700] + np.array([0, 40]))
    assert list(pipeline.far_inputs(recent=True)) == ['x1']
    teach(pipeline, rows[700:])
    assert (list(pipeline.far_inputs()), pipeline.far_inputs(recent=True)) == (['x1'], {})


def test_ground_that_has_been_taught_since_is_far_no_more():
    (rows, labels), pipeline = blobs(400), pipeline_of(['bayes'])
    teach(pipeline, rows[:300], labels)
    teach(pipeline, rows[300:320] + np.array([0, 60]))
    assert list(pipeline.far_inputs()) == ['x1']
    teach(pipeline, rows[320:] + np.array([0, 60]), ['gravel'] * 80)
    assert pipeline.data_troubles() == []


def test_a_regressor_says_when_it_answers_far_out_and_can_be_bounded():
    rows, targets = line(300)
    pipeline = pipeline_of(['linear'], 3)
    teach(pipeline, rows, targets=targets)
    assert pipeline.step([60, 5, 0])['linear'].values[0] > 50
    assert 'far outside the taught range of y' in pipeline.data_troubles()[0]
    pipeline.set({'linear.output_min': -2, 'linear.output_max': 7})
    assert values(pipeline, 'linear', [[60, 5, 0], [-60, 5, 0]]).tolist() == [[7], [-2]]


@pytest.mark.parametrize(
    ('known', 'new', 'alike'),
    [
        ('grass', 'gras', True),
        ('caf\u00e9', 'Cafe', True),
        ('ice', '**ice**', True),
        ('5', '.5', False),
        ('x+', 'x-', False),
        ('?', '!', False),
        ('left', 'lift', False),
        ('tile1', 'tile12', False),
        ('1000', '-1000', False),
        ('a', 'ab', False),
    ],
)
def test_labels_that_look_alike(known, new, alike):
    assert (lookalike(new, [known]) == known) == alike


def test_a_lookalike_label_is_named_with_its_twin_until_it_is_renamed():
    pipeline = pipeline_of(['bayes'])
    teach(pipeline, blobs(3)[0], ['béton', 'tile', 'beton'])
    assert "'beton' looks like the class 'béton'" in pipeline.data_troubles()[0]
    pipeline.rename('beton', 'béton')
    assert (pipeline.data_troubles(), pipeline.class_counts()) == ([], {'béton': 2, 'tile': 1})


def test_classes_that_are_all_small_are_no_strays():
    pipeline = pipeline_of(['bayes'])
    rows = np.random.default_rng(0).normal(size=(60, 2))
    teach(pipeline, rows, [f'place{number // 2}' for number in range(60)])
    assert pipeline.data_troubles() == []


def test_classes_are_refused_before_the_model_outgrows_its_file(monkeypatch, tmp_path):
    monkeypatch.setattr(limits, 'MODEL_FILE_BYTES', 4_000_000)
    pipeline = pipeline_of(['bayes'], 160)
    teach(pipeline, blobs(60, 160)[0], np.repeat(np.arange(20), 3))
    assert len(pipeline.classes[0]) < 9
    assert 'too large to save' in pipeline.data_troubles()[0]
    pipeline.save(tmp_path / 'model.npz')
    assert Pipeline.load(tmp_path / 'model.npz').classes == pipeline.classes
