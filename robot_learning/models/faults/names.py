"""What the name of a column says that it measures."""

import re
from collections.abc import Sequence

import numpy as np

SPEED = re.compile(r'\b(vel|velocity|velocities|speeds?|rpm|twist|qd|dq|omega)\b')
# A serial board's values are all called positions, whatever they are.
POSITION = re.compile(r'^(?!.*\bserial\b).*\b(positions?|pos|angles?|q)\b')
INERTIAL = re.compile(
    r'\b(imu|gyro(scope)?|acc|accel|accelerometer|linear acceleration|angular velocity|[ag][xyz])\b'
)
EFFORT = re.compile(r'\b(efforts?|torques?|tau|currents?|cur|amps?|force|power|load|pwm|duty)\b')
ACCELEROMETER = re.compile(r'\b(acc|accel|accelerometer|linear acceleration|a[xyz])\b')
HEAT = re.compile(r'\b(temps?|temperatures?|thermocouple|thermistor|celsius)\b')
# What an arm is told to do, and where that puts its tool.
PLAN = re.compile(r'\b(target|desired|cmd|command(ed)?|reference|goal|setpoint|pose|tcp speed)\b')
COUNTER = re.compile(
    r'\b(time|timestamp|stamp|elapsed|uptime|millis|micros|ms|ticks?|seq|sequence|count|counter)\b'
)


def named(kind: re.Pattern[str], columns: Sequence[str]) -> np.ndarray:
    """Mark the columns of a kind. Of what a stage makes of one, only its mean is of that kind.

    >>> named(SPEED, ['odom.twist.linear.x', 'velL', 'Speed_J0', 'level', 'rpm:band0']).tolist()
    [True, True, True, False, False]
    """
    return np.array([bool(kind.search(_words(column))) for column in columns], dtype=bool)


def _words(column: str) -> str:
    source, _, statistic = column.partition(':')
    if statistic not in ('', 'mean'):
        return ''
    return re.sub(r'[\W\d_]+|(?<=[a-z])(?=[A-Z])', ' ', source).lower()
