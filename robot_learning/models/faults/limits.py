"""The signals that are watched, and their limits, set on frames that the model had not seen."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from robot_learning.limits import LARGEST_VALUE
from robot_learning.models.faults.frames import FrameTiming
from robot_learning.models.faults.regimes import Regimes
from robot_learning.models.faults.relations import Relations
from robot_learning.numerics.jobs import Sliced
from robot_learning.saving.state import Saved, fields


class Span(NamedTuple):
    """A running average of every signal."""

    seconds: float
    # The deviations that one frame may add to it.
    clip: float
    # Whether it waits for the machine to settle after a start.
    waits: bool
    # Widens its limits. Single frames have longer tails than averages.
    margin: float
    # Its peak is that of the stretch at this quantile, so that one odd event does not set it.
    quantile: float


class Rule(NamedTuple):
    """A limit is the largest of three multiples."""

    of_peak: float
    # Of the average's RMS.
    of_noise: float
    # Of the signal's own deviation, since a shift that is merely certain is not yet a fault.
    of_deviation: float
    least_deviation: float
    # Whether a value below the usual one counts too.
    two_sided: bool


SPANS = (
    Span(0.0, LARGEST_VALUE, False, 1.3, 0.985),
    Span(0.4, 8.0, False, 1.0, 0.985),
    Span(2.0, 4.0, True, 1.0, 0.95),
    Span(8.0, 4.0, True, 1.0, 0.95),
)
RESIDUAL = Rule(2.5, 10.0, 2.0, 0.7, True)
OWN_VALUE = Rule(2.0, 8.0, 1.8, 0.5, True)
SCATTER = Rule(3.0, 13.0, 1.5, 0.6, False)
DISTANCE = Rule(2.0, 8.0, 3.0, 0.05, False)
# A law of physics holds on new motions, so it needs less room than a relation that was only seen.
JOINT = Rule(1.5, 6.5, 5.0, 0.5, True)
CHATTER = Rule(3.0, 8.0, 3.0, 0.5, False)
SETTLING_SECONDS = 32.0
PEAK_SECONDS = 16.0
# Where held-out distances peak above this, the machine keeps finding new regimes. The limits of
# single columns would not hold in the next one, and are widened by this power of the excess.
STEADY_DISTANCE, VARIETY_POWER = 1.7, 0.6
# Residuals with a greater kurtosis than this show that the regimes only roughly describe the
# machine. New work then bends their relations for a while, so the slow limits of those are widened
# in proportion, up to this factor.
NORMAL_KURTOSIS, MOST_BENDING = 3.3, 1.8
EXCUSED_MARGIN = 1.5
# An average stops this far past its limit, so that the alarm ends soon after a grave fault does.
OVERSHOOT = 1.3
# How far below zero the average of a one-sided signal may go, as a share of its limit.
UNDERSHOOT = 0.2


def rules_of(width: int, present: int) -> list[Rule]:
    return [RESIDUAL] * width + [OWN_VALUE] * present + [SCATTER] * width + [DISTANCE]


def signals_of(
    values: np.ndarray, present: int, regimes: Regimes, relations: Relations | None
) -> np.ndarray:
    """Return each column's residual, the frame's own values, the residuals' sizes, the distance.

    It takes one frame or many. In a new regime, only what the relations leave unexplained counts.
    """
    measure = regimes.measure_one if values.ndim == 1 else regimes.measure
    residuals, distance, regime = measure(values)
    own = values[..., :present]
    if relations and (unexplained := relations.unexplained(values, regime)):
        shares, share = unexplained
        residuals = residuals * shares[..., : residuals.shape[-1]]
        own, distance = own * shares, distance * share
    return np.concatenate((residuals, own, np.abs(residuals), np.asarray(distance)[..., None]), -1)


def running_average(series: np.ndarray, rate: float) -> np.ndarray:
    """Return `average += rate * (row - average)` after each row, starting from zero.

    >>> running_average(np.ones(3), 0.5).tolist()
    [0.5, 0.75, 0.875]
    """
    # Each pass doubles the number of rows that have been summed.
    averages, reach, kept = rate * series, 1, 1 - rate
    while reach < len(series) and kept > 1e-9:
        averages[reach:] += kept * averages[:-reach]
        reach, kept = 2 * reach, kept * kept
    return averages


def stretch_peak(series: np.ndarray, timing: FrameTiming, quantile: float) -> np.ndarray:
    """Return a quantile of the greatest values of the stretches of a series."""
    length = max(min(timing.frames_in(PEAK_SECONDS), len(series) // 8), 1)
    peaks = np.maximum.reduceat(series, np.arange(0, len(series), length))
    return np.sort(peaks, axis=0)[int(quantile * len(peaks))]


class Limits(Saved):
    """`limits` and `clips` have a row for each span, and a column for each signal."""

    saved = fields('usual', 'two_sided', 'clips', 'limits', 'settling_frames')

    def __init__(self, rules: Sequence[Rule]) -> None:
        self._rules = np.array(rules)
        self.two_sided = self._rules[:, -1] > 0

    def calibrate(
        self, signals: np.ndarray, ages: np.ndarray, excused: np.ndarray, timing: FrameTiming
    ) -> Sliced[float]:
        """Set the limits from held-out signals. No frame marked `excused` comes near them.

        Return the usual peak of the last signal.
        """
        of_peak, of_noise, of_deviation, least_deviation, _ = self._rules.T
        self.usual = np.where(self.two_sided, 0.0, _trimmed(signals).mean(axis=0))
        signals = signals - self.usual
        deviation = np.maximum(_rms(_trimmed(signals)), least_deviation)
        self.clips = np.outer([span.clip for span in SPANS], deviation)
        self.settling_frames = min(timing.frames_in(SETTLING_SECONDS), int(np.median(ages)))

        limits, last_peaks = [], []
        for span, clip in zip(SPANS, self.clips):
            yield None
            averages = running_average(signals.clip(-clip, clip), timing.rate(span.seconds))
            sizes = np.where(self.two_sided, np.abs(averages), averages)
            judged = sizes[ages >= self.settling_frames] if span.waits else sizes
            peak = stretch_peak(judged, timing, span.quantile)
            noise = _rms(judged) if span.seconds else deviation
            limit = np.max([of_peak * peak, of_noise * noise, of_deviation * deviation], axis=0)
            allowed = EXCUSED_MARGIN * sizes[excused].max(axis=0, initial=0.0)
            limits.append(np.maximum(span.margin * limit, allowed))
            last_peaks.append(stretch_peak(judged[:, -1], timing, 0.95))
        self.limits = np.array(limits)
        return float(last_peaks[1])

    def widen_for(self, residuals: np.ndarray, distance_peak: float) -> None:
        """Leave room for the regimes to come, going by the held-out frames."""
        squares, width = _trimmed(residuals) ** 2, residuals.shape[1]
        kurtosis = np.median((squares * squares).mean(axis=0) / (squares.mean(axis=0) ** 2 + 1e-12))
        related = np.r_[:width, -width - 1 : 0]
        slow = np.flatnonzero([span.waits for span in SPANS])[:, None]
        self.limits[slow, related] *= np.clip(kurtosis / NORMAL_KURTOSIS, 1.0, MOST_BENDING)
        self.limits[:, :-1] *= max(distance_peak / STEADY_DISTANCE, 1.0) ** VARIETY_POWER

    def lift(self, columns: np.ndarray) -> None:
        """Judge no signal of the marked columns, and not the distance, of which they are part."""
        self.limits[:, np.append(np.resize(columns, len(self.usual) - 1), True)] = LARGEST_VALUE


class Averages:
    """The running averages of a stream's signals. `shares` has their sizes, of their limits."""

    def __init__(self, limits: Limits, timing: FrameTiming) -> None:
        self._limits, self._low_clips = limits, -limits.clips
        rates = np.array([[timing.rate(span.seconds)] for span in SPANS])
        self._gains, self._keeps = rates / limits.limits, (1 - rates) * np.ones_like(limits.limits)
        self._latest = np.zeros_like(self._gains)
        self._prompt_spans = sum(not span.waits for span in SPANS)
        self._sensitivity = 0.0
        self.restart()

    def restart(self) -> None:
        self._averages, self.shares = np.zeros_like(self._gains), np.zeros_like(self._gains)

    def add(self, signals: np.ndarray, settled: bool, sensitivity: float) -> tuple[float, int]:
        """Return the greatest share, and the number of its signal."""
        limits, averages, latest = self._limits, self._averages, self._latest
        if sensitivity != self._sensitivity:
            floors = np.where(limits.two_sided, -np.inf, -UNDERSHOOT / sensitivity)
            self._sensitivity, self._floors = sensitivity, np.tile(floors, (len(SPANS), 1))
        # Operands of one shape take half the time of those that must be broadcast.
        latest[:] = signals - limits.usual
        np.minimum(latest, limits.clips, out=latest)
        np.maximum(latest, self._low_clips, out=latest)
        latest *= self._gains
        averages *= self._keeps
        averages += latest
        np.maximum(averages, self._floors, out=averages)
        self.shares = np.abs(averages)
        if not settled:
            self.shares[self._prompt_spans :] = 0.0
        place, ceiling = int(self.shares.argmax()), OVERSHOOT / sensitivity
        if (greatest := self.shares.item(place)) > ceiling:
            averages.clip(-ceiling, ceiling, out=averages)
        return greatest, place % len(signals)


def _rms(series: np.ndarray) -> np.ndarray:
    return np.sqrt((series * series).mean(axis=0))


def _trimmed(series: np.ndarray) -> np.ndarray:
    """Clip the few greatest values, such as those at a change of regime."""
    bound = np.quantile(np.abs(series), 0.995, axis=0)
    return series.clip(-bound, bound)
