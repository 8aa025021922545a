"""Independent components."""

import numpy as np

from robot_learning.features.projection import ProjectionStage
from robot_learning.numerics.alignment import nearest_orthonormal, signed_order
from robot_learning.numerics.principal_axes import LeadingAxes
from robot_learning.numerics.row_sample import RowSample
from robot_learning.state import Saved

ITERATIONS = 60


class Unmixing(Saved):
    """Whitens a sample, then turns it until the columns are least Gaussian (symmetric FastICA)."""

    def __init__(self, leading: LeadingAxes, gains: np.ndarray, centred: np.ndarray) -> None:
        """`leading` decomposes the covariance of `gains` times the rows."""
        self.leading, self.gains, self.rows = leading, gains, centred
        self.whitening: np.ndarray | None = None
        self.turn = np.empty((0, 0))
        self.iterations_left = min(ITERATIONS, len(centred) // 8 + 1)

    def _overlap(self, previous: np.ndarray) -> np.ndarray:
        """Return the correlations, (k, k), of the previous outputs with the whitened columns."""
        assert self.whitening is not None
        spread = np.divide(1.0, self.gains, out=np.zeros_like(self.gains), where=self.gains > 0)
        old, new = previous * spread[:, None], self.whitening * spread[:, None]
        shared = old.T @ self.leading.covariance
        return shared @ new / np.sqrt((shared * old.T).sum(axis=1).clip(1e-100))[:, None]

    def _whiten(self, previous: np.ndarray, random: np.random.Generator) -> None:
        count = previous.shape[1]
        variances = self.leading.variances[:count]
        # Dead and duplicate columns hold no source; their outputs stay at zero.
        rank = int((variances > 1e-10).sum())
        self.whitening = np.zeros(previous.shape)
        self.whitening[:, :rank] = self.leading.axes[:, :rank] / np.sqrt(variances[:rank])
        self.whitening *= self.gains[:, None]
        self.rows = self.rows @ self.whitening[:, :rank]
        overlap = self._overlap(previous)[:, :rank]
        start = overlap[np.argsort(-np.linalg.norm(overlap, axis=1), kind='stable')[:rank]].T
        if rank:
            self.turn = nearest_orthonormal(start + 0.01 * random.normal(size=start.shape))

    def advance(self, previous: np.ndarray, random: np.random.Generator) -> bool:
        if not self.leading.found:
            self.leading.advance()
            return False
        if self.whitening is None:
            self._whiten(previous, random)
            return not len(self.turn)
        # w = E[z g(w z)] - E[g'(w z)] w, with g = tanh
        bent = np.tanh(self.rows @ self.turn)
        step = self.rows.T @ bent / len(bent) - self.turn * (1 - bent * bent).mean(axis=0)
        before, self.turn = self.turn, nearest_orthonormal(step)
        self.iterations_left -= 1
        return not self.iterations_left or np.abs((before * self.turn).sum(axis=0)).min() > 1 - 1e-7

    def axes(self, previous: np.ndarray) -> np.ndarray:
        """Return the unmixing axes, with the order and signs of the previous ones."""
        assert self.whitening is not None
        turn = np.eye(previous.shape[1])
        turn[: len(self.turn), : len(self.turn)] = self.turn
        return self.whitening @ turn @ signed_order(self._overlap(previous) @ turn)


class Ica(ProjectionStage[Unmixing]):
    """Separate linearly mixed sources, each with unit variance. At most one may be Gaussian."""

    standardises = True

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
        return Unmixing(leading, gains, self.sample.rows - self.moments.mean)

    def advance(self, draft: Unmixing) -> bool:
        if not draft.advance(self.axes, self.random):
            return False
        self.axes, self.centre = draft.axes(self.axes), self.moments.mean.copy()
        return True
