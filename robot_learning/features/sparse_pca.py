"""Principal components that each use a few sensors."""

import numpy as np

from robot_learning.features.drafting import Fit
from robot_learning.features.projection import ProjectionStage
from robot_learning.numerics.alignment import signed_order
from robot_learning.numerics.jobs import Sliced
from robot_learning.numerics.sparse_axes import sparse_axes
from robot_learning.settings import Number

NAMED_SENSORS = 4


class SparsePca(ProjectionStage):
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

    def fit(self, random: np.random.Generator) -> Sliced[Fit]:
        found = yield from sparse_axes(self.moments.covariance, self.count, self.sparsity)
        axes = found @ signed_order(self.axes.T @ found)
        outputs = [self._name(index, loadings) for index, loadings in enumerate(np.abs(axes.T))]
        return {'axes': axes, 'centre': self.moments.mean, 'outputs': outputs}

    def _name(self, index: int, loadings: np.ndarray) -> str:
        used = np.argsort(-loadings, kind='stable')[: np.count_nonzero(loadings)]
        names = [self.inputs[at] for at in sorted(used[:NAMED_SENSORS])]
        if len(used) > NAMED_SENSORS:
            names.append(f'{len(used) - NAMED_SENSORS}_more')
        return f'sparse_pca[{index}]:{"+".join(names) or "unused"}'
