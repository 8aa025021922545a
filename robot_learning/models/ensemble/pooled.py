"""What `auto`, `trees` and `gaussian_process` share: a memory, sliced refits and a pool."""

import re
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from robot_learning.models.base import (
    Classifier,
    Prediction,
    Refittable,
    Regressor,
    Renamable,
    Reporting,
    Rescalable,
    SlowlyRefitted,
)
from robot_learning.models.ensemble.class_panel import ClassPanel
from robot_learning.models.ensemble.nearby import Nearby
from robot_learning.models.ensemble.number_panel import NumberPanel
from robot_learning.settings import Choice, Number

MOST_FIELDS = 3
# What tells the columns of one field apart: an index, an axis, or a number at the end.
MEMBER = re.compile(r'\[.*\]|[._][xyzw]$|\d+$')
POSE = re.compile(r'(?i)(?<![a-z])(pos|position|angle|q)s?(?![a-z])')


def fields_of(columns: Sequence[str]) -> list[list[int]]:
    """Return the first few sets of columns that are one field, unless that is all there is.

    Where there is a pose, only that is taken. On a short path speeds pick out the place as well,
    and then fail on the way back.

    >>> fields_of(['heat[hip]', 'heat[knee]', 'load', 'speed1', 'speed2'])
    [[0, 1], [3, 4]]
    >>> fields_of(['arm.velocity[hip]', 'arm.velocity[knee]', 'arm.position[0]', 'arm.position[1]'])
    [[2, 3]]
    """
    fields: dict[str, list[int]] = {}
    for number, column in enumerate(columns):
        fields.setdefault(MEMBER.sub('', column), []).append(number)
    fields = {name: field for name, field in fields.items() if 1 < len(field) < len(columns)}
    poses = [field for name, field in fields.items() if POSE.search(name)]
    return (poses or list(fields.values()))[:MOST_FIELDS]


class Pooled(Classifier, Regressor, Refittable, Rescalable, Renamable, SlowlyRefitted, Reporting):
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
    saved: tuple[str, ...] = ('classes', 'outputs', 'origin', 'unit', 'panel')
    for_classes: ClassVar[tuple[str, ...]]
    for_numbers: ClassVar[tuple[str, ...]]
    needs = 'any'
    follows_scale = True
    refits_slowly = True
    relearns_in_order = True

    def setup(self) -> None:
        self.outputs: list[str] = []
        self.restart()

    def restart(self) -> None:
        self.classes: list[str] = []
        # Rows are kept as 32-bit floats, measured from the first so that a large offset is free.
        self.origin: np.ndarray | None = None
        self.unit = np.ones(len(self.inputs))
        self.panel = self._new_panel()

    def _new_panel(self) -> ClassPanel | NumberPanel:
        width, seed = len(self.inputs), int(self.random.integers(2**32))
        if self.task != 'regress' and not self.outputs:
            return ClassPanel(width, list(self.for_classes), self.budget, seed)
        fields = fields_of(self.inputs) if Nearby.name in self.for_numbers else []
        panel = NumberPanel(width, [*self.for_numbers, *fields], self.budget, seed)
        panel.memory.widen_targets(len(self.outputs))
        return panel

    def add_outputs(self, names: Sequence[str]) -> None:
        super().add_outputs(names)
        if isinstance(self.panel, ClassPanel):
            # Made without a `task`, it learns numbers from the moment that it has targets.
            self.panel = self._new_panel()
        self.panel.memory.widen_targets(len(self.outputs))
        self.panel.reset_caches()

    def _own(self, x: np.ndarray) -> np.ndarray:
        return ((x - self.origin) / self.unit).astype(np.float32)

    def predict(self, x: np.ndarray) -> Prediction | None:
        answer = None if self.origin is None else self.panel.answer(self._own(x))
        if answer is None:
            return None
        if isinstance(self.panel, ClassPanel):
            return Prediction.of_classes(self.classes, answer.tolist())
        return Prediction(self.outputs, answer[0].tolist(), deviations=answer[1].tolist())

    def _group_of(self, x: np.ndarray, truth: Any) -> int:
        if self.origin is None:
            self.origin, self.unit = x.copy(), np.ones(len(x))
        if isinstance(self.panel, NumberPanel):
            return 0
        if truth not in self.classes:
            self.classes = [*self.classes, truth]
        return self.classes.index(truth)

    def learn(self, x: np.ndarray, truth: Any) -> None:
        group = self._group_of(x, truth)
        if self.half_life:
            # Only the class being taught fades, so those not seen since are not lost.
            self.panel.memory.fade(group, self.retention())
        if isinstance(self.panel, ClassPanel):
            self.panel.learn(self._own(x), group)
        else:
            self.panel.learn(self._own(x), truth)

    def advance(self) -> bool:
        return self.panel.advance(self.period)

    def wrap_up(self) -> None:
        self.panel.wrap_up()

    def relearn(self, rows: np.ndarray, truths: list[Any], weights: np.ndarray) -> None:
        for x, truth, weight in zip(rows, truths, weights.tolist()):
            group = self._group_of(x, truth)
            targets = truth if isinstance(self.panel, NumberPanel) else []
            self.panel.remember(self._own(x), group, targets, max(weight, 1e-9))

    def settle(self) -> bool:
        return self.panel.settle(self.period)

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
        assert isinstance(self.panel, ClassPanel)
        self.panel.drop_class(self.classes.index(name), heir)
        self.classes = [other for other in self.classes if other != name]

    def summary(self) -> dict[str, Any]:
        return self.panel.summary(self.classes or self.outputs)
