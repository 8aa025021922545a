"""What happens to each row: predict first, learn after."""

import math
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.linalg.blas import dasum

from robot_learning.answers.prediction import Doubt
from robot_learning.answers.sample import Sample
from robot_learning.config import Config
from robot_learning.limits import LARGEST_VALUE
from robot_learning.pipeline import arguments
from robot_learning.pipeline.class_list import ClassList
from robot_learning.pipeline.intake import Intake
from robot_learning.pipeline.scorekeeper import Scorekeeper
from robot_learning.pipeline.tally import GATE_CLOSED, Tally
from robot_learning.pipeline.taught import NO_NOTES, Notes
from robot_learning.pipeline.troubles import FarInputs
from robot_learning.scores.drift import InputDrift
from robot_learning.stream.clock import Break, RowClock

# Features are products and powers of values, so they get more room than `LARGEST_VALUE`.
LARGEST_FEATURE = 1e80
NEVER = -math.inf


class Step:
    """Takes rows through a pipeline's parts. What it keeps is of the stream, and is not saved."""

    def __init__(
        self, intake: Intake, drift: InputDrift, columns: Sequence[str], classes: list[list[str]]
    ) -> None:
        self.intake, self.trainer, self.columns = intake, intake.trainer, columns
        self.class_list = ClassList(classes, self.trainer.heads)
        self.scorekeeper = Scorekeeper(self.trainer, drift)
        self.last_row: Any = math.nan
        self.last_time = math.inf
        # When each column last had a value of its own, and when one had none for `max_age`.
        self.given_at: Any = NEVER
        self.dead_at: float = NEVER
        self._timed = True
        self.count_into(Tally())
        self.restart_clock()
        self.start_over()

    def answer(
        self, time: float, row: Any, gate_opened: float | None = None, to_learn: bool = True
    ) -> Sample | None:
        """The first half of a step: a row in, and a sample with its predictions out.

        None means that the row completes no sample. With a gate, `gate_opened` is the time since
        which it has been open, or NaN if it is silent. A row that is not `to_learn` is never
        concluded, and changes nothing that is saved.
        """
        size = math.hypot(*row) if type(row) is tuple else dasum(row)
        complete = size < LARGEST_VALUE
        if complete:
            self.given_at = time
        else:
            self.watch_inputs(np.array([time]), np.array([row], dtype=float))
            if (row := self.repair(row)) is None:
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
        silent = gate_opened is not None and math.isnan(gate_opened)
        sample = Sample(
            time, start, interval, x, complete, gate_open, silent, self.dead_at >= start
        )
        if chain.front:
            sample.raw = row
        return self.answer_sample(sample, to_learn)

    def answer_sample(self, sample: Sample, to_learn: bool) -> Sample:
        trainer, x, tame_views = self.trainer, sample.row, None
        sample.views = views = trainer.chain.views(x)
        if sample.complete and trainer.ranges.is_far(x, views):
            sample.far = True
            if not to_learn:
                self.far_inputs.note(sample, trainer.ranges.taught)
            if (tame := trainer.ranges.tamed(x)) is not None:
                tame_views = trainer.chain.views(tame)
        sample.predictions = predictions = []
        for head in trainer.heads:
            predictions.append(head.predict(sample, tame_views))
        return sample

    def conclude(self, sample: Sample, shed: bool = False) -> None:
        """The second half: score and learn a sample whose labels and targets are filled in.

        Both are done by the block, so for most samples this only puts them in line.
        """
        trainer, learning, classes = self.trainer, self.learning, self.class_list
        if unusual := sample.labels not in classes.admitted:
            sample.labels = classes.spelled(sample.labels)
        if sample.last_labels:
            sample.last_labels = classes.spelled(sample.last_labels)
        doubt, notes = self._review(sample) if self.deciding else (0, NO_NOTES)
        self.scorekeeper.add(sample)
        urgent = sample.far and learning and self._teaches(sample)
        if sample.far and sample.gate_open and not urgent:
            self.far_inputs.note(sample, trainer.ranges.taught)

        if not learning:
            pass
        elif not sample.complete:
            self.tally.not_learned['missing values'] += 1
        elif not sample.gate_open:
            self.tally.not_learned[GATE_CLOSED] += 1
        elif shed:
            self.tally.not_learned['overload'] += 1
        elif unusual and (why := classes.admit(sample.labels)):
            self.tally.not_learned[why] += 1
        else:
            inbox, targets = trainer.inbox, sample.targets
            if inbox.outlook:
                self.tally.not_learned[inbox.outlook] += 1
            else:
                self.tally.learned += 1
                if self.wants_targets and (not targets or math.isnan(targets[0])):
                    self.tally.without_targets += all(map(math.isnan, targets))
            if targets and trainer.ranges.has_far_target(targets):
                urgent = True
            if inbox.add(sample, notes, doubt, urgent or sample.far) or urgent:
                self.intake.screen(urgent=urgent)
        if trainer.busy:
            trainer.advance(learning)

    def _teaches(self, sample: Sample) -> bool:
        heads = self.trainer.heads
        truths = [head.truth(sample.labels, sample.targets) for head in heads]
        return any(truths) or not any(head.model.needs_truth for head in heads)

    def _review(self, sample: Sample) -> tuple[int, Notes]:
        doubt, notes = Doubt.NONE, {}
        for number in self.deciding:
            head, prediction = self.trainer.heads[number], sample.predictions[number]
            head.review(prediction, sample)
            if prediction is not None:
                doubt = max(doubt, prediction.doubt or doubt)
                if prediction.surprise is not None:
                    notes[head.name] = prediction.surprise, prediction.errors
        return int(doubt), notes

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

    def watch_inputs(self, times: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Return for each row when `fill` last stood in for a column that was dead."""
        given = np.where(np.abs(rows) < LARGEST_VALUE, times[:, None], self.given_at)
        given = np.maximum.accumulate(given)
        dead = (given.min(axis=1) < times - self.options.max_age) & (self.options.fill != 'none')
        dead_at = np.maximum.accumulate(np.where(dead, times, self.dead_at))
        self.given_at, self.dead_at = given[-1], dead_at.item(-1)
        return dead_at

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
        self.wants_targets, self.label_count = bool(config.targets), len(config.labels)
        self.deciding = [n for n, head in enumerate(self.trainer.heads) if head.decides]
        self.class_list.most = config.options.max_classes

    def count_into(self, tally: Tally) -> None:
        """Begin a new count, of far and wild values too."""
        self.tally = tally
        self.far_inputs = FarInputs(self.trainer.chain.names, self.columns)
        self.intake.count_into(tally)

    def restart_clock(self) -> None:
        self.clock = RowClock(warnings.warn)
        self.given_at = self.dead_at = NEVER

    def start_over(self) -> None:
        self.clear_windows()
        self.last_row, self.given_at, self.dead_at = math.nan, NEVER, NEVER
        for head in self.trainer.heads:
            head.clear_decisions()

    def clear_windows(self) -> None:
        self.trainer.chain.clear()
        self.last_time = math.inf
