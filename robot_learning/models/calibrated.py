"""The hooks of a model that is told how sure it may be."""

from typing import Any, ClassVar

import numpy as np

from robot_learning.models.base import Refittable


class Calibrated(Refittable):
    """Blank copies of it learn most of the memory, and are examined on the rest."""

    # Into how many stretches of time the memory is cut. Each is held out in turn.
    folds: ClassVar[int]

    @property
    def calibrates(self) -> bool:
        """Whether it has anything to calibrate under the present settings."""
        return True

    def blank(self) -> 'Calibrated':
        """Return a model like this one that is ready for `relearn`."""
        return type(self)(self.inputs, **{name: getattr(self, name) for name in self.declared()})

    def examine(self, rows: np.ndarray, truths: list[Any]) -> np.ndarray:
        """Return a row of evidence for each of these unseen rows that it can be judged on."""
        raise NotImplementedError

    def calibrate(self, evidence: np.ndarray) -> None:
        """Take all that its copies' `examine` gave. No label or value may change."""
        raise NotImplementedError

    def uncalibrated(self, probabilities: list[float]) -> list[float]:
        """Return what a classifier's latest answer would have been without calibration."""
        return probabilities
