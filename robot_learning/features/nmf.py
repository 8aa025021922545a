"""Non-negative matrix factorisation."""

import numpy as np

from robot_learning.errors import RobotLearningError
from robot_learning.features.coding import SPARSITY_HELP, CodingStage
from robot_learning.features.drafting import Fit
from robot_learning.numerics.jobs import Sliced
from robot_learning.numerics.sparse_codes import choose_anchors, learn_atoms
from robot_learning.settings import Flag, Number


class Nmf(CodingStage):
    """Describe each row as a sum of non-negative parts."""

    sparsity = Number(0, SPARSITY_HELP, low=0, high=1, live=True)
    anchors = Flag(False, 'Use the purest rows as the atoms. Suits parts that each occur alone.')

    def setup(self) -> None:
        self.name_outputs('nmf', self.components)
        super().setup()

    def _refuse_negative(self, x: np.ndarray) -> None:
        if (negative := x < 0).any():
            at = tuple(np.argwhere(negative)[0])
            raise RobotLearningError(
                f'nmf needs values of 0 or more, but {self.inputs[at[-1]]!r} is {x[at]:g}. '
                'Leave that column out with `columns`, remove any stage before this one that '
                'centres the data, or put `kernel` with `method: landmarks` in between.'
            )

    def observe(
        self, rows: np.ndarray, weights: np.ndarray | None = None, *, fresh: bool = True
    ) -> None:
        self._refuse_negative(rows)
        super().observe(rows, weights, fresh=fresh)

    def fit(self, random: np.random.Generator) -> Sliced[Fit]:
        rows, atoms = self.sampled_rows, self.coder.atoms
        if self.anchors:
            coder = yield from choose_anchors(rows, atoms, self.sparsity)
        else:
            coder = yield from learn_atoms(rows, atoms, self.sparsity, random, non_negative=True)
        return {'coder': coder}

    def transform(self, x: np.ndarray) -> np.ndarray:
        self._refuse_negative(x)
        return self.coder.encode(x)
