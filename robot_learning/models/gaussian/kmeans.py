"""k-means."""

from robot_learning.models.gaussian.clusterer import Clusterer
from robot_learning.models.gaussian.em import CentreFamily, GaussianFamily


class Kmeans(Clusterer):
    """Each sample goes to the nearest centre. Behind `kernel` this is kernel k-means."""

    def family(self) -> GaussianFamily:
        return CentreFamily(len(self.inputs))
