"""What `dictionary` and `nmf` have in common."""

import numpy as np

from robot_learning.features.drafting import DraftingStage
from robot_learning.numerics.sparse_codes import Coder
from robot_learning.saving.state import fields
from robot_learning.settings import Integer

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
