"""Principal components."""

import numpy as np

from robot_learning.features.drafting import Fit
from robot_learning.features.projection import ProjectionStage
from robot_learning.numerics.jobs import Sliced
from robot_learning.numerics.principal_axes import leading_axes
from robot_learning.saving.state import fields

# The share of all variance that may leave the axes before they are refitted.
LOST_SHARE = 0.05


class Pca(ProjectionStage):
    """Project on the directions of largest variance.

    The first fit orders the axes by variance. Later ones keep each axis's place and sign, so the
    order may come to differ from that of `variances`.

    >>> stage = Pca(['left', 'right'], components=1)
    >>> stage.observe(np.array([[-3.0, -4.0], [3.0, 4.0]]))
    >>> while not stage.settle():
    ...     pass
    >>> stage.transform(np.array([3.0, 4.0])).round(6)
    array([5.])
    """

    saved = fields('variances', 'fitted_share')

    @property
    def warmup(self) -> int:
        # Axes that the first rows do not span are harmless, and the models behind can begin.
        return 3

    def setup(self) -> None:
        self.name_outputs('pca', self.count)
        self.variances = np.zeros(self.count)
        self.fitted_share = 0.0
        super().setup()

    def fit(self, random: np.random.Generator) -> Sliced[Fit]:
        covariance = self.moments.covariance
        leading = yield from leading_axes(covariance, self.count, random)
        meaningful = self.variances > 1e-12 * self.variances.max()
        overlap = (self.axes * meaningful).T @ leading.axes
        axes = leading.lined_up(overlap, self.moments.effective_count)
        return {
            'axes': axes,
            'centre': self.moments.mean,
            'variances': np.einsum('ij,ij->j', axes, covariance @ axes).clip(0),
            'fitted_share': self._share_along(axes),
        }

    def explained_share(self) -> float:
        """Return the share of the data's variance that lies along the present axes."""
        return self._share_along(self.axes)

    def _share_along(self, axes: np.ndarray) -> float:
        scatter = self.moments.scatter
        total = scatter.trace()
        return float((axes * (scatter @ axes)).sum() / total) if total > 0 else 1.0

    def stale(self) -> bool:
        return super().stale() or self.explained_share() < self.fitted_share - LOST_SHARE
