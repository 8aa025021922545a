"""A bounded random sample of a stream."""

import math

import numpy as np

from robot_learning import limits
from robot_learning.saving.state import Saved


class RowSample(Saved):
    """Rows drawn without replacement, in proportion to their weight.

    Each row gets the priority log(weight) + Gumbel noise, and the highest stay. Fading is then a
    subtraction, which cannot underflow.

    >>> sample = RowSample(1, capacity=3)
    >>> sample.add(np.arange(100.0)[:, None], None, 1.0, np.random.default_rng(0))
    >>> sample.rows.shape
    (3, 1)
    """

    saved = ('capacity', 'rows', 'priorities', 'last_row')

    def __init__(self, width: int, capacity: int = 2048) -> None:
        self.capacity = min(capacity, limits.MEMORY_VALUES // width)
        self.rows = np.empty((0, width))
        self.priorities = np.empty(0)
        self.last_row = np.full(width, np.inf)

    def add(
        self,
        rows: np.ndarray,
        weights: np.ndarray | None,
        retention: float,
        random: np.random.Generator,
    ) -> None:
        """Fade what is held by `retention`, then offer rows of shape (n, d)."""
        self.priorities += math.log(retention)
        priorities = random.gumbel(size=len(rows))
        if weights is not None:
            priorities += np.log(np.maximum(weights, 1e-300))
        # A run of identical rows counts once, so a long stop does not crowd out the driving.
        moved = (rows != np.concatenate((self.last_row[None], rows[:-1]))).any(axis=1)
        self.last_row = rows[-1].copy()
        offered = np.flatnonzero(moved)
        if room := self.capacity - len(self.rows):
            taken, offered = offered[:room], offered[room:]
            self.rows = np.concatenate((self.rows, rows[taken]))
            self.priorities = np.concatenate((self.priorities, priorities[taken]))
        for at in offered[priorities[offered] > self.priorities.min()]:
            weakest = self.priorities.argmin()
            if priorities[at] > self.priorities[weakest]:
                self.rows[weakest], self.priorities[weakest] = rows[at], priorities[at]
