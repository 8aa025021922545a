"""Hold back a label that was left on, and one that was given only by a slip."""

from collections import Counter
from typing import TYPE_CHECKING

import numpy as np

from robot_learning.numerics.row_store import RowStore
from robot_learning.pipeline.holdback.case import Case
from robot_learning.pipeline.holdback.class_judge import AGREES, CONTRADICTS
from robot_learning.pipeline.holdback.held import CLASS, OPENING, STRAY, Source, samples_in
from robot_learning.pipeline.holdback.watch import Watch
from robot_learning.pipeline.queue import Labels, TaughtSample
from robot_learning.pipeline.tally import IDLE
from robot_learning.saving.state import fields

if TYPE_CHECKING:
    from robot_learning.pipeline.trainer import Trainer


# A label is glanced at so often, and is held back once it has been wrong for so long. Each is in
# seconds, kept between two counts of samples.
GLANCE, PATIENCE = (0.5, 8, 64), (5.0, 25, 250)
# A label may outlast the stop that it was meant for by so long.
LATE_LABEL = 10.0, 100, 2000
# Only a label that has been on for so many samples can have been left on.
LEAST_RUN = 6
# A class of so few samples is a stray once so many others have followed, if it lies within a
# class that has so many.
STRAY_SAMPLES, STRAY_PATIENCE, WELL_TAUGHT = 3, 8, 50


class LabelWatch(Watch):
    """Only a sample now and then is judged, until one contradicts its label. Then all are."""

    saved = fields('next_glance', 'label', case=Case)

    def __init__(self, width: int, capacity: int) -> None:
        super().__init__(width, capacity)
        # The labels at the latest glance, and the case against them.
        self.label: Labels = ()
        self.case: Case | None = None
        # In learned samples, so it starts over when some are taken back.
        self.next_glance = 0

    def glance(self, trainer: 'Trainer', sample: TaughtSample) -> None:
        """Open a case if a sample that has just been queued contradicts its label."""
        row, labels = sample[:2]
        # So few slip through in between that they cannot make a small class look otherwise.
        gap = max(trainer.queue.counts[labels] // 40, GLANCE[1])
        self.next_glance = trainer.samples + min(gap, _count(trainer.timed_period, *GLANCE))
        if self.case is not None or not (self._enabled and any(labels)):
            return
        if labels != self.label:
            self.label, self.meant = labels, [each for each in self.meant if each[0] != CLASS]
        if trainer.queue.ends_with(labels, LEAST_RUN) and self._own_source not in self.meant:
            ((verdict, rival),) = self.judges.on_labels(row[None], labels, trainer.memory, own=True)
            if verdict == AGREES:
                self.judges.follow(row, labels)
            elif verdict == CONTRADICTS:
                self.case = self._open(_count(trainer.timed_period, *PATIENCE), labels, rival)
                self.case.doubt = verdict
                # What has been sent to a fleet stays, or the robots would disagree.
                if not sample[5][0]:
                    self.case.waiting = self._take_from_queue(trainer)

    def _take_from_queue(self, trainer: 'Trainer') -> list[TaughtSample]:
        """Return the samples since the contradiction began that no model has learned yet."""
        if not (latest := trainer.queue.take_untaught(self.label)):
            return []
        trainer.samples -= len(latest)
        trainer.tally.count_held(len(latest))
        rows = np.array([each[0] for each in latest])
        verdicts = self.judges.on_labels(rows, self.label, trainer.memory, own=True)
        first = [*(each[0] for each in verdicts[:-1]), CONTRADICTS].index(CONTRADICTS)
        trainer.release(latest[:first])
        return latest[first:]

    @property
    def _own_source(self) -> Source:
        return CLASS, ', '.join(filter(None, self.label))

    def keeps(self, trainer: 'Trainer', sample: TaughtSample) -> bool:
        """While a case is open, take the samples with its label."""
        case, (row, labels) = self.case, sample[:2]
        assert case is not None
        if labels != self.label:
            case.absent += 1
            if any(labels) or case.absent > case.patience:
                self.close_case(trainer)
            return False
        (verdict,) = self.judges.on_labels(row[None], labels, trainer.memory, own=True)
        trainer.tally.count_held(1)
        case.absent, learned = (
            0,
            self._weigh(case, self._own_source, sample, verdict, trainer.memory),
        )
        self.case = None if case.closed else case
        trainer.release(learned)
        return True

    def close_case(self, trainer: 'Trainer') -> None:
        """The label has ended. What was never proven wrong is learned."""
        case, self.case = self.case, None
        if case is not None and not case.proven:
            trainer.release(case.waiting)
        elif case is not None and case.waiting:
            self.held.add(self._own_source, '', case.waiting)

    def keep_opening(self, rest: list[TaughtSample]) -> None:
        """The first stop has been taken back, but it may be just what its label stands for."""
        if labelled := [sample for sample in rest if any(sample[1])]:
            self.held.add((OPENING, ''), '', labelled)

    def _settle_opening(self, trainer: 'Trainer') -> None:
        """A second class has come. If the first ended soon after it moved, it was the stop."""
        rest = self.held.take((OPENING, ''), trainer.memory.targets.shape[1])
        longest = min(len(rest), _count(trainer.timed_period, *LATE_LABEL))
        if rest and trainer.queue.counts.get(rest[0][1], 0) <= longest:
            trainer.take_from_peer(rest)
            tally = trainer.tally
            tally.learned += min(len(rest), tally.not_learned[IDLE])
            tally.not_learned -= Counter({IDLE: len(rest)})

    def _small_classes(self, memory: RowStore) -> list[Labels]:
        """Return those that may be strays, or were held back as such and are being taught again."""
        groups = memory.groups.items()
        if max((group.arrivals for key, group in groups if any(key)), default=0) < WELL_TAUGHT:
            return []
        return [
            key
            for key, group in groups
            if len(key) == 1 and key[0] and group.slots and (STRAY, key[0]) not in self.meant
            if group.arrivals <= STRAY_SAMPLES or (STRAY, key[0]) in self.held.reasons
        ]

    def _hold_strays(self, trainer: 'Trainer') -> None:
        """Classes count alike, so one slip of a label would take many answers of its true class."""
        memory, targets = trainer.memory, trainer.memory.targets.shape[1]
        models = [head for head in trainer.heads if head.model.task == 'classify']
        if not all(head.model.built_in for head in models):
            return
        for key in self._small_classes(memory):
            source = STRAY, str(key[0])
            if source in self.held.reasons:
                trainer.release(self.held.take(source, targets))
                trainer.flush()
            slots = np.array(memory.groups[key].slots)
            since = memory.arrivals - memory.births[slots, 0].max()
            count = trainer.queue.counts[key]
            if count > min(len(slots), STRAY_SAMPLES) or since < STRAY_PATIENCE:
                continue
            if host := self.judges.host_of(memory.rows[slots], memory):
                samples = samples_in(memory, slots)
                with trainer.interrupted():
                    memory.remove(key)
                    for head in models:
                        head.retire_class(source[1], None)
                trainer.samples -= len(samples)
                trainer.tally.count_held(min(len(samples), trainer.tally.learned))
                self.held.add(source, host, samples)


def _count(period: float, seconds: float, least: int, most: int) -> int:
    """A period of 0 is unknown."""
    return min(max(round(seconds / period), least), most) if period else max(least, 32)
