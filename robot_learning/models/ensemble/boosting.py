"""Boosted trees."""

import numpy as np

from robot_learning.models.ensemble.blending import normalised_exp
from robot_learning.models.ensemble.expert import (
    Fit,
    TreeExpert,
    menus,
    planting_cost,
    tempered,
    valuing_cost,
)
from robot_learning.models.ensemble.folded import FOLDS, FoldedData
from robot_learning.numerics.jobs import Sliced
from robot_learning.numerics.trees import Grove, grow

ROUNDS, DEPTH, TREE_ROWS = 100, 5, 700
RATE, PATIENCE = 0.2, 30


class BoostedTrees(TreeExpert):
    """Shallow trees that each mend what those before got wrong: one chain for each fold."""

    name = 'boosted_trees'

    def scores(self, totals: np.ndarray) -> np.ndarray:
        return 2 * tempered(totals) if self.classifies else totals


def fit_boosted_trees(data: FoldedData, random: np.random.Generator) -> Sliced[Fit]:
    """A leaf holds all classes or targets. The chains end where their held-out loss is least."""
    weights = data.training_weights(np.arange(FOLDS)).astype(np.float32)
    truths = np.ascontiguousarray(data.targets.T)[:, None]
    # Each chain's answers so far, with shape (targets, chains, rows).
    totals = np.zeros((len(truths), *weights.shape), np.float32)
    groves: list[Grove] = []
    gains = np.zeros((FOLDS, data.rows.shape[1]))
    best_rounds, best_loss, held_out = 0, np.inf, np.zeros(0)
    while len(groves) < min(ROUNDS * data.effort, best_rounds + PATIENCE):
        if data.classifies:
            shares = normalised_exp(totals, axis=0)
            slopes, curvatures = (truths - shares) * weights, shares * (1 - shares) * weights
        else:
            slopes, curvatures = (truths - totals) * weights, weights[None]
        grove, gained = yield from _next_trees(data, slopes, curvatures, gains, random)
        leaves, damping = grove.leaves(data.rows), 0.5 if data.classifies else 3.0
        steps = grove.sums(leaves, slopes) / (grove.sums(leaves, curvatures) + damping)
        steps = (RATE * steps.clip(-10, 10)).astype(np.float32)
        totals += steps.T.take(leaves, axis=1)
        grove.values = steps / FOLDS
        groves.append(grove)
        gains += gained
        unseen = totals[:, data.folds[data.checked], data.checked].T.astype(float)
        if (loss := _loss(data, unseen)) < 0.998 * best_loss - 1e-4:
            best_rounds, best_loss, held_out = len(groves), loss, unseen
        yield valuing_cost(data, grove)
    trees = BoostedTrees(groves[:best_rounds], classifies=data.classifies)
    return Fit(trees, trees.scores(held_out), gains=gains.sum(axis=0))


def _next_trees(
    data: FoldedData,
    slopes: np.ndarray,
    curvatures: np.ndarray,
    gains: np.ndarray,
    random: np.random.Generator,
) -> Sliced[tuple[Grove, np.ndarray]]:
    """Splits are sought among a sample that favours the rows which are still wrong."""
    masses, width = curvatures.mean(axis=0), data.rows.shape[1]
    needs = np.sqrt(np.einsum('tcn,tcn->cn', slopes, slopes)) + 0.1 * masses
    scale = TREE_ROWS * data.effort / (needs.sum(axis=1, keepdims=True) + 1e-12)
    chances = np.minimum(needs * scale, 0.9)
    picked = random.random(chances.shape) < chances
    yield planting_cost(data)
    growing = grow(
        data.rows,
        picked,
        (slopes[:, picked] / chances[picked]).T,
        masses[picked] / chances[picked],
        random,
        depth=DEPTH,
        tries=min(2 * width + 2, 32),
        least_rows=2 if data.classifies else 4,
        damping=1.0,
        menus=menus(gains, width, random),
    )
    return (yield from growing)


def _loss(data: FoldedData, unseen: np.ndarray) -> float:
    if not data.fold_count:
        return 0.0
    answers = normalised_exp(unseen) if data.classifies else unseen
    return float(
        data.checked_weights @ np.square(answers - data.targets[data.checked]).mean(axis=1)
    )
