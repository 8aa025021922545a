"""Independent components."""

import numpy as np

from robot_learning.features.projection import ProjectionStage
from robot_learning.numerics.alignment import nearest_orthonormal, signed_order
from robot_learning.numerics.principal_axes import LeadingAxes
from robot_learning.numerics.row_sample import RowSample
from robot_learning.numerics.sparse_codes import unit_rows
from robot_learning.saving.state import Saved

ITERATIONS = 60
# Variances below this, of columns scaled to 1, come from dead or duplicate columns.
ROUNDING = 1e-10


class Unmixing(Saved):
    """Whitens a sample, then turns it until the columns are least Gaussian (symmetric FastICA)."""

    saved = ('leading', 'gains', 'rows', 'whitening', 'overlap', 'turn', 'iterations_left')

    def __init__(self, leading: LeadingAxes, gains: np.ndarray, rows: np.ndarray) -> None:
        """`leading` decomposes the covariance of `gains` times the rows."""
        self.leading, self.gains = leading, gains
        self.rows = rows - rows[0]
        self.rows -= self.rows.mean(axis=0)
        self.whitening = np.empty((0, 0))
        # The correlations of the previous outputs with the whitened columns.
        self.overlap = np.empty((0, 0))
        self.turn: np.ndarray | None = None
        self.iterations_left = min(ITERATIONS, len(rows) // 8 + 1)

    def _whiten(self, previous: np.ndarray) -> None:
        # The iteration needs the sample itself to be white, not only the stream that it came from.
        reduction = self.gains[:, None] * self.leading.axes[:, : previous.shape[1]]
        reduced, before = self.rows @ reduction, self.rows @ previous
        variances, axes = np.linalg.eigh(reduced.T @ reduced / len(reduced))
        scaling = axes[:, variances > ROUNDING] / np.sqrt(variances[variances > ROUNDING])
        self.whitening, self.rows = reduction @ scaling, reduced @ scaling
        self.overlap = unit_rows(before.T) @ self.rows / np.sqrt(len(self.rows))

    def advance(self, previous: np.ndarray, random: np.random.Generator) -> bool:
        if not self.leading.found:
            self.leading.advance()
            return False
        if self.turn is None:
            self._whiten(previous)
            rank = self.rows.shape[1]
            strongest = np.argsort(-np.linalg.norm(self.overlap, axis=1), kind='stable')[:rank]
            start = self.overlap[strongest].T + 0.01 * random.normal(size=(rank, rank))
            self.turn = nearest_orthonormal(start)
            return not rank
        # w = E[z g(w z)] - E[g'(w z)] w, with g = tanh
        bent = np.tanh(self.rows @ self.turn)
        step = self.rows.T @ bent / len(bent) - self.turn * (1 - bent * bent).mean(axis=0)
        before, self.turn = self.turn, nearest_orthonormal(step)
        self.iterations_left -= 1
        return not self.iterations_left or np.abs((before * self.turn).sum(axis=0)).min() > 1 - 1e-7

    def axes(self) -> np.ndarray:
        """Return the unmixing axes, with the order and signs of the previous ones."""
        assert self.turn is not None
        # With fewer sources than outputs, the rest stay at zero.
        turn = self.turn @ np.eye(len(self.turn), len(self.overlap))
        return self.whitening @ turn @ signed_order(self.overlap @ turn)


class Ica(ProjectionStage[Unmixing]):
    """Separate linearly mixed sources, each with unit variance. At most one may be Gaussian."""

    standardises = True
    saved = ('sample',)

    def setup(self) -> None:
        self.name_outputs('ica', self.count)
        super().setup()

    def start(self) -> None:
        super().start()
        self.sample = RowSample(len(self.inputs))

    def gather(self, rows: np.ndarray, weights: np.ndarray | None, retention: float) -> None:
        super().gather(rows, weights, retention)
        self.sample.add(rows, weights, retention, self.random)

    def begin(self) -> Unmixing:
        gains = self.unit_gains()
        correlation = self.moments.covariance * np.outer(gains, gains)
        leading = LeadingAxes(correlation, self.count, self.random)
        return Unmixing(leading, gains, self.sample.rows)

    def advance(self, draft: Unmixing) -> bool:
        if not draft.advance(self.axes, self.random):
            return False
        self.axes, self.centre = draft.axes(), self.moments.mean.copy()
        return True
