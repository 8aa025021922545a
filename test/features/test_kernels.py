import numpy as np
import pytest
from features.stage_driver import correlations, fit, names, rings, settle, stream, unexplained
from scipy.linalg import expm, fractional_matrix_power
from sklearn.cluster import KMeans
from sklearn.decomposition import KernelPCA
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import scale

from robot_learning.errors import RobotLearningError
from robot_learning.features.kernel import Kernel
from robot_learning.features.kernel_pca import KernelPca
from robot_learning.numerics import matrix_functions
from robot_learning.numerics.jobs import finish
from robot_learning.numerics.kernels import neighbour_graph, squared_distances

ROWS = np.random.default_rng(0).normal(size=(300, 3)) * [1, 100, 0.01] + [0, 101325, 5]


@pytest.mark.parametrize(
    ('settings', 'error'),
    [
        ({'components': 4096}, 0.02),
        ({'components': 4096, 'kernel': 'heat', 'width': 0.5}, 0.02),
        ({'method': 'nystroem'}, 1e-4),
    ],
)
def test_products_of_features_are_the_rbf_kernel(settings, error):
    stage = fit(Kernel, ROWS, **settings)
    features = stage.transform(ROWS)
    expected = rbf_kernel(scale(ROWS), gamma=1 / (6 * stage.width**2))
    assert np.abs(features @ features.T / features.shape[1] - expected).mean() < error


def test_landmark_features_are_plain_similarities():
    stage = fit(Kernel, ROWS, method='landmarks', components=20, scale_inputs=False)
    centre, gamma = ROWS.mean(axis=0), 0.5 / ROWS.var(axis=0).sum()
    expected = rbf_kernel(ROWS - centre, stage.landmark_map.landmarks - centre, gamma=gamma)
    np.testing.assert_allclose(stage.transform(ROWS), expected, atol=1e-9)


def test_keep_inputs_appends_them_scaled():
    stage = fit(Kernel, ROWS, components=8, keep_inputs=True)
    assert stage.outputs[8:] == names(3)
    np.testing.assert_allclose(stage.transform(ROWS)[:, 8:], scale(ROWS), atol=1e-9)


@pytest.mark.parametrize('method', ['fourier', 'landmarks', 'nystroem'])
def test_rings_become_linearly_separable(method):
    points, outer = rings(np.random.default_rng(0))
    stage = stream(Kernel(names(2), method=method, components=64), points)
    assert unexplained(stage.transform(points), outer) < 0.02


@pytest.mark.parametrize('method', ['landmarks', 'nystroem'])
@pytest.mark.parametrize('seed', range(3))
def test_heat_lets_k_means_find_the_rings(method, seed):
    points, outer = rings(np.random.default_rng(seed))
    features = fit(Kernel, points, kernel='heat', method=method, seed=seed).transform(points)
    clusters = KMeans(2, n_init=3, random_state=0).fit_predict(features)
    assert features.min() >= 0
    assert (clusters == outer).mean() in (0, 1)


def test_a_rare_regime_gets_landmarks():
    rows = np.random.default_rng(0).normal(0, 0.01, (2000, 2))
    rows[:5] += 1
    assert fit(Kernel, rows, method='landmarks', components=8).transform(rows[0]).max() > 0.5


def test_too_many_landmarks_are_refused():
    with pytest.raises(RobotLearningError, match='limit of 512 landmarks'):
        Kernel(names(2), method='nystroem', components=513)


def test_sliced_matrix_functions_match_scipy(monkeypatch):
    monkeypatch.setattr(matrix_functions, 'SLICE', 100_000)
    points = scale(ROWS[:50])
    gram, (affinity, _) = rbf_kernel(points), neighbour_graph(squared_distances(points, points), 6)
    root = finish(matrix_functions.inverse_root(gram, 1e-5))
    heat = finish(matrix_functions.heat_kernel(affinity, 20))
    expected = fractional_matrix_power(gram + 1e-5 * np.eye(50), -0.5)
    np.testing.assert_allclose(root, expected, atol=1e-5)
    np.testing.assert_allclose(heat, expm(20 * (affinity - np.eye(50))), atol=1e-4)


@pytest.mark.parametrize(('count', 'error'), [(100, 1e-4), (1000, 1e-2)])
def test_kernel_pca_matches_scikit_learn_on_new_rows(count, error):
    rows = np.random.default_rng(0).normal(size=(count + 50, 2)) * [2, 1] + 3
    taught, new = rows[:count], rows[count:]
    stage = fit(KernelPca, taught, components=3, scale_inputs=False)
    reference = KernelPCA(3, kernel='rbf', gamma=0.5 / taught.var(axis=0).sum(), random_state=0)
    expected = reference.fit(taught).transform(new)
    np.testing.assert_allclose(abs(stage.transform(new)), abs(expected), atol=error)
    np.testing.assert_allclose(stage.transform(taught).mean(axis=0), 0, atol=1e-9)


def test_kernel_pca_stays_lined_up_on_symmetric_data():
    points, outer = rings(np.random.default_rng(0), 4000)
    stage = fit(KernelPca, points[:500], components=3, landmarks=48)
    for start in range(500, 4000, 500):
        before = stage.transform(points)
        stage.observe(points[start : start + 500])
        assert correlations(before, settle(stage).transform(points)).diagonal().min() > 0.98
    assert unexplained(stage.transform(points), outer) < 0.05
