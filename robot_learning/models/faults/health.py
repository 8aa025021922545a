"""Follow a stream of frames, and say how near it is to the limits of a reference."""

import math

import numpy as np

from robot_learning.models.faults.classifier import PRIOR, SMOOTHING_SECONDS
from robot_learning.models.faults.frames import ROUGHNESS, Frame, FrameTiming
from robot_learning.models.faults.limits import SPANS, signals_of
from robot_learning.models.faults.reference import Reference

# Evidence that has passed its limit counts until it is back at this share of it.
RELEASE = 0.5
# An average stops this far past its limit, so that the alarm ends soon after a grave fault does.
OVERSHOOT = 1.3
# How far below zero the average of a one-sided signal may go, as a share of its limit.
UNDERSHOOT = 0.2
# The log odds of a taught fault that make its health e times as large.
LOG_ODDS_SCALE = 2.0


class HealthTracker:
    """Health is the greatest share of its limit that any evidence has reached."""

    def __init__(self, reference: Reference, timing: FrameTiming) -> None:
        self.reference = reference
        limits = reference.limits
        rates = np.array([[timing.rate(span.seconds)] for span in SPANS])
        self._gains, self._keeps = rates / limits.limits, (1 - rates) * np.ones_like(limits.limits)
        self._low_clips = -limits.clips
        self._prompt_spans = sum(not span.waits for span in SPANS)
        self._taught_rate = timing.rate(SMOOTHING_SECONDS)
        self._sensitivity = 0.0
        self.tune(1.0)
        self.restart()

    def tune(self, sensitivity: float) -> None:
        if sensitivity == self._sensitivity:
            return
        self._sensitivity = sensitivity
        self._ceiling = OVERSHOOT / sensitivity
        floors = np.where(self.reference.limits.two_sided, -np.inf, -UNDERSHOOT / sensitivity)
        self._floors = np.tile(floors, (len(SPANS), 1))

    def restart(self) -> None:
        self._averages = np.zeros_like(self._gains)
        self._shares = np.zeros_like(self._gains)
        self._rests: np.ndarray | None = None
        self._log_odds = PRIOR
        # Which evidence has passed its limit and not yet fallen back, and whether any has.
        self._passed, self.over = np.zeros(self._shares.size + 2, dtype=bool), False
        classifier = self.reference.classifier
        self._votes = np.zeros(len(classifier.names) if classifier else 0)
        # The input column that is nearest to its limit, and the taught fault that fits, if any.
        self.suspect, self.fault = 0, ''

    def add(self, frame: Frame) -> float:
        """Return the health after one more frame."""
        if frame.age == 0:
            self.restart()
        values = self.reference.features(frame.parts)
        settled = frame.age >= self.reference.limits.settling_frames
        unusual = self._follow_signals(values, settled)
        stuck = self._follow_rests(frame.parts[ROUGHNESS], unusual)
        taught = self._follow_taught(values, settled)
        health = self._sensitivity * max(unusual, stuck, taught)
        if health > 1 or self.over:
            shares = self._sensitivity * np.append(self._shares, (stuck, taught))
            self._passed = shares > np.where(self._passed, RELEASE, 1.0)
            self.over = bool(self._passed.any())
        return health

    def _follow_signals(self, values: np.ndarray, settled: bool) -> float:
        reference, averages = self.reference, self._averages
        limits = reference.limits
        signals = signals_of(values, reference.features.present, reference.regimes)
        signals -= limits.usual
        averages *= self._keeps
        averages += np.maximum(np.minimum(signals, limits.clips), self._low_clips) * self._gains
        np.maximum(averages, self._floors, out=averages)
        self._shares = np.abs(averages)
        if not settled:
            self._shares[self._prompt_spans :] = 0.0
        place = int(self._shares.argmax())
        greatest, signal = self._shares.item(place), place % len(signals)
        if greatest > self._ceiling:
            averages.clip(-self._ceiling, self._ceiling, out=averages)
        if signal == len(signals) - 1:
            # The distance belongs to no column.
            signal = int(self._shares[:, :-1].argmax()) % signal
        self.suspect = signal % reference.features.width
        return greatest

    def _follow_rests(self, roughness: np.ndarray, unusual: float) -> float:
        """Count for how long each column has kept one value."""
        if np.count_nonzero(roughness) == len(roughness):
            self._rests = None
            return 0.0
        self._rests = np.where(roughness, 0, 1 if self._rests is None else self._rests + 1)
        shares = self._rests / self.reference.stuck_frames
        column = shares.argmax()
        stuck = min(float(shares[column]), self._ceiling)
        if stuck > unusual:
            self.suspect = int(column)
        return stuck

    def _follow_taught(self, values: np.ndarray, settled: bool) -> float:
        classifier = self.reference.classifier
        if classifier is None:
            return 0.0
        latest = classifier.log_odds(values)
        self._log_odds += self._taught_rate * (latest - self._log_odds)
        threshold = classifier.threshold if settled else classifier.settling_threshold
        health = math.exp((self._log_odds - threshold) / LOG_ODDS_SCALE)
        if self._log_odds > 0 or health * self._sensitivity > 1:
            self.fault = classifier.name(values, self._votes)
        elif self.fault:
            self.fault, self._votes = '', np.zeros_like(self._votes)
        return health

    def column_shares(self) -> np.ndarray:
        """Return the greatest share of a limit that each input column has reached."""
        signals = self._shares.max(axis=0)[:-1]
        shares = signals.reshape(-1, self.reference.features.width).max(axis=0)
        if self._rests is None:
            return shares
        # A stuck column puts those that depend on it far out, but it is the cause.
        stuck = self._rests / self.reference.stuck_frames
        return np.where(stuck >= 1, max(shares.max(), 1.0), np.maximum(shares, stuck))
