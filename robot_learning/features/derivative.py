"""Rates of change."""

import math

import numpy as np

from robot_learning import limits
from robot_learning.features.base import Pushed, TemporalStage
from robot_learning.numerics.history import History
from robot_learning.settings import Number


class Derivative(TemporalStage):
    """Keep the columns and append their change per second.

    >>> stage = Derivative(['speed'])
    >>> stage.push(0.0, np.array([1.0])), stage.push(0.5, np.array([2.0]))
    (None, array([2., 2.]))
    """

    seconds = Number(
        0,
        'Span to measure the change over; longer is smoother but later. 0 is one row.',
        low=0,
        high=limits.WINDOW_SECONDS,
    )

    def setup(self) -> None:
        self.outputs = self.inputs + [f'{name}:rate' for name in self.inputs]

    def clear_stream(self) -> None:
        self._history = History(self.seconds)

    @property
    def needs_seconds(self) -> bool:
        return bool(self.seconds)

    def push(self, time: float, x: np.ndarray) -> np.ndarray | None:
        rates = self._history.rate(time, x)
        return None if rates is None else np.concatenate((x, rates))

    def push_many(self, times: np.ndarray, rows: np.ndarray, learning: bool) -> Pushed:
        rates = self._history.rates(times, rows)
        return Pushed.for_last_rows(times, np.hstack((rows[len(rows) - len(rates) :], rates)))

    def echoes(self, period: float) -> int:
        return 2 + math.ceil(self.seconds / period) if self.seconds else 2
