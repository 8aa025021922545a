"""The model that needs no tuning, and those that use only some of its experts."""

from robot_learning.models.ensemble.model import EnsembleModel
from robot_learning.settings import Flag


class Auto(EnsembleModel):
    """Several experts, weighted by how they do on stretches of time that they have not seen.

    >>> import numpy as np
    >>> model = Auto(['roughness'], task='classify')
    >>> for value, surface in [(0.1, 'tile'), (0.2, 'tile'), (1.0, 'gravel'), (1.2, 'gravel')]:
    ...     model.learn(np.array([value]), surface)
    >>> model.predict(np.array([0.9])).label
    'gravel'
    """

    steady = Flag(True, 'Also give a label that changes only when the evidence lasts.', live=True)
    for_classes = ('boosted_trees', 'forest', 'linear', 'gaussian_process', 'quadratic')
    for_numbers = ('boosted_trees', 'forest', 'linear', 'gaussian_process', 'nearby')


class Trees(EnsembleModel):
    """Boosted trees and a random forest, for classes or numbers. They suit thresholds and rules."""

    for_classes = for_numbers = ('boosted_trees', 'forest')


class GaussianProcess(EnsembleModel):
    """A Gaussian process, for classes or numbers. It suits smooth relations and few samples."""

    for_classes = ('gaussian_process',)
    for_numbers = ('gaussian_process', 'nearby')
