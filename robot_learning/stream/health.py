"""Which input columns are dead or missing."""

import math
from collections.abc import Sequence

import numpy as np

# Looking at one row in seven is enough, and a prime stride does not lock onto a sensor's period.
STRIDE = 7
LEAST_LOOKS = 4


class InputHealth:
    def __init__(self, columns: Sequence[str]) -> None:
        self.columns = list(columns)
        self.values: Sequence[float] = [math.nan] * len(columns)
        self.looks = 0
        # For each column, the look at which it last took a new value.
        self.changed_at = [0] * len(columns)

    def look(self, row: Sequence[float]) -> None:
        self.looks += 1
        for index, (new, old) in enumerate(zip(row, self.values)):
            if new != old and new == new:
                self.changed_at[index] = self.looks
        self.values = row

    def look_many(self, rows: np.ndarray) -> None:
        if len(rows):
            changed = (rows != np.vstack([self.values, rows[:-1]])) & (rows == rows)
            looks = self.looks + np.arange(1, len(rows) + 1)[:, None]
            self.changed_at = np.where(changed, looks, self.changed_at).max(axis=0).tolist()
            self.looks, self.values = self.looks + len(rows), rows[-1].tolist()

    def missing(self) -> list[str]:
        """Return the columns that had no finite value at the last look."""
        found = [name for name, value in zip(self.columns, self.values) if not math.isfinite(value)]
        return found if self.looks else []

    def constant(self, rows: float) -> list[str]:
        """Return the columns that have kept one value for that many rows."""
        since = self.looks - max(rows / STRIDE, LEAST_LOOKS)
        columns = zip(self.columns, self.changed_at, self.values)
        return [name for name, at, value in columns if at <= since and math.isfinite(value)]
