"""Leave columns out."""

import numpy as np

from robot_learning.features.base import StackingStage
from robot_learning.settings import Names


class Select(StackingStage):
    """Keep some of the columns that an earlier stage has made.

    >>> stage = Select(['oil:mean', 'oil:max'], columns=['*:max'])
    >>> stage.outputs, stage.apply(np.array([60.0, 72.0]))
    (['oil:max'], array([72.]))
    """

    columns = Names((), 'Globs of the columns to keep. Empty is all.')

    def setup(self) -> None:
        self.outputs, self.passed, self.passed_names = list(self.inputs), self.passed[:0], []

    def transform(self, x: np.ndarray) -> np.ndarray:
        return x[..., self.chosen]
