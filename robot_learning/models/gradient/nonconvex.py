"""The network and the factorization machine: either task, Adam, random restarts."""

from itertools import pairwise

import numpy as np

from robot_learning import limits
from robot_learning.models.base import Classifier, Regressor, Rescalable
from robot_learning.models.gradient.model import REHEARSAL_HELP, GradientModel
from robot_learning.models.gradient.networks import ACTIVATIONS, Factors, Layers, Network
from robot_learning.numerics.adam import Adam
from robot_learning.saving.state import fields
from robot_learning.settings import Choice, Integer, ListOf, Number

# Inputs and targets are of unit size, so no weight has a reason to move this far in one step.
RUNAWAY_STEP = 2.0
LARGEST_SLOPE = 10.0
# Products of inputs far outside their range are wild. Answers stop at this many deviations.
LARGEST_SCORE = 20.0


class NonconvexModel(GradientModel, Classifier, Regressor):
    task = Choice(
        'auto',
        'What to learn. `auto` takes its own `targets` or `label`, else the label, else targets.',
        options=('auto', 'classify', 'regress'),
    )
    learning_rate = Number(0.01, 'Step size of `sgd`, which is scaled by Adam.', low=0, live=True)
    l2 = Number(0.1, GradientModel.declared()['l2'].help, low=0, live=True)
    rehearsal = Integer(8, REHEARSAL_HELP, low=0, high=64, live=True)
    restarts = Integer(2, 'Random starts that a batch solver tries.', low=0, high=20, live=True)
    saved = fields('refused_steps', 'restarted_at', adam=Adam)

    def setup(self) -> None:
        super().setup()
        self.refused_steps = 0
        self.restarted_at = 0

    def restart(self) -> None:
        super().restart()
        self.adam = Adam(0)

    def reexpress(self, gain: np.ndarray, offset: np.ndarray) -> None:
        super().reexpress(gain, offset)
        # The huge gradients from before the scale caught up would stifle steps for a long time.
        self.adam = Adam(0)

    def restarts_due(self) -> int:
        if self.samples.arrivals < 2 * self.restarted_at:
            return 0
        self.restarted_at = self.samples.arrivals
        return self.restarts

    def scores(self, x: np.ndarray) -> np.ndarray:
        scores = super().scores(x)
        return scores if self.classes else scores.clip(-LARGEST_SCORE, LARGEST_SCORE)

    def descend(self, rows: np.ndarray, truths: np.ndarray, shares: np.ndarray | float) -> None:
        network = self.network
        if len(self.adam.power) != len(network.weights):
            self.adam = Adam(len(network.weights))
        scores, trace = network.forward(rows, network.arrays)
        slopes = self.loss(scores, truths)[0].clip(-LARGEST_SLOPE, LARGEST_SLOPE)
        gradient = network.backward(slopes * shares, trace, network.arrays)
        gradient += (self.l2 / max(self.seen, 100.0)) * network.penalised * network.weights
        length = float(gradient @ gradient) ** 0.5
        if length < np.inf:
            # One far row must not fill Adam's estimate of the usual gradient for a thousand steps.
            gradient *= min(100 / (length or 1.0), 1.0)
            step = (self.learning_rate * self.rate_decay()) * self.adam.direction(gradient)
            if np.abs(step).max() < RUNAWAY_STEP:
                network.weights -= step
                self.refused_steps = max(self.refused_steps - 1, 0)
                return
        self.refused_steps = min(self.refused_steps + 2, 100)

    def trouble(self) -> str:
        if self.refused_steps < 10:
            return ''
        return (
            f'learning stalls: steps are refused as runaway. Lower learning_rate from '
            f'{self.learning_rate:g}; try 0.01.'
        )


class Mlp(NonconvexModel, Rescalable):
    """Layers of units trained by backpropagation, for classes or numbers."""

    hidden = ListOf((32,), 'Units in each hidden layer.', item=Integer(1, '', low=1, high=1024))
    activation = Choice('tanh', 'The hidden units.', options=tuple(ACTIVATIONS))

    def build_network(self) -> Network:
        sizes = [len(self.inputs), *self.hidden, 0]
        weights = sum(into * out for into, out in pairwise(sizes))
        limits.require_within(weights, limits.NETWORK_WEIGHTS, 'Weights', 'Use fewer units.')
        return Layers(sizes, self.random, self.activation)


class FactorizationMachine(NonconvexModel):
    """A linear model plus the products of all pairs of columns, through low-rank factors."""

    rank = Integer(4, 'Factors for each column.', low=1, high=64)

    def build_network(self) -> Network:
        return Factors(len(self.inputs), self.rank, self.random)
