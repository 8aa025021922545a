"""Non-negative matrix factorisation."""

import numpy as np

from robot_learning.errors import RobotLearningError
from robot_learning.features.coding import SPARSITY_HELP, CodingStage
from robot_learning.numerics.anchors import AnchorFit
from robot_learning.numerics.sparse_codes import AtomFit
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

    def begin(self) -> AtomFit:
        if self.anchors:
            return AnchorFit(self.sample.rows, self.coder.atoms, self.sparsity)
        return AtomFit(self.sample.rows, self.coder.atoms, self.sparsity, non_negative=True)

    def transform(self, x: np.ndarray) -> np.ndarray:
        self._refuse_negative(x)
        return self.coder.encode(x)
