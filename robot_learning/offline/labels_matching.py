"""Finds the recordings that the lines of labels files speak of."""

import glob
import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise
from pathlib import Path, PurePosixPath

from robot_learning.errors import RobotLearningError, suggest
from robot_learning.offline.labels_file import LabelledSpan, read_stretches

# The last parts of a path. That of a folder may end in FOLDER.
Name = tuple[str, ...]
FOLDER = '/'


def labels_files(given: Path, folders: Iterable[Path]) -> list[Path]:
    """A name that is no file may be a glob, or that of a file in each of the folders."""
    if given.exists():
        return [given]
    patterns = [str(given), *(os.path.join(glob.escape(str(f)), given) for f in set(folders))]
    found = {os.path.abspath(path) for pattern in patterns for path in glob.glob(pattern)}
    return sorted(map(Path, found)) or [given]


def stretches_for(
    recordings: Sequence[Sequence[Path]], files: Sequence[Path]
) -> list[list[LabelledSpan]]:
    """Return each recording's stretches in time order. Each comes as its path and its parts'."""
    index = _Index(recordings, files)
    found: list[list[LabelledSpan]] = [[] for _ in recordings]
    for file in files:
        by_name: defaultdict[str, list[LabelledSpan]] = defaultdict(list)
        for stretch in read_stretches(file):
            by_name[stretch.recording].append(stretch)
        for name, stretches in by_name.items():
            numbers = index.named(stretches[0]) if name else index.beside(file)
            for number in numbers:
                found[number] += stretches
    return [_in_order(own, paths[0]) for own, paths in zip(found, recordings)]


class _Index:
    """A line names a recording with or without its suffix and folders, or names its folder."""

    def __init__(self, recordings: Sequence[Sequence[Path]], files: Sequence[Path]) -> None:
        self._files_in = Counter(Path(os.path.abspath(file)).parent for file in files)
        places = [[Path(os.path.abspath(path)) for path in paths] for paths in recordings]
        self._places = [own[0] for own in places]
        self._own: defaultdict[Name, set[int]] = defaultdict(set)
        self._within: defaultdict[Name, set[int]] = defaultdict(set)
        self._directly_in: defaultdict[Path, set[int]] = defaultdict(set)
        top = len(Path(os.path.commonpath(self._places)).parts)
        for number, own in enumerate(places):
            for place in own:
                self._directly_in[place.parent].add(number)
                slashed = [(*place.parts, FOLDER)] if place.is_dir() else []
                for name in _endings(place.parts, (*place.parts[:-1], place.stem), *slashed):
                    self._own[name].add(number)
                for depth in range(min(top, len(place.parts) - 1), len(place.parts)):
                    for name in _endings(place.parts[:depth], (*place.parts[:depth], FOLDER)):
                        self._within[name].add(number)
        self._suffixes = {'', *(place.suffix for own in places for place in own)}

    def named(self, stretch: LabelledSpan) -> set[int]:
        """Refuse unknown and ambiguous names. Other recordings may lie nearby."""
        # Spelled as the file system gives names, which depends on the locale.
        text = os.fsdecode(stretch.recording.replace('\\', '/').encode())
        # ELAN names its own file, which is called as the recording is.
        text = text.removesuffix('.eaf')
        parts = PurePosixPath(text).parts
        name = (*parts, FOLDER) if text.endswith('/') else parts
        own, within = self._own.get(name, set()), self._within.get(name, set())
        where = f'{stretch.file}, line {stretch.line}: {stretch.recording!r}'
        found = sorted({self._places[number] for number in own})
        if found[1:]:
            raise RobotLearningError(
                f'{where} may be {found[0]} or {found[1]}. Give its folder too.'
            )
        if found and within - own:
            raise RobotLearningError(
                f'{where} is ambiguous: it may be {found[0]}, or the folder. '
                f"Write '{found[0].name}', or '{text}/' for all that the folder holds."
            )
        if not own and not within and not self._lies_nearby(parts, Path(stretch.file).parent):
            hint = suggest(stretch.recording, [place.name for place in self._places])
            raise RobotLearningError(f'{where} is none of the recordings. {hint}')
        return own | within

    def _lies_nearby(self, parts: Name, folder: Path) -> bool:
        folders = [folder, *self._directly_in]
        folders += {each.parent for each in folders}
        paths = (f'{each.joinpath(*parts)}{end}' for each in folders for end in self._suffixes)
        return any(map(os.path.exists, paths))

    def beside(self, file: Path) -> set[int]:
        """A file that names no recording is for the one in its folder, or that it is named for."""
        file = Path(os.path.abspath(file))
        stem, is_alone = file.stem, self._files_in.total() == 1
        for end in range(len(stem), 0, -1):
            own = self._own.get((*file.parent.parts, stem[:end]))
            if own and not stem[end : end + 1].isalnum():
                return own
        here = self._directly_in.get(file.parent) or self._own.get(file.parent.parts, set())
        if is_alone and len(self._places) == 1:
            return {0}
        if len(here) == 1 and self._files_in[file.parent] == 1:
            return here
        if is_alone:
            raise RobotLearningError(
                f'{file} does not say which of the {len(self._places)} recordings it labels. Add '
                'a column `recording`, or begin its name with that of a recording beside it.'
            )
        return set()


def _endings(*paths: Name) -> set[Name]:
    return {parts[first:] for parts in paths for first in range(len(parts))}


def _in_order(stretches: Sequence[LabelledSpan], path: Path) -> list[LabelledSpan]:
    # The files of several sensors may each have been given the same lines.
    distinct = {stretch[1:4]: stretch for stretch in reversed(stretches)}
    found = sorted(distinct.values(), key=lambda stretch: (stretch.start, stretch.line))
    for earlier, later in pairwise(found):
        if later.start < earlier.end:
            other = f'{later.file}, line ' if later.file != earlier.file else ''
            raise RobotLearningError(
                f'{earlier.file}: lines {earlier.line} ({earlier.label!r}) and {other}{later.line} '
                f'({later.label!r}) overlap in {path.name}, from {later.start:g} s. '
                'End the one where the other starts.'
            )
    return found
