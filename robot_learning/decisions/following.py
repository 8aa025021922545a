"""What the decisions that follow the stream have in common."""

import math
from typing import Any

from robot_learning.answers.block import Answers
from robot_learning.answers.prediction import Prediction
from robot_learning.answers.sample import Sample, Samples
from robot_learning.decisions.base import Decision, Host
from robot_learning.models.base import Classifier, Model
from robot_learning.models.gaussian.clusterer import Clusterer
from robot_learning.saving.state import fields

# A step is a gap if it is this many times the one before.
GAP_STEPS = 3


def step_to(time: float, then: float, step_before: float) -> float:
    """Return the seconds from one sample to the next, or infinity if time has jumped back."""
    if time >= then:
        return time - then
    # Rows without a time count as a second each, and start from 0 again after a load.
    return 1.0 if (time, step_before) == (0, 1) else math.inf


def is_gap(step: float, step_before: float, least: float) -> bool:
    return step >= max(least, GAP_STEPS * step_before)


def moments_of(samples: Samples) -> tuple[list[Any], ...]:
    return samples.time.tolist(), samples.gate_open.tolist(), samples.gate_silent.tolist()


class Following(Decision):
    """A decision about classes or clusters whose state goes from one sample to the next."""

    saved = fields('concluded')

    @classmethod
    def fits(cls, kind: type[Model]) -> bool:
        return issubclass(kind, (Classifier, Clusterer))

    @classmethod
    def serves(cls, task: str) -> bool:
        return task != 'regress'

    def setup(self) -> None:
        # The state when a sample was last concluded. A stream that goes on from there takes it up.
        self.concluded: Any = None

    def clear_stream(self) -> None:
        self._state: Any = None

    def review(self, host: Host, prediction: Prediction, truth: Any, sample: Sample) -> None:
        self.concluded = self._state

    def review_many(self, host: Host, answers: Answers, samples: Samples) -> None:
        self.concluded = self._state
