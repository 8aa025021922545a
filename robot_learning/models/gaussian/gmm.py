"""A Gaussian mixture."""

from robot_learning.models.base import Alarming
from robot_learning.models.gaussian.clusterer import Clusterer
from robot_learning.models.gaussian.em import GaussianFamily
from robot_learning.settings import Choice


class Gmm(Clusterer, Alarming):
    """Online EM: the cluster, each cluster's share, and novelty from the likelihood."""

    covariance = Choice('full', "Each component's covariance.", options=('full', 'diagonal'))

    def family(self) -> GaussianFamily:
        return GaussianFamily(len(self.inputs), full=self.covariance == 'full')

    def accept(self) -> None:
        # The new state needs a component of its own, once the memory has some rows of it.
        self.mixture.next_search = self.mixture.memory.arrivals + 32
