"""Feature stages, by the type names used in a config."""

from robot_learning.features.base import Stage
from robot_learning.features.derivative import Derivative
from robot_learning.features.kernel import Kernel
from robot_learning.features.lags import Lags
from robot_learning.features.log import Log
from robot_learning.features.polar import Polar
from robot_learning.features.polynomial import Polynomial
from robot_learning.features.sectors import Sectors
from robot_learning.features.sincos import SinCos

STAGES: dict[str, type[Stage]] = {
    'log': Log,
    'polar': Polar,
    'sincos': SinCos,
    'derivative': Derivative,
    'lags': Lags,
    'sectors': Sectors,
    'polynomial': Polynomial,
    'kernel': Kernel,
}
