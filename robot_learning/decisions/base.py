"""What every decision answers to, and what it may know of the pipeline."""

from collections.abc import Iterator, Mapping, Sequence
from enum import IntEnum
from typing import Any, Protocol

import numpy as np

from robot_learning.answers.block import Answers
from robot_learning.answers.outputs import Output
from robot_learning.answers.prediction import Prediction
from robot_learning.answers.sample import Sample, Samples
from robot_learning.component import Tunable
from robot_learning.models.base import Classifier, Model
from robot_learning.numerics.row_store import RowStore


class Severity(IntEnum):
    OK = 0
    WARN = 1
    ERROR = 2


Finding = tuple[Severity, str]
# A sample's interval, and the surprise and a regressor's errors that were published for it.
Published = tuple[float, float | None, list[float] | None]


class Host(Protocol):
    """A model in its place in the pipeline, as its decisions see it."""

    model: Model
    # The position of its label among the pipeline's, which key the groups of the memory.
    label: int | None
    decisions: dict[str, 'Decision']

    @property
    def learning(self) -> bool: ...

    @property
    def memory(self) -> RowStore: ...

    @property
    def columns(self) -> Sequence[str]:
        """The pipeline's input columns."""

    @property
    def row_names(self) -> Sequence[str]:
        """The columns of `Sample.row`, and of the memory."""

    def view_of(self, rows: np.ndarray) -> np.ndarray | None:
        """Return what the model would read for one or many rows of that kind."""


class Decision(Tunable):
    """A step after a model's prediction, with settings, state and outputs of its own.

    Its settings appear as the model's. A model that declares one of the same name and kind
    gives it another default.
    """

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self.setup()
        self.reset_caches()
        self.clear_stream()

    @classmethod
    def fits(cls, kind: type[Model]) -> bool:
        """Whether models of this type take its settings."""
        raise NotImplementedError

    @classmethod
    def serves(cls, task: str) -> bool:
        """Whether it has work, for a type that can be set to several tasks."""
        return True

    @classmethod
    def declare_outputs(cls, task: str, settings: Mapping[str, Any]) -> list[Output]:
        return []

    @property
    def learns_from_answers(self) -> bool:
        """Whether it needs the answers also while teaching is not scored."""
        return False

    def setup(self) -> None:
        """Make the initial state."""

    def active(self, model: Model) -> bool:
        """Whether `decide`, `review` and `learned` are to be called, under the present settings."""
        raise NotImplementedError

    def refresh(self, host: Host) -> None:
        """The memory or the settings have changed, or the model has been loaded."""

    def decide(self, host: Host, prediction: Prediction, sample: Sample) -> None:
        """Complete a prediction before it is published.

        Saved state must not change, but that an acceptance runs out.
        """

    def review(self, host: Host, prediction: Prediction, truth: Any, sample: Sample) -> None:
        """Hold a published prediction against its truth, which may be None."""

    def needs_single_steps(self, host: Host) -> bool:
        """Whether it has to meet each sample in turn, so that the next two cannot serve."""
        return False

    def decide_many(self, host: Host, answers: Answers, samples: Samples) -> None:
        """Do what `decide` does, for complete samples during which nothing is learned."""

    def review_many(self, host: Host, answers: Answers, samples: Samples) -> None:
        """Do what `review` does, for such samples."""

    def observe(self, host: Host, sample: Sample) -> None:
        """Meet a concluded sample while learning is on, even one that had no answer.

        No answer may change until `learned`.
        """

    def observe_many(self, host: Host, samples: Samples) -> None:
        """Do what `observe` does, for complete samples."""

    def learned(self, host: Host, samples: Sequence[Published]) -> None:
        """The model has learned a block of samples."""

    def refitted(self, shift: float) -> None:
        """A refit has replaced the model by one whose surprises are larger by `shift`."""

    def accept(self) -> None:
        """An operator says that the present state is normal."""

    def retire_class(self, host: Host, name: str, successor: str | None) -> None:
        """A class has been dropped, or has taken another name."""

    def summary(self, host: Host) -> dict[str, Any]:
        """Return plain data, for `inspect`, `status` and the report."""
        return {}

    def findings(self, host: Host) -> Iterator[Finding]:
        """Say what an operator should know."""
        yield from ()


class ClassDecision(Decision):
    """A decision about a classifier's answer."""

    @classmethod
    def fits(cls, kind: type[Model]) -> bool:
        return issubclass(kind, Classifier)

    @classmethod
    def serves(cls, task: str) -> bool:
        return task == 'classify'
