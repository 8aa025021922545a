import numpy as np
import pytest
from features.stage_driver import names
from sklearn.preprocessing import PolynomialFeatures

from robot_learning.errors import RobotLearningError
from robot_learning.features.functions import Log, Polar, SinCos
from robot_learning.features.polynomial import Polynomial
from robot_learning.features.sectors import Sectors

ROWS = np.random.default_rng(0).normal(size=(20, 4))


def test_sincos_is_the_point_on_the_circle():
    stage = SinCos(names(4))
    named = dict(zip(stage.outputs, stage.transform(ROWS + 2 * np.pi).T))
    np.testing.assert_allclose(named['c2:cos'] + 1j * named['c2:sin'], np.exp(1j * ROWS[:, 2]))


def test_polar_matches_complex_numbers():
    stage = Polar(names(4))
    named = dict(zip(stage.outputs, stage.transform(ROWS).T))
    rebuilt = named['c2+c3:radius'] * np.exp(1j * named['c2+c3:angle'])
    np.testing.assert_allclose(rebuilt, ROWS[:, 2] + 1j * ROWS[:, 3])


def test_polar_names_the_column_without_a_partner():
    with pytest.raises(RobotLearningError, match="'z' has no partner"):
        Polar(['x', 'y', 'z'])


def test_log_is_a_true_logarithm_on_sonar_ranges():
    ranges = np.linspace(0.3, 5, 50)[:, None]
    assert np.ptp(Log(['range']).transform(ranges) - np.log(ranges)) < 2e-3


def test_log_rises_through_zero_and_scales_with_its_setting():
    values = np.array([-1e30, -1.0, -1e-9, 0.0, 1e-9, 1.0, 1e30])[:, None]
    outputs = Log(['x'], scale=1).transform(values)
    assert np.isfinite(outputs).all() and (np.diff(outputs[:, 0]) > 0).all()
    np.testing.assert_allclose(Log(['x'], scale=1000).transform(1000 * values), outputs)


@pytest.mark.parametrize('degree', [1, 2, 4])
def test_polynomial_matches_scikit_learn(degree):
    expected = PolynomialFeatures(degree, include_bias=False).fit_transform(ROWS)
    np.testing.assert_allclose(Polynomial(names(4), degree=degree).transform(ROWS), expected)


def test_a_polynomial_too_wide_to_build_is_refused():
    with pytest.raises(RobotLearningError, match=r'Polynomial columns.*4,096.*`degree`'):
        Polynomial(names(1000), degree=10)


def test_sectors_are_minima_of_equal_parts():
    beams = np.random.default_rng(0).random(3187)
    stage = Sectors([f'scan.ranges[{at}]' for at in range(len(beams))], count=12)
    parts = np.split(beams, np.arange(1, 12) * len(beams) // 12)
    np.testing.assert_array_equal(stage.transform(beams), [part.min() for part in parts])


def test_sectors_leave_short_arrays_and_other_columns_in_place():
    columns = ['a[1]', 'speed', 'a[0]', 'b7', 'joint[left]']
    stage, row = Sectors(columns, count=2), np.array([1.0, 2.0, np.nan, 4.0, 5.0])
    assert stage.outputs == columns
    np.testing.assert_array_equal(stage.transform(row), row)


def test_sectors_order_beams_by_number_and_ignore_missing_ones():
    stage = Sectors(['S1', 'S10', 'S2', 'S9', 'speed', 'T1', 'T2', 'T3'], count=2)
    row = np.array([4.0, 1.0, 3.0, np.nan, 7.0, np.nan, 6.0, 5.0])
    assert stage.outputs == ['S:sector0', 'S:sector1', 'speed', 'T:sector0', 'T:sector1']
    np.testing.assert_array_equal(stage.transform(row), [3.0, 1.0, 7.0, np.nan, 5.0])
