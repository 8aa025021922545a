"""Take back the rest with which a robot's learning began.

One that has never moved has nothing to tell a rest by, so all of that rest has been learned.
"""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from robot_learning.numerics.row_store import RowStore
from robot_learning.pipeline.holdback.held import samples_in
from robot_learning.pipeline.queue import Labels, TaughtSample
from robot_learning.pipeline.spreads import spread_of

# A row has left the rest if this share of its columns are a whole spread from the median.
MOVED_SHARE = 0.2


def drop_opening(
    memory: RowStore, rows: np.ndarray, labels: Sequence[Labels], targets: np.ndarray
) -> list[TaughtSample]:
    """Add the latest samples to a memory that is mostly one rest. Take out that, and return it."""
    slots = memory.births[: memory.size, 0].argsort()
    resting = memory.rows[slots]
    rows, targets = np.vstack((resting, rows)), np.vstack((memory.targets[slots], targets))
    labels = [*memory.keys_of(slots), *labels]
    moved = np.abs(rows - np.median(resting, axis=0)) > spread_of(resting)
    kept = moved.mean(axis=1) >= MOVED_SHARE
    # Even a few rows of a rest are outliers that widen a class. The move began there anyway.
    kept[-1] = True
    rest = samples_in(memory, slots[~kept[: len(slots)]])
    memory.clear()
    memory.add(rows[kept], list(compress(labels, kept)), targets[kept])
    return rest
