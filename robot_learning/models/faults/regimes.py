"""A Gaussian for each regime of a machine, and how far a frame lies from the nearest."""

import math

import numpy as np
from scipy.linalg import solve_triangular

from robot_learning.numerics.jobs import Sliced
from robot_learning.numerics.seeding import nearest_centres, spread_centres
from robot_learning.saving.state import Saved, fields

MOST_REGIMES = 6
# A regime is given this many frames for each value, on average, and has at least so many.
FRAMES_A_VALUE, LEAST_FRAMES = 10, 5
# The Gaussians have the tails of Student's t with these degrees of freedom.
FREEDOM = 30.0
# No relation between values is trusted beyond this share of their variance.
LEAST_VARIANCE = 3e-3
# The share of the variance between regimes that is allowed within each.
OVERLAP = 0.02
SLICE_PRODUCTS = 30_000_000


class Regimes(Saved):
    """Their whitening matrices stand side by side, so one product serves them all."""

    saved = fields('whitening', 'shifts', 'costs', 'readouts')

    def __init__(
        self, values: np.ndarray, members: np.ndarray, rounding: np.ndarray, width: int
    ) -> None:
        """Fit (n, size) values by their regimes' numbers. The first `width` get residuals."""
        count, size = values.shape
        groups = groups_of(values, members)
        means = np.array([group.mean(axis=0) for group in groups])
        counts = np.array([len(group) for group in groups])
        centred = [group - mean for group, mean in zip(groups, means)]
        scatters = [group.T @ group for group in centred]
        offsets = means - counts @ means / counts.sum()
        shared = (sum(scatters) + OVERLAP * (offsets.T * counts) @ offsets) / counts.sum()
        least = np.diag(LEAST_VARIANCE + least_variance(values, rounding))

        whitenings, costs = [], []
        for scatter, own in zip(scatters, counts):
            factor = np.linalg.cholesky((scatter + size * shared) / (own + size) + least)
            whitenings.append(solve_triangular(factor, np.eye(size), lower=True).T)
            costs.append(2 * np.log(np.diag(factor)).sum() - 2 * np.log(own / count))
        self.whitening = np.hstack(whitenings)
        self.shifts = np.concatenate([mean @ each for mean, each in zip(means, whitenings)])
        self.costs = np.array(costs) / (size + FREEDOM)
        # With precision P, a value's residual given the others is (P x)_i / sqrt(P_ii) deviations.
        self.readouts = np.array(
            [each[:width].T / np.linalg.norm(each[:width], axis=1) for each in whitenings]
        )
        self.reset_caches()

    def reset_caches(self) -> None:
        self._costs = self.costs.tolist()
        self._shape = len(self.costs), len(self.whitening)
        self._ones = np.ones(len(self.whitening))

    def pieces(self, values: np.ndarray) -> list[np.ndarray]:
        """Split rows into as many as take a few milliseconds."""
        return np.array_split(values, 1 + len(values) * self.whitening.size // SLICE_PRODUCTS)

    def _whiten(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the whitened values, and their squared length, in each regime."""
        whitened = (values.dot(self.whitening) - self.shifts).reshape(-1, self._shape[1])
        return whitened, (whitened * whitened).dot(self._ones)

    def _likeliest(self, distances: np.ndarray) -> np.ndarray:
        return (np.log(distances.reshape(-1, self._shape[0]) + FREEDOM) + self.costs).argmin(axis=1)

    def likeliest(self, rows: np.ndarray) -> np.ndarray:
        return self._likeliest(self._whiten(rows)[1])

    def measure(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return each row's residuals and RMS distance in its likeliest regime, and that regime."""
        whitened, distances = self._whiten(rows)
        chosen = np.arange(len(rows)), self._likeliest(distances)
        residuals = whitened.reshape(-1, *self._shape).swapaxes(0, 1) @ self.readouts
        distance = distances.reshape(-1, self._shape[0])[chosen][:, None]
        residuals = self._tempered(residuals.swapaxes(0, 1)[chosen], distance)
        return residuals, np.sqrt(distance[:, 0] / self._shape[1]), chosen[1]

    def measure_one(self, values: np.ndarray) -> tuple[np.ndarray, float, int]:
        """Like `measure` for one row, at a third of the cost."""
        whitened, lengths = self._whiten(values)
        distances = lengths.tolist()
        costs = [math.log(each + FREEDOM) + cost for each, cost in zip(distances, self._costs)]
        best = costs.index(min(costs))
        residuals = whitened[best].dot(self.readouts[best])
        if distances[best] >= len(values) - 1:
            residuals = self._tempered(residuals, distances[best])
        return residuals, math.sqrt(distances[best] / len(values)), best

    def _tempered(self, residuals: np.ndarray, distance: np.ndarray | float) -> np.ndarray:
        """A residual counts for less where the other values are unusual too.

        There the regime's relations are not known to hold, and the distance has to speak.
        """
        usual = FREEDOM + self._shape[1] - 1
        others = np.maximum(distance + FREEDOM - residuals * residuals, usual)
        return residuals * np.sqrt(usual / others)


def groups_of(values: np.ndarray, members: np.ndarray) -> list[np.ndarray]:
    groups = [values[members == regime] for regime in np.unique(members)]
    return [group for group in groups if len(group) >= LEAST_FRAMES] or [values]


def least_variance(values: np.ndarray, rounding: np.ndarray) -> np.ndarray:
    """With few frames for their size, chance makes up relations that do not hold."""
    return rounding + 0.3 * min(values.shape[1] / len(values), 1.0) ** 2


def find_regimes(
    values: np.ndarray, present: int, rounding: np.ndarray, random: np.random.Generator
) -> Sliced[np.ndarray]:
    """Return a regime's number for each row, by k-means on its first `present` values, then EM."""
    count = min(len(values) // (FRAMES_A_VALUE * values.shape[1]), MOST_REGIMES)
    if count < 2:
        return np.zeros(len(values), dtype=int)
    points = np.ascontiguousarray(values[:, :present])
    centres = spread_centres(points, count, random, [])
    for _ in range(5):
        yield None
        members = nearest_centres(points, centres)
        centres = np.array([points[members == each].mean(axis=0) for each in np.unique(members)])
    for _ in range(2):
        yield None
        regimes, found = Regimes(values, members, rounding, 0), []
        for piece in regimes.pieces(values):
            yield None
            found.append(regimes.likeliest(piece))
        members = np.concatenate(found)
    return members
