"""A random forest."""

import numpy as np

from robot_learning.models.ensemble.expert import (
    Fit,
    TreeExpert,
    menus,
    planting_cost,
    valuing_cost,
)
from robot_learning.models.ensemble.folded import FOLDS, FoldedData
from robot_learning.numerics.jobs import Sliced
from robot_learning.numerics.sampling import inclusion
from robot_learning.numerics.trees import grow

TREES, DEPTH, TREE_ROWS = 32, 16, 2000
# Bounds the size of the leaves where there are many classes or targets.
TREE_VALUES = 20_000
# Trees are grown together, about this many rows at a time.
BATCH_ROWS = 6000


class Forest(TreeExpert):
    """Deep trees on random rows and columns, averaged."""

    name = 'forest'

    def scores(self, totals: np.ndarray) -> np.ndarray:
        return np.log(totals + 0.02) if self.classifies else totals


def fit_forest(data: FoldedData, random: np.random.Generator) -> Sliced[Fit]:
    count, width = data.rows.shape
    # Small trees are cheap, and need more company.
    wanted = FOLDS * max(int(TREES * data.effort * min(max(1500 / count, 1), 6) / FOLDS), 2)
    tree_rows = min(
        max(min(TREE_ROWS * data.effort, TREE_VALUES / data.targets.shape[1]), 500), count
    )
    chances = 0.9 * inclusion(np.sqrt(data.weights), tree_rows / 0.75)
    tries = width**0.5 if data.classifies else min(width / 2, 2 * width**0.5 + 4)
    groves, gains = [], np.zeros((FOLDS, width))
    held_out = np.zeros((len(data.checked), data.targets.shape[1]))
    batch = max(BATCH_ROWS // count, 1)
    for first in range(0, wanted, batch):
        folds = np.arange(first, min(first + batch, wanted)) % FOLDS
        weights = data.training_weights(folds)
        picked = (random.random(weights.shape) < chances) & (weights > 0)
        masses = (weights / chances)[picked]
        slopes = data.targets[np.nonzero(picked)[1]] * masses[:, None]
        yield planting_cost(data)
        grove, gained = yield from grow(
            data.rows,
            picked,
            slopes,
            masses,
            random,
            depth=DEPTH,
            tries=int(min(tries, 40)) + 2,
            least_rows=1 if data.classifies or count < 500 else 3,
            damping=1e-3,
            menus=menus(gains[folds], width // 3, random),
        )
        leaves = grove.leaves(data.rows)
        sums = grove.sums(leaves, data.targets.T[:, None] * weights)
        means = sums / (grove.sums(leaves, weights[None]) + 1e-12)
        grove.values = (means / wanted).astype(np.float32)
        for fold, tree in zip(folds, leaves):
            unseen = data.folds[data.checked] == fold
            held_out[unseen] += FOLDS * grove.values[tree[data.checked[unseen]]]
        np.add.at(gains, folds, gained)
        groves.append(grove)
        yield valuing_cost(data, grove)
    forest = Forest(groves, classifies=data.classifies)
    return Fit(forest, forest.scores(held_out), gains=gains.sum(axis=0))
