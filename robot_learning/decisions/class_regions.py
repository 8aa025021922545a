"""Where each class lies, and how far samples of a stretch that was not seen fall from it."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import lapack

from robot_learning.numerics.folds import time_folds
from robot_learning.numerics.gaussians import cholesky
from robot_learning.numerics.jobs import Job, Sliced
from robot_learning.numerics.products import by_row
from robot_learning.numerics.row_store import RowStore
from robot_learning.saving.state import Saved, fields

STRETCHES = 4
MOST_ROWS = 3000
# Wider rows are whitened column by column, since a covariance would take too long.
FULL_COLUMNS = 512
# Of the three measures in `ClassRegions`. Taught samples lie between classes too.
WEIGHTS = np.array([1.0, 1.0, 0.5])
Product = Callable[[np.ndarray, np.ndarray], np.ndarray]


def rows_by_class(memory: RowStore, label: int) -> dict[str, np.ndarray]:
    """Return some remembered samples of each class that has one for every stretch, oldest first."""
    slots: dict[str, list[int]] = {}
    for labels, group in memory.groups.items():
        if labels[label] is not None:
            slots.setdefault(labels[label], []).extend(group.slots)
    most, chosen = max(MOST_ROWS // max(len(slots), 1), 2 * STRETCHES), {}
    for name, own in slots.items():
        if len(own) >= STRETCHES:
            in_order = np.array(own)[np.argsort(memory.births[own, 0], kind='stable')]
            count = min(len(own), most)
            chosen[name] = memory.rows[in_order[np.arange(count) * len(own) // count]]
    return chosen


class ClassRegions(Saved):
    """Gaussians with one covariance, fitted to each class's rows.

    It measures how strange a row is to the nearest class in three ways. The distance over all
    directions finds what is odd. The one along the directions that tell the classes apart is not
    hidden by the noise of hundreds of others. The third is high where the next class is about as
    near.
    """

    saved = fields('origin', 'gain', 'whitener', 'centres', 'axes')

    def __init__(self, classes: list[np.ndarray]) -> None:
        means = np.array([rows.mean(axis=0) for rows in classes])
        self.origin = means.mean(axis=0)
        # Each class counts alike, however many rows it has.
        residuals = np.vstack(
            [
                (rows - mean) / np.sqrt(len(rows) * len(classes))
                for rows, mean in zip(classes, means)
            ]
        )
        count, width = residuals.shape
        variance = np.einsum('nd,nd->d', residuals, residuals) + 1e-3 * means.var(axis=0)
        moved = variance > (1e-12 * self.origin) ** 2
        self.gain = 1 / np.sqrt(np.where(moved, variance, 1e-2 * np.fmax(self.origin**2, 1)))
        self.whitener: np.ndarray | None = None
        if width <= FULL_COLUMNS:
            residuals *= self.gain
            shrinkage = min(0.03 + 0.15 * width / count, 1.0)
            correlation = (1 - shrinkage) * residuals.T.dot(residuals)
            np.fill_diagonal(correlation, 1.0)
            self.whitener = np.tril(lapack.dtrtri(cholesky(correlation), lower=1)[0]).T
        self.centres = self._whiten(means)
        self.axes = np.linalg.qr(self.centres[: max(len(classes) - 1, 1)].T)[0]

    def _whiten(self, rows: np.ndarray, product: Product = np.dot) -> np.ndarray:
        scaled = (rows - self.origin) * self.gain
        return scaled if self.whitener is None else product(scaled, self.whitener)

    def distances(
        self, rows: np.ndarray, product: Product = np.dot
    ) -> tuple[np.ndarray, np.ndarray]:
        """Map (n, d) rows to their nearest classes, and to the (n, 3) measures."""
        white, centres = self._whiten(rows, product), self.centres
        squares = np.square(centres).sum(axis=1) - 2 * product(white, centres.T)
        nearest, two_least = squares.argmin(axis=1), np.sort(squares, axis=1)[:, :2]
        away = white - centres[nearest]
        sums = [np.square(x).sum(axis=1) for x in (away, product(away, self.axes))]
        margin = np.sqrt(two_least[:, -1] - two_least[:, 0])
        # The cube root of a chi-squared variable is nearly normal (Wilson and Hilferty, 1931).
        return nearest, np.column_stack((*np.cbrt(sums), -margin))


class Strangeness(Saved):
    """Scores a sample by its distances, against those of held-out samples near the same class."""

    saved = fields('names', 'usual', 'spread', 'ranked', regions=ClassRegions)

    def __init__(
        self, names: list[str], regions: ClassRegions, nearest: np.ndarray, distances: np.ndarray
    ) -> None:
        self.names, self.regions = names, regions
        # A few samples' worth of all the classes steadies the figures of a small one.
        members, prior = np.equal.outer(np.arange(len(names)), nearest).astype(float), 4
        counts = members.sum(axis=1, keepdims=True) + prior
        self.usual = (members.dot(distances) + prior * distances.mean(axis=0)) / counts
        squares = np.square(distances - self.usual[nearest])
        variance = (members.dot(squares) + prior * squares.mean(axis=0)) / counts
        self.spread = np.sqrt(variance) + 1e-3
        self.ranked: list[float] = np.sort(self._scores(nearest, distances)).tolist()

    def _scores(self, nearest: np.ndarray, distances: np.ndarray) -> np.ndarray:
        # Being very ordinary in one way does not make up for being strange in another.
        sizes = (distances - self.usual[nearest]) / self.spread[nearest]
        return (np.maximum(sizes, -1) * WEIGHTS).sum(axis=1)

    def of(self, rows: np.ndarray) -> np.ndarray:
        """Score each row alike, however many come with it."""
        return self._scores(*self.regions.distances(rows, by_row))


class StrangenessFit(Job[Strangeness]):
    """A slice for each stretch of time that is held out, and then the whole."""

    saved = fields('classes')

    def __init__(self, classes: dict[str, np.ndarray]) -> None:
        self.classes = classes
        super().__init__()

    def work(self) -> Sliced[Strangeness]:
        classes, found = list(self.classes.values()), []
        folds = [time_folds(np.zeros(len(rows), dtype=int), STRETCHES) for rows in classes]
        for fold in range(STRETCHES):
            regions = ClassRegions([rows[own != fold] for rows, own in zip(classes, folds)])
            held_out = np.vstack([rows[own == fold] for rows, own in zip(classes, folds)])
            found.append(regions.distances(held_out))
            yield None
        nearest, distances = map(np.concatenate, zip(*found))
        return Strangeness(list(self.classes), ClassRegions(classes), nearest, distances)
