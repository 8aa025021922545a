"""Outputs of the chain, one or a block of them, on their way from prediction to learning."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from operator import attrgetter
from typing import Any

import numpy as np

from robot_learning.answers.block import Answers
from robot_learning.answers.prediction import Prediction

# What each stage and model reads, by position in the chain. None while a stage is warming up.
Views = Sequence[np.ndarray | None]


@dataclass(slots=True)
class Sample:
    # The times of its newest and oldest rows, and the seconds since the sample before.
    time: float
    start: float
    interval: float
    # The values before the first learning stage, which mean the same at any time.
    row: np.ndarray
    complete: bool
    gate_open: bool
    # Whether the gate is closed for want of a value, so that nothing is known of the robot.
    gate_silent: bool = False
    # Whether `fill` stands in for an input that has given no value for `max_age`.
    made_up: bool = False
    views: Views = ()
    predictions: Sequence[Prediction | None] = ()
    # Whether some value lies far from all that was taught.
    far: bool = False
    # One for each label selector, and one for each target column.
    labels: tuple[str | None, ...] = ()
    targets: Sequence[float] = ()
    # The labels at its newest row, which it has even where its window spans a change of label.
    last_labels: tuple[str | None, ...] = ()
    fault: bool | None = None
    # The value of `options.episode`, where the sample is an episode.
    episode: str = ''
    # Its newest row, before any stage.
    raw: Any = None


@dataclass(slots=True)
class Samples:
    """A block of samples: each field of `Sample` as a column. A field that is None is absent."""

    # Which of the rows that were given completed each sample.
    positions: np.ndarray
    time: np.ndarray
    start: np.ndarray
    interval: np.ndarray
    rows: np.ndarray
    complete: np.ndarray
    gate_open: np.ndarray
    gate_silent: np.ndarray
    made_up: np.ndarray
    labels: list[tuple[str | None, ...]]
    # Shape (n, target columns), with NaN for what is missing.
    targets: np.ndarray
    last_labels: list[tuple[str | None, ...]] | None = None
    fault: list[bool | None] | None = None
    episode: list[str] | None = None
    raws: np.ndarray | None = None
    # One for each model.
    answers: list[Answers] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.time)

    @classmethod
    def of(cls, samples: Sequence[Sample]) -> 'Samples':
        """Gather one or more samples that have as many targets each."""

        def column(name: str) -> list[Any]:
            return list(map(attrgetter(name), samples))

        flags = 'complete', 'gate_open', 'gate_silent', 'made_up'
        return cls(
            np.arange(len(samples)),
            **{name: np.array(column(name)) for name in ('time', 'start', 'interval', *flags)},
            rows=np.array(column('row')),
            labels=column('labels'),
            targets=np.array(column('targets'), dtype=float),
            last_labels=column('last_labels'),
            fault=column('fault'),
            episode=column('episode'),
            answers=list(map(Answers.of, zip(*column('predictions')))),
        )

    def part(self, run: slice) -> 'Samples':
        """Return some of them, with their truths and as yet no answers."""
        whole = {each.name: getattr(self, each.name) for each in fields(self)}
        cut = {name: column[run] for name, column in whole.items() if column is not None}
        return Samples(**{**cut, 'answers': []})

    def sample(self, number: int) -> Sample:
        """Return one of them, with its truths and as yet no predictions."""
        labels = self.labels[number]
        return Sample(
            self.time.item(number),
            self.start.item(number),
            self.interval.item(number),
            self.rows[number].copy(),
            self.complete.item(number),
            self.gate_open.item(number),
            self.gate_silent.item(number),
            self.made_up.item(number),
            labels=labels,
            targets=self.targets[number].tolist() or (),
            last_labels=self.last_labels[number] if self.last_labels else labels,
            fault=self.fault[number] if self.fault else None,
            episode=self.episode[number] if self.episode else '',
            raw=None if self.raws is None else self.raws[number],
        )
