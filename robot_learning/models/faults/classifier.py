"""Recognise and name the faults that an operator has marked."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from robot_learning.models.faults.frames import FrameTiming
from robot_learning.models.faults.limits import EXCUSED_MARGIN, running_average, stretch_peak
from robot_learning.models.faults.trees import SymmetricTrees, boost
from robot_learning.numerics.jobs import Sliced
from robot_learning.saving.state import Saved, fields

SMOOTHING_SECONDS = 0.3
PEAK_QUANTILE = 0.98
DETECTING_TREES, NAMING_TREES = 40, 20
MOST_ROWS = 2500
# The faults together weigh this share of the normal frames, within a limit for each frame.
FAULT_WEIGHT, HEAVIEST_FRAME = 0.25, 20.0


class NormalValues(NamedTuple):
    """The values of the normal frames, their folds, and which are excused or settling."""

    values: np.ndarray
    folds: np.ndarray
    excused: np.ndarray
    settling: np.ndarray
    # Those next to faults show where a fault ends, but an alarm on them would not be false.
    bordering: np.ndarray


class FaultClassifier(Saved):
    """One set of trees tells any taught fault from normal, and others tell the faults apart."""

    saved = fields(
        'names', 'threshold', 'settling_threshold', detector=SymmetricTrees, namers=SymmetricTrees
    )

    def __init__(
        self,
        names: list[str],
        detector: SymmetricTrees,
        thresholds: tuple[float, float],
        namers: list[SymmetricTrees],
    ) -> None:
        self.names, self.detector, self.namers = names, detector, namers
        # In log odds. The second is higher where a machine that has just started looks faulty.
        self.threshold, self.settling_threshold = thresholds

    def log_odds(self, values: np.ndarray) -> float:
        return float(self.detector.log_odds(values))

    def name(self, values: np.ndarray, votes: np.ndarray) -> str:
        """Add a frame's opinion to the `votes` of an alarm, and return the leading fault."""
        if self.namers:
            votes *= 0.9
            votes += [namer.log_odds(values) for namer in self.namers]
        return self.names[votes.argmax()]


def learn_faults(
    normal: NormalValues,
    faults: Mapping[str, np.ndarray],
    timing: FrameTiming,
    random: np.random.Generator,
) -> Sliced[FaultClassifier]:
    """Learn from the values of normal frames and of each fault's.

    The threshold comes from each fold of the normal frames, as judged by trees that never saw it.
    """
    values, folds, excused, settling, bordering = normal
    shown = [_at_most(MOST_ROWS // len(faults), own, random) for own in faults.values()]
    counts = np.array([len(own) for own in shown])
    faulty, kinds = np.vstack(shown), np.arange(len(shown)).repeat(counts)

    detectors, held_out = [], np.zeros(len(values))
    for fold in np.unique(folds):
        usual = _at_most(
            MOST_ROWS, np.vstack([values[(folds != fold) & ~excused], bordering]), random
        )
        usual = np.vstack([usual, values[(folds != fold) & excused]])
        each = np.clip(FAULT_WEIGHT * len(usual) / (len(shown) * counts), 1.0, HEAVIEST_FRAME)
        weights = np.concatenate([np.ones(len(usual)), each[kinds]])
        positive = np.arange(len(weights)) >= len(usual)
        rows = np.vstack([usual, faulty])
        detectors.append((yield from boost(rows, positive, weights, DETECTING_TREES, random)))
        held_out[folds == fold] = detectors[-1].log_odds(values[folds == fold])
    smoothed = running_average(held_out, timing.rate(SMOOTHING_SECONDS))
    peak = float(stretch_peak(smoothed, timing, PEAK_QUANTILE))
    threshold = max(peak, EXCUSED_MARGIN * smoothed[excused].max(initial=0.0))
    thresholds = threshold, max(threshold, EXCUSED_MARGIN * smoothed[settling].max(initial=0.0))

    namers = []
    weights = np.minimum(counts.max() / counts, HEAVIEST_FRAME)[kinds]
    for kind in range(len(shown)) if len(shown) > 1 else ():
        namers.append((yield from boost(faulty, kinds == kind, weights, NAMING_TREES, random)))
    return FaultClassifier(list(faults), SymmetricTrees.mean_of(detectors), thresholds, namers)


def _at_most(count: int, rows: np.ndarray, random: np.random.Generator) -> np.ndarray:
    return rows[random.permutation(len(rows))[:count]]
