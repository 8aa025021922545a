"""Keep wild values out of the statistics, until they prove to be real."""

from collections import Counter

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

    def refusals(self, learned: int) -> Counter[int]:
        """Return how many wild values this run has left out, by column; targets follow inputs.

        A burst that is still going on may yet prove to be real.
        """
        open_burst: Counter[int] = Counter()
        if learned - self.last_wild < CALM_SAMPLES:
            for lesson in self.held:
                open_burst.update(self._wild_columns(lesson))
        return self._refusals - open_burst

    def distances(self, lesson: Lesson) -> np.ndarray:
        row, _, targets, *_ = lesson
        return np.concatenate((self.inputs.distances(row), self.targets.distances(targets)))

    def is_wild(self, lesson: Lesson) -> bool:
        return bool(self.distances(lesson).max() >= WILD)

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
        self._refusals.update(self._wild_columns(lesson))
        if self._marks_its_class(lesson, of_its_class) or self._recurs():
            return self._release(lesson)
        if self.pressure > patience:
            # The middle one, since a lasting change can have glitches of its own.
            by_distance = sorted(self.held, key=lambda held: self.distances(held).max())
            return self._release(by_distance[len(by_distance) // 2])
        return []

    def _wild_columns(self, lesson: Lesson) -> list[int]:
        return np.flatnonzero(self.distances(lesson) >= WILD).tolist()

    def _note_burst(self, lesson: Lesson, calm: int) -> None:
        distances = self.distances(lesson)
        if calm > RECURRENCE_SAMPLES:
            self.recurring = []
        if distances.max() < FURTHEST_RECURRENCE:
            value = np.concatenate((lesson[0], lesson[2]))[distances.argmax()]
            self.recurring = [*self.recurring, float(value)][-RECURRENCES:]

    def _recurs(self) -> bool:
        varied = len(set(self.recurring)) == RECURRENCES
        return varied and self.distances(self.held[-1]).max() < FURTHEST_RECURRENCE

    def _marks_its_class(self, lesson: Lesson, of_its_class: int) -> bool:
        """A collision is wild beside other classes. A glitch is wild beside its own class too."""
        row, labels, *_ = lesson
        if not any(labels) or self.inputs.within(row, WILD):
            return False
        self.wild_by_labels[labels] = count = self.wild_by_labels.get(labels, 0) + 1
        return 2 * count > of_its_class

    def _release(self, real: Lesson) -> list[Lesson]:
        """Make room for one lesson, and give up all those that then fit."""
        columns = [self._wild_columns(lesson) for lesson in self.held]
        self.inputs.observe(real[0][None])
        self.targets.observe(np.array([real[2]]))
        released = []
        for lesson, own in zip(self.held, columns):
            if not self.is_wild(lesson):
                released.append(lesson)
                self._refusals.subtract(own)
        self.held, self.pressure, self.recurring = [], 0.0, []
        self.wild_by_labels.pop(real[1], None)
        return released

    def count_as_wild(self, rows: np.ndarray, targets: np.ndarray) -> None:
        """Name the columns of samples that have been taken back."""
        distances = np.hstack((self.inputs.distances(rows), self.targets.distances(targets)))
        self._refusals.update(np.nonzero(distances >= WILD)[1].tolist())
