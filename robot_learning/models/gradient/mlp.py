"""A small feed-forward network."""

from itertools import pairwise

from robot_learning import limits
from robot_learning.models.base import Rescalable
from robot_learning.models.gradient.networks import ACTIVATIONS, Layers, Network
from robot_learning.models.gradient.nonconvex import NonconvexModel
from robot_learning.settings import Choice, Integer, ListOf


class Mlp(NonconvexModel, Rescalable):
    """Layers of units trained by backpropagation, for classes or numbers."""

    hidden = ListOf((32,), 'Units in each hidden layer.', item=Integer(1, '', low=1, high=1024))
    activation = Choice('tanh', 'The hidden units.', options=tuple(ACTIVATIONS))

    def build_network(self) -> Network:
        sizes = [len(self.inputs), *self.hidden, 0]
        weights = sum(into * out for into, out in pairwise(sizes))
        limits.require_within(weights, limits.NETWORK_WEIGHTS, 'Weights', 'Use fewer units.')
        return Layers(sizes, self.random, self.activation)
