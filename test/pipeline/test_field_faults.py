"""What goes wrong on real robots, for every model."""

import numpy as np
import pytest
from learning_support import (
    CLASSIFIERS,
    EVERY_MODEL,
    REGRESSORS,
    accuracy,
    blobs,
    pipeline_of,
    teach,
    values,
)

from robot_learning import Pipeline
from robot_learning.features import STAGES
from robot_learning.pipeline.tally import Tally
from robot_learning.saving import model_file

pytestmark = pytest.mark.slow


def finite(answers):
    given = [answer for each in answers for answer in each.values() if answer is not None]
    return bool(given) and all(np.isfinite(answer.with_extras()[1]).all() for answer in given)


def errors(pipeline, rows, targets):
    return {
        name: np.std(values(pipeline, name, rows)[:, 0] - targets, ddof=0)
        + abs(np.mean(values(pipeline, name, rows)[:, 0] - targets))
        for name in REGRESSORS
    }


@pytest.mark.long
def test_huge_offsets_and_tiny_signals_are_learned_with_defaults():
    t = np.arange(1300.0)
    rows = np.column_stack([1.7e9 + t, 0.01 * np.sin(t), 101325 + 0.01 * np.cos(1.7 * t)])
    targets, labels = np.sin(t) + np.cos(1.7 * t), np.where(np.sin(t) > 0, 'up', 'down')
    pipeline = pipeline_of(EVERY_MODEL, 3)
    assert finite(teach(pipeline, rows[:1200], labels, targets))
    assert max(errors(pipeline, rows[1200:], targets[1200:]).values()) < 0.15
    for name in CLASSIFIERS:
        assert accuracy(pipeline, name, rows[1200:], labels[1200:]) > 0.9, name


@pytest.mark.parametrize('noise', [0, 1e-4])
def test_a_parked_robot_drives_off(noise):
    random = np.random.default_rng(0)
    rows = random.normal(size=(1600, 2))
    rows[:1000, 1] *= noise
    rows[1000:, 1] = 1 + 0.3 * rows[1000:, 1]
    targets = rows @ [1, 2] + 0.02 * random.normal(size=1600)
    pipeline = pipeline_of(REGRESSORS)
    answers = teach(pipeline, rows[:1500], targets=targets)
    assert finite(answers)
    assert max(errors(pipeline, rows[1500:], targets[1500:]).values()) < 0.3
    for name in REGRESSORS:
        assert max(abs(each[name].values[0]) for each in answers[1000:]) < 100, name


@pytest.mark.long
def test_identical_rows_twin_channels_and_dead_ones_give_finite_answers():
    rows, labels = blobs(300)
    rows = np.column_stack([rows, rows[:, 0], np.zeros(300)])
    pipeline = pipeline_of(EVERY_MODEL, 4)
    assert finite(teach(pipeline, np.zeros((300, 4)), ['parked'] * 300, np.zeros(300)))
    assert finite(teach(pipeline, rows, labels, rows[:, 0]))
    for name in CLASSIFIERS:
        assert accuracy(pipeline, name, rows, labels) > 0.85, name


@pytest.mark.long
def test_a_hundred_half_lives_of_zeros_wind_nothing_up():
    models = {
        name: {**EVERY_MODEL[name], 'half_life': 10}
        for name in ('exact', 'linear', 'bayes', 'gmm', 'ppca')
    }
    pipeline = pipeline_of(models, features=['scale'], scale={'half_life': 10})
    rows, labels = blobs(300)
    teach(pipeline, rows, labels, rows[:, 0])
    assert finite(teach(pipeline, np.zeros((1000, 2)), ['parked'] * 1000, np.zeros(1000)))
    answers = teach(pipeline, rows, labels, 5 * rows[:, 1])
    assert finite(answers)
    assert max(abs(each['exact'].values[0]) for each in answers) < 100
    assert np.abs(values(pipeline, 'exact', rows)[:, 0] - 5 * rows[:, 1]).mean() < 1.5
    assert accuracy(pipeline, 'bayes', rows, labels) > 0.9


@pytest.mark.parametrize('wild', [1e300, -np.inf, 1e12])
@pytest.mark.long
def test_one_wild_value_leaves_no_trace(wild):
    rows, labels = blobs(200)
    clean, hit = pipeline_of(EVERY_MODEL), pipeline_of(EVERY_MODEL)
    for pipeline in (clean, hit):
        teach(pipeline, rows[:100], labels, rows[:, 0])
    hit.step([wild, 0.0], label='class0', targets=[0.0])
    if np.abs(wild) < 1e30:
        hit.step(rows[0], label='class0', targets=[wild])
    for pipeline in (clean, hit):
        teach(pipeline, rows[100:], labels[100:], rows[100:, 0])
    for name in EVERY_MODEL:
        assert np.array_equal(values(hit, name, rows[:5]), values(clean, name, rows[:5])), name


@pytest.mark.parametrize('stage', list(STAGES))
def test_one_wild_value_spoils_no_stage(stage):
    rows = np.abs(np.random.default_rng(0).normal(size=(400, 4))) + 1
    settings = {'window': {'seconds': 4}, 'kernel': {'components': 16}, 'sectors': {'count': 2}}
    pipeline = pipeline_of(['ppca'], 4, features=[stage], **{stage: settings.get(stage, {})})
    rows[150, 0], rows[200, 1] = 1e300, 1e15
    teach(pipeline, rows)
    assert np.abs(pipeline.memory.rows).max() < 1e3
    assert np.isfinite(pipeline.predict(rows[0])['ppca'].surprise)


@pytest.mark.parametrize('features', [[], ['scale', 'pca']])
def test_classes_met_one_at_a_time_are_all_kept(features):
    rows, labels = blobs(2100, 4)
    order = np.argsort(labels[:1800], kind='stable')
    pipeline = pipeline_of(CLASSIFIERS, 4, features=features)
    teach(pipeline, rows[order], labels[order])
    for name in CLASSIFIERS:
        assert accuracy(pipeline, name, rows[1800:], labels[1800:]) > 0.95, name


def test_a_late_class_is_added_and_the_probabilities_sum_to_one():
    rows, labels = blobs(500)
    early = labels != 'class2'
    pipeline = pipeline_of(CLASSIFIERS)
    teach(pipeline, rows[early][:200], labels[early])
    teach(pipeline, rows[~early][:60], labels[~early])
    for name, answer in pipeline.predict(rows[~early].mean(axis=0)).items():
        assert (answer.label, len(answer.names)) == ('class2', 3), name
        assert sum(answer.values) == pytest.approx(1)


def test_one_sample_is_too_few_for_three_components():
    pipeline = pipeline_of(['bayes'], 5, features=['pca'], pca={'components': 3})
    assert teach(pipeline, np.ones((2, 5)), ['a', 'a']) == [{'bayes': None}] * 2
    assert not pipeline.chain.stages[0].ready


def test_endless_distinct_labels_are_capped_and_counted():
    pipeline, tally = pipeline_of(['bayes', 'logistic'], max_classes=8), Tally()
    pipeline.stream.count_into(tally)
    teach(pipeline, blobs(3000)[0], range(3000))
    assert len(pipeline.predict([0, 0])['logistic'].names) == 8
    assert tally.not_learned == {'more classes than max_classes': 2992}
    assert len(pipeline.scores()['bayes']['confusion']) <= 1024


def test_an_absurd_learning_rate_gives_no_nan_and_says_why(tmp_path):
    descending = ('logistic', 'svm', 'mlp', 'factorization_machine', 'linear', 'network')
    pipeline = pipeline_of({n: {**EVERY_MODEL[n], 'learning_rate': 1000} for n in descending})
    rows, labels = blobs(300)
    assert finite(teach(pipeline, rows, labels, rows[:, 0]))
    assert all('learning_rate' in head.model.trouble() for head in pipeline.heads)
    pipeline.save(tmp_path / 'model.npz')
    assert finite([Pipeline.load(tmp_path / 'model.npz').predict(rows[0])])
    pipeline.set({f'{name}.learning_rate': 0.02 for name in descending})
    teach(pipeline, rows, labels, rows[:, 0])
    assert not any(head.model.trouble() for head in pipeline.heads)
    assert accuracy(pipeline, 'mlp', rows, labels) > 0.9


@pytest.mark.long
def test_memory_stops_growing():
    models = {name: EVERY_MODEL[name] for name in ('bayes', 'gmm', 'kmeans', 'ppca', 'exact')}
    models['logistic'] = {'memory': 100}
    pipeline, sizes = pipeline_of(models, memory_size=100), []
    for seed in range(2):
        rows, labels = blobs(2100, seed=seed)
        teach(pipeline, rows, labels, rows[:, 0])
        for head in pipeline.heads[1:3]:
            head.model.mixture.search = None
        sizes.append(sum(array.nbytes for array in model_file.snapshot(pipeline).arrays))
    assert sizes[1] < 1.1 * sizes[0]
