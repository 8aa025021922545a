"""Decide which samples are learned, and when."""

import math
from collections import deque
from collections.abc import Mapping, Sequence

from robot_learning.answers.prediction import Doubt
from robot_learning.answers.sample import Sample
from robot_learning.config import Config
from robot_learning.pipeline import class_list
from robot_learning.pipeline.lesson import NO_NOTES, NO_ORIGIN, Labels, Lesson
from robot_learning.pipeline.quarantine import WILD
from robot_learning.pipeline.tally import Tally
from robot_learning.pipeline.trainer import Trainer

MOST_HELD_BACK = 1000
# A burst of wild values is a lasting change after a quarter as many samples as have been learned,
# and at the latest after these seconds, kept within these counts.
LASTING_SECONDS, LASTING_SAMPLES = 2.0, (150, 1000)
MOST_REMARKS = 20


class Intake:
    """Stands between the step and the trainer. Its checks pass nearly every sample at a glance."""

    def __init__(self, trainer: Trainer, classes: list[list[str]]) -> None:
        self._trainer, self._classes = trainer, classes
        self.held_back: deque[Sample] = deque(maxlen=MOST_HELD_BACK)
        self._admitted: set[Labels] = set()
        # What a user should know about the labels of this run.
        self.remarks: list[str] = []
        # For each class met in this run, how many samples had been learned by then.
        self._met_at: dict[str, int] = {}

    def configure(self, config: Config) -> None:
        self._config, self._wants_targets = config, bool(config.targets)

    def count_into(self, tally: Tally) -> None:
        self._tally = tally

    def clear(self) -> None:
        """The samples that are held back, or the classes, no longer apply."""
        self.held_back.clear()
        self._admitted.clear()

    def drop_class(self, name: str, successor: str | None = None) -> None:
        for classes in self._classes:
            if name in classes:
                place = classes.index(name)
                classes[place : place + 1] = (
                    [successor] if successor and successor not in classes else []
                )
        self.remarks = [text for text in self.remarks if repr(name) not in text]
        self.clear()

    def take_in_turn(self, sample: Sample, doubt: Doubt) -> None:
        """Samples over an alarm's threshold wait until it is clear whether a fault has begun.

        Dropping them all would cut off the tail of normal data, and so lower the threshold.
        """
        held = self.held_back
        held.append(sample)
        if doubt is Doubt.ALARM:
            self._tally.not_learned['alarm'] += len(held)
            held.clear()
        elif doubt is Doubt.NONE:
            # Two at a time works off the backlog without a stall.
            for _ in range(min(len(held), 2)):
                self.take(held.popleft())

    def take(self, sample: Sample) -> None:
        """Pass a sample on to the trainer, unless it is wild or of one class too many."""
        trainer, labels, targets = self._trainer, sample.labels, sample.targets
        if labels not in self._admitted and (reason := self.admit_classes(labels)):
            self._tally.not_learned[reason] += 1
            return
        lesson = sample.row, labels, targets, sample.interval, sample.notes or NO_NOTES, NO_ORIGIN
        # All that was taught has been seen, so a row that is near the one is near the other.
        suspect = sample.far or not trainer.taught.trusted
        if targets and not suspect:
            suspect = not trainer.quarantine.targets.holds(targets, WILD)
        if suspect and trainer.quarantine.is_wild(lesson):
            self._hold(lesson)
            return
        trainer.add(lesson, sample.far and trainer.is_taught_by(sample))
        self._tally.learned += 1
        if self._wants_targets and (not targets or math.isnan(targets[0])):
            self._tally.without_targets += all(map(math.isnan, targets))

    def _hold(self, lesson: Lesson) -> None:
        trainer, tally = self._trainer, self._tally
        released = trainer.quarantine.hold(
            lesson,
            learned=trainer.samples,
            of_its_class=trainer.counts.get(lesson[1], 0),
            patience=self._patience(),
        )
        trainer.add_surprising(released)
        tally.learned += len(released)
        tally.count_spikes(1 - len(released))

    def _patience(self) -> int:
        """Return the length of the longest burst that counts as a glitch."""
        trainer = self._trainer
        period, (least, most) = trainer.period or 1.0, LASTING_SAMPLES
        longest = min(max(LASTING_SECONDS / period, least), most)
        # One bad row spoils every sample that looks back on it.
        echoes = sum(stage.echoes(period) for stage in trainer.chain.temporal)
        return 2 + echoes + int(min(trainer.samples / 4, longest))

    def admit_classes(self, labels: Sequence[str | None]) -> str:
        """Add any new classes, or say why not."""
        for number, (classes, name) in enumerate(zip(self._classes, labels)):
            if name is None or name in classes:
                continue
            heads = [head for head in self._trainer.heads if head.label == number]
            most = self._config.options.max_classes
            if reason := class_list.refusal(len(classes) + 1, most, heads):
                if reason == class_list.TOO_LARGE:
                    self._remark(
                        f'No class after the first {len(classes)} is learned: the model would be '
                        'too large to save. Give the models fewer columns.'
                    )
                return reason
            if len(self.remarks) < MOST_REMARKS and (twin := class_list.lookalike(name, classes)):
                self._remark(class_list.describe_twins(name, twin))
            classes.append(name)
            self._met_at[name] = self._trainer.samples
        self._admitted.add(tuple(labels))
        return ''

    def strays(self, counts: Mapping[str, int]) -> list[str]:
        """Name the classes of a label that were met a while ago, and hardly taught."""
        since = {name: self._trainer.samples - then for name, then in self._met_at.items()}
        return class_list.describe_strays(counts, since)[:MOST_REMARKS]

    def _remark(self, text: str) -> None:
        if text not in self.remarks:
            self.remarks.append(text)
