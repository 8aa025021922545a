"""Feature stages, by the type names used in a config."""

from robot_learning.features.arm import Arm
from robot_learning.features.base import Stage
from robot_learning.features.coding import Dictionary, Nmf
from robot_learning.features.derivative import Derivative
from robot_learning.features.functions import Log, Polar, SinCos
from robot_learning.features.ica import Ica
from robot_learning.features.kernel import Kernel
from robot_learning.features.kernel_pca import KernelPca
from robot_learning.features.lags import Lags
from robot_learning.features.magnitude import Magnitude
from robot_learning.features.polynomial import Polynomial
from robot_learning.features.projection import Pca, SparsePca
from robot_learning.features.scale import Scale
from robot_learning.features.sectors import Sectors
from robot_learning.features.select import Select
from robot_learning.features.window import Window

STAGES: dict[str, type[Stage]] = {
    'window': Window,
    'scale': Scale,
    'pca': Pca,
    'log': Log,
    'polar': Polar,
    'magnitude': Magnitude,
    'sincos': SinCos,
    'derivative': Derivative,
    'lags': Lags,
    'sectors': Sectors,
    'polynomial': Polynomial,
    'kernel': Kernel,
    'kernel_pca': KernelPca,
    'sparse_pca': SparsePca,
    'dictionary': Dictionary,
    'nmf': Nmf,
    'ica': Ica,
    'arm': Arm,
    'select': Select,
}
