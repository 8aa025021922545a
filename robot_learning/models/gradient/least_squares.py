"""The regularised normal equation, kept solved as samples arrive."""

import numpy as np
from scipy.linalg import blas, lapack

from robot_learning.numerics.gaussians import add_to_diagonal, cholesky
from robot_learning.numerics.moments import Moments
from robot_learning.saving.state import Record, Saved, clone, fields, migration

MOST_RECENT = 256


class LeastSquares(Saved):
    """Recursive least squares for the targets numbered `targets`, which arrive together.

    Textbook forgetting fades the penalty along with the data, so the inverse winds up while the
    robot is parked. Here the moments are the record, and the inverse is rebuilt from them, with
    the whole penalty, at least once a half-life. That also sheds its rounding errors.

    >>> fit = LeastSquares(1, [0])
    >>> for x in range(4):
    ...     fit.learn(np.array([x]), np.array([2.0 * x + 1]), l2=0, retention=1)
    >>> fit.predict(np.array([10.0]))[0].round(3)
    array([21.])
    """

    saved_fit = fields(
        *('targets', 'centre', 'coefficients'),
        *('inverse', 'squared_error', 'sample_weight', 'total_weight'),
    )
    saved = fields('width', 'recent_rows', 'recent_weights', moments=Moments)

    def __init__(self, width: int, targets: list[int]) -> None:
        self.width, self.targets = width, targets
        self.moments = Moments(width + len(targets), full=True)
        # The samples that are in the inverse, and not yet in the moments.
        self.recent_rows = np.zeros((MOST_RECENT, width + len(targets)))
        self.recent_weights: list[float] = []
        # Weighing each new sample more is the same as fading all the old ones.
        self.sample_weight = 1.0
        self.total_weight = 0.0
        self.centre = np.zeros(width)
        # Inputs are centred and end in a 1 for the bias. Only the lower triangle is kept.
        self.inverse = np.zeros((width + 1, width + 1), order='F')
        self.coefficients = np.zeros((len(targets), width + 1))
        self.squared_error = np.zeros(len(targets))
        self.reset_caches()

    def reset_caches(self) -> None:
        self._last: tuple[bytes, np.ndarray, np.ndarray, float] | None = None
        self._row = np.ones(self.width + 1)

    def _project(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
        # The row that is learned is nearly always the one that was just predicted.
        key = x.tobytes()
        if self._last is None or self._last[0] != key:
            row = self._row
            np.subtract(x, self.centre, row[:-1])
            direction = blas.dsymv(1.0, self.inverse, row, lower=1)
            self._last = key, self.coefficients.dot(row), direction, blas.ddot(row, direction)
        return self._last[1:]

    def predict(self, x: np.ndarray) -> tuple[np.ndarray, float]:
        """Return the targets' means, and the leverage: the fit's variance over the noise's."""
        means, _, leverage = self._project(x)
        return means, max(leverage, 0.0) * self.sample_weight

    def predict_many(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The same for (n, d) rows, though not with the same rounding."""
        rows = np.column_stack((rows - self.centre, np.ones(len(rows))))
        directions = blas.dsymm(self.sample_weight, self.inverse, rows.T, lower=1)
        return rows @ self.coefficients.T, np.einsum('ni,in->n', rows, directions)

    @property
    def noise(self) -> np.ndarray:
        """The variance of each target's errors on the samples that were learned."""
        return self.squared_error / max(self.total_weight - 1, 1.0)

    def learn(self, x: np.ndarray, y: np.ndarray, *, l2: float, retention: float) -> None:
        means, direction, leverage = self._project(x)
        self._last = None
        self.sample_weight /= retention
        np.concatenate((x, y), out=self.recent_rows[len(self.recent_weights)])
        self.recent_weights.append(self.sample_weight)
        due = len(self.recent_weights) >= min(self.moments.weight, MOST_RECENT)
        if due or self.sample_weight > 2 or not 0 <= leverage < 1e8:
            self.solve(l2)
            return
        # Sherman-Morrison: k = P x / (1/w + x'P x);  W += e k';  P -= k x'P
        gain = 1 / (1 / self.sample_weight + leverage)
        error = y - means
        step = gain * error
        self.coefficients += step[:, None] * direction
        self.inverse = blas.dsyr(-gain, direction, lower=1, a=self.inverse, overwrite_a=1)
        self.squared_error += step * error
        self.total_weight += self.sample_weight

    def flush(self) -> None:
        """Move the waiting samples into the moments."""
        weights, self.recent_weights = self.recent_weights, []
        self.moments.add(self.recent_rows[: len(weights)], np.array(weights))
        self.moments.fade(1 / self.sample_weight)
        self.sample_weight = 1.0

    def solve(self, l2: float) -> None:
        """Solve (Sxx + l2 I) W = Sxy afresh. Centring spares the bias from the penalty."""
        self.flush()
        d, scatter = self.width, self.moments.scatter
        ridge = l2 + 1e-10 * (scatter.diagonal()[:d].mean() + 1)
        factor = cholesky(add_to_diagonal(scatter[:d, :d].copy(), ridge))
        slopes = lapack.dpotrs(factor, scatter[:d, d:], lower=True)[0]
        self.centre = self.moments.mean[:d].copy()
        self.coefficients = np.ascontiguousarray(np.column_stack((slopes.T, self.moments.mean[d:])))
        self.inverse[:d, :d] = lapack.dpotri(factor, lower=True, overwrite_c=True)[0]
        self.inverse[d] = 0.0
        self.total_weight = self.moments.weight
        self.inverse[d, d] = 1 / max(self.total_weight, 1e-12)
        explained = np.einsum('it,it->t', slopes, scatter[:d, d:])
        self.squared_error = np.maximum(scatter.diagonal()[d:] - explained, 0.0)
        self._last = None

    def only(self, targets: list[int], l2: float) -> 'LeastSquares':
        """Return the same fit for some of the targets, which can then go its own way."""
        self.flush()
        kept = [*range(self.width), *(self.width + self.targets.index(t) for t in targets)]
        part = LeastSquares(self.width, targets)
        part.moments = clone(self.moments)
        part.moments.mean = self.moments.mean[kept]
        part.moments.scatter = self.moments.scatter[np.ix_(kept, kept)]
        part.solve(l2)
        return part

    def reexpress(self, gain: np.ndarray, offset: np.ndarray, l2: float) -> None:
        self.flush()
        unchanged = (0, len(self.targets))
        self.moments.reexpress(
            np.pad(gain, unchanged, constant_values=1), np.pad(offset, unchanged)
        )
        self.solve(l2)


@migration(LeastSquares, to=1)
def _from_format_2(state: Record) -> None:
    block = state.pop('block')
    state.update(recent_rows=block['rows'], recent_weights=block['truths'])
