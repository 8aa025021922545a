"""Numbers that are read together, because ROS gives them their meaning together."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple

import numpy as np

from robot_learning.messages.layout import Layout, Numbers, Slot
from robot_learning.stream.quaternions import is_reversed

RunReader = Callable[[bytes], Sequence[float]]
# The places of a sensor's least and greatest range.
Limits = tuple[Slot, Slot]


@dataclass(frozen=True)
class Beams:
    """A scan to clean, or any array to reduce to the minima of some sectors."""

    numbers: Numbers
    indices: range
    sectors: int
    limits: Limits | None

    @property
    def size(self) -> int:
        return self.sectors or len(self.indices)

    def reader(self, layout: Layout) -> RunReader:
        offset, code, length = self.numbers
        dtype = np.dtype(layout.byte_order + code)
        indices, sectors = self.indices, self.sectors
        span = slice(indices.start, indices.stop if indices.stop >= 0 else None, indices.step)
        sector_starts = np.arange(sectors) * len(indices) // max(sectors, 1)
        read_limits = _limits_reader(layout, self.limits)
        nothing = [math.nan] * self.size

        def read(raw: bytes) -> list[float]:
            scan = np.frombuffer(raw, dtype, length, offset)
            values = scan[span]
            nearest, farthest = read_limits(raw)
            # A driver that leaves the limits unset gives nothing to judge its beams by.
            if not nearest < farthest:
                cleaned = np.where(np.isfinite(values), values, np.nan)
            elif (np.abs(scan) >= nearest).any():
                cleaned = np.where((values >= nearest) & (values <= farthest), values, farthest)
                cleaned[values == -np.inf] = nearest
            else:
                return nothing  # Every beam failed, which is a dead sensor and not open space.
            if sectors:
                cleaned = np.fmin.reduceat(cleaned, sector_starts)
            return cleaned.tolist()

        return read


@dataclass(frozen=True)
class Distance:
    """One range, in which REP 117 makes -inf too near and +inf too far."""

    slot: Slot
    limits: Limits
    size = 1

    def reader(self, layout: Layout) -> RunReader:
        read_value, read_limits = layout.unpacker([self.slot]), _limits_reader(layout, self.limits)

        def read(raw: bytes) -> tuple[float]:
            (value,), (nearest, farthest) = read_value(raw), read_limits(raw)
            if farthest <= 0 or farthest < nearest:
                return (value,)
            if value == -math.inf:
                # A ranger with equal limits only tells whether something is within them.
                return (nearest if nearest < farthest else 0.0,)
            return (farthest if value > farthest else value,)

        return read


@dataclass(frozen=True)
class Attitude:
    """The four numbers of a quaternion, given the sign that every equal attitude gets."""

    numbers: Numbers
    w_first: bool
    size = 4

    def reader(self, layout: Layout) -> RunReader:
        unpack = layout.unpacker(map(self.numbers.slot, range(4)))

        def read(raw: bytes) -> Sequence[float]:
            a, b, c, d = values = unpack(raw)
            flip = is_reversed(b, c, d, a) if self.w_first else is_reversed(a, b, c, d)
            return (-a, -b, -c, -d) if flip else values

        return read


Run = Beams | Distance | Attitude


class NoValue(Enum):
    ABSENT = 'the message does not speak of this name, so the last value holds'
    MISSING = 'the message says that there is no value'


class InRun(NamedTuple):
    run: Run
    position: int


# Where a column's value lies in one message, or why it has none.
Location = Slot | InRun | NoValue


def _limits_reader(layout: Layout, limits: Limits | None) -> RunReader:
    if limits is None:
        return lambda raw: (0.0, 0.0)
    read_least, read_greatest = (layout.unpacker([slot]) for slot in limits)
    return lambda raw: read_least(raw) + read_greatest(raw)
