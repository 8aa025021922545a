"""The learners, by their type names."""

from robot_learning.models.base import Model
from robot_learning.models.ensemble.auto import Auto, GaussianProcess, Trees
from robot_learning.models.faults.detector import FaultDetector
from robot_learning.models.gaussian.bayes import Bayes
from robot_learning.models.gaussian.clusterer import Gmm, Kmeans
from robot_learning.models.gradient.classifiers import Logistic, Svm
from robot_learning.models.gradient.linear import Linear
from robot_learning.models.gradient.nonconvex import FactorizationMachine, Mlp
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
