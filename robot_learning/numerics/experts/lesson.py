"""What experts are fitted to, and what each of them answers to."""

from typing import ClassVar

import numpy as np

from robot_learning.saving.state import Saved

FOLDS = 4
# More standard scores than this are kept to three digits, for the sake of the model file.
MOST_PRECISE_VALUES = 800_000
LEAST_CHECKED_ROWS, MOST_CHECKED_ROWS = 6, 2000
# Past this many deviations a value grows with its logarithm, so that one column cannot rule.
LINEAR_DEVIATIONS = 5.0


class Standard(Saved):
    """The weighted mean and deviation of each column."""

    saved = ('mean', 'deviation')

    def __init__(self, rows: np.ndarray, weights: np.ndarray) -> None:
        shares = (weights / weights.sum()).astype(rows.dtype)
        # Measuring from the first row keeps a constant column exactly constant.
        centred = rows - rows[0]
        offset = shares @ centred
        centred -= offset
        self.mean = rows[0] + offset
        size = np.abs(centred).max(axis=0) + np.finfo(rows.dtype).tiny
        # Squares of the values themselves can leave the range of a 32-bit float.
        centred /= size
        self.deviation = size * np.sqrt(shares @ np.square(centred, out=centred))

    def unbounded(self, rows: np.ndarray) -> np.ndarray:
        """Return standard scores, with 0 for a column that never varied."""
        return (rows - self.mean) / np.where(self.deviation > 0, self.deviation, np.inf)

    def apply(self, rows: np.ndarray) -> np.ndarray:
        """Return standard scores as 32-bit floats, with the far ones drawn in."""
        scores = self.unbounded(rows)
        far = np.abs(scores) > LINEAR_DEVIATIONS
        if far.any():
            excess = np.minimum(np.abs(scores[far]) - LINEAR_DEVIATIONS, 1e9)
            scores[far] = np.copysign(LINEAR_DEVIATIONS + np.log1p(excess), scores[far])
        return scores.astype(np.float32, copy=False)


def stretches(groups: np.ndarray, weights: np.ndarray, count: int) -> np.ndarray:
    """Cut each group's rows, in their order, into `count` stretches of equal weight.

    >>> stretches(np.array([0, 0, 1, 0, 0, 1]), np.ones(6), 2).tolist()
    [0, 0, 0, 1, 1, 1]
    """
    numbers = np.zeros(len(groups), dtype=np.int64)
    for group in np.unique(groups):
        mine = groups == group
        middles = np.cumsum(weights[mine]) - weights[mine] / 2
        numbers[mine] = np.minimum(count * middles / weights[mine].sum(), count - 1)
    return numbers


class Lesson(Saved):
    """Standardised rows in order of time, cut into folds that are stretches of time.

    `targets` has a column for each target, or for each class with a 1 in the true one.
    `checked` lists the rows that experts answer without having seen their fold.
    """

    saved = (
        *('brief_rows', 'targets', 'weights', 'classifies'),
        *('folds', 'checked', 'relevance', 'effort', 'hurried'),
    )

    def __init__(
        self,
        rows: np.ndarray,
        targets: np.ndarray,
        weights: np.ndarray,
        *,
        classifies: bool,
        budget: float,
        hurried: bool = False,
    ) -> None:
        self.brief_rows, self.targets = rows, targets.astype(np.float32)
        if rows.size > MOST_PRECISE_VALUES:
            self.brief_rows = rows.astype(np.float16)
        self.weights = weights / weights.mean()
        self.classifies = classifies
        # Scales each dimension of an expert's work, so that their product follows the budget.
        self.effort = budget**0.5
        # Whether samples come so fast that each answer has to be cheap.
        self.hurried = hurried
        self.folds = np.zeros(len(rows), dtype=np.int64)
        self.checked = np.zeros(0, dtype=np.int64)
        # How much each column counts in a distance. The mean is 1.
        self.relevance = np.ones(rows.shape[1])
        self.reset_caches()

    def reset_caches(self) -> None:
        self._rows = self.brief_rows.astype(np.float32, copy=False)

    @property
    def rows(self) -> np.ndarray:
        return self._rows

    @property
    def fold_count(self) -> int:
        """The number of folds to hold out in turn."""
        return FOLDS if len(self.checked) else 0

    @property
    def effective_rows(self) -> float:
        return float(self.weights.sum() ** 2 / (self.weights @ self.weights))

    def most_relevant(self, count: int) -> np.ndarray:
        """Return the numbers of up to `count` columns, in their order."""
        return np.sort(np.argsort(-self.relevance, kind='stable')[:count])

    def training_weights(self, folds: np.ndarray) -> np.ndarray:
        """Return the rows' weights with each of the folds left out: shape (folds, rows)."""
        return np.where((self.folds == folds[:, None]) & (self.fold_count > 0), 0.0, self.weights)

    def hold_out(self) -> None:
        """Cut the folds, and choose the rows to check: those whose class is in other folds too."""
        if self.classifies:
            groups = self.targets.argmax(axis=1)
            folds = (stretches(groups, self.weights, FOLDS) + groups) % FOLDS
        else:
            # With two stretches to a fold, few checks lie wholly outside the taught range.
            groups = np.zeros(len(self.rows), dtype=np.int64)
            folds = stretches(groups, self.weights, 2 * FOLDS) % FOLDS
        present = np.zeros((groups.max() + 1, FOLDS), dtype=bool)
        present[groups, folds] = True
        able = np.flatnonzero(present.sum(axis=1)[groups] > 1)
        most = MOST_CHECKED_ROWS if self.classifies else MOST_CHECKED_ROWS // 3
        if len(able) >= LEAST_CHECKED_ROWS:
            self.folds = folds
            self.checked = able[spread_over(np.sqrt(self.weights[able]), most)]

    @property
    def checked_weights(self) -> np.ndarray:
        """Return weights that sum to 1 and undo the choice of heavy rows for checking."""
        weights = self.weights[self.checked]
        if len(self.checked) < 0.9 * len(self.rows):
            weights = np.sqrt(weights)
        return weights / weights.sum()


def inclusion(weights: np.ndarray, count: float) -> np.ndarray:
    """Return chances that sum to `count`, in proportion to the weights but at most 1."""
    if count >= len(weights):
        return np.ones(len(weights))
    rising = np.sort(weights)
    # If all after position i are certain, the rest share what is left in proportion.
    left = count - np.arange(len(weights))[::-1]
    scales = left / np.cumsum(rising)
    fitting = np.flatnonzero((left > 0) & (scales * rising <= 1 + 1e-9))
    return np.minimum(weights * scales[fitting[-1]], 1.0)


def evenly(chances: np.ndarray, offset: float = 0.5) -> np.ndarray:
    """Return positions, each taken with its chance and as evenly spaced as can be."""
    return np.flatnonzero(np.diff(np.floor(np.cumsum(chances) + offset), prepend=0.0))


def spread_over(weights: np.ndarray, count: int) -> np.ndarray:
    """Return up to `count` evenly spaced positions, denser where the weights are greater."""
    return evenly(inclusion(weights, count))


class Expert(Saved):
    """A learner that is fitted to a lesson in small steps.

    When `done`, `held_out` has its answers for the checked rows. An answer is a number for each
    target, or a score for each class on the scale of a log probability.
    """

    name: ClassVar[str]
    saved: tuple[str, ...] = ('classifies', 'done', 'held_out')

    def __init__(self, lesson: Lesson) -> None:
        self.classifies, self.done = lesson.classifies, False
        self.held_out: np.ndarray = np.zeros((len(lesson.checked), lesson.targets.shape[1]))

    def step(self, lesson: Lesson, random: np.random.Generator) -> float:
        """Do a little work; return about how many milliseconds such work takes on a modest core."""
        raise NotImplementedError

    def answer(self, row: np.ndarray) -> np.ndarray:
        raise NotImplementedError


def tempered(log_densities: np.ndarray) -> np.ndarray:
    """Return class scores with heavy tails, since Gaussian ones are far too sure."""
    return -2 * np.log1p((log_densities.max(axis=-1, keepdims=True) - log_densities) / 4)
