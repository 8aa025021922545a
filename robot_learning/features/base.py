"""The three kinds of stage: fixed functions, stages that look back, and stages that learn."""

from typing import ClassVar, NamedTuple

import numpy as np

from robot_learning.component import Component, Forgetful, matching
from robot_learning.errors import RobotLearningError, suggest
from robot_learning.numerics.moments import Moments
from robot_learning.saving.state import clone, fields
from robot_learning.settings import Names


class Stage(Component):
    """A fixed function of a row.

    `setup` sets `outputs`, the names of the columns that `transform` returns. A column made from
    one input is named `<input>:<suffix>`, so that globs and alarm causes can follow it.
    """

    columns = Names((), 'Globs of the columns to work on; the rest pass through. Empty is all.')
    # Whether the outputs are of about unit size, so that a model needs no scaler behind them.
    standardises: ClassVar[bool] = False
    outputs: list[str]
    saved_fit = fields('chosen', 'passed', 'passed_names', 'outputs')

    def choose_inputs(self, offered: list[str]) -> list[str]:
        for glob in (globs := self.columns):
            if not matching(offered, glob):
                raise RobotLearningError(
                    f'columns: nothing matches {glob!r}. {suggest(glob, offered)}'
                )
        chosen = set().union(*(matching(offered, glob) for glob in globs))
        wanted = np.array([not globs or name in chosen for name in offered])
        self.chosen, self.passed = np.flatnonzero(wanted), np.flatnonzero(~wanted)
        self.passed_names = [offered[index] for index in self.passed]
        return [offered[index] for index in self.chosen]

    @property
    def ready(self) -> bool:
        """Whether `transform` can be called."""
        return True

    def transform(self, x: np.ndarray) -> np.ndarray:
        """Map shape (..., inputs) to (..., outputs), leaving `x` unchanged. NaN may spread."""
        raise NotImplementedError

    def pick(self, x: np.ndarray) -> np.ndarray:
        """Return the chosen columns of whole rows."""
        return x[..., self.chosen] if self.passed_names else x

    def rejoin(self, result: np.ndarray, x: np.ndarray) -> np.ndarray:
        """Append the columns of `x` that pass through."""
        return np.concatenate((result, x[..., self.passed]), -1) if self.passed_names else result

    def apply(self, x: np.ndarray) -> np.ndarray:
        """Transform whole rows."""
        if not self.passed_names:
            return self.transform(x)
        return self.rejoin(self.transform(self.pick(x)), x)

    def apply_many(self, rows: np.ndarray) -> np.ndarray:
        """Return exactly what `apply` gives for each row."""
        results = np.empty((len(rows), len(self.outputs) + len(self.passed)))
        for number, row in enumerate(rows):
            results[number] = self.apply(row)
        return results


class StackingStage(Stage):
    """A stage whose `transform` treats each matrix of a stack alone, as `@` does and `dot` not."""

    def apply_many(self, rows: np.ndarray) -> np.ndarray:
        # One product of matrices would round differently from a product for each row.
        return self.apply(np.ascontiguousarray(rows)[:, None])[:, 0]


class Pushed(NamedTuple):
    """The outputs for a block, the row that completed each, and the time of its oldest row."""

    positions: np.ndarray
    outputs: np.ndarray
    starts: np.ndarray

    @classmethod
    def for_last_rows(cls, times: np.ndarray, outputs: np.ndarray) -> 'Pushed':
        positions = np.arange(len(times) - len(outputs), len(times))
        return cls(positions, outputs, times[positions])


class TemporalStage(Stage):
    """A stage that looks back over recent rows. `clear_stream` clears its history."""

    def push(self, time: float, x: np.ndarray) -> np.ndarray | None:
        """Take a row of shape (inputs,); return an output if one is due. Time never runs back."""
        raise NotImplementedError

    def push_many(self, times: np.ndarray, rows: np.ndarray, learning: bool) -> Pushed:
        """Do exactly as `push` for each row, and while `learning`, `taught` for each output."""
        positions, outputs = [], []
        for position, (time, row) in enumerate(zip(times.tolist(), rows.copy())):
            if (output := self.push(time, row)) is not None:
                positions.append(position)
                outputs.append(np.array(output, dtype=float))
                if learning:
                    self.taught()
        table = np.reshape(outputs, (len(positions), len(self.outputs)))
        return Pushed(np.array(positions, dtype=int), table, times[positions])

    @property
    def needs_seconds(self) -> bool:
        """Whether its output is wrong if rows are merely counted."""
        return False

    def taught(self) -> None:
        """Its latest output is being learned."""

    def echoes(self, period: float) -> int:
        """Return how many outputs one bad row can spoil when rows come every `period` seconds."""
        return 2


class LearningStage(Stage, Forgetful):
    """A stage that learns all the time, but changes its output only in `settle`.

    The pipeline shows it blocks of rows through `observe`. When it is `stale`, the pipeline
    settles a copy, refits whatever follows from the sample memory, and then swaps the copy in.
    A subclass writes `start`, `gather`, `refine` and `transform`.
    """

    # Past this many rows, only a change in the data is worth a refit of everything downstream.
    MATURE_ROWS = 4096
    saved_fit = fields(fitted_to=Moments)
    saved = fields('fitted_rows', 'rows', seen=Moments)

    def setup(self) -> None:
        self.fitted_to: Moments | None = None
        self.fitted_rows = 0
        self.rows = 0
        self.restart()

    @property
    def ready(self) -> bool:
        return self.fitted_to is not None

    @property
    def warmup(self) -> int:
        """The rows needed before the first `settle`."""
        return 2

    def start(self) -> None:
        """Make empty statistics. The present output stays, for the next one to line up with."""

    def gather(self, rows: np.ndarray, weights: np.ndarray | None, retention: float) -> None:
        """Fade the statistics by `retention` and add finite rows. The output must not change."""

    def refine(self) -> bool:
        """Spend a few milliseconds on a new output; return True once it is in place."""
        raise NotImplementedError

    def restart(self) -> None:
        """Drop the statistics, because the stage before this one now means something else."""
        self.seen = Moments(len(self.inputs))
        self.start()

    def observe(
        self, rows: np.ndarray, weights: np.ndarray | None = None, *, fresh: bool = True
    ) -> None:
        """Take in rows of shape (n, inputs). Rows replayed from memory are not `fresh`."""
        retention = self.retention(len(rows)) if fresh else 1.0
        self.rows += len(rows) if fresh else 0
        self.seen.fade(retention)
        self.seen.add(rows, weights)
        self.gather(rows, weights, retention)

    def stale(self) -> bool:
        """Whether the output has fallen far enough behind the data to be worth changing."""
        if self.fitted_to is None:
            return self.rows >= self.warmup
        if self.fitted_rows < self.MATURE_ROWS and self.rows >= 2 * self.fitted_rows:
            return True
        then, now = self.fitted_to.deviation, self.seen.deviation
        moved = np.abs(self.seen.mean - self.fitted_to.mean) > 0.5 * now
        return bool(((moved & (now > 0)) | (now > 1.5 * then)).any())

    def settle(self) -> bool:
        """Work towards a new output; call until it returns True."""
        if not self.refine():
            return False
        self.fitted_to, self.fitted_rows = clone(self.seen), self.rows
        return True
