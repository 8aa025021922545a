"""What `kernel` and `kernel_pca` have in common."""

import numpy as np

from robot_learning.features.base import StackingStage
from robot_learning.features.drafting import DraftingStage
from robot_learning.numerics.kernels import KernelSpace
from robot_learning.settings import Flag, Number


class KernelStage(DraftingStage, StackingStage):
    """A stage that compares rows by a distance taken from the spread of the data."""

    width = Number(
        1,
        "The kernel's width, as a multiple of the data's spread. Smaller follows finer detail.",
        low=1e-3,
        high=1e3,
        live=True,
    )
    scale_inputs = Flag(True, 'Measure each column in its own deviations, so that all count alike.')

    def kernel_space(self) -> KernelSpace:
        gains = self.unit_gains() if self.scale_inputs else np.ones(len(self.inputs))
        return KernelSpace(self.seen.mean, self.seen.deviation, gains, self.width)
