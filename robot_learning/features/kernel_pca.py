"""Principal components along curves."""

import numpy as np

from robot_learning.features.kernel_base import KernelStage
from robot_learning.numerics.landmarks import MOST_LANDMARKS, LandmarkFit, LandmarkMap
from robot_learning.numerics.moments import Moments
from robot_learning.numerics.principal_axes import LeadingAxes
from robot_learning.numerics.row_sample import RowSample
from robot_learning.saving.state import Saved
from robot_learning.settings import Integer

ROWS_PER_SLICE = 128


class KernelPcaFit(Saved):
    """Chooses landmarks, measures a sample's Nystroem features, then finds their leading axes."""

    saved = ('landmarks', 'rows', 'rows_done', 'joint', 'leading')

    def __init__(self, landmarks: LandmarkFit, rows: np.ndarray) -> None:
        self.landmarks = landmarks
        self.rows = rows.copy()
        self.rows_done = 0
        # Of the previous outputs and the new features side by side, to line the two up.
        self.joint: Moments | None = None
        self.leading: LeadingAxes | None = None


class KernelPca(KernelStage[KernelPcaFit]):
    """PCA in the space of the RBF kernel, centred on the data's mean in that space."""

    components = Integer(8, 'Axes to keep; at most one per landmark.', low=1, high=MOST_LANDMARKS)
    landmarks = Integer(128, 'The most rows that are compared with.', low=2, high=MOST_LANDMARKS)
    saved = ('landmark_map', 'offset', 'sample')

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

    def start(self) -> None:
        self.sample = RowSample(len(self.inputs))

    def gather(self, rows: np.ndarray, weights: np.ndarray | None, retention: float) -> None:
        self.sample.add(rows, weights, retention, self.random)

    def begin(self) -> KernelPcaFit:
        rows = self.sample.rows
        landmarks = LandmarkFit(
            self.kernel_space(), rows, self.landmark_map, count=self.landmarks, whiten=True
        )
        return KernelPcaFit(landmarks, rows)

    def advance(self, draft: KernelPcaFit) -> bool:
        count = self.count
        if draft.joint is None:
            if draft.landmarks.advance(self.random):
                draft.joint = Moments(count + len(draft.landmarks.result.landmarks), full=True)
        elif draft.rows_done < len(draft.rows):
            rows = draft.rows[draft.rows_done :][:ROWS_PER_SLICE]
            before = self.transform(rows) if self.landmark_map else np.zeros((len(rows), count))
            draft.joint.add(np.concatenate((before, draft.landmarks.result.features(rows)), 1))
            draft.rows_done += len(rows)
        elif draft.leading is None:
            covariance = draft.joint.covariance[count:, count:].copy()
            draft.leading = LeadingAxes(covariance, count, self.random)
        elif not draft.leading.found:
            draft.leading.advance()
        else:
            self._adopt(draft.landmarks.result, draft.joint, draft.leading)
            return True
        return False

    def _adopt(self, found: LandmarkMap, joint: Moments, leading: LeadingAxes) -> None:
        count = self.count
        # While there are fewer landmarks than components, the last outputs stay at zero.
        used = min(count, len(found.landmarks))
        shared = joint.covariance[:used, count:] @ leading.axes
        correlation = shared / np.sqrt(np.outer(joint.variance[:used], leading.variances) + 1e-20)
        axes = np.zeros((len(found.landmarks), count))
        axes[:, :used] = leading.lined_up(correlation, joint.weight)
        assert found.mixing is not None
        found.mixing = found.mixing @ axes
        self.landmark_map, self.offset = found, joint.mean[count:] @ axes

    def transform(self, x: np.ndarray) -> np.ndarray:
        assert self.landmark_map is not None
        return self.landmark_map.features(x) - self.offset
