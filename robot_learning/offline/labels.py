"""Give recordings the labels that were written for them afterwards."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path, PurePosixPath

import numpy as np

from robot_learning.errors import RobotLearningError, suggest
from robot_learning.offline.excerpts import Derived, Playhead
from robot_learning.offline.labels_file import LabelledSpan, read_stretches
from robot_learning.recordings import Recording
from robot_learning.stream.blocks import Block
from robot_learning.stream.pairing import SLACK
from robot_learning.stream.wiring import Wiring
from robot_learning.text import listed


class LabelsFile:
    """A line names a recording with or without its suffix and folders, or names its folder."""

    def __init__(self, path: Path, stretches: Sequence[LabelledSpan]) -> None:
        self.path = path
        self._by_name: dict[tuple[str, ...], list[LabelledSpan]] = {}
        for stretch in stretches:
            # Spelled as the file system gives names, which depends on the locale.
            parts = PurePosixPath(os.fsdecode(stretch.recording.replace('\\', '/').encode())).parts
            self._by_name.setdefault(parts, []).append(stretch)

    @classmethod
    def read(cls, path: Path) -> 'LabelsFile':
        return cls(path, read_stretches(path))

    def check(
        self, paths: Sequence[Path], warn: Callable[[str], None], background: str = ''
    ) -> None:
        """Refuse unknown and ambiguous names, and overlaps. Other recordings may lie nearby."""
        places = list(dict.fromkeys(map(_absolute, paths)))
        named: dict[tuple[str, ...], list[Path]] = {}
        for place in places:
            for name in _names_of(place):
                named.setdefault(name, []).append(place)
        folders = {name for place in places for name in _names_of(place.parent)}
        for name, (stretch, *_) in self._by_name.items():
            where = f'{self.path}, line {stretch.line}: {stretch.recording!r}'
            if len(found := named.get(name, [])) > 1:
                raise RobotLearningError(
                    f'{where} may be {found[0]} or {found[1]}. Give its folder too.'
                )
            if not found and name not in folders and not self._lies_nearby(name, places):
                hint = suggest(stretch.recording, [place.name for place in places])
                raise RobotLearningError(f'{where} is none of the recordings. {hint}')
        bare = [str(path) for path in paths if not self.stretches_of(path)]
        if len(bare) == len(paths) and not background:
            raise RobotLearningError(f'{self.path} has no line for {listed(bare)}.')
        if bare:
            taken = f' All of that counts as {background!r}.' if background else ''
            warn(f'{self.path} has no line for {listed(bare)}.{taken}')

    def _lies_nearby(self, name: tuple[str, ...], places: Sequence[Path]) -> bool:
        folders = {self.path.parent, *(place.parent for place in places)}
        suffixes = {'', *(place.suffix for place in places)}
        return any(os.path.exists(f'{f.joinpath(*name)}{s}') for f in folders for s in suffixes)

    def stretches_of(self, path: Path) -> list[LabelledSpan]:
        """Return a recording's stretches in time order."""
        place = _absolute(path)
        names = _names_of(place) | _names_of(place.parent)
        found = [stretch for name in names for stretch in self._by_name.get(name, ())]
        found.sort(key=lambda stretch: (stretch.start, stretch.line))
        for earlier, later in pairwise(found):
            if later.start < earlier.end:
                raise RobotLearningError(
                    f'{self.path}: lines {earlier.line} ({earlier.label!r}) and {later.line} '
                    f'({later.label!r}) overlap in {path.name}, from {later.start:g} s. '
                    'End the one where the other starts.'
                )
        return found

    def attach(self, recording: Recording, background: str = '') -> Recording:
        """A recording that has no line keeps any labels of its own, unless there is a background.

        That is the class of all the time that the lines leave out.
        """
        stretches = self.stretches_of(recording.path)
        return Labelled(recording, stretches, background) if stretches or background else recording


def short_names(paths: Sequence[Path]) -> list[str]:
    """Name the recordings with as few of their folders as tell them apart."""
    parts = [_absolute(path).parts for path in paths]
    depths = range(1, max(map(len, parts)))
    depth = next((n for n in depths if len({own[-n:] for own in parts}) == len(set(parts))), 1)
    return [str(Path(*own[-depth:])) for own in parts]


def _absolute(path: Path) -> Path:
    return Path(os.path.abspath(path))


def _names_of(place: Path) -> set[tuple[str, ...]]:
    spellings = place.parts, (*place.parts[:-1], place.stem)
    return {parts[first:] for parts in spellings for first in range(len(parts))}


class Labelled(Derived):
    """A recording whose first label comes from stretches of time."""

    def __init__(
        self, recording: Recording, stretches: Sequence[LabelledSpan], background: str = ''
    ) -> None:
        super().__init__(recording)
        self._stretches, self._background = stretches, background

    def outline(self, wiring: Wiring) -> Block:
        return self.recording.outline(_unlabelled(wiring)).with_labels(wiring.labels[0], [])

    def blocks(self, wiring: Wiring) -> Iterator[Block]:
        if not self._stretches:
            for block in self.recording.blocks(_unlabelled(wiring)):
                yield block.with_labels(wiring.labels[0], self._background)
            return
        # Each label holds until the next time. The last of equal times counts.
        times = [time - SLACK for each in self._stretches for time in (each.start, each.end)]
        rest = self._background
        names = [rest, *(name for each in self._stretches for name in (each.label, rest))]
        labels, playhead = np.array(names, object), Playhead(self.start(wiring))
        for block in self.recording.blocks(_unlabelled(wiring)):
            places = np.searchsorted(times, playhead.at(block.rows.received), 'right')
            yield block.with_labels(wiring.labels[0], labels[places])
        length = playhead.seconds
        if late := [str(s.line) for s in self._stretches if s.start > length + SLACK]:
            text = (
                f'{self.path} ends at {length:,.1f} s, before these lines of the labels start: '
                f"{listed(late)}. Times are seconds from the recording's start."
            )
            yield Block({}, None, warnings=[text], done=1.0)


def _unlabelled(wiring: Wiring) -> Wiring:
    return replace(wiring, labels=wiring.labels[1:], unread=[*wiring.unread, *wiring.labels[:1]])
