"""Probabilities and deviations mean what they say, on drives that were not taught."""

import numpy as np
import pytest
from learning_support import pipeline_of
from scipy.signal import lfilter

from robot_learning import Pipeline
from robot_learning.fleet.merging import merge
from robot_learning.pipeline.calibration import Calibrator
from robot_learning.scores.labels import Calibration

WIDTH = 12
RLS = {'linear': {'solver': 'rls'}}
KINDS = [{}, {'covariance': 'diagonal'}, {'shrinkage': 1}, {'components': 2}]


def wandering(random, shape, likeness):
    """Noise of unit size, in which each row is much like the one before."""
    return lfilter([(1 - likeness**2) ** 0.5], [1, -likeness], random.normal(size=shape), axis=0)


def drive(seed, count=500):
    """Three surfaces in turn. The sensors repeat each other, and bumps give them heavy tails."""
    random, fixed = np.random.default_rng(seed), np.random.default_rng(0)
    centres, mixing = 1.1 * fixed.normal(size=(3, 4)), fixed.normal(size=(4, WIDTH))
    numbers = np.arange(3).repeat(count)
    shaking = wandering(random, (3 * count, 4), 0.5) * random.lognormal(0, 0.6, (3 * count, 1))
    noise = random.normal(size=(3 * count, WIDTH)) * random.lognormal(-2, 0.8, (3 * count, 1))
    return (centres[numbers] + shaking) @ mixing + noise, [f'surface{n}' for n in numbers]


def motion(seed, count=600, likeness=0.98):
    """A torque that is not quite linear in the joints, which move slowly."""
    random = np.random.default_rng(seed)
    rows = wandering(random, (count, WIDTH), likeness)
    torque = rows.sum(axis=1) + np.sin(2 * rows).sum(axis=1) + 0.1 * random.normal(size=count)
    return rows, torque[:, None]


def classifier(seed=1, **settings):
    pipeline, (rows, labels) = pipeline_of({'bayes': settings}, WIDTH, targets=[]), drive(seed)
    pipeline.step_many(rows, labels=labels)
    pipeline.set({'learning': False})
    return pipeline


def regressor(rows, targets):
    pipeline = pipeline_of(RLS, WIDTH, label='')
    pipeline.step_many(rows, targets=targets)
    pipeline.set({'learning': False})
    return pipeline


def answers(pipeline, rows):
    return [next(iter(each.values())) for each in pipeline.predict_many(rows)]


def calibration_error(pipeline):
    rows, labels = drive(9, 1000)
    told, calibration = answers(pipeline, rows), Calibration()
    calibration.add([each.confidence for each in told], [each.label for each in told], labels)
    return calibration.summary()['error']


def misses(pipeline, rows, targets):
    """Return each error in its own deviations."""
    told = answers(pipeline, rows)
    return np.abs([each.values for each in told] - targets) / [each.deviations for each in told]


@pytest.mark.parametrize('settings', KINDS, ids=str)
def test_bayes_is_as_sure_as_it_is_right_and_keeps_its_labels(settings, monkeypatch):
    honest = classifier(**settings)
    monkeypatch.setattr(Calibrator, 'begin', lambda *arguments: None)
    plain, rows = classifier(**settings), drive(9, 100)[0]
    assert calibration_error(honest) < 0.05
    assert calibration_error(plain) > calibration_error(honest)
    for each in (honest, plain):
        each.set({'bayes.steady': True})
    labels = [[(p.label, p.steady_label) for p in answers(each, rows)] for each in (honest, plain)]
    assert labels[0] == labels[1]


def test_two_deviations_cover_new_motions_and_the_values_stay(monkeypatch):
    rows, targets = map(np.concatenate, zip(*(motion(seed, 200) for seed in range(2, 10))))
    honest = regressor(*motion(1))
    monkeypatch.setattr(Calibrator, 'begin', lambda *arguments: None)
    plain = regressor(*motion(1))
    assert np.mean(misses(plain, rows, targets) < 2) < 0.85
    assert np.mean(misses(honest, rows, targets) < 2) > 0.9
    # A normal error has 0.67.
    assert np.median(misses(honest, rows, targets)) > 0.3
    assert [p.values for p in answers(honest, rows)] == [p.values for p in answers(plain, rows)]


def test_independent_noise_keeps_its_deviation():
    random = np.random.default_rng(0)
    rows = random.normal(size=(1600, WIDTH))
    targets = rows.sum(axis=1, keepdims=True) + 0.3 * random.normal(size=(1600, 1))
    told = answers(regressor(rows[:1500], targets[:1500]), rows[1500:])
    assert np.mean([each.deviations for each in told]) == pytest.approx(0.3, rel=0.15)


def test_a_merged_model_is_calibrated_on_all_that_it_knows():
    rows, labels = drive(1)
    parts = [pipeline_of(['bayes'], WIDTH, targets=[]) for _ in range(3)]
    for number, part in enumerate(parts):
        # With one class each, none of them could calibrate.
        part.step_many(rows[500 * number :][:500], labels=labels[500 * number :][:500])
    merged, _ = merge(dict(zip('abc', parts)))
    assert calibration_error(merged) < 0.05


def test_a_file_saved_in_a_trial_goes_on_alike(tmp_path):
    (rows, labels), whole = drive(1, 40), pipeline_of(['bayes'], WIDTH, targets=[])
    order = iter(np.random.default_rng(0).permutation(len(rows)))
    while not (whole.trainer.calibrator.trial and whole.trainer.calibrator.trial.slices > 2):
        whole.step(rows[n := next(order)], label=labels[n])
    whole.save(tmp_path / 'model.npz')
    loaded = Pipeline.load(tmp_path / 'model.npz')
    for n in order:
        assert loaded.step(rows[n], label=labels[n]) == whole.step(rows[n], label=labels[n])
    assert loaded.heads[0].model.tempering is not None
