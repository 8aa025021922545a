"""Which remembered rows an ensemble trusts, and which it keeps."""

from collections.abc import Sequence

import numpy as np

from robot_learning.numerics.row_store import RowStore
from robot_learning.numerics.sampling import inclusion

KEPT_SHARE = 7 / 8
# After a drift, the rows since then are to weigh this many times as much as those before...
NEW_ERA_LEAD = 3.0
# ...but those still count for this many rows, so that the first few new ones do not rule.
LEAST_OLD_WEIGHT = 8.0


def births_of(memory: RowStore) -> np.ndarray:
    """Return how many rows had arrived before each."""
    return memory.births[: memory.size, 0] - 1


def freshness(memory: RowStore, retention: float) -> np.ndarray:
    """Return the share of its weight that each row has left.

    Only the class being taught fades, so those not seen since are not lost.
    """
    if retention == 1:
        return np.ones(memory.size)
    arrivals = np.array([group.arrivals for group in memory.groups.values()], dtype=np.int64)
    ages = arrivals[memory.group_numbers()] - memory.births[: memory.size, 1]
    return np.maximum(retention**ages, 1e-9)


def favouring_new(
    memory: RowStore, weights: np.ndarray, eras: Sequence[int], lead: float = NEW_ERA_LEAD
) -> np.ndarray:
    """Lower in place the weights of the rows from before each of the births in `eras`."""
    for era in eras:
        groups, old = memory.group_numbers(), births_of(memory) < era
        before = np.bincount(groups, np.where(old, weights, 0.0))
        since = np.bincount(groups, np.where(old, 0.0, weights))
        shares = np.minimum(np.maximum(since / lead, LEAST_OLD_WEIGHT) / (before + 1e-12), 1)
        weights[old] *= shares[groups[old]]
    return weights


def fair_chances(memory: RowStore, retention: float = 1.0, eras: Sequence[int] = ()) -> np.ndarray:
    """A thinning rule that takes from the largest classes, evenly over time.

    >>> memory = RowStore(width=1, capacity=80)
    >>> for name in ['ice'] * 5 + ['grass'] * 1000:
    ...     _ = memory.append(np.zeros(1), fair_chances, name)
    >>> len(memory.groups['ice'].slots), memory.size <= 80
    (5, True)
    """
    weights = memory.counts[: memory.size] * freshness(memory, retention)
    # A drift may have been only a new state, so the rows before it keep half of the room.
    weights = favouring_new(memory, weights, eras, 1.0)
    classes = [group.slots for group in memory.groups.values()]
    share = _fair_share(np.array(list(map(len, classes))), KEPT_SHARE * memory.capacity)
    chances = np.ones(memory.size)
    for slots in classes:
        chances[slots] = inclusion(weights[slots], share)
    return chances


def _fair_share(sizes: np.ndarray, room: float) -> int:
    """Return the largest limit on each size with which their sum fits the room."""
    rising = np.sort(sizes)
    limits = (room - (np.cumsum(rising) - rising)) / np.arange(len(sizes), 0, -1)
    return max(int(limits.max()), 1)
