"""The checks that every registered model must pass."""

import json

import numpy as np
import pytest
from learning_support import blobs, names

from robot_learning.models import MODELS
from robot_learning.models.base import Background, BlockModel, Refittable, Rescalable, StreamModel
from robot_learning.saving import model_file
from robot_learning.saving.state import clone

EITHER_TASK = ('mlp', 'factorization_machine', 'trees', 'gaussian_process', 'auto')
VARIANTS = [
    *((name, {}) for name in MODELS if name not in EITHER_TASK),
    *((name, {'task': t}) for name in EITHER_TASK for t in ('classify', 'regress')),
    *((name, {'solver': s}) for name in ('linear', 'logistic') for s in ('rls', 'lbfgs', 'batch')),
    ('mlp', {'task': 'classify', 'solver': 'cg', 'hidden': [4]}),
    ('logistic', {'rehearsal': 0}),
    ('svm', {'rehearsal': 0}),
    ('linear', {'rehearsal': 4}),
    ('bayes', {'covariance': 'diagonal'}),
    ('bayes', {'shrinkage': 1}),
    ('bayes', {'components': 2}),
    ('gmm', {'covariance': 'diagonal', 'choose_components': True}),
]
ROWS, LABELS = blobs(120, width=3)
ROWS /= 3


@pytest.fixture(
    params=VARIANTS, ids=lambda variant: '-'.join(map(str, [variant[0], *variant[1].values()]))
)
def make(request):
    def build(seed=0):
        name, settings = request.param
        model = MODELS[name](names(3), seed=seed, **settings)
        if model.task == 'regress':
            model.add_outputs(['sum', 'first'])
        return model

    return build


def learn(model, span):
    """Predict, then learn, as the pipeline does. Return the answers."""
    if isinstance(model, StreamModel):
        return follow(model, span)
    answers = []
    for n in span:
        row = ROWS[n].copy()
        truths = {'classify': str(LABELS[n]), 'regress': [float(row.sum()), float(row[0])]}
        answers.append(model.predict(row))
        model.learn(row, truths.get(model.task))
        if isinstance(model, Background):
            model.advance()
        assert np.array_equal(row, ROWS[n])
        row[:] = np.nan  # A model that kept the caller's array would now be spoilt.
    return answers


def follow(model, span):
    """The same for a model that follows the stream. At the start it is taught enough to arm."""

    def step(time, row, label):
        answer = model.follow(float(time), row := row.copy(), True)
        model.learn_at(float(time), row, label, answer)
        model.advance()
        row[:] = np.nan
        return answer

    if span.start == 0:
        for time, row in enumerate(np.random.default_rng(0).normal(size=(250, 3))):
            step(time, row, None)
        model.freeze()
    model.clear_stream()
    answers = [step(n, ROWS[n], 'knock' if n % 30 > 24 else None) for n in span]
    assert answers[-1].health > 0
    return answers


def predict(model, row):
    if isinstance(model, StreamModel):
        return model.follow(50.0, row, True)
    return model.predict(row)


def state(model):
    document, arrays = model_file.snapshot(model)
    return json.dumps(document), [array.tobytes() for array in arrays]


def test_the_suite_covers_every_model():
    assert len(MODELS) == 13
    assert {name for name, _ in VARIANTS} == set(MODELS)


def test_an_untrained_model_says_that_it_has_no_answer(make):
    model = make()
    answer = predict(model, ROWS[0])
    if isinstance(model, StreamModel):
        assert not (model.armed or answer.evidence.judged)
    else:
        assert answer is None


def test_answers_are_finite_and_predicting_changes_nothing(make):
    model = make()
    learn(model, range(50))
    before = state(model)
    answer = predict(model, ROWS[-1])
    assert state(model) == before
    assert np.isfinite(answer.values).all()
    assert all(type(value) is float for value in answer.values)
    assert len(answer.names) == len(answer.values)
    if answer.label is not None or answer.cluster is not None:
        assert sum(answer.values) == pytest.approx(1)


def test_a_block_is_answered_as_its_rows_are(make):
    model = make()
    if not isinstance(model, BlockModel):
        return
    for span in (range(0), range(60)):
        learn(model, span)
        found = model.answer(ROWS[60:], np.arange(60.0)).predictions()
        assert found == list(map(model.predict, ROWS[60:]))


def test_seeds_repeat_and_a_saved_model_carries_on_alike(make):
    unbroken, halted = make(seed=3), make(seed=3)
    whole = learn(unbroken, range(41)) + learn(unbroken, range(41, 70))
    assert learn(halted, range(41)) == whole[:41]
    assert learn(clone(halted), range(41, 70)) == whole[41:]


def test_a_model_that_has_settled_stays_so(make):
    """Otherwise two that are refitted together would never be ready at the same moment."""
    model = make()
    if isinstance(model, Refittable):
        learn(model, range(20))
        for _ in range(2):
            while not model.settle():
                pass
        before = state(model)
        assert model.settle()
        assert state(model) == before


def test_following_a_change_of_scale_keeps_the_answers(make):
    model = make()
    if not isinstance(model, Rescalable):
        assert type(model).__name__ in ('FactorizationMachine', 'FaultDetector')
        return
    learn(model, range(100))
    gain, offset = np.array([0.8, 1.0, 1.25]), np.array([0.5, -1.0, 0.0])
    before = model.predict(ROWS[-1]).values
    model.reexpress(gain, offset)
    after = model.predict(gain * ROWS[-1] + offset).values
    if model.accepts_missing:
        after = (np.array(after) - offset) / gain
    # The L2 penalty and k-means' distances are in the new units, so those move a little.
    assert after == pytest.approx(before, abs=0.03)


def test_every_setting_is_described(make):
    assert all(setting.help.endswith('.') for setting in make().declared().values())
