"""Refitting a network over its sample memory, a slice at a time."""

from collections.abc import Callable

import numpy as np

from robot_learning.numerics.networks import Network
from robot_learning.numerics.optimisers import Cost, Round
from robot_learning.saving.state import Saved

MOST_ROUNDS = 25
SLICE_OPERATIONS = 2e6


class Refit(Saved):
    """Rounds from the present weights until they converge, then from random starts."""

    saved = ('method', 'tolerance', 'restarts', 'round', 'rounds', 'challenger')

    def __init__(self, method: str, tolerance: float, restarts: int) -> None:
        self.method, self.tolerance, self.restarts = method, tolerance, restarts
        self.round: Round | None = None
        self.rounds = 0
        # The weights of a random start, which replace the network's only if they end up better.
        self.challenger: np.ndarray | None = None

    def advance(
        self, network: Network, cost: Cost, rows: int, random_start: Callable[[], np.ndarray]
    ) -> bool:
        """Do one slice; return True when done. The cost may change only while `round` is None."""
        if self.round is None:
            start = network.weights if self.challenger is None else self.challenger
            self.round = Round(self.method, start, self.tolerance)
        # The constants stand for the work per row and per call that is not multiplication.
        operations = rows * (len(network.weights) + 100) + 1e5
        if not self.round.advance(cost, max(int(SLICE_OPERATIONS / operations), 1)):
            return False
        finished, self.round = self.round, None
        self.rounds += 1
        over = finished.converged or self.rounds >= MOST_ROUNDS
        if self.challenger is None or (over and min(finished.values) < cost(network.weights)[0]):
            network.weights[:] = finished.best
        else:
            self.challenger = finished.best
        if not over:
            return False
        if not self.restarts:
            return True
        self.restarts, self.rounds, self.challenger = self.restarts - 1, 0, random_start()
        return False
