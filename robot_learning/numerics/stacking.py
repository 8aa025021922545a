"""Turn many short rows into one array. `np.array` would take several times as long."""

from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np


def table_of(rows: Sequence[Any]) -> np.ndarray:
    """Stack one or more lists of floats, which may be empty."""
    shape = len(rows), len(rows[0])
    return np.fromiter(chain.from_iterable(rows), float, shape[0] * shape[1]).reshape(shape)
