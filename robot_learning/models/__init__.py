"""The learners, by their type names."""

from robot_learning.models.base import Model
from robot_learning.models.ensemble.auto import Auto
from robot_learning.models.ensemble.gaussian_process import GaussianProcess
from robot_learning.models.ensemble.trees import Trees
from robot_learning.models.faults.detector import FaultDetector
from robot_learning.models.gaussian.bayes import Bayes
from robot_learning.models.gaussian.gmm import Gmm
from robot_learning.models.gaussian.kmeans import Kmeans
from robot_learning.models.gradient.factorization_machine import FactorizationMachine
from robot_learning.models.gradient.linear import Linear
from robot_learning.models.gradient.logistic import Logistic
from robot_learning.models.gradient.mlp import Mlp
from robot_learning.models.gradient.svm import Svm
from robot_learning.models.ppca import Ppca

MODELS: dict[str, type[Model]] = {
    'linear': Linear,
    'logistic': Logistic,
    'bayes': Bayes,
    'gmm': Gmm,
    'kmeans': Kmeans,
    'svm': Svm,
    'mlp': Mlp,
    'factorization_machine': FactorizationMachine,
    'ppca': Ppca,
    'auto': Auto,
    'trees': Trees,
    'gaussian_process': GaussianProcess,
    'fault_detector': FaultDetector,
}
