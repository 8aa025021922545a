"""Small boosted trees that ask the same questions in every branch.

A row passes through all of them in five array operations, so they can judge every frame.
"""

from collections.abc import Sequence

import numpy as np

from robot_learning.numerics.jobs import Sliced
from robot_learning.saving.state import Saved

DEPTH, BINS = 4, 16
LEARNING_RATE, SHRINKAGE = 0.3, 3.0
COLUMNS_A_TREE = 16
# The log odds before any tree: unless shown otherwise, a frame is not the fault.
PRIOR = -2.0
BRANCHES = 2 ** np.arange(DEPTH)


class SymmetricTrees(Saved):
    saved = ('columns', 'cuts', 'leaves')

    def __init__(self, columns: np.ndarray, cuts: np.ndarray, leaves: np.ndarray) -> None:
        """Take (trees, DEPTH) questions, and (trees, 2**DEPTH) log odds."""
        self.columns, self.cuts, self.leaves = columns, cuts, leaves
        self.reset_caches()

    def reset_caches(self) -> None:
        self._first_leaves = np.arange(len(self.leaves)) * 2**DEPTH

    @classmethod
    def mean_of(cls, models: Sequence['SymmetricTrees']) -> 'SymmetricTrees':
        return cls(
            np.vstack([model.columns for model in models]),
            np.vstack([model.cuts for model in models]),
            np.vstack([model.leaves for model in models]) / len(models),
        )

    def log_odds(self, rows: np.ndarray) -> np.ndarray:
        """Answer for one row or many."""
        leaves = (rows.take(self.columns, axis=-1) > self.cuts) @ BRANCHES
        return self.leaves.take(leaves + self._first_leaves).sum(axis=-1) + PRIOR


def boost(
    rows: np.ndarray,
    positive: np.ndarray,
    weights: np.ndarray,
    trees: int,
    random: np.random.Generator,
) -> Sliced[SymmetricTrees]:
    """Fit the log odds that a row is `positive`, by Newton steps on the logistic loss."""
    # Half of the cuts lie among the positive rows, which may be few and far out.
    half = BINS // 2
    among_all = np.quantile(rows, np.arange(1, half + 1) / (half + 1), axis=0)
    among_positive = np.quantile(rows[positive], np.linspace(0, 1, half - 2), axis=0)
    between = (np.median(rows[positive], axis=0) + np.median(rows[~positive], axis=0)) / 2
    edges = np.sort(np.vstack([among_all, among_positive, between]), axis=0)
    bins = np.array([np.searchsorted(own, column) for own, column in zip(edges.T, rows.T)])

    log_odds, columns, cuts, leaves = np.full(len(rows), PRIOR), [], [], []
    for _ in range(trees):
        yield
        chance = 0.5 + 0.5 * np.tanh(log_odds / 2)
        slopes, curvatures = weights * (positive - chance), weights * chance * (1 - chance)
        offered = random.permutation(len(bins))[: max(COLUMNS_A_TREE, len(bins) // 8)]
        leaf = np.zeros(len(rows), dtype=int)
        for branch in BRANCHES:
            best, cut = _best_question(bins[offered], leaf, int(branch), slopes, curvatures)
            leaf += branch * (bins[offered[best]] > cut)
            columns.append(offered[best])
            cuts.append(edges[cut, offered[best]])
        slope, curvature = (np.bincount(leaf, each, 2**DEPTH) for each in (slopes, curvatures))
        leaves.append(LEARNING_RATE * slope / (curvature + SHRINKAGE))
        log_odds += leaves[-1][leaf]
    return SymmetricTrees(
        np.reshape(columns, (-1, DEPTH)), np.reshape(cuts, (-1, DEPTH)), np.array(leaves)
    )


def _best_question(
    bins: np.ndarray, leaf: np.ndarray, leaves: int, slopes: np.ndarray, curvatures: np.ndarray
) -> tuple[int, int]:
    """Return the row of (columns, n) `bins`, and the bin, that best split all leaves at once."""
    count = len(bins)
    cells = (bins + leaf * BINS + np.arange(count)[:, None] * leaves * BINS).ravel()
    slope, curvature = (
        np.bincount(cells, np.tile(each, count), count * leaves * BINS)
        .reshape(count, leaves, BINS)
        .cumsum(axis=2)
        for each in (slopes, curvatures)
    )
    left = slope**2 / (curvature + SHRINKAGE)
    right = (slope[..., -1:] - slope) ** 2 / (curvature[..., -1:] - curvature + SHRINKAGE)
    return divmod(int((left + right).sum(axis=1)[:, :-1].argmax()), BINS - 1)
