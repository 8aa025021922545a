"""Gaussian processes."""

from robot_learning.models.ensemble.pooled import Pooled


class GaussianProcess(Pooled):
    """A Gaussian process, for classes or numbers. It suits smooth relations and few samples."""

    for_classes = ('gaussian_process',)
    for_numbers = ('gaussian_process', 'nearby')
