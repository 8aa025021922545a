"""The rule for a random sample of a stream, in which every class gets an equal share.

Each class is a reservoir. One with less than its share takes slots from the largest, so a class
that was met long ago, or briefly, is still there.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from robot_learning.saving.state import Saved, fields

LEAST_ROWS = 100
# The slots that change, the offered row for each, and every row's number within its class.
Placed = tuple[np.ndarray, np.ndarray, np.ndarray]


class Group(Saved):
    """The part of a store that holds one class."""

    saved = fields('slots', 'seen', 'arrivals')

    def __init__(self) -> None:
        self.slots: list[int] = []
        # The weight and the number of the samples that were offered.
        self.seen = 0.0
        self.arrivals = 0


def place(
    groups: dict[Any, Group],
    capacity: int,
    keys: Sequence[Any],
    draws: np.ndarray,
    weights: np.ndarray | None,
    retention: float,
) -> Placed:
    """Give slots to offered rows, by their classes and a uniform random number for each."""
    sizes = [len(group.slots) for group in groups.values()]
    # A class that holds `share` slots can take none from another.
    size, share = sum(sizes), max(sizes, default=0) - 1
    if weights is None and retention == 1 and len(keys) >= 8 * (len(groups) + 3):
        offered = {key: groups.get(key) or Group() for key in set(keys)}
        if size == capacity and all(len(each.slots) >= max(share, 1) for each in offered.values()):
            return _place_at_once(offered, keys, draws, None)
        wanted = all(0 < len(each.slots) <= each.seen for each in offered.values())
        if wanted and size + len(keys) <= capacity:
            return _place_at_once(offered, keys, draws, size)

    chosen: dict[int, int] = {}
    numbers, counts = [], [1.0] * len(keys) if weights is None else weights.tolist()
    for index, key, draw, count in zip(range(len(keys)), keys, draws.tolist(), counts):
        group = groups.get(key) or groups.setdefault(key, Group())
        group.seen = group.seen * retention + count
        group.arrivals += 1
        numbers.append(group.arrivals)
        held = len(group.slots)
        # With forgetting, `seen` levels off, and holding more rows would only keep stale ones.
        wants_more = held < LEAST_ROWS or held < group.seen
        if wants_more and size < capacity:
            group.slots.append(size)
            chosen[size], size, share = index, size + 1, max(share, held)
        elif wants_more and held < share and _take_from_largest(groups, group, draw):
            chosen[group.slots[-1]] = index
        elif (position := int(draw * max(group.seen / (count or 1e-100), held))) < held:
            chosen[group.slots[position]] = index
    return np.fromiter(chosen, int), np.fromiter(chosen.values(), int), np.array(numbers)


def _take_from_largest(groups: dict[Any, Group], group: Group, draw: float) -> bool:
    largest = max([other.slots for other in groups.values()], key=len)
    if len(largest) <= len(group.slots) + 1:
        return False
    position = int(draw * len(largest))
    largest[position], largest[-1] = largest[-1], largest[position]
    group.slots.append(largest.pop())
    return True


def _place_at_once(
    groups: dict[Any, Group], keys: Sequence[Any], draws: np.ndarray, first_free: int | None
) -> Placed:
    """Do as the loop would, where all rows get new slots from `first_free` on, or none does."""
    codes = dict(zip(groups, range(len(groups))))
    classes = np.fromiter(map(codes.__getitem__, keys), int, len(keys))
    slots, numbers = np.full(len(keys), -1), np.empty(len(keys), dtype=int)
    for code, group in enumerate(groups.values()):
        mine, held = np.flatnonzero(classes == code), len(group.slots)
        ranks = np.arange(1, len(mine) + 1)
        if first_free is None:
            positions = (draws[mine] * np.maximum(group.seen + ranks, held)).astype(int)
            kept = positions < held
            slots[mine[kept]] = [group.slots[position] for position in positions[kept].tolist()]
        else:
            slots[mine] = first_free + mine
            group.slots += slots[mine].tolist()
        numbers[mine] = group.arrivals + ranks
        group.seen += len(mine)
        group.arrivals += len(mine)
    picked = np.flatnonzero(slots >= 0)
    return slots[picked], picked, numbers
