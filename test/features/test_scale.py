import numpy as np
import pytest
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from robot_learning.features.scale import Scale
from robot_learning.saving.state import clone

ROWS = np.random.default_rng(0).normal([101325, 3, 7], [0.01, 50, 0], size=(200, 3))


def settled(scale, rows):
    for block in np.array_split(rows, 9):
        scale.observe(scale.pick(block))
    assert scale.settle()
    return scale


@pytest.mark.parametrize(
    ('settings', 'reference'),
    [({}, StandardScaler()), ({'method': 'range'}, MinMaxScaler())],
)
def test_it_matches_scikit_learn(settings, reference):
    found = settled(Scale('abc', **settings), ROWS).transform(ROWS)
    assert found == pytest.approx(reference.fit_transform(ROWS), abs=1e-6)


def test_without_centring_signs_are_kept():
    found = settled(Scale('abc', center=False), ROWS).transform(ROWS)
    assert np.array_equal(np.sign(found), np.sign(ROWS))


def test_a_change_is_announced_as_an_exact_affine_map_even_for_a_dead_channel():
    old = settled(Scale('abc', columns=['a', 'c']), ROWS)
    moved = ROWS + np.arange(200)[:, None]
    new = settled(clone(old), moved)
    gain, offset = old.change_to(new)
    assert gain * old.apply(moved) + offset == pytest.approx(new.apply(moved))
