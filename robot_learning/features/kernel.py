"""Features that let a linear model draw curves."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from robot_learning import limits
from robot_learning.errors import RobotLearningError
from robot_learning.features.kernel_base import KernelStage
from robot_learning.numerics.kernels import fourier_directions
from robot_learning.numerics.landmarks import MOST_LANDMARKS, LandmarkFit, LandmarkMap
from robot_learning.numerics.row_sample import RowSample
from robot_learning.settings import Choice, Flag, Integer, Number

# Kept inputs are cut off at this many deviations, for when a parked robot drives off.
LARGEST_INPUT = 10.0


class Kernel(KernelStage[LandmarkFit]):
    """Map rows to features of an RBF or heat kernel.

    >>> stage = Kernel(['x'], components=2000)
    >>> stage.observe(np.array([[-1.0], [1.0]]))
    >>> stage.settle()
    True
    >>> a, b = stage.transform(np.array([[0.0], [1.0]]))
    >>> round(float(a @ b) / 2000, 1)  # exp(-1/2)
    0.6
    """

    kernel = Choice(
        'rbf',
        'Similarity by straight distance, or by how heat spreads along the data.',
        options=('rbf', 'heat'),
    )
    method = Choice(
        'fourier',
        'Random waves, non-negative similarities to landmarks, or those similarities whitened.',
        options=('fourier', 'landmarks', 'nystroem'),
    )
    components = Integer(
        0, 'Features to make. 0 is 512 waves or 128 landmarks.', low=0, high=limits.COLUMNS
    )
    diffusion = Number(
        100,
        "How long heat spreads, in steps over the landmarks' graph.",
        above=0,
        high=1e6,
        live=True,
    )
    keep_inputs = Flag(False, 'Append the inputs, scaled, so that a model keeps its linear part.')
    standardises = True
    saved = ('centre', 'input_gains')

    @classmethod
    def optional_fields(cls) -> set[str]:
        # Each method has only its own.
        by_method = {'directions', 'phases', 'wave_gains', 'landmark_map', 'sample'}
        return super().optional_fields() | by_method

    @classmethod
    def check_together(cls, values: Mapping[str, Any], prefix: str) -> None:
        if values['method'] != 'fourier' and values['components'] > MOST_LANDMARKS:
            raise RobotLearningError(
                f'{prefix}components: {values["components"]} is over the limit of '
                f'{MOST_LANDMARKS} landmarks. Use fewer, or `method: fourier`.'
            )

    @property
    def count(self) -> int:
        return self.components or (512 if self.method == 'fourier' else 128)

    def setup(self) -> None:
        self.name_outputs('kernel', self.count)
        if self.keep_inputs:
            self.outputs += self.inputs
        self.centre = np.zeros(len(self.inputs))
        self.input_gains = np.zeros(len(self.inputs))
        if self.method == 'fourier':
            limits.require_within(
                len(self.inputs) * self.count,
                limits.MEMORY_VALUES,
                'Columns times components',
                'Lower `components`, or reduce the columns first, for example with `pca`.',
            )
            self.directions, self.phases = fourier_directions(
                len(self.inputs), self.count, self.random
            )
            self.wave_gains = np.zeros(len(self.inputs))
        else:
            self.landmark_map: LandmarkMap | None = None
        super().setup()

    def start(self) -> None:
        if self.method != 'fourier':
            self.sample = RowSample(len(self.inputs))

    def gather(self, rows: np.ndarray, weights: np.ndarray | None, retention: float) -> None:
        if self.method != 'fourier':
            self.sample.add(rows, weights, retention, self.random)

    def refine(self) -> bool:
        if self.method == 'fourier':
            # In flat space the heat kernel is the Gaussian, so both kernels share these waves.
            self.wave_gains = self.kernel_space().gains
            self.fitted_settings = {'width': self.width}
        elif not super().refine():
            return False
        self.centre, self.input_gains = self.seen.mean.copy(), self.unit_gains()
        return True

    def begin(self) -> LandmarkFit:
        return LandmarkFit(
            self.kernel_space(),
            self.sample.rows,
            self.landmark_map,
            count=self.count,
            whiten=self.method == 'nystroem',
            diffusion=self.diffusion if self.kernel == 'heat' else 0.0,
        )

    def advance(self, draft: LandmarkFit) -> bool:
        if not draft.advance(self.random):
            return False
        self.landmark_map = draft.result
        return True

    def transform(self, x: np.ndarray) -> np.ndarray:
        features = self._waves(x) if self.method == 'fourier' else self._similarities(x)
        if not self.keep_inputs:
            return features
        scaled = ((x - self.centre) * self.input_gains).clip(-LARGEST_INPUT, LARGEST_INPUT)
        return np.concatenate((features, scaled), -1)

    def _waves(self, x: np.ndarray) -> np.ndarray:
        angles = ((x - self.centre) * self.wave_gains) @ self.directions
        return math.sqrt(2) * np.cos(angles + self.phases)

    def _similarities(self, x: np.ndarray) -> np.ndarray:
        assert self.landmark_map is not None
        found = self.landmark_map.features(x)
        if self.method == 'nystroem':
            # As with the waves, the kernel is then the mean of two rows' products.
            found *= math.sqrt(self.count)
        if found.shape[-1] == self.count:
            return found
        # There have not yet been as many distinct rows as landmarks.
        unused = np.zeros((*found.shape[:-1], self.count - found.shape[-1]))
        return np.concatenate((found, unused), -1)
