"""Finding how sure the models may be, from stretches of the memory that copies have not seen."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from robot_learning.models import MODELS
from robot_learning.models.base import Background, Model
from robot_learning.models.calibrated import Calibrated
from robot_learning.numerics.folds import time_folds
from robot_learning.numerics.jobs import Job, Sliced
from robot_learning.numerics.row_store import RowStore
from robot_learning.numerics.stacking import table_of
from robot_learning.pipeline.chain import Chain
from robot_learning.pipeline.head import Head
from robot_learning.pipeline.queue import Queue
from robot_learning.pipeline.taught import Labels, Taught
from robot_learning.pipeline.trainee import Trainee
from robot_learning.saving.state import GAPS, Saved, clone, fields

LEAST_ROWS, MOST_ROWS, MOST_ASKED = 32, 5000, 1800
# It is done again when a class has doubled, if all the samples have grown by this share too.
LEAST_GROWTH = 1 / 8
# In samples. The first rounds would come too thickly, and the late ones miss a drift.
SHORT_INTERVAL, LONGEST_INTERVAL = 256, 32_768
# Under a half-life, a row that has faded below this says little of the present.
LEAST_FRESHNESS = 0.1
SLICE_OPERATIONS, LEAST_SLICE_ROWS, MOST_SLICE_ROWS = 4e7, 32, 2048


@dataclass(eq=False)
class Trial(Job[np.ndarray]):
    """Cross-validates a blank model on rows of the front, which are in order of time."""

    saved = fields('tap', 'rows', 'weights', truths=GAPS, chain=Chain, blank=MODELS)
    blank: Calibrated
    chain: Chain
    tap: int
    rows: np.ndarray
    truths: np.ndarray | list[str]
    weights: np.ndarray

    def work(self) -> Sliced[np.ndarray]:
        count, numbers = self.blank.folds, np.arange(len(self.rows))
        truths, classes = self.truths, np.zeros(len(numbers), dtype=int)
        also_asked = np.zeros(len(numbers), dtype=bool)
        if isinstance(truths, list):
            truths, classes = np.array(truths, object), np.unique(truths, return_inverse=True)[1]
            # A copy knows less than the model, and errs more. Some rows that it does know make up
            # for that, much as in Burman's correction.
            also_asked = numbers % (count * (count - 1)) == 0
        # The same part of every class is held out. Otherwise, where classes alternate, a copy
        # would know only the rivals of the place that it is asked about.
        folds = (time_folds(classes, count) - classes) % count
        rows, evidence = np.empty((len(numbers), len(self.blank.inputs))), []
        for some in self._slices(numbers):
            rows[some] = self.chain.views(self.rows[some])[self.tap]
            yield None
        for fold in np.unique(folds):
            model = clone(self.blank)
            for some in self._slices(numbers[folds != fold]):
                model.relearn(rows[some], truths[some].tolist(), self.weights[some])
                yield None
            while not model.settle() or (isinstance(model, Background) and model.advance()):
                yield None
            asked = numbers[(folds == fold) | also_asked]
            for some in self._slices(_at_most(MOST_ASKED // count, asked)):
                yield None
                evidence.append(model.examine(rows[some], truths[some].tolist()))
        return np.concatenate(evidence)

    def _slices(self, numbers: np.ndarray) -> list[np.ndarray]:
        size = int(SLICE_OPERATIONS / len(self.blank.inputs) ** 2)
        size = min(max(size, LEAST_SLICE_ROWS), MOST_SLICE_ROWS)
        return [numbers[start : start + size] for start in range(0, len(numbers), size)]


class Calibrator(Saved):
    """Says when the models are calibrated, and does it a slice at a time."""

    saved = fields('samples', 'counts', 'owed', 'overdue', trial=Trial)

    def __init__(self, *, overdue: bool = False) -> None:
        # Whether rounds were skipped, as in a file of an older format or while nobody wanted
        # answers. One is then done at once, on loading or finishing.
        self.overdue = overdue
        self.expire()

    def left_out(self, *, lean: bool) -> tuple[str, ...]:
        return ('trial',) if lean else ()

    def expire(self) -> None:
        """What the models know has changed, other than by learning."""
        # How many samples had been taught when the latest round began, in all and by their labels.
        self.samples = 0
        self.counts: dict[Labels, int] = {}
        # The positions of the models that the round has yet to do, and the trial of the first.
        self.owed: list[int] = []
        self.trial: Trial | None = None

    def begin_if_due(self, heads: Sequence[Head], counts: Mapping[Labels, int]) -> None:
        for head in heads:
            if head.silent:
                self.overdue = True
                return
        if not self.owed and self._is_due(counts):
            self.begin(heads, counts)

    def _is_due(self, counts: Mapping[Labels, int]) -> bool:
        """Given how many samples have been taught with each combination of labels."""
        change = sum(counts.values()) - self.samples
        if change >= LONGEST_INTERVAL:
            return True
        if change < LEAST_GROWTH * self.samples or change < LEAST_ROWS:
            return False
        for labels, count in counts.items():
            if count >= 2 * self.counts.get(labels, 0):
                return change >= min(3 * self.samples, SHORT_INTERVAL)
        return False

    def begin(self, heads: Sequence[Trainee], counts: Mapping[Labels, int]) -> None:
        """Begin a round, unless nothing has been taught since the last."""
        self.overdue = False
        if counts != self.counts:
            self.samples, self.counts, self.trial = sum(counts.values()), dict(counts), None
            self.owed = [number for number, head in enumerate(heads) if _calibrates(head.model)]

    def advance(
        self, heads: Sequence[Trainee], chain: Chain, memory: RowStore, queue: Queue
    ) -> None:
        """Do a slice of what is owed."""
        head = heads[self.owed[0]]
        self.trial = self.trial or _trial_of(head, chain, memory, queue.since(0))
        if self.trial is not None:
            if (evidence := self.trial.advance()) is None:
                return
            cast(Calibrated, head.model).calibrate(evidence)
        self.owed, self.trial = self.owed[1:], None


def _at_most(count: int, numbers: np.ndarray) -> np.ndarray:
    return numbers[np.linspace(0, len(numbers) - 1, min(len(numbers), count)).astype(int)]


def _calibrates(model: Model) -> bool:
    return isinstance(model, Calibrated) and model.calibrates


def _trial_of(head: Trainee, chain: Chain, memory: RowStore, queue: Taught) -> Trial | None:
    """Return None while there are too few rows to tell anything."""
    model = cast(Calibrated, head.model)
    weights = memory.weights(model.retention(), by_class=head.label is not None)
    slots = memory.births[: memory.size, 0].argsort()
    slots = slots[(weights >= LEAST_FRESHNESS * memory.weights())[slots]]
    rows, labels, targets = memory.rows[slots], memory.keys_of(slots), memory.targets[slots]
    weights = weights[slots]
    if queue:
        # The memory lags, and may lack all of the latest class.
        rows, targets = np.vstack((rows, queue.rows)), np.vstack((targets, queue.targets))
        labels, weights = labels + queue.labels, np.append(weights, np.ones(len(queue)))
    if len(rows) < LEAST_ROWS or chain.views(rows[:1])[head.tap] is None:
        return None
    told = head.truths(labels, targets.tolist())
    known = np.flatnonzero([truth is not None for truth in told])
    if len(known) < LEAST_ROWS:
        return None
    kept = _at_most(MOST_ROWS, known)
    truths: Any = [told[number] for number in kept.tolist()]
    truths = truths if head.label is not None else table_of(truths)
    weights = weights[kept] * (len(known) / len(kept))
    return Trial(model.blank(), clone(chain), head.tap, rows[kept], truths, weights)
