"""Incremental gradient descent for the models whose scores are `W x + b`."""

import numpy as np
from scipy.linalg.blas import daxpy, ddot, dger, dscal

from robot_learning.models.gradient import GradientModel
from robot_learning.numerics.networks import Layers, Network


class AffineModel(GradientModel):
    follows_scale = True
    # The largest product of step size and squared row length: well inside the stable range.
    longest_step = 2.0

    def build_network(self) -> Network:
        return Layers([len(self.inputs), 0], self.random)

    def scores(self, x: np.ndarray) -> list[float]:
        weights, biases = self.network.arrays
        return daxpy(biases, weights.dot(x)).tolist()

    def step_size(self, squared_length: float) -> float:
        """Return the learning rate, eased down to where a step cannot overshoot.

        This is the implicit (proximal) step. It makes divergence impossible, whatever the rate
        and however far a row lies from those before it.
        """
        rate = self.learning_rate
        return self.rate_decay * rate / (1 + rate * (squared_length + 1) / self.longest_step)

    def shrinkage(self, step: float) -> float:
        """Return the factor by which the L2 penalty shrinks the weights in one step."""
        return 1 / (1 + step * self.l2 / (self.seen or 1.0))

    def descend(self, rows: np.ndarray, truths: np.ndarray, shares: np.ndarray | float) -> None:
        weights, biases = self.network.arrays
        slopes, _ = self.loss(rows.dot(weights.T) + biases, truths)
        flat = rows.ravel()
        step = self.step_size(ddot(flat, flat) / len(rows))
        slopes *= shares * step
        weights *= self.shrinkage(step)
        weights -= slopes.T.dot(rows)
        biases -= slopes.sum(axis=0)

    def descend_one(self, x: np.ndarray, slopes: list[float]) -> None:
        """`descend` for a single row, in place through BLAS, at a fifth of the cost."""
        weights, biases = self.network.arrays
        step = self.step_size(ddot(x, x))
        column = np.array(slopes)
        dscal(self.shrinkage(step), self.network.weights, weights.size)
        dger(-step, x, column, 1, 1, weights.T, 1, 1, 1)
        daxpy(column, biases, len(slopes), -step)

    def trouble(self) -> str:
        if self.solver == 'sgd' and self.learning_rate > 2 * self.longest_step:
            return (
                f'learning_rate {self.learning_rate:g} is too high: every step is capped, and the '
                'model chases single samples. Try 0.03.'
            )
        return ''
