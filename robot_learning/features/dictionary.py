"""Sparse codes over a learned dictionary."""

import numpy as np

from robot_learning.features.coding import SPARSITY_HELP, CodingStage
from robot_learning.numerics.sparse_codes import AtomFit
from robot_learning.settings import Integer, Number


class Dictionary(CodingStage):
    """Describe each centred row as a signed mix of a few atoms."""

    components = Integer(16, 'Atoms to learn; may exceed the inputs.', low=1, high=256)
    sparsity = Number(0.15, SPARSITY_HELP, low=1e-3, high=1, live=True)
    saved = ('centre',)

    def setup(self) -> None:
        self.name_outputs('dictionary', self.components)
        self.centre = np.zeros(len(self.inputs))
        super().setup()

    def begin(self) -> AtomFit:
        centred = self.sample.rows - self.seen.mean
        return AtomFit(centred, self.coder.atoms, self.sparsity, non_negative=False)

    def advance(self, draft: AtomFit) -> bool:
        if not super().advance(draft):
            return False
        self.centre = self.seen.mean.copy()
        return True

    def transform(self, x: np.ndarray) -> np.ndarray:
        return self.coder.encode(x - self.centre)
