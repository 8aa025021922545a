"""Gaussian classes with a covariance each."""

import numpy as np
from scipy.linalg.lapack import dtrtri

from robot_learning.models.ensemble.expert import Expert, Fit, tempered
from robot_learning.models.ensemble.folded import FoldedData
from robot_learning.numerics.gaussians import add_to_diagonal, cholesky
from robot_learning.numerics.jobs import Sliced
from robot_learning.saving.state import fields

MOST_COLUMNS = 96
MOST_VALUES = 400_000
# Multiplications in a slice.
SLICE_WORK = 20_000_000


class Quadratic(Expert):
    """Reads the most relevant columns. A class's covariance is shrunk towards the pooled one."""

    name = 'quadratic'
    saved = fields('columns', 'means', 'whiteners', 'offsets')

    def __init__(
        self, columns: np.ndarray, means: np.ndarray, whiteners: np.ndarray, offsets: np.ndarray
    ) -> None:
        super().__init__(classifies=True)
        self.columns, self.means, self.whiteners, self.offsets = columns, means, whiteners, offsets

    def answer(self, rows: np.ndarray) -> np.ndarray:
        centred = rows.take(self.columns, axis=1)[:, None] - self.means
        white = (self.whiteners @ centred[..., None])[..., 0]
        return tempered(self.offsets - 0.5 * np.square(white).sum(axis=2))


def fit_quadratic(data: FoldedData, random: np.random.Generator) -> Sliced[Fit]:
    classes = data.targets.shape[1]
    columns = data.most_relevant(min(MOST_COLUMNS, int((MOST_VALUES / classes) ** 0.5)))
    held_out = np.zeros((len(data.checked), classes))
    for fold in range(data.fold_count):
        expert = yield from _fit(data, columns, np.where(data.folds == fold, 0.0, data.weights))
        unseen = np.flatnonzero(data.folds[data.checked] == fold)
        for places in np.array_split(unseen, 1 + len(unseen) * expert.whiteners.size // SLICE_WORK):
            held_out[places] = expert.answer(data.rows[data.checked[places]])
            yield 0.2 + len(places) * expert.whiteners.size * 2e-7
    return Fit((yield from _fit(data, columns, data.weights)), held_out)


def _fit(data: FoldedData, columns: np.ndarray, weights: np.ndarray) -> Sliced[Quadratic]:
    rows, width = data.rows.take(columns, axis=1), len(columns)
    members = data.targets * weights[:, None].astype(np.float32)
    means = members.T @ rows / (members.sum(axis=0)[:, None] + np.float32(1e-9))
    rows -= data.targets @ means
    rows *= np.sqrt(weights).astype(np.float32)[:, None]
    pooled = (rows.T @ rows).astype(float) / weights.sum()
    yield 0.2 + rows.size * 1.2e-5
    whiteners, offsets = np.zeros((len(means), width, width), np.float32), np.zeros(len(means))
    for number, shares in enumerate(members.T):
        own, mass = rows[shares > 0], float(shares.sum()) + 1e-9
        shrinkage = max(0.2, width / (width + len(own)))
        covariance = (1 - shrinkage) / mass * (own.T @ own).astype(float) + shrinkage * pooled
        factor = cholesky(add_to_diagonal(covariance, 0.01 + 5 / data.effective_rows))
        whiteners[number] = np.tril(dtrtri(factor, lower=1)[0])
        offsets[number] = np.log(mass) - np.log(factor.diagonal()).sum()
        yield 0.3 + rows.size * 2e-6
    return Quadratic(columns, means, whiteners, offsets)
