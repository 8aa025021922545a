"""A model in its place in the pipeline."""

import math
from collections.abc import Sequence
from typing import Any

from robot_learning.models.base import Classifier, Model
from robot_learning.monitoring.monitor import Monitor
from robot_learning.saving.state import Saved


class Head(Saved):
    """A model, the view that it reads, where its truth comes from, and what watches it."""

    def __init__(self, name: str, model: Model, tap: int, label: int | None) -> None:
        self.name, self.model, self.tap = name, model, tap
        # Positions among the pipeline's labels and target columns.
        self.label = label
        self.targets: list[int] = []
        self.monitor = Monitor(model.task)
        self.reset_caches()

    def reset_caches(self) -> None:
        self._regresses = self.model.task == 'regress'

    def truth(self, labels: Sequence[str | None], targets: Sequence[float]) -> Any:
        """Return this model's class name or list of targets, or None if the sample has none."""
        if self.label is not None:
            return labels[self.label]
        if not self._regresses:
            return None
        own = (
            targets
            if len(targets) == len(self.targets)
            else [targets[index] for index in self.targets]
        )
        return None if all(map(math.isnan, own)) else own

    @property
    def needs_truth(self) -> bool:
        if self.label is not None and isinstance(self.model, Classifier):
            return not self.model.learns_unlabelled
        return self._regresses
