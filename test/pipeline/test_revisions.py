"""A stage that keeps learning must not move the ground under the next one."""

import numpy as np
import pytest
from learning_support import accuracy, blobs, pipeline_of, teach, values
from sklearn.linear_model import Ridge

from robot_learning import RobotLearningError
from robot_learning.pipeline.ranges import FAR


def test_a_model_behind_a_moving_scaler_is_as_if_it_had_always_stood_still():
    random = np.random.default_rng(0)
    rows = random.normal(size=(1500, 2)) * np.linspace(0.01, 30, 1500)[:, None] + 100
    targets = rows @ [1, -2] + random.normal(size=1500)
    pipeline = pipeline_of({'linear': {'solver': 'rls'}}, features=['scale'])
    teach(pipeline, rows, targets=targets)
    assert pipeline.chain.generation > 10
    scaled = pipeline.chain.stages[0].transform(rows)
    expected = Ridge(alpha=1).fit(scaled, targets).predict(scaled)
    assert values(pipeline, 'linear', rows)[:, 0] == pytest.approx(expected, abs=0.01)


def test_pca_that_warmed_up_while_parked_finds_the_axes_of_driving():
    rows, labels = blobs(1200, 6)
    parked = 1e-3 * np.random.default_rng(1).normal(size=(600, 6))
    pipeline = pipeline_of(
        ['bayes', 'logistic'], 6, features=['scale', 'pca'], pca={'components': 2}
    )
    teach(pipeline, parked)
    teach(pipeline, rows[:900], labels)
    for name in ('bayes', 'logistic'):
        assert accuracy(pipeline, name, rows[900:], labels[900:]) > 0.97


def test_predictions_never_stop_or_dip_and_cluster_ids_stay_through_refits():
    rows, labels = blobs(2500, 4, spread=0.5)
    models = {'logistic': {}, 'bayes': {}, 'gmm': {'components': 3}}
    pipeline = pipeline_of(models, 4, features=['scale', 'pca'], pca={'components': 2})
    teach(pipeline, rows[:200], labels)
    generation = pipeline.chain.generation
    answers = teach(pipeline, rows[200:], labels[200:])
    assert pipeline.chain.generation >= generation + 3
    for name in ('logistic', 'bayes'):
        assert [each[name].label for each in answers] == labels[200:].tolist()
    assert len({(each['gmm'].cluster, label) for each, label in zip(answers, labels[200:])}) == 3


def test_models_tap_the_chain_anywhere():
    models = {
        name: {'type': 'bayes', 'input': name.removeprefix('at_')}
        for name in ('at_raw', 'at_log', 'at_window', 'at_pca')
    }
    settings = {'features': ['log', 'window', 'pca'], 'window': {'seconds': 3, 'bands': 1}}
    pipeline = pipeline_of(models, **settings, pca={'components': 1})
    rows, labels = blobs(300)
    teach(pipeline, rows, labels)
    assert [len(head.model.inputs) for head in pipeline.heads] == [2, 2, 6, 1]
    assert accuracy(pipeline, 'at_raw', rows, labels) > 0.95


def test_a_learning_stage_may_come_before_a_window():
    random = np.random.default_rng(0)
    labels = np.repeat(['calm', 'rough'] * 4, 150)
    rows = 500 + random.normal(size=(1200, 2)) * np.where(labels == 'calm', 1, 4)[:, None]
    pipeline = pipeline_of(['bayes'], features=['scale', 'window'], window={'seconds': 10})
    answers = teach(pipeline, rows, labels)
    assert answers[100] == {'bayes': None}
    assert np.mean([a['bayes'].label == y for a, y in zip(answers[900:], labels[900:])]) > 0.9


def test_live_settings_keep_the_model_and_fixed_ones_are_refused():
    rows, labels = blobs(200)
    pipeline = pipeline_of(['logistic'])
    teach(pipeline, rows, labels)
    before = values(pipeline, 'logistic', rows)
    pipeline.set({'logistic.learning_rate': 0, 'logistic': {'l2': '1e-3'}})
    teach(pipeline, rows[:5], labels[::-1])
    assert values(pipeline, 'logistic', rows) == pytest.approx(before)
    with pytest.raises(RobotLearningError, match='solver is fixed'):
        pipeline.set({'logistic.solver': 'cg'})
    with pytest.raises(RobotLearningError, match='at least 0'):
        pipeline.set({'logistic.l2': -1})


def test_with_learning_off_it_scores_but_changes_no_model():
    rows, labels = blobs(400)
    pipeline = pipeline_of(['bayes', 'logistic', 'gmm'], features=['scale', 'pca'])
    teach(pipeline, rows[:200], labels)
    pipeline.set({'learning': False})
    before, scored = pipeline.predict(rows[0]), pipeline.scores()['bayes']['scored']
    teach(pipeline, rows[200:] + 50, ['new'] * 200)
    assert pipeline.predict(rows[0]) == before
    assert pipeline.scores()['bayes']['scored'] == scored + 200


@pytest.mark.parametrize(('fill', 'expected'), [('none', None), ('last', 3.0), ('zero', 0.0)])
def test_fill_repairs_missing_values(fill, expected):
    pipeline = pipeline_of({'linear': {'solver': 'rls', 'l2': 0}}, fill=fill)
    rows = blobs(50)[0]
    teach(pipeline, rows, targets=rows[:, 1])
    pipeline.predict([0.0, 3.0])
    answer = pipeline.predict([1.0, np.nan])['linear']
    assert (answer and round(answer.values[0], 4)) == expected


@pytest.mark.parametrize('name', ['svm', 'logistic'])
def test_weights_learned_on_a_narrow_spread_do_not_swell_with_it(name):
    rows, labels = blobs(1500, width=4)
    parked = np.random.default_rng(1).normal(0, 0.01, (30, 4))
    pipeline = pipeline_of([name], 4, features=['scale'])
    teach(pipeline, parked, labels)
    teach(pipeline, rows, labels)
    assert np.abs(pipeline.heads[0].model.network.weights).max() < 5
    assert accuracy(pipeline, name, *blobs(300, width=4, seed=1)) > 0.97


def test_the_quick_check_of_far_rows_agrees_with_the_taught_range_throughout():
    random, pipeline = np.random.default_rng(0), pipeline_of(['logistic'], 3, features=['scale'])
    spreads = np.repeat([[0, 1e-3, 1], [1, 1e-3, 50], [1, 5, 1]], 200, axis=0)
    found = set()
    for row in [101325, 0, -3] + spreads * random.standard_t(3, spreads.shape):
        pipeline.step(row, label='ab'[random.integers(2)])
        trainer = pipeline.trainer
        probe = row + random.normal(size=3) * 10.0 ** random.integers(-4, 3)
        far = trainer.ranges.is_far(probe, pipeline.chain.views(probe))
        assert far == (not trainer.ranges.taught.within(probe, FAR))
        found.add(far)
    assert found == {False, True}


@pytest.mark.parametrize('features', [['scale'], ['scale', 'pca']])
def test_finishing_uses_all_of_a_few_wide_samples(features):
    random = np.random.default_rng(0)
    centres, labels = random.normal(size=(6, 100)), np.repeat(np.arange(6), 5)
    rows, unseen = (centres[labels] + 0.7 * random.normal(size=(30, 100)) for _ in range(2))
    pipeline = pipeline_of({'logistic': {'solver': 'lbfgs'}}, 100, features=features)
    pipeline.step_many(rows, labels=labels)
    pipeline.finish()
    assert [stage.fitted_rows for stage in pipeline.chain.stages] == [30] * len(features)
    assert accuracy(pipeline, 'logistic', unseen, labels.astype(str)) > 0.95
