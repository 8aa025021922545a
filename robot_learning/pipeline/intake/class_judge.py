"""Tell whether a row lies where another class than its label is well known."""

from functools import cached_property

import numpy as np
from scipy.linalg import solve_triangular

from robot_learning.numerics.kernels import squared_distances
from robot_learning.saving.state import Saved, fields

# The verdicts, as what each adds to the doubt. A row is new where no class is known.
CONTRADICTS, UNSURE, NEW, AGREES = 1.0, 0.0, -0.5, -1.0
MOST_COLUMNS, SHRINKAGE = 128, 0.1
# The directions in which the classes' means do not differ count as this many, all together.
OTHER_DIRECTIONS = 2
# The distance to a class is that to this share of its rows, so a few wrong ones do not matter.
NEAR_SHARE = 0.05
# A class's reach is the distance within which this share of its own rows lie.
REACH_SHARE = 0.9
# In a contradiction another class is within reach, and the label's is so many times further.
FURTHER = 1.4
NEW_REACHES, CLOSE_REACHES = 1.3, 4.0
# In squared deviations for each column.
TYPICAL = 0.25
RECENT_ROWS = 16


class ClassJudge(Saved):
    """Nearest neighbours among a few rows of each class, after a linear discriminant.

    It is apart from the models, which soon follow a wrong label, and may not be answering.

    >>> tile = np.random.default_rng(0).normal(size=(50, 2))
    >>> judge = ClassJudge({'tile': tile, 'sand': tile + 9}, borrowed=[])
    >>> judge.verdicts(np.array([[0.0, 0.0], [9.0, 9.0], [30.0, 30.0]]), 'tile')
    [(-1.0, 'tile'), (1.0, 'sand'), (-0.5, 'sand')]
    """

    saved = fields('rows', 'borrowed', 'recent')

    def __init__(self, rows: dict[str, np.ndarray], borrowed: list[str]) -> None:
        self.rows = rows
        # The classes whose rows came from peers.
        self.borrowed = borrowed
        # The latest rows that agreed with each label, by which a class that drifts is followed.
        self.recent = {name: own[:0] for name, own in rows.items()}

    @cached_property
    def _metric(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The columns to use, their origin, and the matrix that takes them to the judge's space."""
        means = np.array([own.mean(axis=0) for own in self.rows.values()])
        within = np.vstack([own - mean for own, mean in zip(self.rows.values(), means)])
        between = means.std(axis=0)
        spread = within.std(axis=0) + 0.01 * between + 1e-9 * np.abs(means[0]) + 1e-30
        columns = np.sort(np.argsort(-between / spread, kind='stable')[:MOST_COLUMNS])
        means, spread, unit = means[:, columns], spread[columns], np.eye(len(columns))
        within = within[:, columns] / spread
        covariance = (1 - SHRINKAGE) * within.T @ within / len(within) + SHRINKAGE * unit
        whiten = solve_triangular(np.linalg.cholesky(covariance), unit, lower=True).T
        whiten /= spread[:, None]
        apart = np.linalg.qr(((means[1:] - means[0]) @ whiten).T)[0]
        weight = min(np.sqrt(OTHER_DIRECTIONS / max(len(columns) - apart.shape[1], 1)), 1.0)
        return columns, means[0], weight * whiten + (1 - weight) * whiten @ apart @ apart.T

    def _placed(self, rows: np.ndarray) -> np.ndarray:
        columns, origin, matrix = self._metric
        return (rows.take(columns, axis=1) - origin) @ matrix

    @cached_property
    def _points(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """All classes' points, padded to one number each; their squared lengths; and the ranks."""
        placed = list(map(self._placed, self.rows.values()))
        points = np.zeros((len(placed), max(map(len, placed)), placed[0].shape[1]))
        lengths = np.full(points.shape[:2], np.inf)
        for number, own in enumerate(placed):
            points[number, : len(own)], lengths[number, : len(own)] = own, (own**2).sum(axis=1)
        ranks = np.array([int(NEAR_SHARE * len(own)) for own in placed])
        return -2 * points.reshape(lengths.size, -1), lengths, ranks

    @cached_property
    def _reaches(self) -> list[float]:
        """Squared, as all distances here."""
        reaches = []
        for own, rank in zip(map(self._placed, self.rows.values()), self._points[2]):
            distances = np.sort(np.sort(squared_distances(own, own))[:, rank + 1])
            reaches.append(distances.item(int(REACH_SHARE * len(own))))
        return reaches

    def _distances(self, points: np.ndarray) -> np.ndarray:
        """Return those from each point to each class."""
        known, lengths, ranks = self._points
        to_all = np.sort((points @ known.T).reshape(-1, *lengths.shape) + lengths)
        to_classes = to_all[:, np.arange(len(ranks)), ranks] + (points**2).sum(axis=1)[:, None]
        return np.maximum(to_classes, 0.0)

    def verdicts(self, rows: np.ndarray, label: str) -> list[tuple[float, str]]:
        """Return the verdict on each row that has this label, and the class that is nearest."""
        names, points = list(self.rows), self._placed(rows)
        own, reaches, verdicts = names.index(label), self._reaches, []
        for point, distances in zip(points, self._distances(points).tolist()):
            if distances[own] > min(distances) and len(self.recent[label]) == RECENT_ROWS:
                lately = squared_distances(point, self._placed(self.recent[label]))
                distances[own] = min(distances[own], np.sort(lately).item(1))
            nearest = distances.index(least := min(distances))
            if distances[own] == least:
                verdicts.append((AGREES, label))
            elif least > reaches[nearest]:
                is_new = least > NEW_REACHES**2 * reaches[nearest]
                verdicts.append((NEW if is_new else UNSURE, names[nearest]))
            else:
                strange = distances[own] > max(FURTHER**2 * least, reaches[own])
                verdicts.append((CONTRADICTS if strange else UNSURE, names[nearest]))
        return verdicts

    def host_of(self, rows: np.ndarray) -> str:
        """Return a class that has all of the rows within its reach, or ''."""
        within = self._distances(self._placed(rows)).max(axis=0) <= self._reaches
        return list(self.rows)[within.argmax()] if within.any() else ''

    def are_close(self, first: str, second: str) -> bool:
        """Whether the rows of one class are only a few times as far from the other as their own."""
        own, other = (self._placed(self.rows[name]) for name in (first, second))
        rank = int(NEAR_SHARE * min(len(own), len(other)))
        apart = np.median(np.sort(squared_distances(other, own))[:, rank])
        return bool(apart < CLOSE_REACHES**2 * self._reaches[list(self.rows).index(second)])

    def are_typical(self, rows: np.ndarray, name: str) -> bool:
        """Whether those of a stretch of rows that are nearest to a class are also typical of it.

        A class that is taught briefly has not shown all its sides, and a new one may be nearer to
        a broad class. But it is off in some direction throughout, which its mean shows.
        """
        columns, known = self._metric[0], self.rows[name]
        rows = rows[[verdict == AGREES for verdict, _ in self.verdicts(rows, name)]]
        if not len(rows):
            return False
        middle = known.mean(axis=0)
        spread = known.std(axis=0) + 1e-9 * np.abs(middle) + 1e-30
        mean, known = (((each - middle) / spread)[..., columns] for each in (rows.mean(0), known))
        covariance = 0.7 * known.T @ known / len(known) + 0.3 * np.eye(len(columns))
        # A class may have several parts, so the mean is near either its middle or some of its rows.
        off = mean @ np.linalg.solve(covariance, mean), np.sort(squared_distances(mean, known))[2]
        return bool(min(off) <= TYPICAL * len(columns))

    def follow(self, row: np.ndarray, label: str) -> None:
        self.recent[label] = np.concatenate((self.recent[label][1 - RECENT_ROWS :], row[None]))
