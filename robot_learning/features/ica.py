"""Independent components."""

import numpy as np

from robot_learning.features.drafting import Fit
from robot_learning.features.projection import ProjectionStage
from robot_learning.numerics.alignment import nearest_orthonormal, signed_order
from robot_learning.numerics.jobs import Sliced
from robot_learning.numerics.principal_axes import leading_axes
from robot_learning.numerics.sparse_codes import unit_rows

ITERATIONS = 60
# Variances below this, of columns scaled to 1, come from dead or duplicate columns.
ROUNDING = 1e-10


def _least_gaussian(white: np.ndarray, turn: np.ndarray) -> Sliced[np.ndarray]:
    """Improve a rotation of white rows until its columns are least Gaussian (symmetric FastICA)."""
    for _ in range(min(ITERATIONS, len(white) // 8 + 1) if len(turn) else 0):
        yield None
        # w = E[z g(w z)] - E[g'(w z)] w, with g = tanh
        bent = np.tanh(white @ turn)
        step = white.T @ bent / len(bent) - turn * (1 - bent * bent).mean(axis=0)
        before, turn = turn, nearest_orthonormal(step)
        if np.abs((before * turn).sum(axis=0)).min() > 1 - 1e-7:
            break
    return turn


class Ica(ProjectionStage):
    """Separate linearly mixed sources, each with unit variance. At most one may be Gaussian."""

    standardises = True

    @property
    def needs_sample(self) -> bool:
        return True

    def setup(self) -> None:
        self.name_outputs('ica', self.count)
        super().setup()

    def fit(self, random: np.random.Generator) -> Sliced[Fit]:
        rows = self.sampled_rows - self.sampled_rows[0]
        rows -= rows.mean(axis=0)
        whitening = yield from self._whitening(rows, random)
        white = rows @ whitening
        # The correlations of the previous outputs with the whitened columns.
        overlap = unit_rows((rows @ self.axes).T) @ white / np.sqrt(len(rows))
        rank = white.shape[1]
        strongest = np.argsort(-np.linalg.norm(overlap, axis=1), kind='stable')[:rank]
        start = overlap[strongest].T + 0.01 * random.normal(size=(rank, rank))
        turn = yield from _least_gaussian(white, nearest_orthonormal(start))
        # With fewer sources than outputs, the rest stay at zero.
        turn = turn @ np.eye(rank, self.count)
        axes = whitening @ turn @ signed_order(overlap @ turn)
        return {'axes': axes, 'centre': self.moments.mean}

    def _whitening(self, rows: np.ndarray, random: np.random.Generator) -> Sliced[np.ndarray]:
        gains = self.unit_gains()
        correlation = self.moments.covariance * np.outer(gains, gains)
        leading = yield from leading_axes(correlation, self.count, random)
        # The iteration needs the sample itself to be white, not only the stream that it came from.
        reduction = gains[:, None] * leading.axes[:, : self.count]
        reduced = rows @ reduction
        variances, axes = np.linalg.eigh(reduced.T @ reduced / len(reduced))
        kept = variances > ROUNDING
        return reduction @ (axes[:, kept] / np.sqrt(variances[kept]))
