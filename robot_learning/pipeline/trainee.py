"""Teaching a model of any type, through the hooks that it has opted into."""

import math
from collections.abc import Sequence
from itertools import chain, compress
from operator import itemgetter
from typing import Any

import numpy as np

from robot_learning.models import MODELS
from robot_learning.models.base import (
    Background,
    BlockModel,
    Model,
    Refittable,
    Regressor,
    SlowlyRefitted,
    StreamModel,
)
from robot_learning.pipeline.queue import LONGEST_BLOCK
from robot_learning.pipeline.taught import Labels
from robot_learning.saving.state import Saved, clone, fields


def _any_missing(targets: Sequence[Sequence[float]]) -> bool:
    return math.isnan(sum(chain.from_iterable(targets)))


class Trainee(Saved):
    """A model, the view that it reads, and where its truth comes from."""

    saved = fields('name', 'tap', 'label', 'targets', model=MODELS)

    def __init__(self, name: str, model: Model, tap: int, label: int | None) -> None:
        self.name, self.model, self.tap = name, model, tap
        # Positions among the pipeline's labels and target columns.
        self.label = label
        self.targets: list[int] = []
        self.reset_caches()

    def reset_caches(self) -> None:
        self._regresses = self.model.task == 'regress'
        self._follows = isinstance(self.model, StreamModel)

    @property
    def describes(self) -> bool:
        """Such a model holds what is normal for this robot, so it learns nothing from peers."""
        return self.model.task == 'describe'

    @property
    def follows_stream(self) -> bool:
        return self._follows

    def truth(self, labels: Sequence[str | None], targets: Sequence[float]) -> Any:
        """Return this model's class name or list of targets, or None if the sample has none."""
        if self.label is not None:
            return labels[self.label]
        if not self._regresses:
            return None
        if len(targets) != len(self.targets):
            targets = [targets[index] for index in self.targets]
        return None if all(map(math.isnan, targets)) else targets

    def truths(self, labels: Sequence[Labels], targets: Sequence[Sequence[float]]) -> list[Any]:
        if self.label is not None:
            return list(map(itemgetter(self.label), labels))
        if self._regresses and len(targets[0]) == len(self.targets) and not _any_missing(targets):
            return list(targets)
        return list(map(self.truth, labels, targets))

    @property
    def longest_block(self) -> int:
        """A model that forgets must not lag by much of its half-life."""
        model = self.model
        if not isinstance(model, BlockModel):
            # A stream model has learned each sample already, and needs no turn.
            return LONGEST_BLOCK if self._follows else 1
        longest = model.longest_block
        return max(round(min(longest, self.half_life / 16)), 1) if longest > 1 else 1

    @property
    def half_life(self) -> float:
        """In samples. It is infinite for a model that never forgets."""
        return self.model.half_life / self.model.period or math.inf

    # Background work

    @property
    def refits_slowly(self) -> bool:
        return isinstance(self.model, SlowlyRefitted)

    def advance(self, learning: bool) -> bool:
        """Do a slice, and return whether more remains. `Head.review` does it for a stream model."""
        due = (learning or self.refits_slowly) and not self._follows
        return due and isinstance(self.model, Background) and self.model.advance()

    def wrap_up(self) -> None:
        if isinstance(self.model, SlowlyRefitted):
            self.model.wrap_up()

    def finish_following(self) -> None:
        while isinstance(self.model, StreamModel) and self.model.advance():
            pass

    # Learning again from the memory

    def copy(self) -> 'Trainee':
        """Return a copy that has no decisions or scores."""
        copy = Trainee(self.name, clone(self.model), self.tap, self.label)
        copy.targets = list(self.targets)
        return copy

    def restarted(self, *, afresh: bool) -> 'Trainee':
        """Return a copy that is ready for `relearn`. `afresh` keeps nothing, not even a start."""
        copy = self.copy()
        model = copy.model
        if isinstance(model, Refittable) and not afresh:
            model.restart()
            return copy
        model.setup()
        model.reset_caches()
        if isinstance(model, Regressor) and not model.outputs and self.model.answer_names:
            model.add_outputs(self.model.answer_names)
        return copy

    @property
    def relearns_in_order(self) -> bool:
        return isinstance(self.model, Refittable) and self.model.relearns_in_order

    @property
    def descends(self) -> bool:
        return isinstance(self.model, Refittable) and self.model.descends

    def relearn(
        self, rows: np.ndarray, truths: list[Any], weights: np.ndarray, picked: list[bool]
    ) -> None:
        rows, truths = rows[picked], list(compress(truths, picked))
        if not isinstance(self.model, Refittable):
            for row, truth in zip(rows, truths):
                self.model.learn(row, truth)
        elif truths:
            self.model.relearn(rows, truths, weights[picked])

    def settle(self) -> bool:
        """Do a slice of what `relearn` has left, and return whether that was all."""
        return not isinstance(self.model, Refittable) or self.model.settle()
