"""Join inputs of different rates into rows."""

import math
from collections import Counter
from collections.abc import Sequence
from operator import itemgetter
from typing import Any

import numpy as np

from robot_learning import limits
from robot_learning.errors import RobotLearningError
from robot_learning.stream.wiring import Partial

NAN = math.nan


class LatestValues:
    """The latest values of some columns, and when each was given."""

    def __init__(self, selectors: Sequence[str], columns: Sequence[str]) -> None:
        self.selectors, self.columns = list(selectors), list(columns)
        self.heard = False
        self.clear()

    def clear(self) -> None:
        self.values: tuple[float, ...] = (NAN,) * len(self.columns)
        # One time for all the columns, unless messages have given only some of them.
        self.oldest = -math.inf
        self.times: list[float] | None = None

    def put(self, time: float, values: Any) -> None:
        self.heard = True
        if type(values) is not Partial:
            self.values, self.oldest, self.times = values, time, None
            return
        times = self.times or [self.oldest] * len(values)
        self.times = [then if new is None else time for then, new in zip(times, values)]
        self.values = tuple(old if new is None else new for old, new in zip(self.values, values))
        self.oldest = min(self.times)

    def since(self, earliest: float) -> tuple[float, ...]:
        """Return the values, with NaN for those given before `earliest`."""
        if self.oldest >= earliest:
            return self.values
        times = self.times or [self.oldest] * len(self.values)
        return tuple(v if time >= earliest else NAN for v, time in zip(self.values, times))


class Joiner:
    """Each message of the leading input makes a row, with the latest values of the others."""

    def __init__(self, selectors: Sequence[str]) -> None:
        self.selectors = list(selectors)
        self.groups: list[LatestValues] = []
        self._others: list[LatestValues] = []
        self._reorder: Any = None

    def connect(self, selectors: Sequence[str], columns: Sequence[str]) -> LatestValues:
        held = LatestValues(selectors, columns)
        self.groups = [group for group in self.groups if group.selectors != held.selectors]
        self.groups.append(held)
        self.groups.sort(key=lambda group: self.selectors.index(group.selectors[0]))
        self._others = self.groups[1:]
        names = self.columns
        limits.require_within(len(names), limits.COLUMNS, 'Input columns', 'Select fewer.')
        name, count = Counter(names).most_common(1)[0]
        if count > 1:
            raise RobotLearningError(f'`inputs` select {name} more than once. Remove a selector.')
        return held

    @property
    def columns(self) -> list[str]:
        return [column for group in self.groups for column in group.columns]

    @property
    def connected(self) -> bool:
        return {name for group in self.groups for name in group.selectors} >= set(self.selectors)

    @property
    def heard(self) -> bool:
        """Whether every other input has spoken."""
        return self.connected and all(group.heard for group in self._others)

    def arrange(self, places: Sequence[int]) -> None:
        """Give each column its place in the rows, for a model that was saved with another order."""
        order = sorted(range(len(places)), key=places.__getitem__)
        self._reorder = None if order == sorted(order) else itemgetter(*order)

    def join(self, time: float, values: Any, max_age: float) -> tuple[float, ...]:
        lead, earliest = self.groups[0], time - max_age
        if type(values) is Partial:
            lead.put(time, values)
            values = lead.since(earliest)
        else:
            lead.values, lead.oldest, lead.times = values, time, None
        for group in self._others:
            values += group.values if group.oldest >= earliest else group.since(earliest)
        return values if self._reorder is None else self._reorder(values)

    def join_many(self, parts: Sequence[np.ndarray]) -> np.ndarray:
        """Return rows, given each group's part of them."""
        rows = np.hstack(parts)
        return rows if self._reorder is None else rows[:, self._reorder(range(rows.shape[1]))]
