"""Stages that describe a row as a mix of learned atoms."""

import numpy as np

from robot_learning.errors import RobotLearningError
from robot_learning.features.drafting import DraftingStage, Fit
from robot_learning.numerics.jobs import Sliced
from robot_learning.numerics.sparse_codes import Coder, choose_anchors, learn_atoms
from robot_learning.saving.state import fields
from robot_learning.settings import Flag, Integer, Number

SPARSITY_HELP = "The L1 penalty, as a share of a typical row's length. Higher uses fewer atoms."


class CodingStage(DraftingStage):
    """Gives the amount of each atom in a row. Each refit starts from the present atoms."""

    components = Integer(8, 'Atoms to learn.', low=1, high=256)
    saved_fit = fields(coder=Coder)

    @property
    def warmup(self) -> int:
        return max(2 * self.components, 8)

    def setup(self) -> None:
        atoms = np.zeros((self.components, len(self.inputs)))
        self.coder = Coder(atoms, 0.0, non_negative=False)
        super().setup()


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
