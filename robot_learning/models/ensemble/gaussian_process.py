"""Gaussian processes."""

from robot_learning.models.ensemble.model import EnsembleModel


class GaussianProcess(EnsembleModel):
    """A Gaussian process, for classes or numbers. It suits smooth relations and few samples."""

    for_classes = ('gaussian_process',)
    for_numbers = ('gaussian_process', 'nearby')
