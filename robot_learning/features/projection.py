"""Stages whose output is a linear function of the centred row."""

import numpy as np

from robot_learning import limits
from robot_learning.features.base import StackingStage
from robot_learning.features.drafting import DraftingStage, Fit
from robot_learning.numerics.alignment import signed_order
from robot_learning.numerics.jobs import Sliced
from robot_learning.numerics.moments import Moments
from robot_learning.numerics.principal_axes import leading_axes
from robot_learning.numerics.sparse_axes import sparse_axes
from robot_learning.saving.state import fields
from robot_learning.settings import Integer, Number

# The share of all variance that may leave the axes before they are refitted.
LOST_SHARE = 0.05
NAMED_SENSORS = 4


class ProjectionStage(DraftingStage, StackingStage):
    """Keeps a running covariance, and projects on `axes`, of shape (inputs, outputs)."""

    components = Integer(
        8, 'Axes to keep; at most one per input.', low=1, high=limits.COVARIANCE_COLUMNS
    )
    saved_fit = fields('centre', 'axes')
    saved = fields(moments=Moments)

    @property
    def needs_sample(self) -> bool:
        return False

    @property
    def count(self) -> int:
        return min(self.components, len(self.inputs))

    @property
    def warmup(self) -> int:
        return max(2 * self.count, 8)

    def setup(self) -> None:
        self.centre = np.zeros(len(self.inputs))
        self.axes = np.zeros((len(self.inputs), self.count))
        super().setup()

    def start(self) -> None:
        super().start()
        self.moments = Moments(len(self.inputs), full=True)

    def gather(self, rows: np.ndarray, weights: np.ndarray | None, retention: float) -> None:
        super().gather(rows, weights, retention)
        self.moments.fade(retention)
        self.moments.add(rows, weights)

    def transform(self, x: np.ndarray) -> np.ndarray:
        return (x - self.centre) @ self.axes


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

    components = Integer(
        0,
        'Axes to keep; at most one per input. 0 is one for each 16 inputs, from 8 to 64.',
        low=0,
        high=limits.COVARIANCE_COLUMNS,
    )
    saved = fields('variances', 'fitted_share')

    @property
    def count(self) -> int:
        width = len(self.inputs)
        return min(self.components or min(max(width // 16, 8), 64), width)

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
