"""Incremental gradient descent for the models whose scores are `W x + b`."""

from typing import Any

import numpy as np
from scipy.linalg.blas import daxpy, ddot, dgemm, dgemv, dger, dscal

from robot_learning.models.gradient import GradientModel
from robot_learning.numerics.networks import Layers, Network


class AffineModel(GradientModel):
    follows_scale = True
    # The largest product of step size and squared row length: well inside the stable range.
    longest_step = 2.0

    def build_network(self) -> Network:
        return Layers([len(self.inputs), 0], self.random)

    def reset_caches(self) -> None:
        self._weights, self._biases = self.network.arrays
        self._columns = self._weights.T
        # The row last predicted and its scores, which `learn` would otherwise compute again.
        self._scored: tuple[np.ndarray | None, list[float]] = None, []

    def scores(self, x: np.ndarray) -> list[float]:
        scores = dgemv(1.0, self._columns, x, 1.0, self._biases, 0, 1, 0, 1, 1).tolist()
        self._scored = x, scores
        return scores

    def slopes(self, scores: list[float], truth: Any) -> list[float]:
        """Return the slope of one sample's loss in each score."""
        return self.loss(np.array([scores]), self.encode([truth]))[0][0].tolist()

    def learn(self, x: np.ndarray, truth: Any) -> None:
        if self.rehearsal or self.solver != 'sgd':
            super().learn(x, truth)
            return
        # Without rehearsal there is one row and no memory, so BLAS can do the step in place.
        self.meet(truth, self.retention() if self.half_life else 1.0)
        row, scores = self._scored
        slopes = np.array(self.slopes(scores if row is x else self.scores(x), truth))
        step = self.step_size(ddot(x, x))
        dscal(self.shrinkage(step), self.network.weights, self._weights.size)
        dger(-step, x, slopes, 1, 1, self._columns, 1, 1, 1)
        daxpy(slopes, self._biases, len(slopes), -step)
        self._scored = None, scores

    def step_size(self, squared_length: float) -> float:
        """Return the learning rate, eased down to where a step cannot overshoot.

        This is the implicit (proximal) step. It makes divergence impossible, whatever the rate
        and however far a row lies from those before it.
        """
        rate = self.learning_rate
        return self.rate_decay() * rate / (1 + rate * (squared_length + 1) / self.longest_step)

    def shrinkage(self, step: float) -> float:
        """Return the factor by which the L2 penalty shrinks the weights in one step."""
        return 1 / (1 + step * self.l2 / (self.seen or 1.0))

    def descend(self, rows: np.ndarray, truths: np.ndarray, shares: np.ndarray | float) -> None:
        self._scored = None, []
        slopes, _ = self.loss(rows.dot(self._columns) + self._biases, truths)
        flat = rows.ravel()
        step = self.step_size(ddot(flat, flat) / len(rows))
        slopes *= shares * step
        # W^T = shrinkage W^T - rows^T slopes, in place
        dgemm(-1.0, rows.T, slopes.T, self.shrinkage(step), self._columns, 0, 1, 1)
        self._biases -= np.add.reduce(slopes)

    def trouble(self) -> str:
        if self.solver == 'sgd' and self.learning_rate > 2 * self.longest_step:
            return (
                f'learning_rate {self.learning_rate:g} is too high: every step is capped, and the '
                'model chases single samples. Try 0.03.'
            )
        return ''
