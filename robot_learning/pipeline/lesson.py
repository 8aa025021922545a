"""What is kept of a sample while it waits to be learned."""

from collections.abc import Sequence
from typing import Any

import numpy as np

Labels = tuple[str | None, ...]
# In a fleet: its course, its number in that, and whether a peer sent it.
Origin = tuple[int, int, bool]
NO_ORIGIN = 0, 0, False
# Its row, labels, targets, interval, notes and origin. A plain tuple is quick to make and to save.
Lesson = tuple[np.ndarray, Labels, Sequence[float], float, dict[str, Any], Origin]
