"""What the simulated robot's sensors measure."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

WHEELS = ('left_wheel', 'right_wheel')


class Readings(NamedTuple):
    """One row per sensor tick, in SI units."""

    time: np.ndarray  # (rows,) seconds since the robot was made
    angular_velocity: np.ndarray  # (rows, 3)
    linear_acceleration: np.ndarray  # (rows, 3), with gravity
    wheel_position: np.ndarray  # (rows, 2), in the order of WHEELS
    wheel_velocity: np.ndarray  # (rows, 2)
    wheel_effort: np.ndarray  # (rows, 2)
    voltage: np.ndarray  # (rows,)
    current: np.ndarray  # (rows,), negative while discharging, as in BatteryState
    bump: np.ndarray  # (rows,) whether the robot is going over one
    terrain: np.ndarray  # (rows,) names of surfaces

    @property
    def imu(self) -> np.ndarray:
        """Return (rows, 6): angular velocity, then linear acceleration."""
        return np.hstack([self.angular_velocity, self.linear_acceleration])


def joined(parts: Sequence[Readings]) -> Readings:
    """Return the rows of several drives as one. No drives give no rows."""
    if len(parts) == 1:
        return parts[0]
    widths = [(), (3,), (3,), (2,), (2,), (2,), (), ()]
    nothing = [
        *(np.empty((0, *width)) for width in widths),
        np.empty(0, bool),
        np.empty(0, dtype=str),
    ]
    return Readings(*map(np.concatenate, zip(nothing, *parts)))
