"""Separable non-negative factorisation: the parts are the purest rows seen."""

import numpy as np

from robot_learning.numerics.alignment import match
from robot_learning.numerics.sparse_codes import AtomFit, unit_rows


class AnchorFit(AtomFit):
    """Successive projection: takes the row furthest from the span of those taken, one a slice."""

    saved = ('residuals', 'anchors')

    def __init__(self, rows: np.ndarray, atoms: np.ndarray, sparsity: float) -> None:
        super().__init__(rows, atoms, sparsity, non_negative=True)
        # Scaled to a sum of 1, mixtures lie inside the simplex of the pure rows. Faint rows are
        # mostly noise, so they are not scaled up as far.
        sums = rows.sum(axis=1, keepdims=True)
        self.residuals = rows / np.maximum(sums, 0.25 * sums.mean() + 1e-150)
        self.anchors: list[int] = []

    def advance(self, random: np.random.Generator) -> bool:
        lengths = np.einsum('ij,ij->i', self.residuals, self.residuals)
        furthest = int(lengths.argmax())
        if len(self.anchors) < len(self.atoms) and lengths[furthest] > 1e-20:
            self.anchors.append(furthest)
            direction = unit_rows(self.residuals[furthest])
            self.residuals -= np.outer(self.residuals @ direction, direction)
            return False
        found = np.zeros(self.atoms.shape)
        found[: len(self.anchors)] = unit_rows(self.rows[self.anchors])
        self.atoms = found[match(self.atoms @ found.T)]
        return True
