"""What happens to each row: predict first, learn after."""

import math
import warnings
from collections import deque
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.linalg.blas import dasum

from robot_learning.answers.prediction import Doubt, Prediction
from robot_learning.answers.sample import Sample
from robot_learning.config import Config
from robot_learning.limits import LARGEST_VALUE
from robot_learning.pipeline import arguments
from robot_learning.pipeline.class_list import ClassList
from robot_learning.pipeline.queue import NO_NOTES, NO_ORIGIN, Labels, Notes
from robot_learning.pipeline.scorekeeper import Scorekeeper
from robot_learning.pipeline.tally import GATE_CLOSED, Tally
from robot_learning.pipeline.trainer import Trainer
from robot_learning.pipeline.troubles import FarInputs
from robot_learning.scores.drift import InputDrift
from robot_learning.stream.clock import Break, RowClock

# Features are products and powers of values, so they get more room than `LARGEST_VALUE`.
LARGEST_FEATURE = 1e80
NEVER = -math.inf
MOST_DOUBTED = 1000


class Step:
    """Takes rows through a pipeline's parts. What it keeps is of the stream, and is not saved."""

    def __init__(
        self, trainer: Trainer, drift: InputDrift, columns: Sequence[str], classes: list[list[str]]
    ) -> None:
        self.trainer, self.columns = trainer, columns
        self.class_list = ClassList(classes, trainer.heads)
        self.scorekeeper = Scorekeeper(trainer, drift)
        # Samples over an alarm's threshold, which wait until it is clear whether a fault has begun.
        self.doubted: deque[tuple[Sample, Notes]] = deque(maxlen=MOST_DOUBTED)
        self.last_row: Any = math.nan
        self.last_time = math.inf
        self._timed = True
        self.count_into(Tally())
        self.restart_clock()
        self.start_over()

    def answer(
        self, time: float, row: Any, gate_opened: float | None = None, to_learn: bool = True
    ) -> Sample | None:
        """The first half of a step: a row in, and a sample with its predictions out.

        None means that the row completes no sample. With a gate, `gate_opened` is the time since
        which it has been open. A row that is not `to_learn` is never concluded, and changes
        nothing that is saved.
        """
        size = math.hypot(*row) if type(row) is tuple else dasum(row)
        complete = size < LARGEST_VALUE
        if not complete and (row := self.repair(row)) is None:
            return None
        self.last_row, tally = row, self.tally
        tally.rows += 1

        chain, start = self.trainer.chain, time
        if chain.front or not complete:
            x = chain.push(time, row, to_learn and self.learning)
            if x is None:
                return None
            start, complete = chain.start_of(time), dasum(x) < LARGEST_FEATURE
            if not complete:
                x = np.where(np.abs(x) < LARGEST_FEATURE, x, np.nan)
                complete = not np.isnan(x).any()
        else:
            x = np.array(row) if type(row) is tuple else row
        tally.samples += 1

        interval = time - self.last_time if time > self.last_time else 0.0
        self.last_time = time
        gate_open = gate_opened is None or gate_opened <= start
        sample = Sample(time, start, interval, x, complete, gate_open)
        sample.raw = row
        return self.answer_sample(sample, to_learn)

    def answer_sample(self, sample: Sample, to_learn: bool) -> Sample:
        trainer, x, tame_views = self.trainer, sample.row, None
        sample.views = views = trainer.chain.views(x)
        if sample.complete and trainer.guard.is_far(x, views):
            sample.far = True
            if not to_learn:
                self.far_inputs.note(sample, trainer.guard.taught)
            if (tame := trainer.guard.tamed(x)) is not None:
                tame_views = trainer.chain.views(tame)
        sample.predictions = predictions = []
        for head in trainer.heads:
            predictions.append(head.predict(sample, tame_views))
        return sample

    def conclude(self, sample: Sample, shed: bool = False) -> None:
        """The second half: score and learn a sample whose labels and targets are filled in.

        Both are done by the block, so for most samples this only puts them in line.
        """
        trainer, learning, spelled = self.trainer, self.learning, self.class_list.spelled
        sample.labels, sample.last_labels = spelled(sample.labels), spelled(sample.last_labels)
        doubt, notes = self._review(sample) if self.deciding else (None, NO_NOTES)
        self.scorekeeper.add(
            sample.time,
            sample.interval,
            sample.row,
            sample.labels,
            sample.targets,
            sample.predictions,
        )
        if sample.far and not (learning and trainer.is_taught_by(sample)):
            self.far_inputs.note(sample, trainer.guard.taught)

        if not learning:
            pass
        elif not sample.complete:
            self.tally.not_learned['missing values'] += 1
        elif not sample.gate_open:
            self.tally.not_learned[GATE_CLOSED] += 1
        elif shed:
            self.tally.not_learned['overload'] += 1
        elif doubt or self.doubted:
            self._learn_in_turn(sample, notes, doubt)
        else:
            self._learn(sample, notes)
        if trainer.busy:
            trainer.advance(learning)

    def step_usual(
        self, time: float, x: np.ndarray, labels: Labels, targets: Sequence[float]
    ) -> dict[str, Prediction | None] | None:
        """Do both halves for a usual row, with no windows or decisions, in a third less time.

        None means that it needs the two halves, and that nothing has changed.
        """
        trainer, tally = self.trainer, self.tally
        if not (self._direct and dasum(x) < LARGEST_VALUE and labels in self.class_list.admitted):
            return None
        views = trainer.chain.views(x)
        if not trainer.guard.is_usual(x, views) or self.doubted:
            return None
        if targets and not trainer.holdback.codes.are_plain(targets):
            return None
        predictions = {}
        for head in trainer.heads:
            view = views[head.tap]
            predictions[head.name] = None if view is None else head.model.predict(view)
        interval = time - self.last_time if time > self.last_time else 0.0
        self.last_row, self.last_time = x, time
        self.scorekeeper.add(time, interval, x, labels, targets, predictions.values())
        tally.rows += 1
        tally.samples += 1
        if trainer.offer(x, (x, labels, targets, interval, NO_NOTES, NO_ORIGIN)):
            tally.learned += 1
            if self.wants_targets and (not targets or math.isnan(targets[0])):
                tally.without_targets += all(map(math.isnan, targets))
        if trainer.busy:
            trainer.advance(True)
        return predictions

    def _review(self, sample: Sample) -> tuple[Doubt, Notes]:
        doubt, notes = Doubt.NONE, {}
        for number in self.deciding:
            head, prediction = self.trainer.heads[number], sample.predictions[number]
            head.review(prediction, sample)
            if prediction is not None:
                doubt = max(doubt, prediction.doubt or doubt)
                if prediction.surprise is not None:
                    notes[head.name] = prediction.surprise, prediction.errors
        return doubt, notes

    def _learn_in_turn(self, sample: Sample, notes: Notes, doubt: Doubt | None) -> None:
        """Dropping every doubted sample would cut off the tail of normal data."""
        doubted = self.doubted
        doubted.append((sample, notes))
        if doubt is Doubt.ALARM:
            self.tally.not_learned['alarm'] += len(doubted)
            doubted.clear()
        elif not doubt:
            # Two at a time works off the backlog without a stall.
            for _ in range(min(len(doubted), 2)):
                self._learn(*doubted.popleft())

    def _learn(self, sample: Sample, notes: Notes) -> None:
        labels, targets, classes, tally = sample.labels, sample.targets, self.class_list, self.tally
        if labels not in classes.admitted and (why := classes.admit(labels)):
            tally.not_learned[why] += 1
        elif self.trainer.take(sample, notes):
            tally.learned += 1
            if self.wants_targets and (not targets or math.isnan(targets[0])):
                tally.without_targets += all(map(math.isnan, targets))

    def keep_time(self, time: float | None) -> float:
        """Do for a program's rows what the engine does for messages."""
        clock = self.clock
        if self._timed is (time is None):
            self.set_timed(time is not None)
        if time is None:
            clock.time = 0.0 if clock.time == NEVER else clock.time + 1.0
        elif interruption := clock.advance(None, arguments.as_seconds(time), self.options.max_gap):
            self.interrupt(interruption)
        return clock.time

    def set_timed(self, timed: bool) -> None:
        """Say whether the rows have times, or are only counted."""
        self._timed = timed
        self.trainer.set_timed(timed)

    def interrupt(self, interruption: Break) -> None:
        if interruption is Break.GAP:
            self.clear_windows()
        else:
            self.start_over()

    def repair(self, row: Any) -> np.ndarray | None:
        """Fill in a row's missing values, or count it as skipped."""
        x, trainer = np.array(row, dtype=float), self.trainer
        fill = {'none': np.nan, 'zero': 0.0, 'last': self.last_row}[self.options.fill]
        x = np.where(np.abs(x) < LARGEST_VALUE, x, fill)
        if any(head.model.accepts_missing for head in trainer.heads) or trainer.chain.repairs(x):
            return x
        self.tally.skipped['missing values'] += 1
        return None

    def configure(self, config: Config) -> None:
        """Its heads have been configured already."""
        self.options, self.learning = config.options, config.options.learning
        self.wants_targets = bool(config.targets)
        self.deciding = [n for n, head in enumerate(self.trainer.heads) if head.decides]
        self._direct = self.learning and not (self.deciding or self.trainer.chain.front)
        self._direct &= not any(head.silent for head in self.trainer.heads)
        self.class_list.most = config.options.max_classes

    def count_into(self, tally: Tally) -> None:
        """Begin a new count, of far and wild values too."""
        self.tally = tally
        self.far_inputs = FarInputs(self.trainer.chain.names, self.columns)
        self.trainer.count_into(tally)

    def restart_clock(self) -> None:
        self.clock = RowClock(warnings.warn)

    def start_over(self) -> None:
        self.clear_windows()
        self.last_row = math.nan
        self.doubted.clear()
        for head in self.trainer.heads:
            head.clear_decisions()

    def clear_windows(self) -> None:
        self.trainer.chain.clear()
        self.last_time = math.inf
