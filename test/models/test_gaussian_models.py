import numpy as np
import pytest
from learning_support import accuracy, blobs, fitted, names, pipeline_of, teach
from scipy.stats import multivariate_normal, spearmanr
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture
from sklearn.naive_bayes import GaussianNB

from robot_learning.models import MODELS
from robot_learning.models.gaussian import shrinkage
from robot_learning.models.gaussian.densities import Gaussians
from robot_learning.numerics.gaussians import whitener
from robot_learning.numerics.moments import Moments
from robot_learning.saving.state import clone

pytestmark = pytest.mark.slow


def stretched_blobs(count, classes=3, spread=1.0):
    rows, labels = blobs(count, 3, classes, spread=spread)
    rows[labels == 'class0'] = rows[labels == 'class0'] @ [[1, 0.5, 0], [0, 1, 0], [0, 0.3, 1.5]]
    return rows, labels


def test_moments_keep_their_precision_and_match_numpy_with_weights():
    random = np.random.default_rng(0)
    rows, weights = [101325, 1.7e9] + 0.01 * random.normal(size=(500, 2)), random.random(500)
    moments = Moments(2, full=True)
    for block in np.array_split(np.arange(500), 37):
        moments.add(rows[block], weights[block])
    expected = np.cov((rows - rows[0]).T, aweights=weights, bias=True)
    assert moments.covariance == pytest.approx(expected, rel=1e-3)


def test_densities_match_scipy():
    rows, covariance = blobs(5)[0], np.array([[2.0, 0.7], [0.7, 1.0]])
    gaussians = Gaussians(np.ones((1, 2)), [whitener(covariance)], np.ones(1))
    expected = multivariate_normal([1, 1], covariance).logpdf(rows)
    assert gaussians.log_joint(rows)[:, 0] == pytest.approx(expected)
    assert gaussians.scores(rows[0]) == pytest.approx(expected[:1])


@pytest.mark.parametrize(
    ('settings', 'reference'),
    [
        ({'covariance': 'diagonal', 'shrinkage': 0}, GaussianNB()),
        ({'shrinkage': 0}, QuadraticDiscriminantAnalysis()),
        ({'shrinkage': 1}, LinearDiscriminantAnalysis()),
    ],
)
def test_bayes_matches_scikit_learn(settings, reference):
    rows, labels = stretched_blobs(900, spread=3)
    model = fitted(MODELS['bayes'](names(3), priors='counts', **settings), rows, labels)
    found = np.array([model.predict(row).values for row in rows])[:, np.argsort(model.classes)]
    assert found == pytest.approx(reference.fit(rows, labels).predict_proba(rows), abs=0.005)


def test_automatic_shrinkage_suits_both_few_samples_and_many():
    models = {'bayes': {}, 'own': {'type': 'bayes', 'shrinkage': 0}}
    models['pooled'] = {'type': 'bayes', 'shrinkage': 1}
    rows, labels = blobs(400, 20, spread=4)
    few = pipeline_of(models, 20)
    teach(few, rows[:70], labels)
    scores = {name: accuracy(few, name, rows[70:], labels[70:]) for name in models}
    assert scores['bayes'] > max(scores['own'] + 0.1, scores['pooled'] - 0.03)

    labels = np.tile(['calm', 'rough'], 500)
    rows = np.random.default_rng(0).normal(size=(1000, 3)) * np.tile([[1], [5]], (500, 1))
    many = pipeline_of(models, 3)
    teach(many, rows[:700], labels)
    scores = {name: accuracy(many, name, rows[700:], labels[700:]) for name in models}
    assert scores['bayes'] > max(scores['own'] - 0.03, scores['pooled'] + 0.3)


def test_a_mixture_for_each_class_learns_classes_that_interleave():
    random = np.random.default_rng(0)
    places = random.integers(6, size=1200)
    rows = np.column_stack([6.0 * places, np.zeros(1200)]) + random.normal(size=(1200, 2))
    labels = (places % 2).astype(str)
    pipeline = pipeline_of({'bayes': {}, 'mixed': {'type': 'bayes', 'components': 3}})
    teach(pipeline, rows[:1000], labels)
    assert accuracy(pipeline, 'mixed', rows[1000:], labels[1000:]) > 0.97
    assert accuracy(pipeline, 'bayes', rows[1000:], labels[1000:]) < 0.75


def test_unlabelled_samples_help_when_asked_for_and_are_ignored_otherwise():
    rows, labels = blobs(2500, 12, spread=3.5)
    pipeline = pipeline_of({'bayes': {}, 'em': {'type': 'bayes', 'unlabelled': True}}, 12)
    teach(pipeline, rows[:2000], [*labels[:15], *[None] * 1985])
    plain, em = (accuracy(pipeline, name, rows[2000:], labels[2000:]) for name in ('bayes', 'em'))
    assert em > plain + 0.02
    assert sum(m.weight for m in pipeline.heads[0].model.mixtures.values()) <= 15


@pytest.mark.parametrize('half_life', [0, 50])
def test_unlabelled_samples_never_outweigh_the_labels(half_life):
    rows, labels = blobs(3000, 4)
    plain = {'half_life': half_life}
    pipeline = pipeline_of(
        {'bayes': plain, 'em': {**plain, 'type': 'bayes', 'unlabelled': True}}, 4
    )
    teach(pipeline, rows, [None if number % 50 else name for number, name in enumerate(labels)])
    for head in pipeline.heads:
        head.model.settle()
    labelled, both = (head.model.mixtures for head in pipeline.heads)
    for name, mixture in labelled.items():
        assert 1.5 * mixture.weight < both[name].weight <= 2 * mixture.weight


@pytest.mark.parametrize('one_after_another', [False, True])
@pytest.mark.parametrize('covariance', ['full', 'diagonal'])
def test_the_mixture_is_close_to_batch_em_on_held_out_rows(covariance, one_after_another):
    rows, labels = stretched_blobs(2500, classes=4, spread=0.8)
    taught = rows[np.argsort(labels[:2000], kind='stable')] if one_after_another else rows[:2000]
    model = fitted(MODELS['gmm'](names(3), covariance=covariance), taught)
    found = -np.mean([model.predict(row).surprise for row in rows[2000:]])
    batch = GaussianMixture(4, covariance_type=covariance[:4], n_init=3, random_state=0)
    assert found > batch.fit(taught).score(rows[2000:]) - 0.08


@pytest.mark.parametrize('classes', [1, 3, 5])
def test_the_number_of_components_is_chosen_from_the_data(classes):
    rows, _ = blobs(1500, classes=classes, spread=0.4)
    model = fitted(MODELS['gmm'](names(2), components=8, choose_components=True), rows)
    assert len(model.predict(rows[0]).names) == classes


def test_a_dead_component_is_reseeded():
    rows, labels = blobs(2500, spread=0.5)
    model = fitted(MODELS['gmm'](names(2), components=3), rows[:500])
    dead = model.mixture.parts[0]
    dead.mean += 1000
    dead.fade(1e-12)
    fitted(model, rows[500:])
    assert adjusted_rand_score(labels, [model.predict(row).cluster for row in rows]) > 0.98


def test_k_means_finds_the_centres_of_scikit_learn():
    rows, _ = blobs(1500, classes=4)
    model = fitted(MODELS['kmeans'](names(2)), rows)
    for centre in KMeans(4, n_init=3, random_state=0).fit(rows).cluster_centers_:
        assert np.linalg.norm(model.mixture.densities.means - centre, axis=1).min() < 0.1


def two_causes(count):
    random = np.random.default_rng(0)
    rows = random.normal(size=(count, 2)) @ random.normal(size=(2, 6))
    return (rows + 0.05 * random.normal(size=rows.shape)) * [1, 10, 100, 1, 1, 1] + 500


def test_ppca_ranks_samples_by_the_likelihood_of_scikit_learn():
    rows = two_causes(600)
    model = fitted(MODELS['ppca'](names(6), components=2), rows)
    standard = (rows - rows.mean(axis=0)) / rows.std(axis=0)
    expected = -PCA(2).fit(standard).score_samples(standard)
    assert spearmanr([model.predict(row).surprise for row in rows], expected)[0] > 0.9999


def test_ppca_fills_in_a_dropped_sensor_while_the_other_models_fall_silent():
    rows, pipeline = two_causes(600), pipeline_of(['ppca', 'gmm'], 6)
    teach(pipeline, rows[:500])
    for row in rows[500:]:
        answers = pipeline.step([*row[:2], np.nan, *row[3:]])
        assert answers['ppca'].values == pytest.approx(row, abs=0.3 * rows[:, 2].std())
        assert answers['gmm'] is None


def test_a_wide_fit_in_slices_equals_one_in_a_piece(monkeypatch):
    rows, labels = blobs(200, 30)
    whole = fitted(MODELS['bayes'](names(30)), rows, labels)
    monkeypatch.setattr(shrinkage, 'WIDE_OPERATIONS', 4000)
    sliced = fitted(MODELS['bayes'](names(30)), rows, labels)
    assert sliced.densities.whiteners == pytest.approx(whole.densities.whiteners)


def test_rows_that_come_during_a_fit_are_learned_also_by_a_copy(monkeypatch):
    monkeypatch.setattr(shrinkage, 'SLICE_OPERATIONS', 1)
    rows, labels = blobs(40)
    whole, copied, waited = MODELS['bayes'](names(2)), MODELS['bayes'](names(2)), 0
    for row, label in zip(rows, labels.tolist()):
        whole.learn(row, label)
        copied.learn(row, label)
        copied, waited = clone(copied), waited + len(copied.held)
        assert copied.predict(row) == whole.predict(row)
    assert waited
    assert sum(mixture.weight for mixture in fitted(copied, []).mixtures.values()) == 40
