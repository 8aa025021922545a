"""Incremental gradient descent for the models whose scores are `W x + b`."""

import numpy as np
from scipy.linalg.blas import dtrsm

from robot_learning.models.base import Rescalable
from robot_learning.models.gradient.model import GradientModel
from robot_learning.models.gradient.networks import Layers, Network
from robot_learning.numerics.products import by_row

# The products of every pair of rows cost more than they save, beyond this many.
CHUNK_ROWS = 64
LONGEST_BLOCK = 512


class AffineModel(GradientModel, Rescalable):
    needs_memory = False
    # The largest product of step size and squared row length: well inside the stable range.
    longest_step = 2.0

    def build_network(self) -> Network:
        return Layers([len(self.inputs), 0], self.random)

    def reset_caches(self) -> None:
        weights, self._biases = self.network.arrays
        self._columns = weights.T

    @property
    def longest_block(self) -> int:
        return LONGEST_BLOCK if self.solver == 'sgd' else 1

    def scores(self, x: np.ndarray) -> np.ndarray:
        return by_row(x, self._columns) + self._biases

    def bends(self, slopes: np.ndarray) -> np.ndarray | float:
        """Return how fast each row's slopes change with its scores: a number, or shape (n, 1)."""
        raise NotImplementedError

    def descend(self, rows: np.ndarray, truths: np.ndarray, shares: np.ndarray | float) -> None:
        # The implicit (proximal) step size. It makes divergence impossible, whatever the rate and
        # however far a row lies from those before it.
        rate, lengths = self.learning_rate, np.einsum('ni,ni->n', rows, rows)[:, None] + 1
        steps = shares * (self.rate_decay() * rate) / (1 + lengths * (rate / self.longest_step))
        self._descend_by_chunks(rows, truths, steps)

    def _descend_by_chunks(
        self, rows: np.ndarray, truths: np.ndarray, steps: np.ndarray
    ) -> np.ndarray:
        """Take a step for each row, a chunk at once. Return each row's slopes at its turn.

        Like rows would overshoot together. So each row's move allows for the moves before it,
        m_i = step_i (slope_i - bend_i sum over j < i of (x_i . x_j + 1) m_j), a triangular system.
        For the squared loss this is exactly what single steps would do.
        """
        # With a 1 after each row, the biases are the last of the weights.
        rows = np.concatenate((rows, np.ones((len(rows), 1))), axis=1)
        weights = np.concatenate((self._columns, self._biases[None]))
        loss, penalty, moves = self.loss, self.l2 / (self.seen or 1.0), []
        for start in range(0, len(rows), CHUNK_ROWS):
            chunk = slice(start, start + CHUNK_ROWS)
            x, step = rows[chunk], steps[chunk]
            slopes, _ = loss(x.dot(weights), truths[chunk])
            overlaps = (x * (step * self.bends(slopes))).dot(x.T)
            moves.append(dtrsm(1.0, overlaps.T, slopes * step, trans_a=True, diag=True))
            weights[:-1] /= 1 + float(step.sum()) * penalty
            weights -= x.T.dot(moves[-1])
        self._columns[:], self._biases[:] = weights[:-1], weights[-1]
        return np.concatenate(moves) / (steps + 1e-300)

    def trouble(self) -> str:
        if self.solver == 'sgd' and self.learning_rate > 2 * self.longest_step:
            return (
                f'learning_rate {self.learning_rate:g} is too high: every step is capped, and the '
                'model chases single samples. Try 0.03.'
            )
        return ''
