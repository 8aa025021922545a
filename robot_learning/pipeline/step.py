"""What happens to each row: predict first, learn after."""

import math
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.linalg.blas import dasum

from robot_learning.answers.prediction import Doubt
from robot_learning.answers.sample import Sample, Samples
from robot_learning.config import Config
from robot_learning.limits import LARGEST_VALUE
from robot_learning.pipeline import arguments
from robot_learning.pipeline.intake import Intake
from robot_learning.pipeline.oddities import Oddities, tamed
from robot_learning.pipeline.scorekeeper import Scorekeeper
from robot_learning.pipeline.tally import GATE_CLOSED, Tally
from robot_learning.pipeline.trainer import Trainer
from robot_learning.scores.drift import InputDrift
from robot_learning.stream.clock import Break, RowClock

# Features are products and powers of values, so they get more room than `LARGEST_VALUE`.
LARGEST_FEATURE = 1e80
NEVER = -math.inf


class Step:
    """Takes rows through a pipeline's parts. What it keeps is of the stream, and is not saved."""

    def __init__(
        self, trainer: Trainer, drift: InputDrift, columns: Sequence[str], classes: list[list[str]]
    ) -> None:
        self._trainer, self._columns = trainer, columns
        self.intake = Intake(trainer, classes)
        self.scorekeeper = Scorekeeper(trainer, drift)
        self._last_row: Any = math.nan
        self.last_time = math.inf
        self.count_into(Tally())
        self.restart_clock()
        self.start_over()

    def answer(
        self, time: float, row: Any, gate_opened: float | None = None, *, to_learn: bool = True
    ) -> Sample | None:
        """The first half of a step: a row in, and a sample with its predictions out.

        None means that the row completes no sample. With a gate, `gate_opened` is the time since
        which it has been open. A row that is not `to_learn` changes nothing that is saved.
        """
        sample = self.form(time, row, gate_opened, to_learn)
        if sample is not None:
            self.answer_sample(sample)
        return sample

    def form_samples(
        self, times: np.ndarray, rows: np.ndarray, gate_opened: np.ndarray | None
    ) -> Samples | None:
        gates = [None] * len(times) if gate_opened is None else gate_opened.tolist()
        formed = [self.form(*each, True) for each in zip(times.tolist(), rows, gates)]
        if not any(formed):
            return None
        samples = Samples.of(list(filter(None, formed)))
        samples.positions = np.flatnonzero([each is not None for each in formed])
        return samples

    def step_samples(self, samples: Samples) -> None:
        each = list(map(samples.sample, range(len(samples))))
        for sample in each:
            self.answer_sample(sample)
            self.conclude(sample)
        samples.answers = Samples.of(each).answers

    def form(
        self, time: float, row: Any, gate_opened: float | None, to_learn: bool
    ) -> Sample | None:
        size = math.hypot(*row) if type(row) is tuple else dasum(row)
        complete = size < LARGEST_VALUE
        if not complete and (row := self._repair(row)) is None:
            self._tally.skipped['missing values'] += 1
            return None
        self._last_row = row
        self._tally.rows += 1

        trainer, start = self._trainer, time
        chain = trainer.chain
        if chain.front or not complete:
            x = chain.push(time, row, to_learn and self._learning)
            if x is None:
                return None
            start, complete = chain.start_of(time), dasum(x) < LARGEST_FEATURE
            if not complete:
                x = np.where(np.abs(x) < LARGEST_FEATURE, x, np.nan)
        else:
            x = np.array(row) if type(row) is tuple else row
        self._tally.samples += 1

        interval = time - self.last_time if time > self.last_time else 0.0
        self.last_time = time
        gate_open = gate_opened is None or gate_opened <= start
        return Sample(time, start, interval, x, [], [], {}, complete, gate_open)

    def answer_sample(self, sample: Sample) -> None:
        trainer, x = self._trainer, sample.row
        chain, tame_views = trainer.chain, None
        sample.views = views = chain.views(x)
        if sample.complete and trainer.far_check.is_far(x, views):
            sample.far = True
            if (tame := tamed(x, trainer.taught)) is not None:
                tame_views = chain.views(tame)
        for head in trainer.heads:
            sample.predictions.append(head.predict(sample, tame_views))

    def conclude(self, sample: Sample, shed: bool = False) -> None:
        """The second half: score and learn a sample whose labels and targets are filled in.

        Both are done by the block, so for most samples this only puts them in line.
        """
        trainer, learning, doubt = self._trainer, self._learning, Doubt.NONE
        for number in self._deciding:
            prediction = sample.predictions[number]
            trainer.heads[number].review(prediction, sample)
            if prediction is not None and prediction.doubt:
                doubt = max(doubt, prediction.doubt)
        self.scorekeeper.add(sample)
        if sample.far and not (learning and trainer.is_taught_by(sample)):
            self.oddities.note(sample, trainer.taught)

        if not learning:
            pass
        elif not sample.complete:
            self._tally.not_learned['missing values'] += 1
        elif not sample.gate_open:
            self._tally.not_learned[GATE_CLOSED] += 1
        elif shed:
            self._tally.not_learned['overload'] += 1
        elif doubt or self.intake.held_back:
            self.intake.take_in_turn(sample, doubt)
        else:
            self.intake.take(sample)
        if trainer.busy:
            trainer.advance(learning)

    def keep_time(self, time: float | None) -> float:
        """Do for a program's rows what the engine does for messages."""
        clock = self._clock
        if time is None:
            clock.time = 0.0 if clock.time == NEVER else clock.time + 1.0
            return clock.time
        time = arguments.as_seconds(time)
        interruption = clock.advance(None, time, self._options.max_gap)
        if interruption is Break.GAP:
            self.clear_windows()
        elif interruption is not None:
            self.start_over()
        return clock.time

    def _repair(self, row: Any) -> np.ndarray | None:
        trainer, x = self._trainer, np.array(row, dtype=float)
        fill = {'none': np.nan, 'zero': 0.0, 'last': self._last_row}[self._options.fill]
        x = np.where(np.abs(x) < LARGEST_VALUE, x, fill)
        usable = any(head.model.accepts_missing for head in trainer.heads) or trainer.chain.repairs(
            x
        )
        return x if usable else None

    def configure(self, config: Config) -> None:
        """Its heads have been configured already."""
        self._options, self._learning = config.options, config.options.learning
        self._deciding = [n for n, head in enumerate(self._trainer.heads) if head.decides]
        self.intake.configure(config)

    def count_into(self, tally: Tally) -> None:
        """Begin a new count, of far and wild values too."""
        self._tally = tally
        self.oddities = Oddities(self._trainer.chain.names, self._columns)
        self.intake.count_into(tally)
        self._trainer.count_into(tally)

    def restart_clock(self) -> None:
        self._clock = RowClock(warnings.warn)

    def start_over(self) -> None:
        self.clear_windows()
        self._last_row = math.nan
        self.intake.clear()
        for head in self._trainer.heads:
            head.clear_decisions()

    def clear_windows(self) -> None:
        self._trainer.chain.clear()
        self.last_time = math.inf
