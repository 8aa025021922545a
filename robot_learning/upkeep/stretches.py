"""Tell where a stretch of teaching begins, which is a moment to keep the model."""

import math

from robot_learning.answers.sample import Sample
from robot_learning.upkeep.versions import Action, Cause

# A label that flickers must not cost a copy of the model for every sample.
LEAST_SECONDS = 0.5


class Stretches:
    """A stretch has one label throughout. Without label selectors, it lasts while learning is on.

    Only a copy from its start takes it back exactly: a gradient step cannot be subtracted, and a
    wrong label may have pushed right samples out of the memory.
    """

    def __init__(self) -> None:
        self._labels: tuple[str | None, ...] | None = None
        self._begun_at = -math.inf

    def begun_by(self, sample: Sample) -> Cause | None:
        """Call it before each sample is learned."""
        if sample.labels == self._labels:
            return None
        self._labels = sample.labels
        if not sample.labels:
            return Cause(Action.LEARNING)
        if not any(sample.labels) or abs(sample.time - self._begun_at) < LEAST_SECONDS:
            return None
        self._begun_at = sample.time
        return Cause(Action.TEACHING, ', '.join(filter(None, sample.labels)))

    def interrupt(self) -> None:
        """What a label teaches after another action is an action of its own.

        Learning without labels is not, or undoing would never get past it.
        """
        self._labels, self._begun_at = (), -math.inf

    def pause(self) -> None:
        """Learning has been turned off or on."""
        self._labels, self._begun_at = None, -math.inf
