"""One output of the chain, on its way from prediction to learning."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np

from robot_learning.answers.prediction import Prediction

# What each stage and model reads, by position in the chain. None while a stage is warming up.
Views = list[np.ndarray | None]


class Doubt(IntEnum):
    NONE = 0
    # Over an alarm's threshold, but not yet for long enough.
    SUSPECT = 1
    ALARM = 2


@dataclass(slots=True)
class Sample:
    # The times of its newest and oldest rows, and the seconds since the sample before.
    time: float
    start: float
    interval: float
    # The values before the first learning stage, which mean the same at any time.
    row: np.ndarray
    views: Views
    predictions: list[Prediction | None]
    # Plain data that a decision leaves for its own `learned`, under a name that starts with its
    # model's.
    notes: dict[str, Any]
    complete: bool
    gate_open: bool
    # Whether some value lies far from all that was taught.
    far: bool = False
    doubt: Doubt = Doubt.NONE
    # One for each label selector, and one for each target column.
    labels: tuple[str | None, ...] = ()
    targets: Sequence[float] = ()
    # The labels at its newest row, which it has even where its window spans a change of label.
    last_labels: tuple[str | None, ...] = ()
    fault: bool | None = None
    # The value of `options.episode`, where the sample is an episode.
    episode: str = ''
