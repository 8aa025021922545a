"""Sparse codes over a learned dictionary."""

import numpy as np

from robot_learning.features.coding import SPARSITY_HELP, CodingStage
from robot_learning.features.drafting import Fit
from robot_learning.numerics.jobs import Sliced
from robot_learning.numerics.sparse_codes import learn_atoms
from robot_learning.saving.state import fields
from robot_learning.settings import Integer, Number


class Dictionary(CodingStage):
    """Describe each centred row as a signed mix of a few atoms."""

    components = Integer(16, 'Atoms to learn; may exceed the inputs.', low=1, high=256)
    sparsity = Number(0.15, SPARSITY_HELP, low=1e-3, high=1, live=True)
    saved_fit = fields('centre')

    def setup(self) -> None:
        self.name_outputs('dictionary', self.components)
        self.centre = np.zeros(len(self.inputs))
        super().setup()

    def fit(self, random: np.random.Generator) -> Sliced[Fit]:
        centred, atoms = self.sampled_rows - self.seen.mean, self.coder.atoms
        coder = yield from learn_atoms(centred, atoms, self.sparsity, random, non_negative=False)
        return {'coder': coder, 'centre': self.seen.mean}

    def transform(self, x: np.ndarray) -> np.ndarray:
        return self.coder.encode(x - self.centre)
