"""Tell what is far from all that was taught, and keep what is wild out of the learning."""

from collections import Counter
from collections.abc import Sequence
from itertools import compress
from typing import Any

import numpy as np
from scipy.linalg.blas import idamax

from robot_learning import limits
from robot_learning.answers.sample import Views
from robot_learning.numerics.bursts import CALM_SAMPLES, find_bursts
from robot_learning.numerics.extent import Extent
from robot_learning.numerics.row_store import RowStore
from robot_learning.pipeline.chain import Chain
from robot_learning.pipeline.queue import Labels, TaughtSample
from robot_learning.saving.state import GAPS, Saved, fields

# In widths of a range, from its middle. Far is a whole width beyond either end of what was taught.
# Wild goes by all that was seen.
FAR, WILD = 1.5, 20.0
# Each wild sample adds 1 to the pressure, and each ordinary one takes this much off.
RELIEF = 0.1
# This many separate bursts, each within this many samples of the last, are how the sensor is,
RECURRENCES, RECURRENCE_SAMPLES = 5, 1000
# unless they repeat one value or lie further out than this, as error codes do.
FURTHEST_RECURRENCE = 8 * WILD
# A burst is a lasting change after a quarter as many samples as have been learned, and at the
# latest after these seconds, kept within these counts.
LASTING_SECONDS, LASTING_SAMPLES = 2.0, (150, 1000)
MOST_HELD = 2000
# The memory is searched for bursts this many samples after anything new, then twice as many.
FIRST_REVIEW, LAST_REVIEW = 16, 4096


def _values(samples: list[TaughtSample]) -> np.ndarray:
    """Return a row for each, of its inputs and then its targets."""
    return np.array([np.concatenate((row, targets)) for row, _, targets, *_ in samples])


class Guard(Saved):
    """Holds wild samples, and lets them all go if they last, recur or are what a class is like."""

    saved = fields(
        'pressure',
        'last_wild',
        'recurring',
        'wild_by_labels',
        'review_from',
        'review_after',
        inputs=Extent,
        targets=Extent,
        taught=Extent,
        held=GAPS,
    )

    def __init__(self, width: int) -> None:
        self.forget_ranges(width, 0)
        # The present burst.
        self.held: list[TaughtSample] = []
        self.pressure = 0.0
        # How many samples had been learned when the latest wild one came.
        self.last_wild = 0
        # The wildest value that began each of the latest bursts.
        self.recurring: list[float] = []
        self.wild_by_labels: dict[Labels, int] = {}
        # How many had been learned at the latest surprise, and how many more bring a review.
        self.review_from, self.review_after = 0, FIRST_REVIEW
        self.clear_stream()

    def clear_stream(self) -> None:
        self._refusals: Counter[int] = Counter()
        self._refused = Extent(0)

    # The ranges

    def forget_ranges(self, width: int, targets: int) -> None:
        self.inputs, self.targets = Extent(width), Extent(targets)
        # Of the samples that came with a truth, or of all if no model needs one.
        self.taught = Extent(width)

    def cover(self, rows: np.ndarray, targets: np.ndarray, taught: np.ndarray | None) -> None:
        """Extend the ranges by learned samples. `taught` picks some, and None all."""
        ends = np.fmin.reduce(rows), np.fmax.reduce(rows), len(rows)
        self.inputs.extend(*ends)
        self.targets.observe(targets)
        if taught is None:
            self.taught.extend(*ends)
        else:
            self.taught.observe(rows[taught])

    def follow(self, chain: Chain) -> None:
        """The ranges or the stages have changed."""
        self._view, self._size, self._trusted = 0, 0.0, self.taught.trusted
        if found := chain.whole_scale:
            self._view, scale = found
            self._size = self.taught.sure_size(scale.origin, scale.gain, FAR)

    def is_far(self, row: np.ndarray, views: Views) -> bool:
        # Most rows are cleared by their largest scaled value, for a quarter of the work.
        scaled: Any = views[self._view]
        if abs(scaled.item(idamax(scaled))) < self._size:
            return False
        return not self.taught.within(row, FAR)

    def is_usual(self, row: np.ndarray, views: Views) -> bool:
        """Whether a row is surely neither far nor wild."""
        return self._trusted and not self.is_far(row, views)

    def tamed(self, row: np.ndarray) -> np.ndarray | None:
        """Return the row with its wild values moved to the end of the range, if it has any.

        A model knows nothing out there, and a weight that was fitted to noise would run away.
        """
        taught = self.taught
        wild = taught.distances(row) >= WILD
        return np.where(wild, row.clip(taught.low, taught.high), row) if wild.any() else None

    def _distances(self, values: np.ndarray) -> np.ndarray:
        width = len(self.inputs.low)
        inputs = self.inputs.dustless_distances(values[:, :width])
        return np.hstack((inputs, self.targets.dustless_distances(values[:, width:])))

    # Holding back

    def is_wild(self, sample: TaughtSample) -> bool:
        return bool(self._distances(_values([sample])).max() >= WILD)

    def hold(
        self, sample: TaughtSample, *, learned: int, of_its_class: int, period: float, echoes: int
    ) -> list[TaughtSample]:
        """Take a wild sample, and return those that are now known to be real.

        `learned` counts all samples so far, and `of_its_class` those with this one's labels. One
        bad row spoils `echoes` samples.
        """
        calm, self.last_wild = learned - self.last_wild, learned
        self.pressure = max(self.pressure - RELIEF * calm, 0.0)
        if not self.pressure:
            self.held = []
            self._note_burst(sample, calm)
        self.pressure += 1
        self.held.append(sample)
        del self.held[: -max(min(MOST_HELD, limits.MEMORY_VALUES // len(sample[0])), 1)]
        self.count(_values([sample]))
        if self._marks_its_class(sample, of_its_class) or self._recurs():
            return self._release([sample])
        least, most = LASTING_SAMPLES
        lasting = min(max(LASTING_SECONDS / period, least), most, learned / 4)
        return self._release(self.held) if self.pressure > 2 + echoes + int(lasting) else []

    def _note_burst(self, sample: TaughtSample, calm: int) -> None:
        values = _values([sample])
        distances = self._distances(values)
        if calm > RECURRENCE_SAMPLES:
            self.recurring = []
        if distances.max() < FURTHEST_RECURRENCE:
            value = values.flat[distances.argmax()]
            self.recurring = [*self.recurring, float(value)][-RECURRENCES:]

    def _recurs(self) -> bool:
        varied = len(set(self.recurring)) == RECURRENCES
        return varied and self._distances(_values(self.held[-1:])).max() < FURTHEST_RECURRENCE

    def _marks_its_class(self, sample: TaughtSample, of_its_class: int) -> bool:
        """A collision is wild beside other classes. A glitch is wild beside its own class too."""
        row, labels, *_ = sample
        if not any(labels) or self.inputs.within(row, WILD):
            return False
        self.wild_by_labels[labels] = count = self.wild_by_labels.get(labels, 0) + 1
        return 2 * count > of_its_class

    def _release(self, real: list[TaughtSample]) -> list[TaughtSample]:
        """Make room for samples that are real, and give up all those that then fit."""
        held, labels = self.held, real[-1][1]
        values = _values(held)
        self.count(values, -1)
        # A lasting change can have glitches of its own, so it is not taken to its extremes.
        trimmed = len(real) // 8
        self._make_room(np.sort(values[-len(real) :], axis=0)[trimmed : len(real) - trimmed])
        # A ramp is followed to its end, since each part of it makes room for the next.
        fitting = np.zeros(len(held), dtype=bool)
        while ((now := self._distances(values).max(axis=1) < WILD) > fitting).any():
            fitting = now
            self._make_room(values[fitting])
        self.count(values, 1)
        self.wild_by_labels.pop(labels, None)
        self.held, self.pressure, self.recurring = [], 0.0, []
        return list(compress(held, fitting))

    def _make_room(self, values: np.ndarray) -> None:
        width = len(self.inputs.low)
        self.inputs.observe(values[:, :width])
        self.targets.observe(values[:, width:])

    # Hindsight

    def expect_glitches(self, learned: int) -> None:
        """Something that was wild is being learned, and may yet prove to be a glitch."""
        self.review_from, self.review_after = learned, FIRST_REVIEW

    def review(self, memory: RowStore, learned: int) -> Sequence[int]:
        """Return the slots of glitches that were learned, if it is time to look for them."""
        if self.review_after > min(learned - self.review_from, LAST_REVIEW):
            return []
        self.review_after *= 2
        return find_bursts(memory, WILD)

    # What it has left out in this run

    def count(self, values: np.ndarray, sign: int = 1) -> None:
        """Count the wild ones among rows of inputs and targets as left out."""
        wild = self._distances(values) >= WILD
        self._refused.widen(values.shape[1])
        self._refused.observe(np.where(wild, values, np.nan))
        for column in np.flatnonzero(wild.any(axis=0)).tolist():
            self._refusals[column] += sign * int(wild[:, column].sum())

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
