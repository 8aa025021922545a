"""One model's answer for one sample."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any


class Doubt(IntEnum):
    NONE = 0
    # Over an alarm's threshold, but not yet for long enough.
    SUSPECT = 1
    ALARM = 2


@dataclass(slots=True)
class Prediction:
    """What neither the model nor its decisions give is None."""

    # Classes with their probabilities, targets with their values, or clusters with their shares.
    names: Sequence[str]
    values: list[float]
    label: str | None = None
    cluster: int | None = None
    # How unusual the sample is, on any scale. The pipeline ranks it, giving `novelty`.
    surprise: float | None = None
    deviations: list[float] | None = None
    novelty: float | None = None
    alarm: bool | None = None
    asks: bool = False
    steady_label: str | None = None
    steady_cluster: int | None = None
    # The class of an event that begins at this sample, and the probability of any event.
    event: str | None = None
    event_score: float | None = None
    mapped: float | None = None
    health: float | None = None
    fault: str | None = None
    # The column that weighs most on `health`.
    suspect: str | None = None
    # For the decisions alone: what a model holds against the sample, an alarm's doubt of it, and a
    # regressor's errors once the truth is known.
    evidence: Any = None
    doubt: Doubt | None = None
    errors: list[float] | None = None

    @classmethod
    def of_classes(cls, classes: Sequence[str], probabilities: list[float]) -> 'Prediction':
        return cls(classes, probabilities, classes[probabilities.index(max(probabilities))])

    @property
    def confidence(self) -> float | None:
        return max(self.values, default=None)

    def with_extras(self) -> tuple[list[str], list[float]]:
        """Return the names and values as they are published, with the extras that start with _."""
        names, values = list(self.names), list(self.values)
        if self.deviations is not None:
            names += [f'_deviation.{name}' for name in self.names]
            values += self.deviations
        if self.novelty is not None:
            names.append('_novelty')
            values.append(self.novelty)
        return names, values
