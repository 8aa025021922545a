"""What a program can rely on in `Pipeline`."""

import copy
import pickle

import numpy as np
import pytest
from learning_support import (
    EVERY_MODEL,
    accuracy,
    blobs,
    pipeline_of,
    state,
    teach,
    values,
    write_config,
)

from robot_learning import Pipeline, RobotLearningError
from robot_learning.config import Config


@pytest.mark.parametrize('duplicate', [copy.deepcopy, lambda one: pickle.loads(pickle.dumps(one))])
def test_a_copy_goes_on_exactly_as_the_original(duplicate):
    rows, labels = blobs(160)
    models = {name: EVERY_MODEL[name] for name in ('mlp', 'logistic', 'exact', 'bayes', 'gmm')}
    original = pipeline_of(models, features=['lags', 'scale'])
    teach(original, rows[:80], labels, rows[:, 0])
    twin, rest = duplicate(original), (rows[80:], labels[::-1], rows[:, 1])
    assert teach(twin, *rest) == teach(original, *rest)
    assert state(twin) == state(original)


def test_predicting_changes_no_saved_state():
    rows, labels = blobs(1300)
    watchful = {'unknown_quantile': 0.99, 'ask_per_minute': 5, 'steady': True}
    pipeline = pipeline_of({'bayes': watchful, 'gmm': {'alarm': True}})
    teach(pipeline, rows[:300], labels)
    before = state(pipeline)
    pipeline.predict_many(rows[300:] + 9)
    assert state(pipeline) == before


def test_many_rows_equal_the_loop():
    rows, labels = blobs(400)
    targets, times = rows[:, 0] - rows[:, 1], np.arange(400) / 50
    looped, whole = (pipeline_of(['logistic', 'linear'], features=['lags']) for _ in range(2))
    expected = [
        looped.step(x, label=label, targets=[y], time=time)
        for x, label, y, time in zip(rows, labels, targets, times)
    ]
    assert whole.step_many(rows, labels=labels, targets=targets, times=times) == expected
    assert whole.predict_many(rows[:9]) == [looped.predict(x) for x in rows[:9]]
    assert whole.scores() == looped.scores()


def test_reading_scores_and_saving_at_any_moment_change_nothing(tmp_path):
    rows, labels = blobs(1500)
    quiet, watched = (pipeline_of(['logistic', 'linear', 'bayes']) for _ in range(2))
    expected = teach(quiet, rows, labels, rows[:, 0])
    for start in range(0, 1500, 375):
        part = slice(start, start + 375)
        assert teach(watched, rows[part], labels[part], rows[part, 0]) == expected[part]
        watched.scores()
        watched.save(tmp_path / 'model.npz')
        watched = Pipeline.load(tmp_path / 'model.npz')
    for name, score in (('logistic', 'recent_accuracy'), ('linear', 'rmse')):
        assert watched.scores()[name][score] == pytest.approx(quiet.scores()[name][score])


def test_a_model_learns_alike_beside_one_that_learns_at_once():
    rows, labels = blobs(700)
    alone = pipeline_of(['logistic'])
    beside = pipeline_of({'logistic': {}, 'exact': EVERY_MODEL['exact']})
    for pipeline in (alone, beside):
        teach(pipeline, rows, labels, rows[:, 0])
    assert values(alone, 'logistic', rows) == pytest.approx(values(beside, 'logistic', rows))


def test_a_new_class_is_known_within_a_few_samples_however_much_came_before():
    rows, labels = blobs(4000, classes=2)
    pipeline = pipeline_of(['bayes', 'logistic'])
    teach(pipeline, rows, labels)
    new = np.random.default_rng(0).normal(size=(40, 2)) + np.array([-6, 8])
    assert 'new' in teach(pipeline, new[:2], ['new'] * 2)[1]['logistic'].names
    assert accuracy(pipeline, 'bayes', new[30:], ['new'] * 10) == 1


def test_hundreds_of_classes_are_each_known_at_once():
    centres = 10 * np.random.default_rng(0).normal(size=(80, 6))
    pipeline = pipeline_of(['bayes'], 6, max_classes=100)
    noise = np.random.default_rng(1).normal(size=(80, 4, 6))
    for number, rows in enumerate(centres[:, None] + noise):
        answers = teach(pipeline, rows, [number] * 4)
        assert number < 3 or answers[-1]['bayes'].label == str(number)
    assert accuracy(pipeline, 'bayes', centres, list(map(str, range(80)))) == 1


def test_a_pause_is_no_time_of_learning():
    pipeline = pipeline_of({'linear': {'solver': 'rls', 'half_life': 60}}, 1)
    rows = np.random.default_rng(0).normal(size=(440, 1))
    times = np.arange(440) / 10 + 43200 * (np.arange(440) >= 400)
    pipeline.step_many(rows, targets=np.where(times < 43200, 1.0, 0.0), times=times)
    assert values(pipeline, 'linear', [[0]])[0, 0] > 0.85


def test_jitter_in_the_times_does_not_stop_a_window():
    random, pipeline = np.random.default_rng(0), pipeline_of(['gmm'], 1, features=['window'])
    times = np.arange(1500) / 500 + random.uniform(-0.004, 0.004, 1500)
    answers = pipeline.step_many(random.normal(size=(1500, 1)), times=times)
    assert sum(each['gmm'] is not None for each in answers) >= 6


@pytest.mark.parametrize(
    'call',
    [
        lambda p: p.step(3),
        lambda p: p.step(['a', 'b']),
        lambda p: p.step([[1, 2], [3, 4]]),
        lambda p: p.step({'x0': 1, 'x1': 2}),
        lambda p: p.step([1, 2], label=['a', 'b']),
        lambda p: p.step([1, 2], targets=3),
        lambda p: p.step([1, 2], targets=['a']),
        lambda p: p.step([1, 2], time='noon'),
        lambda p: p.predict([1, 2], time=np.nan),
        lambda p: p.step_many([[1, 2], [1]], labels=['a', 'b']),
        lambda p: p.step_many([[1, 2]], labels=['a', 'b']),
        lambda p: p.step_many(None),
        lambda p: p.set('learning'),
        lambda p: p.forget(None),
        lambda p: p.save(None),
        lambda p: Pipeline.load(3),
        lambda p: Pipeline('robot.yaml'),
    ],
)
def test_a_wrong_argument_is_named_and_changes_nothing(call):
    pipeline = pipeline_of(['bayes', 'linear'])
    before = state(pipeline)
    with pytest.raises(RobotLearningError):
        call(pipeline)
    assert state(pipeline) == before


def test_a_fixed_setting_that_the_config_omits_comes_from_the_file():
    base = {'inputs': ['a'], 'features': ['window'], 'models': ['gmm']}
    pipeline = Pipeline({**base, 'window.bands': 12, 'gmm.components': 2})
    assert pipeline.resume(Config(base)).values()['window.bands'] == 12
    with pytest.raises(RobotLearningError, match=r'window\.bands is 12 there, but 8 here'):
        pipeline.resume(Config({**base, 'window.bands': 8}))


def test_a_setting_for_another_task_is_pointed_out():
    with pytest.warns(UserWarning, match=r'mlp\.alarm has no effect'):
        pipeline = pipeline_of({'mlp': {'alarm': True}})
    assert [output.name for output in pipeline.config.models[0].outputs].count('alarm') == 0


def test_it_is_made_from_a_config_file_and_scored_frozen(tmp_path):
    settings = {
        'inputs': ['x*'],
        'label': 'class',
        'targets': ['y*'],
        'models': ['bayes', 'linear'],
    }
    path = write_config(tmp_path / 'robot.yaml', **settings)
    pipeline, (rows, labels) = Pipeline.from_config(path, ['x0', 'x1'], ['y0', 'y1']), blobs(300)
    pipeline.step_many(rows[:200], labels=labels[:200], targets=rows[:200])
    before = state(pipeline)
    scores = pipeline.score(rows[200:], labels=labels[200:], targets=rows[200:])
    assert state(pipeline) == before
    assert (scores['bayes']['scored'], list(scores['linear']['targets'])) == (100, ['y0', 'y1'])
    assert scores['bayes']['accuracy'] == accuracy(pipeline, 'bayes', rows[200:], labels[200:])


def test_scores_made_frozen_are_kept_apart():
    (rows, labels), pipeline = blobs(230), pipeline_of(['bayes'])
    teach(pipeline, rows[:200], labels)
    learning = pipeline.scores()['bayes']['scored']
    pipeline.set({'learning': False})
    teach(pipeline, rows[200:], ['class0'] * 30)
    assert pipeline.scores(frozen=True)['bayes']['scored'] == 30
    assert pipeline.scores(frozen=False)['bayes']['scored'] == learning
    assert pipeline.scores()['bayes']['scored'] == learning + 30


@pytest.mark.parametrize('new', ['tile', 'class0'])
def test_a_class_can_be_renamed_or_merged_into_another(new):
    rows, labels = blobs(500)
    models = {name: EVERY_MODEL[name] for name in ('bayes', 'logistic')}
    pipeline = pipeline_of({**models, 'mixed': {'type': 'bayes', 'components': 2}})
    teach(pipeline, rows[:400], labels)
    pipeline.rename('class1', new)
    labels = np.where(labels == 'class1', new, labels)
    assert sum(pipeline.class_counts().values()) == 400
    for name, answer in pipeline.predict(rows[0]).items():
        assert set(answer.names) == set(labels) == set(pipeline.classes[0])
        assert accuracy(pipeline, name, rows[400:], labels[400:]) > 0.95


def test_turning_learning_off_leaves_no_sample_waiting():
    rows, labels = blobs(3000)
    pipeline = pipeline_of({'logistic': {'rehearsal': 0}})
    teach(pipeline, rows, labels)
    assert pipeline.heads[0].model.seen < 3000
    pipeline.set({'learning': False})
    assert pipeline.heads[0].model.seen == 3000


def test_a_regressor_waits_for_a_block_only_while_that_costs_no_accuracy():
    random = np.random.default_rng(0)
    rows = random.normal(size=(3000, 2))
    steady = rows[:, 0] + 0.3 * random.normal(size=3000)
    wandering = rows[:, 0] + 3 * np.sin(np.arange(3000) / 100)
    patient, prompt = pipeline_of(['linear']), pipeline_of(['linear'])
    teach(patient, rows, targets=steady)
    answers = teach(prompt, rows, targets=wandering)[1000:]
    assert patient.heads[0].longest_block >= 128
    errors = [answer['linear'].values[0] for answer in answers] - wandering[1000:]
    # Waiting for 512 rows would miss the whole swing, whose deviation is 2.1.
    assert errors.std() < 1.5


@pytest.mark.parametrize('period', [1.0, 1.001])
def test_samples_of_a_slow_sensor_do_not_wait_for_long(period):
    (rows, labels), pipeline = blobs(1000), pipeline_of({'logistic': {'rehearsal': 0}})
    for number, (row, label) in enumerate(zip(rows, labels)):
        pipeline.step(row, label=label, time=number * period)
        assert number - pipeline.heads[0].model.seen < 8


def test_an_answer_without_values_has_no_confidence():
    pipeline = pipeline_of({'fault_detector': {}})
    assert pipeline.step([0, 1])['fault_detector'].confidence is None


def test_the_answers_for_many_rows_do_what_a_list_does():
    pipeline = Pipeline({'inputs': ['x'], 'label': 'kind', 'models': ['bayes']})
    pipeline.step_many([[0], [5]] * 9, labels=['a', 'b'] * 9)
    plain = [pipeline.predict([0]), pipeline.predict([5])]
    uses = [
        lambda answers: answers[:1],
        lambda answers: answers + plain,
        lambda answers: plain + answers,
        lambda answers: copy.copy(answers),
    ]
    for use in uses:
        made = use(pipeline.predict_many([[0], [5]]))
        assert type(made) is list and made == use(plain)
    answers = pipeline.predict_many([[0], [5]])
    assert pickle.loads(pickle.dumps(answers)) == copy.deepcopy(answers) == plain
