"""Earlier values beside the present ones."""

import math
from collections import deque

import numpy as np

from robot_learning import limits
from robot_learning.features.base import Pushed
from robot_learning.features.rate_watch import RateBoundStage
from robot_learning.numerics.history import History
from robot_learning.settings import Integer, ListOf, Number

# The rate of the rows is measured over at least this much.
RATE_ROWS, RATE_SECONDS = 32, 1.0


class Lags(RateBoundStage):
    """Keep the columns and append what they were some rows or seconds ago.

    >>> stage = Lags(['current'], rows=[2])
    >>> [stage.push(time, np.array([time])) for time in (1.0, 2.0, 3.0)]
    [None, None, array([3., 1.])]
    """

    seconds = ListOf(
        (),
        'How long ago to look; each takes the nearest earlier row.',
        item=Number(1, '', above=0, high=limits.WINDOW_SECONDS),
    )
    rows = ListOf(
        (),
        'How many rows ago to look. With `seconds` empty too, it is one row.',
        item=Integer(1, '', low=1, high=limits.WINDOW_VALUES),
    )

    def _row_lags(self) -> list[int]:
        return sorted(set(self.rows)) if self.rows or self.seconds else [1]

    def _time_lags(self) -> list[float]:
        return sorted(set(self.seconds))

    def setup(self) -> None:
        super().setup()
        width = len(self.inputs)
        lags = [f'{lag}' for lag in self._row_lags()] + [f'{lag:g}s' for lag in self._time_lags()]
        remedy = 'Use fewer or shorter lags, or choose fewer `columns`.'
        limits.require_within(width * (1 + len(lags)), limits.COLUMNS, 'Lagged columns', remedy)
        held = width * max(self._row_lags(), default=0)
        limits.require_within(held, limits.WINDOW_VALUES, 'Values of history', remedy)
        self.outputs = self.inputs + [f'{name}:lag{lag}' for lag in lags for name in self.inputs]

    def clear_stream(self) -> None:
        super().clear_stream()
        self._rows_ago, self._seconds_ago = self._row_lags(), self._time_lags()
        self._depth = 1 + max(self._rows_ago, default=0)
        self._recent: deque[np.ndarray] = deque(maxlen=self._depth)
        self._history = History(max(self._seconds_ago, default=0.0))
        self._counted, self._counted_since = 0, 0.0

    @property
    def needs_seconds(self) -> bool:
        return bool(self.seconds)

    def trouble(self) -> str:
        text = self._rates.trouble()
        result = ', so there is no answer' if self._refuses else ''
        advice = 'Lags in `seconds` serve any rate.'
        return text and f'{text} Lags in `rows` now span another time{result}. {advice}'

    @property
    def _refuses(self) -> bool:
        return self._rates.is_plainly_other(self.taught_rates)

    def _watch_rate(self, time: float) -> None:
        if not self._counted:
            self._counted_since = time
        span = time - self._counted_since
        if self._counted >= RATE_ROWS and span >= RATE_SECONDS:
            self._rates.hear(self._counted / span, self._counted_since, time, self.taught_rates)
            self._counted, self._counted_since = 0, time
        self._counted += 1

    def push(self, time: float, x: np.ndarray) -> np.ndarray | None:
        self._recent.appendleft(x.copy())
        if self._rows_ago:
            self._watch_rate(time)
        if self.seconds:
            self._history.add(time, x)
        if len(self._recent) < self._depth or (self.seconds and not self._history.full):
            return None
        if self._refuses:
            return None
        by_rows = [self._recent[lag] for lag in self._rows_ago]
        by_time = [self._history.nearest(time - lag)[1] for lag in self._seconds_ago]
        return np.concatenate((x, *by_rows, *by_time))

    def push_many(self, times: np.ndarray, rows: np.ndarray, learning: bool) -> Pushed:
        table = np.vstack((*reversed(self._recent), rows))
        self._recent.extendleft(rows[-self._depth :].copy())
        count = max(min(len(rows), len(table) + 1 - self._depth), 0)
        by_time = []
        if self.seconds:
            earlier = self._history.look_back(times, rows, self._seconds_ago)[1]
            count = min(count, len(earlier))
            by_time = list(earlier[len(earlier) - count :].swapaxes(0, 1))
        served = np.ones(len(rows), dtype=bool)
        for position, time in enumerate(times.tolist() if self._rows_ago else ()):
            self._watch_rate(time)
            if self._refuses:
                served[position] = False
            elif learning and position >= len(rows) - count:
                self.taught()
        now = np.arange(len(table) - count, len(table))
        by_rows = [table[now - lag] for lag in (0, *self._rows_ago)]
        pushed = Pushed.for_last_rows(times, np.hstack(by_rows + by_time))
        return pushed if served.all() else Pushed(*(each[served[pushed[0]]] for each in pushed))

    def echoes(self, period: float) -> int:
        by_time = 2 + math.ceil(max(self.seconds) / period) if self.seconds else 0
        return max(self._depth, by_time)
