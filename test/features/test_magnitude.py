import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from robot_learning.features.magnitude import Magnitude, find_vectors


@pytest.mark.parametrize(
    ('columns', 'vectors'),
    [
        ('imu.accel.x imu.accel.y imu.accel.z heat', [[0, 1, 2]]),
        ('AccX GyroX AccY GyroY', [[0, 2], [1, 3]]),
        ('x_force y_force fx fz fy', [[0, 1], [2, 4, 3]]),
        ('X1_Current Y1_Current', [[0, 1]]),
        ('q.x q.y q.z q.w qx qy qz qw max', []),
        ('q[0] q[1] q[2] q[3]', []),
    ],
)
def test_vectors_are_found_by_name(columns, vectors):
    assert find_vectors(columns.split()) == vectors


def test_the_length_is_the_same_however_the_sensor_is_turned():
    stage, rows = Magnitude(['ax', 'ay', 'az']), np.random.default_rng(0).normal(size=(5, 3))
    turned = stage.transform(Rotation.from_rotvec([1, 2, 3]).apply(rows))
    np.testing.assert_allclose(turned[:, 3], np.linalg.norm(rows, axis=1))
