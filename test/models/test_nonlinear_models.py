from itertools import combinations

import numpy as np
import pytest
from learning_support import accuracy, blobs, fitted, names, pipeline_of, rings, teach, values
from sklearn.metrics import adjusted_rand_score
from sklearn.svm import LinearSVC

from robot_learning.models import MODELS

pytestmark = pytest.mark.slow

CORNERS = np.array([[0.0, 0.0], [0.0, 1.0], [1.0, 0.0], [1.0, 1.0]])
GATES = {'and': [0, 0, 0, 1], 'or': [0, 1, 1, 1], 'nor': [1, 0, 0, 0], 'xnor': [1, 0, 0, 1]}


@pytest.mark.parametrize('gate', GATES)
def test_a_sigmoid_network_learns_the_logic_gates(gate):
    pipeline = pipeline_of({'mlp': {'activation': 'sigmoid', 'hidden': [4], 'learning_rate': 0.05}})
    teach(pipeline, np.tile(CORNERS, (100, 1)), GATES[gate] * 100)
    assert accuracy(pipeline, 'mlp', CORNERS, map(str, GATES[gate])) == 1


def test_hand_set_weights_give_the_logic_gates():
    model = MODELS['mlp'](names(2), task='regress', activation='sigmoid', hidden=[3, 4])
    model.add_outputs(list(GATES))
    model.learn(CORNERS[0], [0.0] * 4)
    and_or_nor = np.array([[20, 20], [20, 20], [-20, -20]]), np.array([-30, -10, 10])
    # Pass the three on, and add XNOR = AND or NOR.
    with_xnor = 20 * np.vstack([np.eye(3), [1, 0, 1]]), np.full(4, -10)
    model.network.set_arrays([*and_or_nor, *with_xnor, np.eye(4), np.zeros(4)])
    found = np.array([model.predict(corner).values for corner in CORNERS])
    assert pytest.approx(np.array(list(GATES.values())), abs=1e-3) == found.T


def test_random_restarts_leave_a_poor_optimum():
    def learned(restarts):
        settings = {'solver': 'lbfgs', 'hidden': [3], 'l2': 0.01, 'restarts': restarts}
        model = MODELS['mlp'](names(2), task='classify', **settings)
        labels = np.array(list(map(str, GATES['xnor'])))
        fitted(model, np.tile(2 * CORNERS - 1, (4, 1)), np.tile(labels, 4))
        # With every weight at 0 there is no gradient to follow.
        model.network.weights[:], model.restarted_at = 0, 0
        model.settings_changed()
        fitted(model, [])
        return [model.predict(2 * corner - 1).label for corner in CORNERS] == labels.tolist()

    assert learned(restarts=3)
    assert not learned(restarts=0)


def test_a_network_learns_a_curve_in_its_own_units():
    rows = np.random.default_rng(0).uniform(-3, 3, (1700, 1))
    targets = 1000 + 200 * np.sin(rows[:, 0])
    pipeline = pipeline_of({'mlp': {'task': 'regress'}}, 1)
    teach(pipeline, rows[:1500], targets=targets)
    assert np.abs(values(pipeline, 'mlp', rows[1500:])[:, 0] - targets[1500:]).mean() < 15


def test_a_factorization_machine_finds_planted_interactions():
    random = np.random.default_rng(0)
    rows, factors = random.normal(size=(1700, 6)), random.normal(size=(6, 2))
    pairs = combinations(range(6), 2)
    targets = rows[:, 0] + sum(factors[i] @ factors[j] * rows[:, i] * rows[:, j] for i, j in pairs)
    pipeline = pipeline_of({'factorization_machine': {'task': 'regress'}, 'linear': {}}, 6)
    teach(pipeline, rows[:1500], targets=targets)
    machine, line = (
        np.std(values(pipeline, name, rows[1500:])[:, 0] - targets[1500:]) / targets.std()
        for name in ('factorization_machine', 'linear')
    )
    assert machine < 0.1 < 0.7 < line


def test_the_svm_agrees_with_liblinear_and_its_probabilities_are_calibrated():
    rows, labels = blobs(3000, spread=3)
    pipeline = pipeline_of(['svm'])
    teach(pipeline, rows[:2000], labels)
    reference = LinearSVC(multi_class='crammer_singer', C=0.01).fit(rows[:2000], labels[:2000])
    assert accuracy(pipeline, 'svm', rows[2000:], reference.predict(rows[2000:])) > 0.93
    confidence = values(pipeline, 'svm', rows[2000:]).max(axis=1).mean()
    assert confidence == pytest.approx(
        accuracy(pipeline, 'svm', rows[2000:], labels[2000:]), abs=0.04
    )


def test_a_kernel_svm_separates_two_rings_where_a_linear_one_cannot():
    rows, labels = rings(800)
    models = {'svm': {}, 'straight': {'type': 'svm', 'input': 'raw'}}
    pipeline = pipeline_of(models, features=['kernel'], kernel={'components': 64})
    teach(pipeline, rows[:600], labels)
    assert accuracy(pipeline, 'svm', rows[600:], labels[600:]) > 0.98
    assert accuracy(pipeline, 'straight', rows[600:], labels[600:]) < 0.8


@pytest.mark.parametrize('seed', range(2))
def test_kernel_k_means_separates_two_rings(seed):
    rows, labels = rings(1400, seed)
    kernel = {'kernel': 'heat', 'method': 'landmarks'}
    pipeline = pipeline_of({'kmeans': {'components': 2}}, features=['kernel'], kernel=kernel)
    teach(pipeline, rows[:1200])
    clusters = [pipeline.predict(row)['kmeans'].cluster for row in rows[1200:]]
    assert adjusted_rand_score(labels[1200:], clusters) > 0.95


def test_a_batch_network_that_met_one_class_first_is_not_left_stuck(shared_data):
    """The penalty takes its weights to 0 meanwhile, and each new scale interrupts a restart."""
    table = np.loadtxt(shared_data / 'tables' / 'wall_following.csv', str, delimiter=',')[1:300]
    rows, labels = table[:, :24].astype(float), table[:, 24]
    pipeline = pipeline_of({'mlp': {'solver': 'lbfgs'}}, width=24, targets=[])
    pipeline.step_many(rows, labels=labels)
    assert accuracy(pipeline, 'mlp', rows, labels) > 0.7
