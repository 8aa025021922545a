"""Keeps apart the values of lines that take turns and use the same names."""

from collections import Counter, deque
from itertools import groupby
from typing import NamedTuple

from robot_learning.nodes.serial.styles import Line, distinct

RECENT_LINES = 64
LINES_TO_TRUST = 3


class Reading(NamedTuple):
    names: tuple[str, ...]
    values: tuple[float, ...]


class TagKeeper:
    """Puts a line's tag before each name that lines with another tag also use.

    `Force X: 1, Y: 2` alone gives `Force_X` and `Y`. Beside `Torque X: 3, Y: 4` it gives `Force_Y`.
    So the first tagged lines wait until one tag has come round often enough to show its neighbours.
    """

    def __init__(self) -> None:
        self._recent: deque[Line] = deque(maxlen=RECENT_LINES)
        self._settled = False
        self._shared: set[str] = set()

    def admit(self, line: Line) -> list[Reading]:
        """Return the readings that can now be published."""
        if not line.tag:
            return [Reading(line.names, line.values)]
        self._recent.append(line)
        if len(self._recent) > 1 and self._recent[-2].tag != line.tag:
            self._shared.update(filter(self._is_shared, set(line.names) - self._shared))
        if self._settled:
            return [self._reading(line)]
        counts = Counter(each.tag for each in self._recent)
        self._settled = counts[line.tag] >= LINES_TO_TRUST or len(self._recent) == RECENT_LINES
        # A line that came only once was a banner, or was damaged.
        waited = [each for each in self._recent if counts[each.tag] > 1]
        return list(map(self._reading, waited)) if self._settled else []

    def _is_shared(self, name: str) -> bool:
        """Whether two tags have each come back to the name after the other."""
        tags = (line.tag for line in self._recent if name in line.names)
        turns = Counter(tag for tag, _ in groupby(tags))
        return sum(count > 1 for count in turns.values()) > 1

    def _reading(self, line: Line) -> Reading:
        names = [f'{line.tag}_{name}' if name in self._shared else name for name in line.names]
        return Reading(distinct(names), line.values)
