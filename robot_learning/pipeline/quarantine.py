"""Keep wild values out of the statistics, until they prove to be real."""

from collections import Counter
from itertools import compress

import numpy as np

from robot_learning import limits
from robot_learning.numerics.bursts import CALM_SAMPLES
from robot_learning.numerics.extent import Extent
from robot_learning.pipeline.lesson import Lesson
from robot_learning.saving.state import Saved

# A value is wild when it lies this many times the range seen so far from the middle of it.
WILD = 20.0
# Each wild sample adds 1 to the pressure, and each ordinary one takes this much off.
RELIEF = 0.1
# This many separate bursts, each within this many samples of the last, are how the sensor is,
RECURRENCES, RECURRENCE_SAMPLES = 5, 1000
# unless they repeat one value or lie further out than this, as error codes do.
FURTHEST_RECURRENCE = 8 * WILD
MOST_HELD = 2000


def _values(lessons: list[Lesson]) -> np.ndarray:
    """Return a row for each, of its inputs and then its targets."""
    return np.array([np.concatenate((row, targets)) for row, _, targets, *_ in lessons])


class Quarantine(Saved):
    """Holds wild samples, and lets them all go if they last, recur or are what a class is like."""

    saved = ('inputs', 'targets', 'held', 'pressure', 'last_wild', 'recurring', 'wild_by_labels')

    def __init__(self, width: int) -> None:
        self.inputs, self.targets = Extent(width), Extent(0)
        # The present burst.
        self.held: list[Lesson] = []
        self.pressure = 0.0
        # How many samples had been learned when the latest wild one came.
        self.last_wild = 0
        # The wildest value that began each of the latest bursts.
        self.recurring: list[float] = []
        self.wild_by_labels: dict[tuple[str | None, ...], int] = {}

    def clear_stream(self) -> None:
        self._refusals: Counter[int] = Counter()
        self._refused = Extent(0)

    def refusals(self, learned: int) -> Counter[int]:
        """Return how many wild values this run has left out, by column; targets follow inputs.

        A burst that is still going on may yet prove to be real, and one that the range has since
        grown to cover was no glitch.
        """
        refusals = self._refusals.copy()
        if self.held:
            distances, calm = self._distances(_values(self.held)), learned - self.last_wild
            # A first small move is often followed by a larger one, which bears it out.
            mild = distances.max() < FURTHEST_RECURRENCE
            if calm < (self.pressure / RELIEF if mild else CALM_SAMPLES):
                for column in np.flatnonzero(distances.max(axis=0) >= WILD).tolist():
                    refusals[column] -= len(self.held)
        refusals = +refusals
        if not refusals:
            return refusals
        self._refused.widen(len(self.inputs.low) + len(self.targets.low))
        wild = self._distances(np.array([self._refused.low, self._refused.high])) >= WILD
        return Counter({column: n for column, n in refusals.items() if wild[:, column].any()})

    def _distances(self, values: np.ndarray) -> np.ndarray:
        width = len(self.inputs.low)
        inputs = self.inputs.dustless_distances(values[:, :width])
        return np.hstack((inputs, self.targets.dustless_distances(values[:, width:])))

    def is_wild(self, lesson: Lesson) -> bool:
        return bool(self._distances(_values([lesson])).max() >= WILD)

    def hold(
        self, lesson: Lesson, *, learned: int, of_its_class: int, patience: int
    ) -> list[Lesson]:
        """Take a wild lesson, and return those that are now known to be real.

        `learned` counts all samples so far, and `of_its_class` those with this one's labels. A
        burst is a lasting change once it is longer than `patience`.
        """
        calm, self.last_wild = learned - self.last_wild, learned
        self.pressure = max(self.pressure - RELIEF * calm, 0.0)
        if not self.pressure:
            self.held = []
            self._note_burst(lesson, calm)
        self.pressure += 1
        self.held.append(lesson)
        del self.held[: -max(min(MOST_HELD, limits.MEMORY_VALUES // len(lesson[0])), 1)]
        self.count(_values([lesson]))
        if self._marks_its_class(lesson, of_its_class) or self._recurs():
            return self._release([lesson])
        if self.pressure > patience:
            return self._release(self.held)
        return []

    def _note_burst(self, lesson: Lesson, calm: int) -> None:
        values = _values([lesson])
        distances = self._distances(values)
        if calm > RECURRENCE_SAMPLES:
            self.recurring = []
        if distances.max() < FURTHEST_RECURRENCE:
            value = values.flat[distances.argmax()]
            self.recurring = [*self.recurring, float(value)][-RECURRENCES:]

    def _recurs(self) -> bool:
        varied = len(set(self.recurring)) == RECURRENCES
        return varied and self._distances(_values(self.held[-1:])).max() < FURTHEST_RECURRENCE

    def _marks_its_class(self, lesson: Lesson, of_its_class: int) -> bool:
        """A collision is wild beside other classes. A glitch is wild beside its own class too."""
        row, labels, *_ = lesson
        if not any(labels) or self.inputs.within(row, WILD):
            return False
        self.wild_by_labels[labels] = count = self.wild_by_labels.get(labels, 0) + 1
        return 2 * count > of_its_class

    def _release(self, real: list[Lesson]) -> list[Lesson]:
        """Make room for lessons that are real, and give up all those that then fit."""
        held, labels = self.held, real[-1][1]
        values = _values(held)
        self.count(values, -1)
        # A lasting change can have glitches of its own, so it is not taken to its extremes.
        trimmed = len(real) // 8
        self._cover(np.sort(values[-len(real) :], axis=0)[trimmed : len(real) - trimmed])
        # A ramp is followed to its end, since each part of it makes room for the next.
        fitting = np.zeros(len(held), dtype=bool)
        while ((now := self._distances(values).max(axis=1) < WILD) > fitting).any():
            fitting = now
            self._cover(values[fitting])
        self.count(values, 1)
        self.wild_by_labels.pop(labels, None)
        self.held, self.pressure, self.recurring = [], 0.0, []
        return list(compress(held, fitting))

    def _cover(self, values: np.ndarray) -> None:
        width = len(self.inputs.low)
        self.inputs.observe(values[:, :width])
        self.targets.observe(values[:, width:])

    def count(self, values: np.ndarray, sign: int = 1) -> None:
        """Count the wild ones among rows of inputs and targets as left out."""
        wild = self._distances(values) >= WILD
        self._refused.widen(values.shape[1])
        self._refused.observe(np.where(wild, values, np.nan))
        for column in np.flatnonzero(wild.any(axis=0)).tolist():
            self._refusals[column] += sign * int(wild[:, column].sum())
