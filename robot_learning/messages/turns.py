"""Notices sources, such as frames, that take turns in one column."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from robot_learning.text import listed

_REMEMBERED_SOURCES = 64


class Sighting(NamedTuple):
    """The `source` that one message has at a `place`, and the selector that would pick it."""

    selector: str
    place: str
    source: str
    remedy: str


class TurnWatch:
    """Warns once for each selector, when a source comes back after another."""

    def __init__(self, warn: Callable[[str], None]) -> None:
        self._warn = warn
        self._sources: dict[str, list[str]] = {}
        self._latest: dict[str, str] = {}
        self._told: set[str] = set()

    def see(self, sightings: Iterable[Sighting]) -> None:
        for selector, place, source, remedy in sightings:
            if selector in self._told or self._latest.get(place) == source:
                continue
            self._latest[place] = source
            sources = self._sources.setdefault(place, [])
            if source in sources:
                self._told.add(selector)
                self._warn(
                    f'Selector {selector!r} mixes {listed(sources)}, which take turns in its '
                    f'columns. Pick one, as in {remedy!r}.'
                )
            elif len(sources) < _REMEMBERED_SOURCES:
                sources.append(source)
