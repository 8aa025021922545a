"""Notice that a stream has moved away from what it used to be."""

import numpy as np
from scipy.linalg.blas import idamax

from robot_learning.numerics.moments import Moments
from robot_learning.saving.state import Saved, fields

# Samples are averaged over stretches of at least this many, and at least this long.
STRETCH_SAMPLES, STRETCH_SECONDS = 100, 5.0
REFERENCE_STRETCHES = 8
SLACK, THRESHOLD, LARGEST_STEP = 1.5, 10.0, 5.0


class DriftDetector(Saved):
    """Page's cumulative sums over the means of stretches, in each column.

    Shifts are measured against how much those means usually vary, which allows for neighbouring
    samples being alike. After a detection the new state becomes the reference.
    """

    saved = fields(
        'rises_only', 'least_deviation', 'sums', 'detections', 'drifting', reference=Moments
    )

    def __init__(self, width: int, *, rises_only: bool = False, least_deviation: float = 0) -> None:
        self.rises_only, self.least_deviation = rises_only, least_deviation
        self.reference = Moments(width)
        self.sums = np.zeros((2, width))
        self.detections = 0
        # The columns of the latest detection, until the new reference is complete.
        self.drifting: list[int] = []

    def add(self, means: np.ndarray) -> None:
        reference = self.reference
        if reference.weight >= REFERENCE_STRETCHES:
            self.drifting = []
            deviation = np.maximum(np.sqrt(reference.variance), self.least_deviation)
            deviation += 1e-12 * np.abs(reference.mean) + 1e-100
            shifts = (means - reference.mean) / deviation
            # Nearly always nothing stands out, and nothing did before.
            calm = abs(shifts[idamax(shifts)]) < SLACK and not np.count_nonzero(self.sums)
            if not calm and self._convicts(shifts):
                self.detections += 1
                self.reference, self.sums = Moments(len(means)), np.zeros_like(self.sums)
                return
            # A step under suspicion must not widen the reference that is to convict it.
            if abs(shifts[idamax(shifts)]) > 3:
                means = reference.mean + deviation * shifts.clip(-3, 3)
            reference.fade(0.99)
        reference.add(means[None])

    def _convicts(self, shifts: np.ndarray) -> bool:
        steps = np.minimum(np.maximum(shifts, -LARGEST_STEP), LARGEST_STEP)
        self.sums[0] += steps
        if not self.rises_only:
            self.sums[1] -= steps
        self.sums = np.maximum(self.sums - SLACK, 0.0)
        if np.count_nonzero(over := self.sums > THRESHOLD):
            self.drifting = np.flatnonzero(over.any(axis=0)).tolist()
        return bool(self.drifting)


class InputDrift(Saved):
    """Averages the samples over stretches, for a detector."""

    saved = fields('total', 'samples', 'seconds', detector=DriftDetector)

    def __init__(self, width: int) -> None:
        self.detector = DriftDetector(width)
        self.total = np.zeros(width)
        self.samples, self.seconds = 0, 0.0

    def add(self, rows: np.ndarray, intervals: list[float], skipped: list[int]) -> list[int]:
        """Take rows, but for the `skipped` ones. Return the row counts at which stretches end."""
        used = np.delete(np.arange(len(rows)), skipped) if skipped else range(len(rows))
        if skipped:
            rows[skipped] = 0.0
        ends, start = [], 0
        counted, first = self.samples, STRETCH_SAMPLES - self.samples % STRETCH_SAMPLES
        for count in range(first, len(used) + 1, STRETCH_SAMPLES):
            end = int(used[count - 1]) + 1
            self._gather(rows[start:end], intervals[start:end])
            start = end
            if self.seconds >= STRETCH_SECONDS:
                self.detector.add(self.total / (counted + count))
                self.total[:], self.seconds, counted = 0.0, 0.0, -count
                ends.append(end)
        self._gather(rows[start:], intervals[start:])
        self.samples = counted + len(used)
        return ends

    def _gather(self, rows: np.ndarray, intervals: list[float]) -> None:
        self.total += np.ones(len(rows)).dot(rows)
        self.seconds += sum(intervals)
