"""An exact Gaussian process on the few remembered rows that are nearest to the question."""

from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dtrtrs

from robot_learning.models.ensemble.expert import Expert, Fit
from robot_learning.models.ensemble.folded import FoldedData
from robot_learning.models.ensemble.solved import matern
from robot_learning.numerics.gaussians import cholesky
from robot_learning.numerics.jobs import Sliced
from robot_learning.saving.state import fields

WIDTH = 3.0
NOISES, UNCHECKED_NOISE = (0.002, 0.03, 0.5), 0.005
NEIGHBOURS, FEW_NEIGHBOURS = 64, 24
# The power of the columns' relevance at which little but the best of them counts.
NARROWING = 8
CHECKS_A_SLICE = 8
SIFTED_EVERY = 8


class Posterior(NamedTuple):
    means: np.ndarray
    variances: np.ndarray
    # How many times larger the variances would be without the rows that came after the fit.
    news: np.ndarray
    # How far off the nearest row is, in deviations of a usual column.
    distances: np.ndarray


def _typical_error(data: FoldedData, answers: np.ndarray) -> float:
    """Return the mean log squared error on the checked rows.

    It favours being very right at times, since the blend listens only when the variance is small.
    """
    errors = np.square(answers - data.targets[data.checked])
    return float(data.checked_weights @ np.log(errors + 1e-3).mean(axis=1))


class Recollection:
    """Standardised rows and targets, which more can be appended to."""

    def __init__(self, rows: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> None:
        self.rows, self.targets, self.weights, self.size = rows, targets, weights, len(rows)
        self.lengths = np.square(rows).sum(axis=1)

    def append(self, row: np.ndarray, targets: np.ndarray) -> None:
        if self.size == len(self.rows):
            more = (0, self.size // 4 + 16)
            self.rows, self.targets = (np.pad(a, (more, (0, 0))) for a in (self.rows, self.targets))
            self.weights, self.lengths = (np.pad(a, more) for a in (self.weights, self.lengths))
        self.rows[self.size], self.targets[self.size], self.weights[self.size] = row, targets, 1.0
        self.lengths[self.size] = np.add.reduce(row * row)
        self.size += 1

    def nearest(self, row: np.ndarray, count: int) -> np.ndarray:
        if self.size <= count:
            return np.arange(self.size)
        distances = self.lengths[: self.size] - self.rows[: self.size] @ (2 * row)
        if self.size <= 2 * SIFTED_EVERY * count:
            return np.sort(distances.argpartition(count)[:count])
        # The nearest of a few rows bound those of all, which leaves far fewer to rank.
        bound = np.partition(distances[::SIFTED_EVERY], count)[count]
        near = np.flatnonzero(distances <= bound)
        return near[np.sort(distances[near].argpartition(count)[:count])]


class Nearby(Expert):
    """Needs no fitting, so it answers from the latest sample on. Only its noise is chosen."""

    name = 'nearby'
    saved = fields('columns', 'scales', 'neighbours', 'noise')

    def __init__(self, relevance: np.ndarray, neighbours: int) -> None:
        super().__init__(classifies=False)
        self.neighbours, self.noise = neighbours, UNCHECKED_NOISE
        # One that was fitted by an earlier release may read only some columns.
        self.columns, relevance = np.arange(len(relevance)), np.sqrt(relevance)
        self.scales = np.sqrt(relevance / relevance.sum()).astype(np.float32)
        self.reset_caches()

    def reset_caches(self) -> None:
        self._recollection: Recollection | None = None
        self._fitted_rows = 0

    def _scaled(self, rows: np.ndarray) -> np.ndarray:
        return rows.take(self.columns, axis=-1) * self.scales

    def recall(
        self, rows: np.ndarray, targets: np.ndarray, weights: np.ndarray, fitted_rows: int = 0
    ) -> None:
        """Answer from these rows. They are not saved: give them again after a load."""
        self._recollection = Recollection(self._scaled(rows), targets.astype(float), weights.copy())
        self._fitted_rows = fitted_rows

    def append(self, row: np.ndarray, targets: np.ndarray) -> None:
        assert self._recollection is not None
        self._recollection.append(self._scaled(row), targets)

    def posteriors(self, row: np.ndarray, noises: tuple[float, ...]) -> list[Posterior]:
        """Return one for each noise. The kernel is Matérn plus linear."""
        known = self._recollection
        assert known is not None
        row = self._scaled(row)
        near = known.nearest(row, self.neighbours)
        offsets = (known.rows.take(near, axis=0) - row).astype(float)
        products = offsets @ offsets.T
        lengths = products.diagonal() / WIDTH**2
        kernel = matern(lengths[:, None] + lengths - (2 / WIDTH**2) * products) + products
        right = np.column_stack((matern(lengths), known.targets.take(near, axis=0)))
        doubts = np.diag(1 / known.weights[near])
        # Neighbours are in order of time, so the factor's first rows are that of the older ones.
        older = np.searchsorted(near, self._fitted_rows)
        distance, results = np.sqrt(products.diagonal().min()), []
        for noise in noises:
            white = dtrtrs(cholesky(kernel + noise * doubts), right, lower=1)[0]
            sums = white.T @ white
            # The signal's variance is estimated from the neighbours, with one row's worth of prior.
            signal = (sums.diagonal()[1:] + 1) / (len(near) + 1)
            left = noise + max(1 - sums[0, 0], 0.0)
            lately = white[older:, 0]
            news = 1 + lately @ lately / left
            results.append(Posterior(sums[0, 1:], signal * left, news, distance))
        return results

    def posterior(self, rows: np.ndarray) -> Posterior:
        """Each row has neighbours of its own, so there is no work to share between them."""
        each = [self.posteriors(row, (self.noise,))[0] for row in rows]
        means, variances, news, distances = map(np.array, zip(*each))
        return Posterior(means, variances, news[:, None], distances[:, None])

    def answer(self, rows: np.ndarray) -> np.ndarray:
        return self.posterior(rows).means


def fit_nearby(data: FoldedData, random: np.random.Generator) -> Sliced[Fit]:
    """All of an arm's joints make its pose. Elsewhere a few columns may be all that matters."""
    fit = yield from _fit(data, data.relevance)
    if data.by_pose or not data.fold_count or np.ptp(data.relevance) == 0:
        return fit
    narrow = yield from _fit(data, data.relevance**NARROWING)
    return min(fit, narrow, key=lambda each: _typical_error(data, each.held_out))


def _fit(data: FoldedData, relevance: np.ndarray) -> Sliced[Fit]:
    nearby = Nearby(relevance, FEW_NEIGHBOURS if data.hurried else NEIGHBOURS)
    # For each checked row and noise, the means and the variances.
    tried = np.zeros((len(data.checked), len(NOISES), 2, data.targets.shape[1]))
    distances = np.zeros((len(data.checked), 1))
    for fold in range(data.fold_count):
        seen = data.folds != fold
        nearby.recall(data.rows[seen], data.targets[seen], data.weights[seen] / data.weights.max())
        unseen = np.flatnonzero(~seen[data.checked])
        for start in range(0, len(unseen), CHECKS_A_SLICE):
            places = unseen[start : start + CHECKS_A_SLICE]
            for place, row in zip(places, data.rows[data.checked[places]]):
                posteriors = nearby.posteriors(row, NOISES)
                tried[place] = [each[:2] for each in posteriors]
                distances[place] = posteriors[0].distances
            yield len(places) * (0.2 + nearby.neighbours * 0.008 + data.rows.size * 4e-7)
    choice = 0
    if data.fold_count:
        choice = int(np.argmin([_typical_error(data, m) for m in tried[:, :, 0].swapaxes(0, 1)]))
        nearby.noise = NOISES[choice]
    nearby.reset_caches()
    return Fit(nearby, tried[:, choice, 0], tried[:, choice, 1], distances=distances)
