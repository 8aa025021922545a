"""What every expert answers to."""

from typing import ClassVar, NamedTuple

import numpy as np

from robot_learning.saving.state import Saved, fields


class Expert(Saved):
    """One fitted member of an ensemble."""

    name: ClassVar[str]
    saved = fields('classifies')

    def __init__(self, *, classifies: bool) -> None:
        self.classifies = classifies

    def answer(self, rows: np.ndarray) -> np.ndarray:
        """Return for each row a number for each target, or a log probability for each class.

        No row's answer depends on the others, even in its rounding.
        """
        raise NotImplementedError


class Fit(NamedTuple):
    """An expert, and its answers for the checked rows, each made without that row's fold."""

    expert: Expert
    held_out: np.ndarray
    variances: np.ndarray | None = None
    # What each column has gained, in an expert that can tell.
    gains: np.ndarray | None = None


def tempered(log_densities: np.ndarray) -> np.ndarray:
    """Return class scores with heavy tails, since Gaussian ones are far too sure."""
    return -2 * np.log1p((log_densities.max(axis=-1, keepdims=True) - log_densities) / 4)
