"""What `auto`, `trees` and `gaussian_process` share: a memory, sliced refits and a blend."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from robot_learning.answers.block import Answers
from robot_learning.answers.outputs import DEVIATIONS, VALUES, Output
from robot_learning.component import matches
from robot_learning.errors import RobotLearningError
from robot_learning.models.base import (
    BlockModel,
    Classifier,
    Prediction,
    Refittable,
    Regressor,
    Renamable,
    Reporting,
    Rescalable,
    SlowlyRefitted,
)
from robot_learning.models.ensemble.class_refitter import ClassRefitter
from robot_learning.models.ensemble.format_2 import from_format_2
from robot_learning.models.ensemble.number_refitter import NumberRefitter
from robot_learning.saving.state import fields, migration
from robot_learning.settings import Choice, Names, Number

# Bounds the memory that answering takes, since every row visits every tree.
ROWS_AT_ONCE = 128
DEFERRED_BLOCK = 1024


class EnsembleModel(
    BlockModel, Classifier, Regressor, Refittable, Rescalable, Renamable, SlowlyRefitted, Reporting
):
    """A subclass names its experts."""

    task = Choice(
        'auto',
        'What to learn. `auto` takes its own `targets` or `label`, else the label, else targets.',
        options=('auto', 'classify', 'regress'),
    )
    budget = Number(
        1,
        'Scales its memory, file size and processor time. 0.25 suits a small board.',
        low=0.02,
        high=4,
    )
    context = Names(
        (), "Globs of columns that have no say in a classifier's label, only in its confidence."
    )
    saved_fit = fields(
        'classes',
        'outputs',
        'origin',
        'unit',
        refitter={'classes': ClassRefitter, 'numbers': NumberRefitter},
    )
    saved = fields('deferred')
    for_classes: ClassVar[tuple[str, ...]]
    for_numbers: ClassVar[tuple[str, ...]]
    needs = 'any'
    relearns_in_order = True

    @classmethod
    def declare_outputs(cls, task: str, settings: Mapping[str, Any]) -> list[Output]:
        return (
            [VALUES, DEVIATIONS] if task == 'regress' else super().declare_outputs(task, settings)
        )

    def setup(self) -> None:
        self.outputs: list[str] = []
        self.deferred = False
        self.restart()

    def restart(self) -> None:
        self.classes: list[str] = []
        # Rows are kept as 32-bit floats, measured from the first so that a large offset is free.
        self.origin: np.ndarray | None = None
        self.unit = np.ones(len(self.inputs))
        self.refitter = self._new_refitter()

    def _new_refitter(self) -> ClassRefitter | NumberRefitter:
        width, seed = len(self.inputs), int(self.random.integers(2**32))
        if self.task != 'regress' and not self.outputs:
            classifier = ClassRefitter(width, list(self.for_classes), self.budget, seed)
            classifier.context = self._context_columns()
            return classifier
        refitter = NumberRefitter(self.inputs, list(self.for_numbers), self.budget, seed)
        refitter.name_targets(self.outputs)
        return refitter

    def _context_columns(self) -> list[int]:
        found = [
            n for n, name in enumerate(self.inputs) if any(matches(name, g) for g in self.context)
        ]
        if len(found) == len(self.inputs):
            raise RobotLearningError(
                '`context` matches every column, which leaves none to learn from.'
            )
        return found

    def add_outputs(self, names: Sequence[str]) -> None:
        super().add_outputs(names)
        if isinstance(self.refitter, ClassRefitter):
            # Made without a `task`, it learns numbers from the moment that it has targets.
            self.refitter = self._new_refitter()
        assert isinstance(self.refitter, NumberRefitter)
        self.refitter.name_targets(self.outputs)

    def _own(self, x: np.ndarray) -> np.ndarray:
        return ((x - self.origin) / self.unit).astype(np.float32)

    def predict(self, x: np.ndarray) -> Prediction | None:
        return self._answer(x[None]).predictions()[0]

    def answer(self, rows: np.ndarray, times: np.ndarray) -> Answers:
        starts = range(0, len(rows), ROWS_AT_ONCE)
        return Answers.joined([self._answer(rows[at : at + ROWS_AT_ONCE]) for at in starts])

    def _answer(self, rows: np.ndarray) -> Answers:
        refitter = self.refitter
        if refitter.unreviewed or not (refitter.stand_ins or refitter.ensembles):
            return Answers(len(rows))
        answers = refitter.answer(self._own(rows))
        if isinstance(refitter, ClassRefitter):
            return Answers.of_classes(self.classes, answers)
        return Answers.of_values(self.outputs, answers[:, 0], deviations=answers[:, 1])

    def _group_of(self, x: np.ndarray, truth: Any) -> int:
        if self.origin is None:
            self.origin, self.unit = x.copy(), np.ones(len(x))
        if isinstance(self.refitter, NumberRefitter):
            if not self.refitter.memory.arrivals:
                self.refitter.origin = self.origin / self.unit
            return 0
        if truth not in self.classes:
            self.classes = [*self.classes, truth]
        return self.classes.index(truth)

    def learn(self, x: np.ndarray, truth: Any) -> None:
        self.learn_many(x[None], [truth])

    def learn_many(self, rows: np.ndarray, truths: list[Any]) -> None:
        self.refitter.retention = self.retention()
        if self.deferred:
            self.relearn(rows, truths, np.ones(len(rows)))
            return
        self.refitter.catch_up()
        for x, truth in zip(rows, truths):
            group = self._group_of(x, truth)
            if isinstance(self.refitter, ClassRefitter):
                self.refitter.learn(self._own(x), group)
            else:
                self.refitter.learn(self._own(x), truth)

    @property
    def longest_block(self) -> int:
        return DEFERRED_BLOCK if self.deferred else 1

    def advance(self) -> bool:
        if self.deferred and not self.refitter.urgent:
            return False
        return self.refitter.advance(self.period)

    def wrap_up(self) -> None:
        self.refitter.wrap_up()

    def defer_refits(self, deferred: bool) -> None:
        if self.deferred and not deferred:
            self.refitter.catch_up()
        self.deferred = deferred

    def relearn(self, rows: np.ndarray, truths: list[Any], weights: np.ndarray) -> None:
        groups = [self._group_of(x, truth) for x, truth in zip(rows, truths)]
        classifies = isinstance(self.refitter, ClassRefitter)
        for row, group, truth, weight in zip(self._own(rows), groups, truths, weights.tolist()):
            self.refitter.remember(row, group, () if classifies else truth, max(weight, 1e-9))
        self.refitter.unreviewed = True
        if self.refitter.ensembles and not self.deferred:
            self.refitter.catch_up()

    def settle(self) -> bool:
        return self.deferred or self.refitter.settle(self.period)

    def reexpress(self, gain: np.ndarray, offset: np.ndarray) -> None:
        if self.origin is not None:
            self.origin, self.unit = gain * self.origin + offset, gain * self.unit

    def forget(self, name: str) -> None:
        if name in self.classes:
            self._drop(name, None)

    def rename(self, old: str, new: str) -> bool:
        if old != new and old in self.classes and new in self.classes:
            self._drop(old, self.classes.index(new))
        self.classes = [new if name == old else name for name in self.classes]
        return True

    def _drop(self, name: str, heir: int | None) -> None:
        assert isinstance(self.refitter, ClassRefitter)
        self.refitter.drop_class(self.classes.index(name), heir)
        self.classes = [other for other in self.classes if other != name]

    def summary(self) -> dict[str, Any]:
        return self.refitter.summary(self.classes or self.outputs)


migration(EnsembleModel, to=1)(from_format_2)
