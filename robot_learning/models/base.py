"""What every model answers to, and the settings that come with each task."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from robot_learning.component import Forgetful
from robot_learning.errors import RobotLearningError
from robot_learning.settings import Flag, Names, Number, Text


@dataclass(slots=True)
class Prediction:
    """One model's answer for one sample. What the model does not give is None."""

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

    @classmethod
    def of_classes(cls, classes: Sequence[str], probabilities: list[float]) -> 'Prediction':
        return cls(classes, probabilities, classes[probabilities.index(max(probabilities))])

    @property
    def confidence(self) -> float:
        return max(self.values)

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


class Model(Forgetful):
    """A learner. A subclass writes `setup`, `predict` and `learn`; the rest has defaults."""

    input = Text('', 'The stage to read, or `raw`. Empty is the end of the chain.')
    # 'classify' learns a label, 'regress' learns targets, 'describe' needs neither.
    task: Any = 'describe'
    # The pipeline puts a scaler in front where needed: for 'unit' inputs unless they come from
    # one, and for 'comparable' inputs unless they come from any stage that learns.
    needs: ClassVar[str] = 'unit'
    # Whether `reexpress` is written. Otherwise a change of scale is a refit from memory.
    follows_scale: ClassVar[bool] = False
    accepts_missing: ClassVar[bool] = False

    def predict(self, x: np.ndarray) -> Prediction | None:
        """Answer for one row, changing nothing. None means that it cannot answer yet."""
        raise NotImplementedError

    def learn(self, x: np.ndarray, truth: Any) -> None:
        """Learn a finite row with its class name, its list of targets (NaN if missing), or None."""
        raise NotImplementedError

    @property
    def answer_names(self) -> Sequence[str]:
        """The names of the values in each prediction, where they are known beforehand."""
        return getattr(self, 'outputs', ())

    def trouble(self) -> str:
        """Say why learning is not going as it should, if so."""
        return ''

    def reexpress(self, gain: np.ndarray, offset: np.ndarray) -> None:
        """Take `gain * x + offset` from now on, where it took x."""
        raise NotImplementedError

    def restart(self) -> None:
        """Get ready for `relearn`, because the inputs now mean something else."""
        self.setup()
        self.reset_caches()

    def recall(self, rows: np.ndarray) -> list[Any] | None:
        """Return what a restarted copy should be told about these rows, in place of truths."""
        return None

    def relearn(self, rows: np.ndarray, truths: list[Any], weights: np.ndarray) -> None:
        """Learn shuffled rows from memory, each of which stands for `weights` samples."""
        for row, truth in zip(rows, truths):
            self.learn(row, truth)

    def settle(self) -> bool:
        """Finish after `relearn`, a few milliseconds a call; return True when done."""
        return True

    @property
    def merges_exactly(self) -> bool:
        """Whether `merge` is written. Otherwise merging is a refit from the memories."""
        return False

    def merge(self, other: Any) -> None:
        """Take in what a model with the same settings and inputs has learned."""
        raise NotImplementedError


class Alarming(Model):
    """A model whose novelty can raise an alarm."""

    alarm = Flag(False, 'Raise alarms. Learning pauses while one is on.', live=True)
    alarm_quantile = Number(
        0.9999,
        'The share of normal samples that stay under the threshold.',
        low=0.5,
        high=1 - 1e-12,
        live=True,
    )
    alarm_hold = Number(
        0.5,
        'Seconds over the threshold before an alarm, and under it to end one.',
        low=0,
        live=True,
    )
    alarm_after = Number(
        60, 'Seconds of learning before the first alarm, and after `~/accept`.', low=0, live=True
    )

    def accept(self) -> None:
        """Expect a new kind of normal."""


class Classifier(Model):
    """A model that learns classes. It lists those it has met in `classes`."""

    label = Text('', 'Selector of the class to learn, in place of the top-level `label`.')
    unknown_quantile = Number(
        0,
        'Answer `unknown` beyond this quantile of every class, such as 0.999. 0 never does.',
        low=0,
        high=1 - 1e-12,
        live=True,
    )
    ask_per_minute = Number(0, 'How often it may ask for a label. 0 never asks.', low=0, live=True)
    ask_below = Number(0.7, 'Ask when the confidence is below this.', low=0, high=1, live=True)
    task: Any = 'classify'
    classes: Sequence[str] = ()

    @property
    def learns_unlabelled(self) -> bool:
        return False

    def forget(self, name: str) -> None:
        """Drop one class."""
        raise RobotLearningError(f'{type(self).__name__} cannot forget a class.')


class Regressor(Alarming):
    """A model that learns numbers, one for each of `outputs`."""

    targets = Names((), 'Selectors of the numbers to learn, in place of the top-level `targets`.')
    task: Any = 'regress'
    outputs: Sequence[str] = ()

    def add_outputs(self, names: Sequence[str]) -> None:
        """Learn more targets. They become known as their topics first speak."""
        self.outputs = [*self.outputs, *names]
