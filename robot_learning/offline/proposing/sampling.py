"""Keep a bounded sample of the rows of recordings of any length."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from robot_learning.errors import RobotLearningError
from robot_learning.offline.rows import Rows
from robot_learning.text import listed

MOST_ROWS, MOST_VALUES = 600_000, 6_000_000
CHUNK_ROWS = 2000
# Chunks are kept for each class until it has this many rows, of this many classes.
LEAST_OF_A_CLASS, MOST_CLASSES = 200, 100


def sample_of(recordings: Iterable[Iterable[Rows]], count: int, width: int) -> dict[int, Rows]:
    """Take chunks of about `count` rows in all. Return the kept ones, by their recording."""
    share = min(MOST_ROWS, MOST_VALUES / max(width, 1)) / count
    found, credit, sizes = {}, 0.0, Counter[str]()
    for number, chunks in enumerate(recordings):
        kept = []
        for rows in chunks:
            credit += share * len(rows)
            rare = any(sizes[label] < LEAST_OF_A_CLASS for label in set(rows.labels) - {''})
            if credit > 0 or (rare and len(sizes) < MOST_CLASSES):
                kept.append(rows)
                credit -= len(rows)
                sizes.update(rows.labels)
        if kept:
            found[number] = Rows.joined(kept)
    columns = next((rows.columns for rows in found.values()), [])
    for rows in found.values():
        if odd := sorted(set(rows.columns) ^ set(columns)):
            raise RobotLearningError(f'Only some of the recordings have {listed(odd)}.')
    return {number: rows.select(columns) for number, rows in found.items()}


def rate_of(recordings: Sequence[Rows]) -> float:
    """Return the rows a second, outside the gaps, or 0 if their time stands still."""
    steps = np.diff(max(recordings, key=len).seconds)
    if not steps.any():
        return 0.0
    longest = 5 * np.quantile(steps[steps > 0], 0.95)
    return float(1 / steps[steps <= longest].mean())
