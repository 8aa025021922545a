import numpy as np
import pytest
from learning_support import CLASSIFIERS, accuracy, blobs, command, pipeline_of, teach, values

from robot_learning import Pipeline, RobotLearningError
from robot_learning.fleet.merging import merge
from robot_learning.saving import model_file
from robot_learning.saving.state import clone

pytestmark = pytest.mark.slow


def test_running_statistics_merge_exactly():
    rows, labels = blobs(600, classes=4, spread=2)
    rows[300:] = 3 * rows[300:] + 20
    targets = rows @ [1, 2] + np.sin(rows[:, 0])
    models = {'bayes': {'shrinkage': 0}, 'linear': {'solver': 'rls', 'l2': 0}, 'ppca': {}}
    first, second, whole = (pipeline_of(models, memory_size=100) for _ in range(3))
    teach(first, rows[:300], labels, targets)
    teach(second, rows[300:], labels[300:], targets[300:])
    teach(whole, rows, labels, targets)
    whole.flush()
    for head in whole.heads:
        head.model.settle()
    merged, methods = merge({'first': first, 'second': second})
    assert set(methods.values()) == {'exactly'}
    # Calibration comes from the memories, which hold different samples.
    merged.heads[0].model.tempering = whole.heads[0].model.tempering = None
    for name in ('bayes', 'linear'):
        assert values(merged, name, rows) == pytest.approx(values(whole, name, rows), abs=1e-4)
    gap = [[5.0, np.nan]]
    assert values(merged, 'ppca', gap) == pytest.approx(values(whole, 'ppca', gap))


@pytest.mark.parametrize(
    ('features', 'classifiers'),
    [
        pytest.param([], list(CLASSIFIERS), marks=pytest.mark.long),
        (['scale', 'pca'], ['bayes', 'logistic']),
    ],
)
def test_robots_that_saw_different_classes_give_one_that_knows_them_all(
    features, classifiers, tmp_path, capsys
):
    rows, labels = blobs(1400, 4, classes=4, spread=1.5)
    models = {**{name: CLASSIFIERS[name] for name in classifiers}, 'gmm': {}}
    first, second, whole = (pipeline_of(models, 4, features=features) for _ in range(3))
    early = np.isin(labels[:800], ['class0', 'class1'])
    teach(first, rows[:800][early], labels[:800][early])
    teach(second, rows[:800][~early], labels[:800][~early])
    teach(whole, rows[:800], labels)
    paths = [tmp_path / f'{name}.npz' for name in ('first', 'second', 'merged')]
    first.save(paths[0])
    second.save(paths[1])
    status, out, _ = command(capsys, 'merge', *paths[:2], '--save', paths[2])
    assert status == 0
    assert 'logistic: merged by a refit' in out
    merged = Pipeline.load(paths[2])
    for name in classifiers:
        found, single = (accuracy(p, name, rows[800:], labels[800:]) for p in (merged, whole))
        assert found > single - 0.02, name
    centres = [rows[labels == name].mean(axis=0) for name in sorted(set(labels))]
    assert len({merged.predict(centre)['gmm'].cluster for centre in centres}) == 4
    assert merged.predict(centres[3])['gmm'].novelty < 0.5
    assert all(teach(merged, rows[:50], labels)[-1].values())


@pytest.mark.parametrize(
    ('ours', 'theirs', 'named'),
    [
        ({}, {'bayes.covariance': 'diagonal'}, 'bayes.covariance'),
        ({}, {'inputs': ['x0', 'other']}, 'other, x1'),
        ({'features': ['scale', 'lags']}, {'features': ['scale', 'lags']}, 'scale learns ahead'),
    ],
)
def test_what_cannot_be_merged_is_refused_by_name(ours, theirs, named):
    robots = {'a.npz': pipeline_of(['bayes'], **ours), 'b.npz': pipeline_of(['bayes'], **theirs)}
    for pipeline in robots.values():
        teach(pipeline, *blobs(20))
    with pytest.raises(RobotLearningError, match=f'b.npz cannot be merged with a.npz: .*{named}'):
        merge(robots)


@pytest.mark.long
def test_a_merged_gradient_model_converges_where_columns_move_together():
    random = np.random.default_rng(0)
    numbers = random.integers(4, size=14_000)
    shared_noise = 6 * random.normal(size=(14_000, 3)) @ random.normal(size=(3, 16))
    rows = 0.6 * random.normal(size=(4, 16))[numbers] + random.normal(size=(14_000, 16))
    rows, labels = rows + shared_noise, numbers.astype(str)
    taught = np.arange(14_000) < 12_000
    first, second, whole = (pipeline_of(['logistic'], 16) for _ in range(3))
    for pipeline, own in ((first, numbers < 2), (second, numbers >= 2), (whole, True)):
        teach(pipeline, rows[taught & own], labels[taught & own])
    merged, _ = merge({'first': first, 'second': second})
    found, single = (
        accuracy(p, 'logistic', rows[~taught], labels[~taught]) for p in (merged, whole)
    )
    assert found > single - 0.01


def test_merging_leaves_its_inputs_as_they_were():
    rows, labels = blobs(200)
    robots = {name: pipeline_of(['bayes', 'logistic', 'gmm']) for name in 'ab'}
    teach(robots['a'], rows[:100], labels)
    teach(robots['b'], 2 * rows[100:], labels[100:])
    before = [model_file.snapshot(robot) for robot in robots.values()]
    merged, _ = merge(robots)
    teach(merged, rows[:20], labels)
    for (document, arrays), robot in zip(before, robots.values()):
        after = model_file.snapshot(robot)
        assert str(after.document) == str(document)
        assert all(a.tobytes() == b.tobytes() for a, b in zip(arrays, after.arrays))


@pytest.mark.parametrize('model', ['auto', 'trees', 'gaussian_process'])
def test_models_that_refit_slowly_merge_too(model):
    rows, labels = blobs(300, classes=4, spread=0.5)
    robots, early = {}, np.isin(labels, ['class0', 'class1'])
    for name, own in (('a', early), ('b', ~early)):
        robots[name] = pipeline_of({model: {'budget': 0.1}}, targets=[])
        robots[name].step_many(rows[own], labels=labels[own])
    merged, _ = merge(robots)
    assert accuracy(merged, model, *blobs(100, classes=4, seed=1, spread=0.5)) > 0.95


def test_detectors_that_came_from_one_file_keep_what_each_was_taught():
    random = np.random.default_rng(0)

    def alarms(pipeline, level, rows):
        answers = pipeline.step_many(random.normal(level, 1, (rows, 2)))
        return [each['fault_detector'].alarm for each in answers]

    first = Pipeline({'inputs': ['a', 'b'], 'models': ['fault_detector']})
    alarms(first, 0, 500)
    first.set({'learning': False})
    second = clone(first)
    # Frozen, it adds nothing to its sample memory, so only the detector tells the two apart.
    second.accept()
    alarms(second, 20, 100)
    merged, methods = merge({'first': first, 'second': second})
    assert methods == {'fault_detector': 'exactly'}
    assert np.mean(alarms(clone(first), 20, 100)) > 0.9
    assert np.mean(alarms(merged, 20, 100)) < 0.1
