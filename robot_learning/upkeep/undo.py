"""Take back a stretch of teaching."""

import math
from collections import deque

from robot_learning.answers.sample import Sample
from robot_learning.errors import RobotLearningError
from robot_learning.pipeline import Pipeline
from robot_learning.saving import model_file
from robot_learning.saving.state import decode

DEPTH = 3
# A label that flickers must not cost a copy of the model for every sample.
LEAST_SECONDS_BETWEEN_COPIES = 0.5


class TeachingHistory:
    """A copy of the model from the start of each of the last few stretches with one label.

    Nothing else is exact: a gradient step cannot be subtracted, and a wrong label may have pushed
    right samples out of the memory.
    """

    def __init__(self) -> None:
        self.copies: deque[tuple[str, model_file.Snapshot]] = deque()
        self.labels: tuple[str | None, ...] = ()
        self.copied_at = -math.inf

    def before_learning(self, pipeline: Pipeline, sample: Sample) -> None:
        if sample.labels == self.labels:
            return
        self.labels = sample.labels
        if any(sample.labels) and abs(sample.time - self.copied_at) >= LEAST_SECONDS_BETWEEN_COPIES:
            self.copied_at = sample.time
            name = ', '.join(filter(None, sample.labels))
            if len(self.copies) == DEPTH:
                # Freed first, it lends its memory to the new copy.
                self.copies.popleft()
            self.copies.append((name, model_file.snapshot(pipeline)))

    def undo(self) -> tuple[str, Pipeline]:
        """Return the latest stretch's label, and the model as it was before."""
        if not self.copies:
            raise RobotLearningError('There is no teaching to undo since the model was loaded.')
        name, copy = self.copies.pop()
        self.labels, self.copied_at = (), -math.inf
        return name, decode(copy.document, copy.arrays)
