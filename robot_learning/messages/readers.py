"""Functions that take the values at known places out of a serialised message."""

import math
from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import Any

from robot_learning.messages.layout import Layout, Slot
from robot_learning.messages.runs import InRun, Location, NoValue, Run
from robot_learning.stream.wiring import Partial
from robot_learning.text import class_name

Reader = Callable[[bytes], Any]


def label_reader(layout: Layout, place: Location) -> Reader:
    read = layout.unpacker([place]) if isinstance(place, Slot) else number_reader(layout, [place])
    return lambda raw: class_name(read(raw)[0])


def number_reader(layout: Layout, places: Sequence[Location]) -> Reader:
    """Return a function that gives a tuple of floats, or a Partial if a place is absent."""
    slots = sorted({place for place in places if isinstance(place, Slot)})
    unpack = layout.unpacker(slots)
    all_floats = all(slot.code in 'fd' for slot in slots)
    if all_floats and slots == list(places):
        return unpack

    # Everything is read into one pool, from which the columns are taken in their order.
    pooled: list[Location] = [NoValue.ABSENT, NoValue.MISSING, *slots]
    positions = {place: position for position, place in enumerate(pooled)}
    starts: dict[Run, int] = {}
    size = len(pooled)
    for place in places:
        if isinstance(place, InRun) and place.run not in starts:
            starts[place.run] = size
            size += place.run.size
    runs = [run.reader(layout) for run in starts]
    order = [starts[p.run] + p.position if isinstance(p, InRun) else positions[p] for p in places]
    take = itemgetter(*order) if len(order) > 1 else itemgetter(slice(order[0], order[0] + 1))
    result: Any = Partial if NoValue.ABSENT in places else tuple

    def read(raw: bytes) -> Any:
        pool = [None, math.nan, *(unpack(raw) if all_floats else map(float, unpack(raw)))]
        for run in runs:
            pool += run(raw)
        return result(take(pool))

    return read
