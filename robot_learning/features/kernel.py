"""Features that let a linear model draw curves."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from robot_learning import limits
from robot_learning.errors import RobotLearningError
from robot_learning.features.base import StackingStage
from robot_learning.features.drafting import DraftingStage, Fit
from robot_learning.numerics.jobs import Sliced
from robot_learning.numerics.kernels import KernelSpace, fourier_directions
from robot_learning.numerics.landmarks import (
    MOST_LANDMARKS,
    LandmarkMap,
    choose_landmarks,
    mix_landmarks,
)
from robot_learning.saving.state import Record, fields, migration
from robot_learning.settings import Choice, Flag, Integer, Number

# Kept inputs are cut off at this many deviations, for when a parked robot drives off.
LARGEST_INPUT = 10.0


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


class Kernel(KernelStage):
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
    saved_fit = fields(
        'centre', 'input_gains', 'directions', 'phases', 'wave_gains', landmark_map=LandmarkMap
    )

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
        # Each method leaves the attributes of the others empty.
        self.directions, self.phases, self.wave_gains = np.zeros(0), np.zeros(0), np.zeros(0)
        self.landmark_map: LandmarkMap | None = None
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
        super().setup()

    @property
    def needs_sample(self) -> bool:
        return self.method != 'fourier'

    def shaping_settings(self) -> list[str]:
        return ['width'] if self.method == 'fourier' else super().shaping_settings()

    def fit(self, random: np.random.Generator) -> Sliced[Fit]:
        space = self.kernel_space()
        scaling = {'centre': self.seen.mean, 'input_gains': self.unit_gains()}
        if self.method == 'fourier':
            # In flat space the heat kernel is the Gaussian, so both kernels share these waves.
            return {**scaling, 'wave_gains': space.gains}
        found = yield from choose_landmarks(
            space, self.sampled_rows, self.landmark_map, self.count, random
        )
        diffusion = self.diffusion if self.kernel == 'heat' else 0.0
        yield from mix_landmarks(found, whiten=self.method == 'nystroem', diffusion=diffusion)
        return {**scaling, 'landmark_map': found}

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


@migration(Kernel, to=1)
def _from_format_2(state: Record) -> None:
    state.setdefault('landmark_map', None)
    for name in ('directions', 'phases', 'wave_gains'):
        state.setdefault(name, np.zeros(0))
