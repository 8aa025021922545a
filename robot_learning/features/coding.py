"""What `dictionary` and `nmf` have in common."""

import numpy as np

from robot_learning.features.drafting import DraftingStage
from robot_learning.numerics.row_sample import RowSample
from robot_learning.numerics.sparse_codes import AtomFit, Coder
from robot_learning.settings import Integer

SPARSITY_HELP = "The L1 penalty, as a share of a typical row's length. Higher uses fewer atoms."


class CodingStage(DraftingStage[AtomFit]):
    """Gives the amount of each atom in a row. Each refit starts from the present atoms."""

    components = Integer(8, 'Atoms to learn.', low=1, high=256)
    saved: tuple[str, ...] = ('coder', 'sample')

    @property
    def warmup(self) -> int:
        return max(2 * self.components, 8)

    def setup(self) -> None:
        atoms = np.zeros((self.components, len(self.inputs)))
        self.coder = Coder(atoms, 0.0, non_negative=False)
        super().setup()

    def start(self) -> None:
        self.sample = RowSample(len(self.inputs))

    def gather(self, rows: np.ndarray, weights: np.ndarray | None, retention: float) -> None:
        self.sample.add(rows, weights, retention, self.random)

    def advance(self, draft: AtomFit) -> bool:
        if not draft.advance(self.random):
            return False
        self.coder = draft.coder()
        return True
