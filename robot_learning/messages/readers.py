"""Functions that take the values at known places out of a serialised message."""

import math
from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import Any

import numpy as np

from robot_learning.messages.columns import Gap, InRun, Place, Run
from robot_learning.messages.layout import Layout, Slot
from robot_learning.stream.wiring import Partial
from robot_learning.text import class_name

Reader = Callable[[bytes], Any]


def label_reader(layout: Layout, place: Place) -> Reader:
    read = layout.unpacker([place]) if isinstance(place, Slot) else number_reader(layout, [place])
    return lambda raw: class_name(read(raw)[0])


def number_reader(layout: Layout, places: Sequence[Place]) -> Reader:
    """Return a function that gives a tuple of floats, or a Partial if a place is absent."""
    slots = sorted({place for place in places if isinstance(place, Slot)})
    unpack = layout.unpacker(slots)
    all_floats = all(slot.code in 'fd' for slot in slots)
    if all_floats and slots == list(places):
        return unpack

    # Everything is read into one pool, from which the columns are taken in their order.
    pooled: list[Place] = [Gap.ABSENT, Gap.MISSING, *slots]
    positions = {place: position for position, place in enumerate(pooled)}
    starts: dict[Run, int] = {}
    size = len(pooled)
    for place in places:
        if isinstance(place, InRun) and place.run not in starts:
            starts[place.run] = size
            size += place.run.sectors or len(place.run.indices)
    runs = [_run_reader(layout, run) for run in starts]
    order = [starts[p.run] + p.position if isinstance(p, InRun) else positions[p] for p in places]
    take = itemgetter(*order) if len(order) > 1 else itemgetter(slice(order[0], order[0] + 1))
    result: Any = Partial if Gap.ABSENT in places else tuple

    def read(raw: bytes) -> Any:
        pool = [None, math.nan, *(unpack(raw) if all_floats else map(float, unpack(raw)))]
        for run in runs:
            pool += run(raw)
        return result(take(pool))

    return read


def _run_reader(layout: Layout, run: Run) -> Callable[[bytes], list[float]]:
    offset, code, length = run.numbers
    dtype = np.dtype(layout.byte_order + code)
    indices = run.indices
    span = slice(indices.start, indices.stop if indices.stop >= 0 else None, indices.step)
    sector_starts = np.arange(run.sectors) * len(indices) // max(run.sectors, 1)
    range_limits = layout.unpacker(run.range_limits) if run.range_limits else None

    def read(raw: bytes) -> list[float]:
        values = np.frombuffer(raw, dtype, length, offset)[span]
        nearest, farthest = range_limits(raw) if range_limits else (0.0, 0.0)
        # A driver that leaves the limits unset gives nothing to judge its beams by.
        if nearest < farthest:
            cleaned = np.where((values >= nearest) & (values <= farthest), values, farthest)
            cleaned[values == -np.inf] = nearest
        else:
            cleaned = np.where(np.isfinite(values), values, np.nan)
        if run.sectors:
            cleaned = np.fmin.reduceat(cleaned, sector_starts)
        return cleaned.tolist()

    return read
