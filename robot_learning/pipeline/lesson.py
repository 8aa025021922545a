"""What is kept of a sample while it waits to be learned."""

from collections.abc import Sequence
from typing import Any

import numpy as np

Labels = tuple[str | None, ...]
# Its row, labels, targets, interval and notes. A plain tuple is quick to make, and can be saved.
Lesson = tuple[np.ndarray, Labels, Sequence[float], float, dict[str, Any]]
