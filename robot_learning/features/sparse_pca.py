"""Principal components that each use a few sensors."""

import numpy as np

from robot_learning.features.projection import ProjectionStage
from robot_learning.numerics.alignment import signed_order
from robot_learning.numerics.sparse_axes import deflate, sparse_axis
from robot_learning.saving.state import Saved
from robot_learning.settings import Number

NAMED_SENSORS = 4


class SparseAxesFit(Saved):
    """Finds one sparse axis a slice, each in the variance that the earlier ones left."""

    saved = ('unexplained', 'rounding', 'sparsity', 'axes', 'found')

    def __init__(self, covariance: np.ndarray, count: int, sparsity: float) -> None:
        self.unexplained = covariance
        self.rounding = 1e-12 * covariance.diagonal()
        self.sparsity = sparsity
        self.axes = np.zeros((len(covariance), count))
        self.found = 0

    def advance(self) -> bool:
        varies = self.unexplained.diagonal() > self.rounding
        if self.found == self.axes.shape[1] or not varies.any():
            return True
        axis = sparse_axis(self.unexplained * np.outer(varies, varies), self.sparsity)
        self.unexplained = deflate(self.unexplained, axis)
        self.axes[:, self.found] = axis
        self.found += 1
        return False


class SparsePca(ProjectionStage[SparseAxesFit]):
    """Project on sparse directions of large variance, each named after the inputs that it uses."""

    sparsity = Number(
        0.3,
        'The L1 threshold, as a share of the largest loading. Higher uses fewer sensors.',
        low=0,
        high=0.99,
        live=True,
    )

    def setup(self) -> None:
        self.name_outputs('sparse_pca', self.count)
        super().setup()

    def begin(self) -> SparseAxesFit:
        return SparseAxesFit(self.moments.covariance, self.count, self.sparsity)

    def advance(self, draft: SparseAxesFit) -> bool:
        if not draft.advance():
            return False
        self.axes = draft.axes @ signed_order(self.axes.T @ draft.axes)
        self.centre = self.moments.mean.copy()
        self.outputs = [self._name(index) for index in range(self.count)]
        return True

    def _name(self, index: int) -> str:
        loadings = np.abs(self.axes[:, index])
        used = np.argsort(-loadings, kind='stable')[: np.count_nonzero(loadings)]
        names = [self.inputs[at] for at in sorted(used[:NAMED_SENSORS])]
        if len(used) > NAMED_SENSORS:
            names.append(f'{len(used) - NAMED_SENSORS}_more')
        return f'sparse_pca[{index}]:{"+".join(names) or "unused"}'
