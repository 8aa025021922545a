"""The job that fits a network to all of its remembered samples."""

from dataclasses import dataclass

import numpy as np

from robot_learning.models.gradient import losses
from robot_learning.models.gradient.networks import NETWORKS, Network
from robot_learning.models.gradient.optimisers import Outcome, run_round
from robot_learning.numerics.jobs import Job, Sliced
from robot_learning.saving.state import GAPS, fields

MOST_ROUNDS = 25
SLICE_OPERATIONS = 2e6


@dataclass(eq=False)
class BatchFit(Job[Outcome]):
    """One round from the network's weights, or several from a `challenger`, a random start.

    The challenger is given back as soon as it is the better, since the network may be stuck.
    """

    saved = fields(
        *('rows', 'shares', 'l2', 'solver', 'tolerance', 'challenger'),
        truths=GAPS,
        network=NETWORKS,
    )
    network: Network
    rows: np.ndarray
    # Class numbers (n,) or targets (n, outputs), and shares that sum to 1.
    truths: np.ndarray
    shares: np.ndarray
    l2: float
    solver: str
    tolerance: float
    challenger: np.ndarray | None

    def cost(self, weights: np.ndarray) -> tuple[float, np.ndarray]:
        """Return the cost per sample of the flat weights, and its gradient."""
        network, shares = self.network, self.shares
        arrays = network.split(weights)
        scores, trace = network.forward(self.rows, arrays)
        loss = losses.cross_entropy if self.truths.ndim == 1 else losses.squared
        slopes, values = loss(scores, self.truths)
        pull = self.l2 * network.penalised * weights
        gradient = network.backward(slopes * shares[:, None], trace, arrays) + pull
        return float(shares @ values + 0.5 * pull @ weights), gradient

    def work(self) -> Sliced[Outcome]:
        present = self.network.weights
        if self.challenger is None:
            return (yield from self._round(present))
        outcome, to_beat = Outcome(self.challenger, converged=False), self.cost(present)[0]
        for _ in range(MOST_ROUNDS):
            outcome = yield from self._round(outcome.weights)
            yield None
            if self.cost(outcome.weights)[0] < to_beat:
                return outcome
            if outcome.converged:
                break
        return Outcome(present, converged=True)

    def _round(self, start: np.ndarray) -> Sliced[Outcome]:
        # The constants stand for the work per row and per call that is not multiplication.
        operations = len(self.rows) * (len(start) + 100) + 1e5
        evaluations = max(int(SLICE_OPERATIONS / operations), 1)
        return run_round(self.cost, start, self.solver, self.tolerance, evaluations)
