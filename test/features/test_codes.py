import numpy as np
import pytest
from features.stage_driver import fit, names, rings, stream, unexplained
from scipy.optimize import nnls
from sklearn.decomposition import NMF, sparse_encode

from robot_learning.errors import RobotLearningError
from robot_learning.features.coding import Dictionary, Nmf
from robot_learning.features.kernel import Kernel
from robot_learning.numerics.sparse_codes import Coder, unit_rows


@pytest.mark.parametrize('non_negative', [False, True])
def test_codes_match_the_lasso(non_negative):
    random = np.random.default_rng(0)
    atoms, rows = unit_rows(random.normal(size=(16, 12))), random.normal(size=(30, 12))
    expected = sparse_encode(rows, atoms, algorithm='lasso_cd', alpha=0.5, positive=non_negative)
    codes = Coder(atoms, 0.5, non_negative=non_negative).encode(rows)
    np.testing.assert_allclose(codes, expected, atol=0.01)


def test_codes_match_non_negative_least_squares():
    random = np.random.default_rng(0)
    atoms, rows = unit_rows(random.random((6, 20))), random.random((30, 20))
    expected = [nnls(atoms.T, row)[0] for row in rows]
    np.testing.assert_allclose(Coder(atoms, 0, non_negative=True).encode(rows), expected, atol=1e-3)


def test_dictionary_recovers_planted_atoms():
    random = np.random.default_rng(0)
    atoms = unit_rows(random.normal(size=(16, 12)))
    codes = random.normal(size=(2048, 16)) * (random.random((2048, 16)) < 0.12)
    rows = codes @ atoms + random.normal(50, 0.01, (2048, 12))
    stage = stream(Dictionary(names(12)), rows)
    assert np.abs(atoms @ stage.coder.atoms.T).max(axis=1).min() > 0.98
    assert (stage.transform(rows) != 0).mean() < 0.15


def parts(seed=0):
    random = np.random.default_rng(seed)
    atoms = unit_rows(random.random((4, 20)) ** 4)
    codes = random.exponential(size=(1024, 4)) * (random.random((1024, 4)) < 0.5)
    return atoms, codes @ atoms + 0.005 * random.random((1024, 20))


@pytest.mark.parametrize('anchors', [False, True])
@pytest.mark.parametrize('seed', range(2))
def test_nmf_recovers_planted_parts(anchors, seed):
    atoms, rows = parts(seed)
    stage = stream(Nmf(names(20), components=4, anchors=anchors), rows)
    assert (atoms @ stage.coder.atoms.T).max(axis=1).min() > 0.98
    assert stage.coder.atoms.min() >= 0 and stage.transform(rows).min() >= 0


def test_nmf_fits_as_well_as_scikit_learn():
    rows = parts()[1] + 0.2 * np.random.default_rng(1).random((1024, 20))
    stage = fit(Nmf, rows, components=4)
    error = np.linalg.norm(rows - stage.transform(rows) @ stage.coder.atoms)
    assert error < 1.02 * NMF(4, init='nndsvda', max_iter=2000).fit(rows).reconstruction_err_


def test_sparsity_makes_nmf_use_fewer_parts():
    rows = parts()[1]
    dense, sparse = (fit(Nmf, rows, components=4, sparsity=s).transform(rows) for s in (0, 0.2))
    assert (sparse > 0).mean() < 0.7 * (dense > 0).mean()


def test_negative_input_is_refused_by_name_and_not_learned():
    stage = fit(Nmf, parts()[1][:32, :3])
    bad = np.array([[1.0, -0.5, 1.0]])
    for call in (stage.observe, stage.transform):
        with pytest.raises(RobotLearningError, match=r"'c1' is -0\.5.*landmarks"):
            call(bad)
    assert stage.rows == 32


def test_nmf_behind_landmarks_separates_rings():
    points, outer = rings(np.random.default_rng(0))
    similarities = fit(Kernel, points, kernel='heat', method='landmarks').transform(points)
    assert unexplained(fit(Nmf, similarities).transform(similarities), outer) < 0.05
