"""Keep wild values out of the learning, unless they prove to be real."""

from collections import Counter
from typing import TYPE_CHECKING

import numpy as np

from robot_learning.numerics.bursts import CALM_SAMPLES, find_bursts
from robot_learning.numerics.extent import Extent
from robot_learning.pipeline.ranges import WILD, Ranges
from robot_learning.pipeline.tally import SPIKE
from robot_learning.pipeline.taught import NOTHING, Labels, Taught
from robot_learning.saving.state import Saved, fields

if TYPE_CHECKING:
    from robot_learning.pipeline.intake import Intake

BURST = SPIKE, None
# Each wild sample adds 1 to its burst's doubt, and each ordinary one takes this much off.
RELIEF = 0.1
# This many separate bursts, each within this many samples of the last, are how the sensor is,
RECURRENCES, RECURRENCE_SAMPLES = 5, 1000
# unless they repeat one value or lie further out than this, as error codes do.
FURTHEST_RECURRENCE = 8 * WILD
# A burst is a lasting change after a quarter as many samples as have been learned, and at the
# latest after these seconds, kept within these counts.
LASTING = 2.0, 150, 1000
# The memory is searched for bursts this many samples after a surprise, then twice as many.
FIRST_REVIEW, LAST_REVIEW = 16, 4096


class GlitchWatch(Saved):
    """A burst of wild samples is learned if it lasts, recurs or is what its class is like."""

    saved = fields('calm', 'recurring', 'wild_by_labels', 'reviewed')

    def __init__(self) -> None:
        # The samples since the latest wild one.
        self.calm = 0
        # The wildest value that began each of the latest bursts.
        self.recurring: list[float] = []
        self.wild_by_labels: dict[Labels, int] = {}
        # The trainer's `surprised_at` at the latest review, and how many samples on the next is.
        self.reviewed = 0, FIRST_REVIEW
        self.clear_stream()

    def clear_stream(self) -> None:
        self._refusals: Counter[int] = Counter()
        self._refused = Extent(0)

    def sift(self, samples: Taught, intake: 'Intake') -> Taught:
        ranges = intake.trainer.ranges
        # All that was taught has been seen, so a row that is near the one is near the other.
        suspect = any(samples.far) or not ranges.taught.trusted
        if not (suspect and (wild := ranges.wild(samples)).any()):
            self._calm_down(len(samples.labels), intake)
            return samples
        real, after = NOTHING, 0
        for number in np.flatnonzero(wild).tolist():
            self._calm_down(number - after, intake)
            sample, after = samples[number : number + 1], number + 1
            real += sample if real and not ranges.wild(sample) else self._hold(sample, intake)
        self._calm_down(len(samples) - after, intake)
        return samples[~wild] + real

    def _calm_down(self, count: int, intake: 'Intake') -> None:
        self.calm += count
        if burst := intake.held.cases.get(BURST):
            burst.doubt -= RELIEF * count
            if burst.doubt <= 0:
                self._refuse(intake.held.give_up(BURST).values, intake.trainer.ranges)

    def _hold(self, sample: Taught, intake: 'Intake') -> Taught:
        """Return the samples that are now known to be real."""
        trainer, values = intake.trainer, sample.values[0]
        distances = trainer.ranges.distances(values[None])[0]
        mild = distances.max() < FURTHEST_RECURRENCE
        if self.calm > RECURRENCE_SAMPLES:
            self.recurring = []
        if mild and BURST not in intake.held.cases:
            self.recurring = [*self.recurring, values.item(distances.argmax())][-RECURRENCES:]
        burst, self.calm = intake.held.wait(BURST, sample), 0
        burst.doubt += 1
        recurs = mild and len(set(self.recurring)) == RECURRENCES
        if self._marks_its_class(sample, intake) or recurs:
            return self._release(sample, intake)
        lasting = min(trainer.samples_in(*LASTING), trainer.samples // 4)
        lasts = burst.doubt > 2 + trainer.echoes + lasting
        return self._release(burst.waiting, intake) if lasts else NOTHING

    def _marks_its_class(self, sample: Taught, intake: 'Intake') -> bool:
        """A collision is wild beside other classes. A glitch is wild beside its own class too."""
        (labels,), trainer = sample.labels, intake.trainer
        if not any(labels) or trainer.ranges.inputs.within(sample.rows[0], WILD):
            return False
        self.wild_by_labels[labels] = count = self.wild_by_labels.get(labels, 0) + 1
        return 2 * count > trainer.queue.counts.get(labels, 0)

    def _release(self, real: Taught, intake: 'Intake') -> Taught:
        """Make room for samples that are real, and give up all those that then fit."""
        trainer, burst = intake.trainer, intake.held.give_up(BURST)
        # A lasting change can have glitches of its own, so it is not taken to its extremes.
        trimmed = len(real) // 8
        trainer.ranges.make_room(np.sort(real.values, axis=0)[trimmed : len(real) - trimmed])
        # A ramp is followed to its end, since each part of it makes room for the next.
        fitting = np.zeros(len(burst), dtype=bool)
        while ((now := ~trainer.ranges.wild(burst)) > fitting).any():
            fitting = now
            trainer.ranges.make_room(burst.values[fitting])
        self._refuse(burst.values, trainer.ranges)
        self.wild_by_labels.pop(real.labels[-1], None)
        self.recurring = []
        trainer.expect_surprise()
        return burst[fitting]

    def review(self, intake: 'Intake') -> None:
        """Take back glitches that were learned before anything was known to be usual."""
        trainer, memory = intake.trainer, intake.trainer.memory
        surprise, after = self.reviewed
        after = after if surprise == trainer.surprised_at else FIRST_REVIEW
        if after > min(trainer.samples - trainer.surprised_at, LAST_REVIEW):
            return
        self.reviewed = trainer.surprised_at, 2 * after
        if slots := find_bursts(memory, WILD):
            values = Taught.stored(memory, np.array(slots)).values
            trainer.unlearn(slots)
            self._refuse(values, trainer.ranges)
            intake.tally.withhold(SPIKE, len(slots))

    # What it has left out in this run

    def _refuse(self, values: np.ndarray, ranges: Ranges) -> None:
        wild = ranges.distances(values) >= WILD
        self._refused.widen(values.shape[1])
        self._refused.observe(np.where(wild, values, np.nan))
        self._refusals.update(wild.nonzero()[1].tolist())

    def refusals(self, intake: 'Intake') -> Counter[int]:
        """Return how many wild values this run has left out, by column; targets follow inputs.

        A burst that is still going on may yet prove to be real, and one that the range has since
        grown to cover was no glitch.
        """
        ranges, refusals = intake.trainer.ranges, Counter[int]()
        if self._refusals:
            self._refused.widen(len(ranges.inputs.low) + len(ranges.targets.low))
            wild = ranges.distances(np.array([self._refused.low, self._refused.high])) >= WILD
            refusals.update({at: n for at, n in self._refusals.items() if wild[:, at].any()})
        if burst := intake.held.cases.get(BURST):
            distances = ranges.distances(burst.waiting.values)
            # A first small move is often followed by a larger one, which bears it out.
            mild, unchecked = distances.max() < FURTHEST_RECURRENCE, len(intake.trainer.inbox)
            if unchecked >= (burst.doubt / RELIEF if mild else CALM_SAMPLES - self.calm):
                refusals.update((distances >= WILD).nonzero()[1].tolist())
        return refusals
