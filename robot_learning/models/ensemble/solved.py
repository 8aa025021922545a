"""Experts that solve a penalised normal equation: a linear one and a sparse Gaussian process."""

from collections.abc import Callable

import numpy as np
from scipy.linalg.blas import dsyrk
from scipy.linalg.lapack import dpotrs, dtpttr, dtrttp

from robot_learning.models.ensemble.blending import normalised_exp
from robot_learning.models.ensemble.expert import Expert, Fit, tempered
from robot_learning.models.ensemble.folded import FoldedData
from robot_learning.numerics.gaussians import add_to_diagonal, cholesky
from robot_learning.numerics.jobs import Sliced
from robot_learning.numerics.products import by_row
from robot_learning.numerics.sampling import spread_over
from robot_learning.saving.state import fields

LANDMARKS = 512
MOST_LINEAR_COLUMNS = 400
# Bounds the work of comparing all landmarks with one another, in multiplications.
MOST_LANDMARK_WORK = 2e8
# Multiplications that take about a millisecond.
MILLISECOND = 8e6
Product = Callable[[np.ndarray, np.ndarray], np.ndarray]


def matern(squared_distances: np.ndarray) -> np.ndarray:
    """Return the Matérn 3/2 kernel, for distances in units of its width."""
    distances = np.sqrt(3 * np.maximum(squared_distances, 0))
    return (1 + distances) * np.exp(-distances)


class Solved(Expert):
    """A weighted sum of features: ridge regression for numbers, a discriminant for classes."""

    saved = fields('landmarks', 'slopes')

    def __init__(self, landmarks: np.ndarray, *, classifies: bool) -> None:
        super().__init__(classifies=classifies)
        # The last row of the slopes is the biases.
        self.landmarks, self.slopes = landmarks, np.zeros(0)

    def features(self, rows: np.ndarray, product: Product = np.matmul) -> np.ndarray:
        raise NotImplementedError

    def scores(self, sums: np.ndarray) -> np.ndarray:
        return tempered(sums) if self.classifies else sums

    def answer(self, rows: np.ndarray) -> np.ndarray:
        features = self.features(rows, by_row).astype(float)
        return self.scores(by_row(features, self.slopes[:-1]) + self.slopes[-1])


class Ridge(Solved):
    """Linear in the columns. Very wide rows are read through their products with landmarks."""

    name = 'linear'

    def features(self, rows: np.ndarray, product: Product = np.matmul) -> np.ndarray:
        return product(rows, self.landmarks.T) if len(self.landmarks) else rows


class SparseProcess(Solved):
    """A Gaussian process with a Matérn kernel, seen through landmarks."""

    name = 'gaussian_process'
    saved = fields('scales', 'lengths')

    def __init__(self, rows: np.ndarray, scales: np.ndarray, *, classifies: bool) -> None:
        super().__init__(rows * scales, classifies=classifies)
        self.scales, self.lengths = scales, np.square(self.landmarks).sum(axis=1)

    def features(self, rows: np.ndarray, product: Product = np.matmul) -> np.ndarray:
        scaled = rows * self.scales
        lengths = np.square(scaled).sum(axis=-1, keepdims=True)
        return matern(lengths + self.lengths - 2 * product(scaled, self.landmarks.T))


def fit_ridge(data: FoldedData, random: np.random.Generator) -> Sliced[Fit]:
    width = data.rows.shape[1]
    if width <= MOST_LINEAR_COLUMNS:
        ridge = Ridge(data.rows[:0].copy(), classifies=data.classifies)
        penalty = np.eye(width, dtype=np.float32)
    else:
        count = min(MOST_LINEAR_COLUMNS, int((MOST_LANDMARK_WORK / width) ** 0.5))
        landmarks = data.rows[spread_over(data.weights, count)] / np.float32(width**0.5)
        ridge = Ridge(landmarks, classifies=data.classifies)
        penalty = ridge.features(landmarks)
    strengths = (3.0, 30.0, 300.0) if data.classifies else (0.01, 1.0, 10.0, 300.0)
    return _fit_slopes(ridge, data, penalty, strengths)


def fit_sparse_process(data: FoldedData, random: np.random.Generator) -> Sliced[Fit]:
    width = data.rows.shape[1]
    scales = np.sqrt(data.relevance / width) / (1.5 if data.classifies else 3.0)
    count = min(LANDMARKS * data.effort, (MOST_LANDMARK_WORK / width) ** 0.5)
    rows = data.rows[spread_over(np.sqrt(data.weights), int(count))]
    process = SparseProcess(rows, scales.astype(np.float32), classifies=data.classifies)
    strengths = (0.01, 0.1, 1.0) if data.classifies else (0.001, 0.01, 0.1, 1.0)
    return _fit_slopes(process, data, process.features(rows), strengths)


def _fit_slopes(
    expert: Solved, data: FoldedData, penalty: np.ndarray, strengths: tuple[float, ...]
) -> Sliced[Fit]:
    """Give the expert the slopes for the penalty's strength that does best on the checked rows."""
    size, folds = len(penalty), np.arange(max(data.fold_count, 1))
    add_to_diagonal(penalty, 1e-4)
    yield 0.2 + len(expert.landmarks) ** 2 * 3e-5
    row_cost = size * (size + data.rows.shape[1] + 300) / 2 / MILLISECOND
    solving_cost = 0.3 + size**2 * (size + 500) / 4 / MILLISECOND

    def slices(rows: np.ndarray) -> list[np.ndarray]:
        count = int(5 / row_cost) + 1
        return [rows[start : start + count] for start in range(0, len(rows), count)]

    def features(rows: np.ndarray) -> np.ndarray:
        return np.column_stack((expert.features(data.rows[rows]), np.ones(len(rows))))

    # The upper triangle of F'F, and F'Y, are summed for each fold, so leaving one out is cheap.
    grams = np.zeros((len(folds), (size + 1) * (size + 2) // 2))
    moments = np.zeros((len(folds), size + 1, data.targets.shape[1]))
    for fold in range(len(folds)):
        for rows in slices(np.flatnonzero(data.folds == fold)):
            roots = np.sqrt(data.weights[rows])[:, None]
            weighted = features(rows) * roots
            grams[fold] += dtrttp(dsyrk(1.0, weighted.T))[0]
            moments[fold] += weighted.T @ (data.targets[rows] * roots)
            yield 0.4 + row_cost * len(rows)

    def solve(used: np.ndarray, strength: float) -> np.ndarray:
        gram = dtpttr(size + 1, used @ grams)[0]
        return _solve(gram, moments[used].sum(axis=0), penalty, strength, expert.classifies)

    tried = np.zeros((len(data.checked), len(strengths), data.targets.shape[1]))
    for fold in range(data.fold_count):
        trials = []
        for strength in strengths:
            trials.append(solve(folds != fold, strength))
            yield solving_cost
        for places in slices(np.flatnonzero(data.folds[data.checked] == fold)):
            sums = features(data.checked[places]) @ np.hstack(trials)
            tried[places] = expert.scores(sums.reshape(len(places), len(strengths), -1))
            yield 0.4 + row_cost * len(places)

    choice = len(strengths) // 2
    if data.fold_count:
        answers = normalised_exp(2 * tried) if expert.classifies else tried
        losses = np.square(answers - data.targets[data.checked, None]).sum(axis=2)
        choice = int(np.argmin(data.checked_weights @ losses))
    expert.slopes = solve(folds >= 0, strengths[choice])
    yield solving_cost
    return Fit(expert, tried[:, choice])


def _solve(
    gram: np.ndarray, moments: np.ndarray, penalty: np.ndarray, strength: float, classifies: bool
) -> np.ndarray:
    """Return the slopes, given F'F and F'Y for features of which the last is a constant 1."""
    count, mean = gram[-1, -1], gram[:-1, -1] / gram[-1, -1]
    # Only the upper triangles are right, and only those are read.
    scatter = gram[:-1, :-1] + strength * penalty.T
    if not classifies:
        scatter -= np.outer(count * mean, mean).T
        slopes = _divide(moments[:-1] - np.outer(mean, moments[-1]), scatter)
        return np.vstack((slopes, moments[-1] / count - mean @ slopes))
    counts = np.maximum(moments[-1], 1e-9)
    means = moments[:-1] / counts
    scatter -= (means @ moments[:-1].T).T
    slopes = _divide(means - mean[:, None], scatter) * (count + strength)
    biases = np.log(counts) - 0.5 * ((means + mean[:, None]) * slopes).sum(axis=0)
    return np.vstack((slopes, biases))


def _divide(right: np.ndarray, upper: np.ndarray) -> np.ndarray:
    """Solve a system whose symmetric matrix is given by its upper triangle."""
    floor = 1e-10 * upper.diagonal().mean() + 1e-12
    return dpotrs(cholesky(add_to_diagonal(upper, floor)), right, lower=1)[0]
