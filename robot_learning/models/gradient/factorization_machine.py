"""A factorization machine."""

from robot_learning.models.gradient.networks import Factors, Network
from robot_learning.models.gradient.nonconvex import NonconvexModel
from robot_learning.settings import Integer


class FactorizationMachine(NonconvexModel):
    """A linear model plus the products of all pairs of columns, through low-rank factors."""

    rank = Integer(4, 'Factors for each column.', low=1, high=64)

    def build_network(self) -> Network:
        return Factors(len(self.inputs), self.rank, self.random)
