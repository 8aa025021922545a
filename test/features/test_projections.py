import numpy as np
import pytest
from features.stage_driver import correlations, fit, names, settle, stream
from scipy.stats import ortho_group
from sklearn.decomposition import PCA, FastICA, SparsePCA

from robot_learning.features.ica import Ica
from robot_learning.features.projection import Pca, SparsePca


@pytest.mark.parametrize('width', [6, 150])
def test_pca_matches_scikit_learn(width):
    random = np.random.default_rng(0)
    spread = 0.6 ** np.arange(width) + 0.01
    rows = 100 + (random.normal(size=(1000, width)) * spread) @ ortho_group.rvs(width, 1, 0)
    stage, reference = fit(Pca, rows, components=3), PCA(3, svd_solver='full').fit(rows)
    np.testing.assert_allclose(
        abs(stage.transform(rows)), abs(reference.transform(rows)), atol=1e-7
    )
    np.testing.assert_allclose(stage.variances, reference.explained_variance_ * 0.999)


def test_streamed_pca_reaches_the_batch_axes():
    rows = np.random.default_rng(0).normal(size=(4096, 5)) * [1, 16, 2, 8, 4]
    stage = stream(Pca(names(5), components=3), rows, block=8)
    cosines = PCA(3).fit(rows).components_ @ stage.axes
    assert np.abs(cosines).max(axis=1).min() > 0.9999


def test_one_sample_does_not_give_three_components():
    assert not stream(Pca(names(3), components=3), np.ones((1, 3))).ready


def test_components_are_clipped_to_the_width():
    assert Pca(names(2), components=50).outputs == ['pca[0]', 'pca[1]']


@pytest.mark.parametrize('components', [1, 2, 3])
def test_axes_of_equal_variance_neither_flip_nor_swap(components):
    random = np.random.default_rng(0)
    stage, history = Pca(names(4), components=components, half_life=300), []
    for _ in range(40):
        stage.observe(random.normal(size=(200, 4)) * [3, 3, 1, 0.3])
        history.append(settle(stage).axes)
    assert np.einsum('tij,tij->tj', history[1:], history[:-1]).min() > 0.99


def test_axes_keep_their_places_when_variances_cross():
    random = np.random.default_rng(0)
    stage = fit(Pca, random.normal(size=(500, 2)) * [2, 1])
    before = stage.axes
    stream(stage, random.normal(size=(2000, 2)) * [2, 6])
    assert (before * stage.axes).sum(axis=0).min() > 0.98
    assert stage.variances[1] > stage.variances[0]


def test_pca_is_stale_when_only_the_correlation_changes():
    signal = np.random.default_rng(0).normal(size=(5000, 1))
    stage = fit(Pca, signal * [1, 1], components=1, half_life=200)
    stage.observe(signal[:1000] * [1, 1])
    assert not stage.stale()
    stream(stage, signal[:1000] * [1, -1])
    assert abs(stage.axes[:, 0] @ [1, -1]) == pytest.approx(np.sqrt(2), abs=0.01)


def planted_groups(strengths):
    random = np.random.default_rng(0)
    loadings = np.zeros((2, 10))
    loadings[0, [1, 2, 3]], loadings[1, [6, 8, 9]] = [1, -1, 1], [1, 1, 1]
    return (random.normal(size=(1024, 2)) * strengths) @ loadings + random.normal(
        0, 0.3, (1024, 10)
    )


@pytest.mark.parametrize('strengths', [(3, 1), (2, 2)])
def test_sparse_pca_names_the_planted_sensors(strengths):
    stage = stream(SparsePca(names(10), components=2), planted_groups(strengths))
    assert {name.split(':')[1] for name in stage.outputs} == {'c1+c2+c3', 'c6+c8+c9'}


def test_sparse_pca_matches_scikit_learn():
    rows = planted_groups((3, 1))
    reference = SparsePCA(2, alpha=3, random_state=0).fit(rows).components_
    np.testing.assert_allclose(
        abs(fit(SparsePca, rows, components=2).axes.T), abs(reference), atol=0.01
    )


def test_sparse_pca_without_sparsity_is_pca():
    rows = planted_groups((3, 1))
    stage = fit(SparsePca, rows, components=2, sparsity=0)
    np.testing.assert_allclose(abs(stage.axes.T), abs(PCA(2).fit(rows).components_), atol=1e-6)
    assert stage.outputs[0].endswith('+6_more')


def motors(count):
    random, time = np.random.default_rng(0), np.arange(count) / 200
    sources = np.column_stack(
        (np.sin(71 * time), np.sign(np.sin(29 * time)), random.laplace(size=count))
    )
    return sources, sources @ random.normal(size=(3, 5)) * [1, 1000, 1, 0.001, 1] + 9.81


def test_ica_separates_motors_and_keeps_them_in_place():
    sources, rows = motors(8192)
    stage = stream(Ica(names(5), components=3), rows[:1024])
    early = correlations(stage.transform(rows), sources)
    outputs = stream(stage, rows[1024:]).transform(rows)
    assert np.abs(correlations(outputs, sources)).max(axis=0).min() > 0.99
    np.testing.assert_allclose(correlations(outputs, sources), early, atol=0.15)
    np.testing.assert_allclose(outputs.std(axis=0), 1, atol=0.05)


def test_ica_matches_scikit_learn():
    _, rows = motors(2000)
    expected = FastICA(3, whiten='unit-variance', tol=1e-8, random_state=0).fit_transform(rows)
    outputs = fit(Ica, rows, components=3).transform(rows)
    assert np.abs(correlations(outputs, expected)).max(axis=0).min() > 0.9999


def test_ica_separates_motors_after_a_long_stop():
    sources, rows = motors(2048)
    stage = stream(stream(Ica(names(5), components=3), np.full((20_000, 5), 9.81), 1000), rows)
    assert np.abs(correlations(stage.transform(rows), sources)).max(axis=0).min() > 0.99
