"""What the forest and boosting share. Each tree leaves one fold out, and is checked on it."""

import numpy as np

from robot_learning.models.ensemble.expert import Expert
from robot_learning.models.ensemble.folded import FoldedData
from robot_learning.numerics.trees import Grove
from robot_learning.saving.state import fields


class TreeExpert(Expert):
    """Trees whose leaves add up to the answer."""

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
