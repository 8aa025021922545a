"""An exact Gaussian process on the few remembered rows that are nearest to the question."""

import numpy as np
from scipy.linalg.lapack import dposv

from robot_learning.numerics.experts.lesson import Expert, Lesson
from robot_learning.numerics.experts.solved import matern

WIDTH = 3.0
NOISES = (0.002, 0.03, 0.5)
NEIGHBOURS, FIELD_NEIGHBOURS = 56, 24
CHECKS_A_STEP = 10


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
        self.lengths[self.size] = np.square(row).sum()
        self.size += 1

    def nearest(self, row: np.ndarray, count: int) -> np.ndarray:
        if self.size <= count:
            return np.arange(self.size)
        distances = self.lengths[: self.size] - self.rows[: self.size] @ (2 * row)
        return np.sort(np.argpartition(distances, count)[:count])


class Nearby(Expert):
    """Needs no fitting, so it answers from the latest sample on. Only its noise is chosen.

    It may read one field alone, such as the joint positions: that recalls a pose, at whatever
    speed it is met again.
    """

    name = 'nearby'
    saved = ('columns', 'scales', 'neighbours', 'noise', 'tried', 'held_out_variances')

    def __init__(self, lesson: Lesson, field: list[int] | None = None) -> None:
        super().__init__(lesson)
        self.columns = np.array(field or range(lesson.rows.shape[1]))
        relevance = lesson.relevance[self.columns]
        self.scales = np.sqrt(relevance / relevance.sum()).astype(np.float32)
        self.neighbours = FIELD_NEIGHBOURS if field else NEIGHBOURS
        self.noise = NOISES[1]
        # For each checked row and noise, the means and variances.
        self.tried = np.zeros((0, len(NOISES), 2, lesson.targets.shape[1]))
        self.held_out_variances = np.ones_like(self.held_out)
        self.reset_caches()

    def reset_caches(self) -> None:
        self._recollection: Recollection | None = None
        self._left_out = -1

    def _scaled(self, rows: np.ndarray) -> np.ndarray:
        return rows.take(self.columns, axis=-1) * self.scales

    def recall(self, rows: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> None:
        """Answer from these rows. They are not saved: give them again after a load."""
        self._recollection = Recollection(self._scaled(rows), targets.astype(float), weights.copy())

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
        answers = [self._posteriors(lesson.rows[row], NOISES) for row in rows]
        self.tried = np.concatenate((self.tried, answers))
        return len(rows) * (0.1 + self.neighbours * 0.004 + lesson.rows.size * 4e-7)

    def _finish(self, lesson: Lesson) -> None:
        if len(self.tried):
            choice = int(
                np.argmin([typical_error(lesson, m) for m in self.tried[:, :, 0].swapaxes(0, 1)])
            )
            self.noise = NOISES[choice]
            self.held_out, self.held_out_variances = self.tried[:, choice].transpose(1, 0, 2).copy()
        self.tried, self.done = np.zeros(0), True
        self.reset_caches()

    def _posteriors(
        self, row: np.ndarray, noises: tuple[float, ...]
    ) -> list[tuple[np.ndarray, np.ndarray]]:
        """Return the means and variances for each noise. The kernel is Matérn plus linear."""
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
        results = []
        for noise in noises:
            solved = dposv(kernel + noise * doubts, right, lower=1, overwrite_a=1)[1]
            explained = right[:, 0] @ solved
            # The signal's variance is estimated from the neighbours, with one row's worth of prior.
            signal = ((right * solved).sum(axis=0)[1:] + 1) / (len(near) + 1)
            results.append((explained[1:], signal * (noise + max(1 - explained[0], 0.0))))
        return results

    def posterior(self, row: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the mean and variance of each target."""
        return self._posteriors(row, (self.noise,))[0]

    def answer(self, row: np.ndarray) -> np.ndarray:
        return self.posterior(row)[0]
