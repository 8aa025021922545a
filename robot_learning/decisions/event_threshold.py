"""The threshold for events, from answers that were given before their truth was learned."""

import math

import numpy as np

from robot_learning.saving.state import Saved, fields

# The thresholds to choose from, as log odds, and the one to begin with.
LEVELS, USUAL_LEVEL = np.linspace(-4, 6, 41), 0.0
# A missed event costs as much as this many false ones, as in the F2 score. Events that follow
# one another are alike, so a new day's are missed more often than the counts say.
MISS_COST = 4.0
# The model improves, so what it answered this many events ago counts half.
HALF_LIFE_EVENTS = 20
# How far a peak is spread, in log odds, since the next one will not be just the same.
BLUR = 0.5
# Where the peaks leave the choice open, it is this strongly drawn to the usual level, in events.
PULL = 0.02
LEAST_EVENTS = 3


def log_odds(score: float) -> float:
    return math.log((score + 1e-9) / (max(1 - score, 0.0) + 1e-9))


class EventThreshold(Saved):
    """Keeps the peak score of each taught event, and of each rise in the background between."""

    saved = fields('level', 'events', 'caught', 'false', 'weight', 'name', 'start', 'end', 'peak')
    _fades = True

    def __init__(self, *, fades: bool = True) -> None:
        """One that judges fitted models, and is never saved, counts all its events alike."""
        self._fades = fades
        self.level, self.events = USUAL_LEVEL, 0
        # For each level, the events and the rises that passed it; and all the events. These fade.
        self.caught, self.false, self.weight = np.zeros(len(LEVELS)), np.zeros(len(LEVELS)), 0.0
        # What is being followed: an event's class, or '' for a rise. A peak of -1 is nothing.
        self.name, self.start, self.end, self.peak = '', 0.0, 0.0, -1.0

    def see(self, time: float, interval: float, score: float, name: str, calm: float) -> None:
        """Take a sample of an event's class, or of '' for the background.

        A score within `calm` seconds of an event or of a higher score belongs to that.
        """
        is_next = name and self.name and (name != self.name or time > self.end + 1.5 * interval)
        if is_next or not self.start <= time <= self.end + calm:
            self.close()
        if name and not self.name:
            self.name, self.start = name, time - interval
        elif self.peak < 0:
            self.start = time
        if name or (not self.name and score > self.peak):
            self.end = time
        self.peak = max(self.peak, score)

    @property
    def probability(self) -> float:
        return 1 / (1 + math.exp(-self.level))

    def close(self) -> None:
        """Count what is being followed."""
        if self.peak >= 0:
            passed = 1 / (1 + np.exp((LEVELS - log_odds(self.peak)) / BLUR))
            if self.name:
                self._count_event(passed)
            else:
                self.false += passed
            if self.events >= LEAST_EVENTS:
                self._choose()
        self.name, self.peak = '', -1.0

    def _count_event(self, passed: np.ndarray) -> None:
        kept = 0.5 ** (1 / HALF_LIFE_EVENTS) if self._fades else 1.0
        self.caught, self.false = kept * self.caught + passed, kept * self.false
        self.weight, self.events = kept * self.weight + 1, self.events + 1

    def _choose(self) -> None:
        # An F-score, which unlike a plain cost is never best where nothing is caught.
        errors = MISS_COST * (self.weight - self.caught) + self.false
        errors += PULL * np.square(LEVELS - USUAL_LEVEL)
        self.level = float(
            LEVELS[np.argmax(self.caught / ((1 + MISS_COST) * self.caught + errors))]
        )
