"""Find, with hindsight, the glitches that were learned before anything was known to be usual."""

import numpy as np

from robot_learning.numerics.extent import DUST, Extent
from robot_learning.numerics.row_store import RowStore

LEAST_ROWS, COMPARED_ROWS = 12, 256
# In interquartile ranges from the median. A normal column reaches about 3.
FAR = 100.0
LONGEST_BURST, LARGEST_SHARE = 400, 0.25
# So many ordinary samples end a burst.
CALM_SAMPLES = 8


def find_bursts(memory: RowStore, reach: float) -> list[int]:
    """Return the slots of short, abrupt bursts that lie `reach` ranges from everything else.

    Each class is held against its own bulk, so a rare class that lies far away is no burst.
    """
    values = np.hstack((memory.rows[: memory.size], memory.targets[: memory.size]))
    bursts = []
    for group in memory.groups.values():
        if len(group.slots) >= LEAST_ROWS:
            slots = np.array(group.slots)
            slots = slots[memory.births[slots, 1].argsort()]
            own = _bursts_in(values[slots], memory.rows.shape[1])
            count = sum(len(burst) for burst in own)
            stands_for = count * group.arrivals / len(slots)
            if count <= LARGEST_SHARE * len(slots) and stands_for <= LONGEST_BURST:
                bursts += [slots[burst] for burst in own]
    if not bursts:
        return []
    rest = Extent(values.shape[1])
    rest.observe(np.delete(values, np.concatenate(bursts), axis=0))
    wild = [burst for burst in bursts if rest.wary_distances(values[burst]).max() >= reach]
    return [int(slot) for burst in wild for slot in burst]


def _bursts_in(values: np.ndarray, inputs: int) -> list[np.ndarray]:
    """Return the positions in each burst of one class's rows, which are in order of arrival."""
    distances = _distances_from_bulk(values)
    peaks = distances.max(axis=1)
    far = np.flatnonzero(peaks > FAR)
    runs = np.split(far, np.flatnonzero(np.diff(far) > CALM_SAMPLES) + 1) if len(far) else []
    bursts = []
    for run in runs:
        # Between the far rows of a long burst are those that happened to fall near the middle.
        burst = np.arange(run[0], run[-1] + 1) if len(run) >= CALM_SAMPLES else run
        over = run[-1] + CALM_SAMPLES < len(values)
        if over and not _is_motion(distances[burst], inputs):
            bursts.append(burst)
    return bursts


def _distances_from_bulk(values: np.ndarray) -> np.ndarray:
    ranked = np.sort(values[:: 1 + len(values) // COMPARED_ROWS], axis=0)
    # Missing targets sort last.
    last = np.maximum((~np.isnan(ranked)).sum(axis=0) - 1, 0)
    columns = np.arange(values.shape[1])
    low, middle, high = (ranked[last * quarter // 4, columns] for quarter in (1, 2, 3))
    # A column that mostly stands still has no spread to go by, so it goes by its size.
    spread = np.where(high > low + DUST, high - low, np.fmax(np.abs(middle), 1.0))
    return np.fmax(np.abs(values - middle) / spread, 0.0)


def _is_motion(distances: np.ndarray, inputs: int) -> bool:
    """A short drive is as far from a long stop. But it dies away, or moves the targets too."""
    if len(distances) < CALM_SAMPLES:
        return False
    peaks = distances.max(axis=1)
    dies_away = peaks[-3] > peaks[-2] > peaks[-1] and peaks[-1] < np.median(peaks) / 3
    far = distances.max(axis=0) > FAR
    varies = distances[:, far].std(axis=0).max() > 1
    return bool(dies_away or (varies and far[:inputs].any() and far[inputs:].any()))
