"""An exact Gaussian process on the few remembered rows that are nearest to the question."""

from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dtrtrs

from robot_learning.models.ensemble.expert import Expert
from robot_learning.models.ensemble.lesson import Lesson
from robot_learning.models.ensemble.solved import matern
from robot_learning.numerics.gaussians import cholesky

WIDTH = 3.0
NOISES, UNCHECKED_NOISE = (0.002, 0.03, 0.5), 0.005
NEIGHBOURS, FEW_NEIGHBOURS = 64, 24
CHECKS_A_STEP = 8
SIFTED_EVERY = 8


class Posterior(NamedTuple):
    means: np.ndarray
    variances: np.ndarray
    # How many times larger the variances would be without the rows that came after the lesson.
    news: float


def typical_error(lesson: Lesson, answers: np.ndarray) -> float:
    """Return the mean log squared error on the checked rows.

    It favours being very right at times, since the pool listens only when the variance is small.
    """
    errors = np.square(answers - lesson.targets[lesson.checked])
    return float(lesson.checked_weights @ np.log(errors + 1e-3).mean(axis=1))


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
    """Needs no fitting, so it answers from the latest sample on. Only its noise is chosen.

    It may read one field alone, such as the joint positions: that recalls a pose, at whatever
    speed it is met again.
    """

    name = 'nearby'
    saved = ('columns', 'scales', 'neighbours', 'noises', 'noise', 'tried', 'held_out_variances')

    def __init__(self, lesson: Lesson, field: list[int] | None = None) -> None:
        super().__init__(lesson)
        self.columns = np.array(field or range(lesson.rows.shape[1]))
        relevance = np.sqrt(lesson.relevance[self.columns])
        self.scales = np.sqrt(relevance / relevance.sum()).astype(np.float32)
        self.neighbours = FEW_NEIGHBOURS if field or lesson.hurried else NEIGHBOURS
        # One field is of use only where it recalls the targets closely.
        self.noises = NOISES[:1] if field else NOISES
        self.noise = UNCHECKED_NOISE
        # For each checked row and noise, the means and variances.
        self.tried: np.ndarray = np.zeros((0, len(self.noises), 2, lesson.targets.shape[1]))
        self.held_out_variances = np.ones_like(self.held_out)
        self.reset_caches()

    def reset_caches(self) -> None:
        self._recollection: Recollection | None = None
        self._left_out, self._rows_in_lesson = -1, 0

    def _scaled(self, rows: np.ndarray) -> np.ndarray:
        return rows.take(self.columns, axis=-1) * self.scales

    def recall(
        self, rows: np.ndarray, targets: np.ndarray, weights: np.ndarray, in_lesson: int = 0
    ) -> None:
        """Answer from these rows. They are not saved: give them again after a load."""
        self._recollection = Recollection(self._scaled(rows), targets.astype(float), weights.copy())
        self._rows_in_lesson = in_lesson

    def append(self, row: np.ndarray, targets: np.ndarray) -> None:
        assert self._recollection is not None
        self._recollection.append(self._scaled(row), targets)

    def step(self, lesson: Lesson, random: np.random.Generator) -> float:
        rows = lesson.checked[len(self.tried) :][:CHECKS_A_STEP]
        if not len(rows):
            self._finish(lesson)
            return 0.2
        fold = lesson.folds[rows[0]]
        if fold != self._left_out:
            seen = lesson.folds != fold
            weights = lesson.weights[seen] / lesson.weights.max()
            self.recall(lesson.rows[seen], lesson.targets[seen], weights)
            self._left_out = fold
        rows = rows[np.logical_and.accumulate(lesson.folds[rows] == fold)]
        answers = [
            [each[:2] for each in self._posteriors(row, self.noises)] for row in lesson.rows[rows]
        ]
        self.tried = np.concatenate((self.tried, answers))
        return len(rows) * (0.2 + self.neighbours * 0.008 + lesson.rows.size * 4e-7)

    def _finish(self, lesson: Lesson) -> None:
        if len(self.tried):
            choice = int(
                np.argmin([typical_error(lesson, m) for m in self.tried[:, :, 0].swapaxes(0, 1)])
            )
            self.noise = self.noises[choice]
            self.held_out, self.held_out_variances = self.tried[:, choice].transpose(1, 0, 2).copy()
        self.tried, self.done = np.zeros(0), True
        self.reset_caches()

    def _posteriors(self, row: np.ndarray, noises: tuple[float, ...]) -> list[Posterior]:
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
        older = np.searchsorted(near, self._rows_in_lesson)
        results = []
        for noise in noises:
            white = dtrtrs(cholesky(kernel + noise * doubts), right, lower=1)[0]
            sums = white.T @ white
            # The signal's variance is estimated from the neighbours, with one row's worth of prior.
            signal = (sums.diagonal()[1:] + 1) / (len(near) + 1)
            left = noise + max(1 - sums[0, 0], 0.0)
            lately = white[older:, 0]
            results.append(Posterior(sums[0, 1:], signal * left, 1 + lately @ lately / left))
        return results

    def posterior(self, row: np.ndarray) -> Posterior:
        return self._posteriors(row, (self.noise,))[0]

    def answer(self, row: np.ndarray) -> np.ndarray:
        return self.posterior(row).means
