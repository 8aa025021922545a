import numpy as np
import pytest
from learning_support import blobs, fitted, names
from sklearn.linear_model import LogisticRegression, Ridge

from robot_learning.models import MODELS
from robot_learning.models.gradient import losses
from robot_learning.models.gradient.networks import Factors, Layers
from robot_learning.models.gradient.optimisers import run_round
from robot_learning.numerics.jobs import finish

SOLVERS = ['sgd', 'rls', 'batch', 'cg', 'bfgs', 'lbfgs']


def linear(width, outputs=1, **settings):
    model = MODELS['linear'](names(width), **settings)
    model.add_outputs([f'y{n}' for n in range(outputs)])
    return model


def answers(model, rows):
    return np.array([model.predict(row).values for row in rows])


def regression(count, width=3, seed=0):
    random = np.random.default_rng(seed)
    rows = random.normal(size=(count, width))
    return rows, rows @ random.normal(size=(width, 2)) + [50, -3] + random.normal(
        0, 0.3, (count, 2)
    )


@pytest.mark.parametrize('solver', SOLVERS)
def test_every_solver_reaches_the_ridge_solution_with_the_bias_spared(solver):
    rows, targets = regression(150)
    passes = 40 if solver == 'sgd' else 1
    model = linear(3, 2, solver=solver, l2=30 * passes, tolerance=1e-9)
    fitted(model, np.tile(rows, (passes, 1)), np.tile(targets, (passes, 1)))
    expected = Ridge(alpha=30).fit(rows, targets).predict(rows)
    assert np.abs(expected - Ridge(alpha=0).fit(rows, targets).predict(rows)).max() > 0.5
    assert answers(model, rows) == pytest.approx(expected, abs=0.15 if solver == 'sgd' else 1e-3)


@pytest.mark.parametrize('solver', SOLVERS)
def test_every_solver_reaches_the_logistic_solution(solver):
    rows, labels = blobs(150, spread=3)
    rows, passes = rows / 4, 40 if solver == 'sgd' else 1
    model = MODELS['logistic'](names(2), solver=solver, l2=5 * passes, rehearsal=0, tolerance=1e-9)
    fitted(model, np.tile(rows, (passes, 1)), np.tile(labels, passes))
    expected = LogisticRegression(C=1 / 5, tol=1e-10).fit(rows, labels).predict_proba(rows)
    found = answers(model, rows)[:, np.argsort(model.classes)]
    assert found == pytest.approx(expected, abs=0.04 if solver == 'sgd' else 1e-3)


def test_the_normal_equation_is_exact_after_every_sample():
    rows, targets = regression(40, width=8)
    rows[:, 1] = rows[:, 0]
    model = linear(8, 2, solver='rls', l2=0.5)
    for count in range(1, 41):
        model.learn(rows[count - 1], targets[count - 1].tolist())
        expected = Ridge(alpha=0.5).fit(rows[:count], targets[:count]).predict(rows[-1:])[0]
        assert model.predict(rows[-1]).values == pytest.approx(expected, abs=1e-6)


def test_the_normal_equation_survives_collinear_columns_without_a_penalty():
    rows, targets = regression(300)
    doubled = np.hstack([rows, rows, np.zeros((300, 1))])
    model = linear(7, 2, solver='rls', l2=0)
    for row, target in zip(doubled, targets):
        model.learn(row, target.tolist())
    expected = Ridge(alpha=1e-9).fit(rows, targets).predict(rows)
    assert answers(model, doubled) == pytest.approx(expected, abs=1e-3)


def test_forgetting_is_weighted_least_squares():
    rows, targets = regression(300)
    model = fitted(linear(3, 2, solver='rls', half_life=40), rows, targets)
    weights = 0.5 ** (np.arange(300)[::-1] / 40)
    expected = Ridge(alpha=1).fit(rows, targets, sample_weight=weights).predict(rows)
    assert answers(model, rows) == pytest.approx(expected, abs=1e-6)


def test_targets_that_are_missing_independently_are_each_exact():
    rows, targets = regression(200)
    targets[np.random.default_rng(1).random((200, 2)) < 0.3] = np.nan
    targets[:5] = [[1.0, 2.0]]
    usable = ~np.isnan(targets).all(axis=1)
    found = answers(fitted(linear(3, 2, solver='rls'), rows[usable], targets[usable]), rows)
    for column in range(2):
        known = ~np.isnan(targets[:, column])
        expected = Ridge(alpha=1).fit(rows[known], targets[known, column]).predict(rows)
        assert found[:, column] == pytest.approx(expected, abs=1e-6)


def test_the_predictive_deviation_is_the_noise_near_the_data_and_grows_far_from_it():
    model = fitted(linear(3, 2, solver='rls'), *regression(1000))
    assert model.predict(np.zeros(3)).deviations == pytest.approx([0.3, 0.3], rel=0.1)
    assert min(model.predict(np.full(3, 100.0)).deviations) > 1.2


@pytest.mark.parametrize('method', ['batch', 'cg', 'bfgs', 'lbfgs', 'newton_cg'])
def test_a_round_in_slices_is_the_same_as_one_in_a_piece_and_keeps_to_its_share(method):
    calls = []

    def cost(weights):
        calls.append(weights)
        return float(((weights - 1) ** 4).sum()), 4 * (weights - 1) ** 3

    start = np.array([3.0, -2.0, 0.0])
    whole = finish(run_round(cost, start, method, 1e-6, 1000))

    def slices():
        sliced = yield from run_round(cost, start, method, 1e-6, 2)
        assert np.array_equal(sliced.weights, whole.weights)
        yield

    calls.clear()
    for _ in slices():
        assert len(calls) <= 2
        calls.clear()
    assert whole.weights == pytest.approx(1, abs=0.2)


@pytest.mark.parametrize('loss', [losses.squared, losses.cross_entropy, losses.hinge])
@pytest.mark.parametrize('kind', ['tanh', 'relu', 'sigmoid', 'factors'])
def test_gradients_match_finite_differences(kind, loss):
    random = np.random.default_rng(0)
    network = Factors(4, 2, random) if kind == 'factors' else Layers([4, 5, 3, 0], random, kind)
    for _ in range(3):
        network.add_output(random)
    weights, rows = random.normal(size=len(network.weights)), random.normal(size=(6, 4))
    truths = random.normal(size=(6, 3)) if loss is losses.squared else random.integers(3, size=6)

    def cost(flat):
        return loss(network.forward(rows, network.split(flat))[0], truths)[1].sum()

    scores, trace = network.forward(rows, network.split(weights))
    found = network.backward(loss(scores, truths)[0], trace, network.split(weights))
    steps = 1e-6 * np.eye(len(weights))
    expected = [(cost(weights + step) - cost(weights - step)) / 2e-6 for step in steps]
    assert found == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize('kind', ['logistic', 'svm', 'mlp'])
def test_a_refit_from_a_cold_start_learns_a_small_memory_well(kind):
    rows, labels = blobs(80, classes=2, spread=0.3)
    model = MODELS[kind](names(2), **({'task': 'classify'} if kind == 'mlp' else {}))
    model.relearn(rows / 4, labels.tolist(), np.ones(80))
    assert model.settle()
    answers = [model.predict(row) for row in rows / 4]
    assert [each.label for each in answers] == labels.tolist()
    assert np.mean([each.confidence for each in answers]) > 0.85
