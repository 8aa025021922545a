"""Experts that are fitted to one snapshot of the memory, one after another, and then blended."""

from collections.abc import Callable, Sequence

import numpy as np

from robot_learning.models.ensemble.boosting import BoostedTrees, fit_boosted_trees
from robot_learning.models.ensemble.expert import Expert, Fit
from robot_learning.models.ensemble.folded import FoldedData
from robot_learning.models.ensemble.forest import Forest, fit_forest
from robot_learning.models.ensemble.nearby import Nearby, fit_nearby
from robot_learning.models.ensemble.quadratic import Quadratic, fit_quadratic
from robot_learning.models.ensemble.solved import (
    Ridge,
    SparseProcess,
    fit_ridge,
    fit_sparse_process,
)
from robot_learning.models.ensemble.standard import Standard
from robot_learning.numerics.jobs import Sliced
from robot_learning.saving.state import Saved, fields

EXPERTS: dict[type[Expert], Callable[[FoldedData, np.random.Generator], Sliced[Fit]]] = {
    BoostedTrees: fit_boosted_trees,
    Forest: fit_forest,
    Ridge: fit_ridge,
    SparseProcess: fit_sparse_process,
    Quadratic: fit_quadratic,
    Nearby: fit_nearby,
}


class FittedEnsemble(Saved):
    """Experts, the standard scores that they read, and how they did on held-out rows."""

    saved = fields(
        'shares',
        'checks',
        'scores',
        standard=Standard,
        experts={kind.name: kind for kind in EXPERTS},
    )

    def __init__(self, standard: Standard, experts: list[Expert]) -> None:
        self.standard, self.experts = standard, experts
        # Each expert's part in the answers, the number of checked rows, and the scores on those.
        self.shares = np.full(len(experts), 1 / len(experts))
        self.checks = 0
        self.scores = np.zeros(0)

    @property
    def parts(self) -> list[tuple[str, float]]:
        return [(expert.name, share) for expert, share in zip(self.experts, self.shares.tolist())]


def fit_experts(
    data: FoldedData, names: Sequence[str], random: np.random.Generator
) -> Sliced[list[Fit]]:
    """Name trees first, as they find which columns matter to the others."""
    fitters = {kind.name: fit for kind, fit in EXPERTS.items()}
    fits = []
    for name in names:
        fits.append((yield from fitters[name](data, random)))
        if fits[-1].gains is not None:
            data.relevance = _relevance(data, [fit.gains for fit in fits if fit.gains is not None])
        yield 0.1
    return fits


def _relevance(data: FoldedData, gains: list[np.ndarray]) -> np.ndarray:
    relevance = np.sqrt(sum((gain + 1e-12) / (gain + 1e-12).sum() for gain in gains))
    # With few rows for each column the gains are chance, and would flatter the checks.
    rows, width = data.rows.shape
    belief = 0.85 * rows / (rows + 3 * width)
    relevance = np.square(1 - belief + belief * relevance / relevance.mean())
    return relevance / relevance.mean()
