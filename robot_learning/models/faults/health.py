"""Follow a stream of frames, and say how near it is to the limits of a reference."""

import math

import numpy as np

from robot_learning.models.faults.classifier import PRIOR, SMOOTHING_SECONDS
from robot_learning.models.faults.frames import ROUGHNESS, Frame, FrameTiming
from robot_learning.models.faults.limits import SPANS, signals_of
from robot_learning.models.faults.phases import Phase, PhaseTracker
from robot_learning.models.faults.reference import Reference
from robot_learning.models.faults.unwatched import Screen

# Evidence that has passed its limit counts until it is back at this share of it, at work or rest.
RELEASE, REST_RELEASE = 0.5, 0.9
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
        self._signals = np.zeros_like(self._gains)
        self._prompt_spans = sum(not span.waits for span in SPANS)
        self._taught_rate = timing.rate(SMOOTHING_SECONDS)
        self.screen = None
        if (unwatched := reference.unwatched) and (unwatched.clocks | unwatched.dead).any():
            self.screen = Screen(unwatched, timing)
        self._phases = reference.rest and PhaseTracker(reference.rest, timing)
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
        self._unchanged: np.ndarray | None = None
        # Each column's share of its limit at rest, while the machine rests or starts.
        self._at_rest: np.ndarray | None = None
        # The health, shares and suspect of the worst frame whose alarm is being held back.
        self._withheld: tuple[float, np.ndarray, int] | None = None
        self._log_odds = PRIOR
        # Which evidence has passed its limit and not yet fallen back, and whether any has.
        self._passed, self.over = np.zeros(self._shares.size + 2, dtype=bool), False
        classifier = self.reference.classifier
        self._votes = np.zeros(len(classifier.names) if classifier else 0)
        # The input column that is nearest to its limit, and the taught fault that fits, if any.
        self.suspect, self.fault = 0, ''

    def add(self, frame: Frame, in_doubt: bool) -> float:
        """Return the health after one more frame. No alarm starts while frames are `in_doubt`."""
        parts = self.screen(frame.parts) if self.screen else frame.parts
        if self._phases:
            phase = self._phases.add(parts, frame.age == 0, self._withheld is not None)
            if phase is Phase.RESTING or phase is Phase.STARTING:
                return self._follow_rest(self._phases, parts)
            in_doubt |= phase is Phase.BRAKING
        if frame.age == 0 or self._at_rest is not None:
            self.restart()
        values = self.reference.features(parts)
        settled = frame.age >= self.reference.limits.settling_frames
        unusual = self._follow_signals(values, settled)
        stuck = self._follow_stuck(parts[ROUGHNESS], unusual)
        taught = self._follow_taught(values, settled)
        health = self._sensitivity * max(unusual, stuck, taught)
        if in_doubt and not self.over:
            if health > (self._withheld[0] if self._withheld else 1):
                self._withheld = health, self._shares, self.suspect
            return min(health, 1.0)
        if self._withheld and health <= 1:
            (health, self._shares, self.suspect), self.over = self._withheld, True
        elif health > 1 or self.over:
            shares = self._sensitivity * np.append(self._shares, (stuck, taught))
            self._passed = shares > np.where(self._passed, RELEASE, 1.0)
            self.over = bool(self._passed.any())
        self._withheld = None
        return health

    def _follow_rest(self, phases: PhaseTracker, parts: np.ndarray) -> float:
        alarmed = self.over and self._at_rest is not None
        shares, limit = self._sensitivity * phases.shares(alarmed), REST_RELEASE if alarmed else 1.0
        self.suspect, self._at_rest, self._withheld = int(shares.argmax()), shares, None
        health = shares.item(self.suspect)
        if phases.may_be_stopped and self.reference.classifier:
            taught = self._follow_taught(self.reference.features(parts), True)
            health = max(health, self._sensitivity * taught)
        else:
            self.fault = ''
        self.over = health > limit
        return health

    @property
    def resting(self) -> bool:
        return self._at_rest is not None

    def _follow_signals(self, values: np.ndarray, settled: bool) -> float:
        reference, averages = self.reference, self._averages
        limits = reference.limits
        signals = signals_of(values, reference.features.present, reference.regimes)
        signals -= limits.usual
        # Operands of one shape take half the time of those that must be broadcast.
        latest = self._signals
        latest[:] = signals
        np.minimum(latest, limits.clips, out=latest)
        np.maximum(latest, self._low_clips, out=latest)
        latest *= self._gains
        averages *= self._keeps
        averages += latest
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

    def _follow_stuck(self, roughness: np.ndarray, unusual: float) -> float:
        """Count for how long each column has kept one value."""
        if np.count_nonzero(roughness) == len(roughness):
            self._unchanged = None
            return 0.0
        before = 0 if self._unchanged is None else self._unchanged
        self._unchanged = np.where(roughness, 0, before + 1)
        shares = self._unchanged / self.reference.stuck_frames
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
        if self._at_rest is not None:
            return self._at_rest
        signals = self._shares.max(axis=0)[:-1]
        shares = signals.reshape(-1, self.reference.features.width).max(axis=0)
        if self._unchanged is None:
            return shares
        # A stuck column puts those that depend on it far out, but it is the cause.
        stuck = self._unchanged / self.reference.stuck_frames
        return np.where(stuck >= 1, max(shares.max(), 1.0), np.maximum(shares, stuck))
