"""What every expert answers to, and what the forest and boosting share."""

from typing import ClassVar, NamedTuple

import numpy as np

from robot_learning.models.ensemble.folded import FoldedData
from robot_learning.numerics.trees import Grove
from robot_learning.saving.state import Saved, fields


class Expert(Saved):
    """One fitted member of an ensemble."""

    name: ClassVar[str]
    saved = fields('classifies')

    def __init__(self, *, classifies: bool) -> None:
        self.classifies = classifies

    def answer(self, rows: np.ndarray) -> np.ndarray:
        """Return for each row a number for each target, or a log probability for each class.

        No row's answer depends on the others, even in its rounding.
        """
        raise NotImplementedError


class Fit(NamedTuple):
    """An expert, and its answers for the checked rows, each made without that row's fold."""

    expert: Expert
    held_out: np.ndarray
    variances: np.ndarray | None = None
    # What each column has gained, in an expert that can tell.
    gains: np.ndarray | None = None
    # How far each checked row is from the nearest in another fold.
    distances: np.ndarray | None = None


def tempered(log_densities: np.ndarray) -> np.ndarray:
    """Return class scores with heavy tails, since Gaussian ones are far too sure."""
    return -2 * np.log1p((log_densities.max(axis=-1, keepdims=True) - log_densities) / 4)


class TreeExpert(Expert):
    """Trees whose leaves add up to the answer. Each leaves one fold out, and is checked on it."""

    saved = fields(grove=Grove)

    def __init__(self, groves: list[Grove], *, classifies: bool) -> None:
        super().__init__(classifies=classifies)
        self.grove = Grove.joined(groves)

    def scores(self, totals: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def answer(self, rows: np.ndarray) -> np.ndarray:
        return self.scores(self.grove.total(rows))


def menus(gains: np.ndarray, favourites: int, random: np.random.Generator) -> np.ndarray:
    """List every column for each tree, and then more of those with high (trees, columns) gains."""
    ladders = np.cumsum(gains + 1e-9, axis=1)
    draws = random.random((len(gains), favourites)) * ladders[:, -1:]
    favoured = [np.searchsorted(ladder, draw) for ladder, draw in zip(ladders, draws)]
    return np.hstack((np.tile(np.arange(gains.shape[1]), (len(gains), 1)), favoured))


def planting_cost(data: FoldedData) -> float:
    return 0.6 + data.targets.size * 6e-5


def valuing_cost(data: FoldedData, grove: Grove) -> float:
    entries = len(grove.roots) * len(data.rows)
    return 0.5 + entries * (grove.depth + 2 * data.targets.shape[1]) * 1.8e-5
