"""Principal components along curves."""

import numpy as np

from robot_learning.features.drafting import Fit
from robot_learning.features.kernel import KernelStage
from robot_learning.numerics.jobs import Sliced
from robot_learning.numerics.landmarks import (
    MOST_LANDMARKS,
    LandmarkMap,
    choose_landmarks,
    mix_landmarks,
)
from robot_learning.numerics.moments import Moments
from robot_learning.numerics.principal_axes import leading_axes
from robot_learning.saving.state import fields
from robot_learning.settings import Integer

ROWS_PER_SLICE = 128


class KernelPca(KernelStage):
    """PCA in the space of the RBF kernel, centred on the data's mean in that space."""

    components = Integer(8, 'Axes to keep; at most one per landmark.', low=1, high=MOST_LANDMARKS)
    landmarks = Integer(128, 'The most rows that are compared with.', low=2, high=MOST_LANDMARKS)
    saved_fit = fields('offset', landmark_map=LandmarkMap)

    @property
    def count(self) -> int:
        return min(self.components, self.landmarks)

    @property
    def warmup(self) -> int:
        return max(2 * self.count, 8)

    def setup(self) -> None:
        self.name_outputs('kernel_pca', self.count)
        self.landmark_map: LandmarkMap | None = None
        self.offset = np.zeros(self.count)
        super().setup()

    def fit(self, random: np.random.Generator) -> Sliced[Fit]:
        count, rows = self.count, self.sampled_rows
        found = yield from choose_landmarks(
            self.kernel_space(), rows, self.landmark_map, self.landmarks, random
        )
        yield from mix_landmarks(found, whiten=True)
        # Of the previous outputs and the new features side by side, to line the two up.
        joint = Moments(count + len(found.landmarks), full=True)
        for first in range(0, len(rows), ROWS_PER_SLICE):
            yield None
            some = rows[first : first + ROWS_PER_SLICE]
            before = self.transform(some) if self.landmark_map else np.zeros((len(some), count))
            joint.add(np.concatenate((before, found.features(some)), 1))
        leading = yield from leading_axes(joint.covariance[count:, count:].copy(), count, random)
        # While there are fewer landmarks than components, the last outputs stay at zero.
        used = min(count, len(found.landmarks))
        shared = joint.covariance[:used, count:] @ leading.axes
        correlation = shared / np.sqrt(np.outer(joint.variance[:used], leading.variances) + 1e-20)
        axes = np.zeros((len(found.landmarks), count))
        axes[:, :used] = leading.lined_up(correlation, joint.weight)
        assert found.mixing is not None
        found.mixing = found.mixing @ axes
        return {'landmark_map': found, 'offset': joint.mean[count:] @ axes}

    def transform(self, x: np.ndarray) -> np.ndarray:
        assert self.landmark_map is not None
        return self.landmark_map.features(x) - self.offset
