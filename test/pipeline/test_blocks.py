"""However rows are cut into blocks, the answers and all that is learned are the same."""

import copy

import numpy as np
import pytest
from learning_support import EVERY_MODEL, blobs, pipeline_of, state

from robot_learning.pipeline.tally import Tally

pytestmark = pytest.mark.slow
PATIENT = {name: EVERY_MODEL[name] for name in ('logistic', 'naive', 'linear')}
WATCHFUL = {
    'bayes': {'steady': True, 'unknown_quantile': 0.99, 'ask_per_minute': 5},
    'gmm': {'alarm': True, 'alarm_after': 2, 'alarm_quantile': 0.99, 'alarm_hold': 0.05},
}
CASES = {
    'plain': (PATIENT, {}),
    'filled': ({'svm': {}, 'linear': {}}, {'features': ['scale', 'pca'], 'fill': 'last'}),
    'deciding': (WATCHFUL, {}),
    'deciding by the block': (
        {
            'bayes': {'steady': True, 'unknown_quantile': 0.9, 'map': ['class1=1', 'unknown=2']},
            'linear': {'output_max': 1},
            'logistic': {'ask_per_minute': 60, 'ask_below': 0.999},
            'kmeans': {},
            'ppca': {},
        },
        {},
    ),
    'looking back': (
        {'bayes': {}, 'kmeans': {'input': 'raw'}},
        {
            'features': ['scale', 'lags', 'window'],
            'window': {'seconds': 0.04, 'every': 0.02, 'bands': 1},
        },
    ),
}


def troubled_stream(random, count=2500):
    """Return a stream with gaps, glitches, missing values and a new class."""
    rows, labels = blobs(count, 3, seed=random.integers(100))
    targets, labels = rows @ [1, -1, 0.5] + random.normal(size=count), labels.astype(object)
    for value in (np.nan, 1e300, 65535, 40):
        rows[random.integers(count, size=3), random.integers(3)] = value
        targets[random.integers(count, size=2)] = value
    labels[random.random(count) < 0.1] = None
    labels[1900:1940], rows[1900:1940] = 'late', rows[1900:1940] + 5
    steps = np.where(random.random(count) < 0.001, 3.0, 0.005)
    return rows, labels, targets, steps.cumsum()


@pytest.mark.parametrize(('seed', 'case'), list(enumerate(CASES)))
def test_any_cutting_gives_the_same_answers_and_the_same_model(seed, case):
    random, (models, settings) = np.random.default_rng(seed), CASES[case]
    rows, labels, targets, times = troubled_stream(random)
    single, cut = (pipeline_of(models, 3, **settings) for _ in range(2))
    tallies = Tally(), Tally()
    single.stream.count_into(tallies[0])
    cut.stream.count_into(tallies[1])
    ends = sorted({*random.integers(len(rows), size=9).tolist(), 1500, 1700, 2200, len(rows)})
    for start, end in zip([0, *ends], ends):
        part = slice(start, end)
        if start == 2200:
            single.set({'learning': False})
            cut.set({'learning': False})
        if 1500 <= start < 1700:
            expected = [single.predict(x, time=time) for x, time in zip(rows[part], times[part])]
            found = cut.predict_many(rows[part], times=times[part])
        else:
            expected = [
                single.step(rows[n], label=labels[n], targets=[targets[n]], time=times[n])
                for n in range(start, end)
            ]
            truths = {'labels': labels[part], 'targets': targets[part]}
            found = cut.step_many(rows[part], times=times[part], **truths)
        # As text, since a regressor's errors may be NaN.
        assert repr(found) == repr(expected)
    assert single.samples_learned > 200
    assert state(cut) == state(single)
    assert tallies[1].summary() == tallies[0].summary()
    assert (cut.far_inputs(), cut.wild_values()) == (single.far_inputs(), single.wild_values())


def test_many_answers_serve_as_a_list_and_as_columns():
    (rows, labels), pipeline = blobs(300), pipeline_of(['bayes'])
    pipeline.step_many(rows, labels=labels)
    rows[5] = np.nan
    expected = [pipeline.predict(x) for x in rows]
    found = pipeline.predict_many(rows)
    rows[:] = 0
    assert found.columns['bayes']['label'] == [a['bayes'] and a['bayes'].label for a in expected]
    assert copy.copy(found) == expected == copy.deepcopy(found)
    assert (len(found), found[-1], found[3:7]) == (300, expected[-1], expected[3:7])
    assert expected[:2] + found == [*expected[:2], *found]
    assert pipeline.predict_many([]) == pipeline.step_many(np.zeros((0, 2))) == []


def test_teaching_that_nobody_scores_gives_no_answers_and_the_same_model():
    rows, labels = blobs(900)
    scored, unscored = (pipeline_of(['logistic', 'gmm']) for _ in range(2))
    scored.step_many(rows, labels=labels)
    unscored.want_answers(False)
    assert set(unscored.step_many(rows, labels=labels).columns['logistic']['label']) == {None}
    unscored.want_answers(True)
    assert unscored.predict_many(rows) == scored.predict_many(rows)
