"""What happens to each row: predict first, learn after."""

import math
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.linalg.blas import dasum

from robot_learning import limits
from robot_learning.answers.sample import Sample
from robot_learning.config import Config
from robot_learning.monitoring.drift import InputDrift
from robot_learning.pipeline import arguments
from robot_learning.pipeline.intake import Intake
from robot_learning.pipeline.oddities import FAR, Oddities, tamed
from robot_learning.pipeline.scorekeeper import Scorekeeper
from robot_learning.pipeline.tally import GATE_CLOSED, Tally
from robot_learning.pipeline.trainer import Trainer
from robot_learning.stream.clock import Break, RowClock

# Features are products and powers of values, so they get more room than `limits.LARGEST_VALUE`.
LARGEST_FEATURE = 1e80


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
        tally, trainer = self._tally, self._trainer
        chain = trainer.chain

        size = math.hypot(*row) if type(row) is tuple else dasum(row)
        if not size < limits.LARGEST_VALUE and (row := self._repair(row)) is None:
            tally.skipped['missing values'] += 1
            return None
        self._last_row = row
        tally.rows += 1

        x = chain.push(time, row, to_learn and self._options.learning)
        if x is None:
            return None
        tally.samples += 1
        complete = (not chain.front and size < limits.LARGEST_VALUE) or dasum(x) < LARGEST_FEATURE
        if not complete:
            x = np.where(np.abs(x) < LARGEST_FEATURE, x, np.nan)

        far, tame_views = complete and not trainer.taught.within(x, FAR), None
        if far and (tame := tamed(x, trainer.taught)) is not None:
            tame_views = chain.views(tame)

        interval = time - self.last_time if time > self.last_time else 0.0
        self.last_time, start = time, chain.start_of(time)
        gate_open = gate_opened is None or gate_opened <= start
        sample = Sample(time, start, interval, x, chain.views(x), [], {}, complete, gate_open, far)
        for head in trainer.heads:
            sample.predictions.append(head.predict(sample, tame_views))
        return sample

    def conclude(self, sample: Sample, *, shed: bool = False) -> None:
        """The second half: score and learn a sample whose labels and targets are filled in.

        Both are done by the block, so for most samples this only puts them in line.
        """
        trainer, learning = self._trainer, self._options.learning
        sample.truths = truths = []
        for head, prediction in zip(trainer.heads, sample.predictions):
            truths.append(head.review(prediction, sample))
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
        else:
            self.intake.offer(sample)
        if trainer.busy:
            trainer.advance(learning)

    def keep_time(self, time: float | None) -> float:
        """Do for a program's rows what the engine does for messages."""
        clock = self._clock
        if time is None:
            clock.time = 0.0 if clock.time == -math.inf else clock.time + 1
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
        x = np.where(np.abs(x) < limits.LARGEST_VALUE, x, fill)
        usable = any(head.model.accepts_missing for head in trainer.heads) or trainer.chain.repairs(
            x
        )
        return x if usable else None

    def configure(self, config: Config) -> None:
        self._options = config.options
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
