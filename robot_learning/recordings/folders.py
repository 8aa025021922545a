"""Finds the recordings in a folder."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from robot_learning.errors import RobotLearningError
from robot_learning.recordings.bags.files import BagFiles
from robot_learning.recordings.opening import READERS
from robot_learning.recordings.tables.formats import SUFFIXES as TABLE_SUFFIXES

BAG, TABLE = 'bag', 'table'
_BAG_FILE = re.compile(r'(.*?)(?:_(\d+))?\.(?:mcap|db3|bag)(?:\.zstd|\.active)?')
_NOTES = re.compile(
    r'(readme|manual|licen[cs]e|copying|changelog|requirements)(\.\w+)?\.txt', re.IGNORECASE
)
# The parts of a split bag follow each other within this.
LONGEST_SPLIT_SECONDS = 5.0


def files_in(folder: Path) -> list[list[Path]]:
    """Return its recordings at any depth, in order. A bag's own folder is one of those.

    There is a list for each kind of file: that of the bags first, and then the longest.
    """
    kinds: dict[object, list[Path]] = {}
    for path, kind in _walk(folder, set()):
        kinds.setdefault(kind, []).append(path)
    if not kinds:
        suffixes = ' '.join(['.mcap', '.db3', '.bag', *TABLE_SUFFIXES, *READERS])
        raise RobotLearningError(
            f'{folder} holds no recording. Those end in one of {suffixes}; name any other itself.'
        )
    return [kinds[k] for k in sorted(kinds, key=lambda kind: (kind != BAG, -len(kinds[kind])))]


def in_natural_order(name: str) -> list[tuple[str, int]]:
    """A key to sort names by.

    >>> sorted(['run10', 'Run2', 'run'], key=in_natural_order)
    ['run', 'Run2', 'run10']
    """
    return [(text, int(n or -1)) for text, n in re.findall(r'(\D*)(\d*)', name.casefold())]


def _walk(folder: Path, seen: set[str]) -> Iterator[tuple[Path, object]]:
    if (place := os.path.realpath(folder)) in seen:
        return
    seen.add(place)
    names = sorted(sorted(os.listdir(folder)), key=in_natural_order)
    names = [name for name in names if not name.startswith(('.', '__', '~$'))]
    if _is_one_bag(folder, names):
        yield folder, BAG
        return
    present = set(names)
    for path in map(folder.joinpath, names):
        suffix = path.suffix.lower()
        if path.is_dir():
            yield from _walk(path, seen)
        elif _BAG_FILE.fullmatch(path.name):
            # `ros2 bag play` leaves an unpacked copy beside a compressed file.
            if f'{path.name}.zstd' not in present:
                yield path, BAG
        elif suffix in READERS:
            yield path, READERS[suffix]
        elif suffix in TABLE_SUFFIXES and not _NOTES.fullmatch(path.name):
            yield path, TABLE


def _is_one_bag(folder: Path, names: list[str]) -> bool:
    """Without its metadata, a bag is known by parts that are numbered from 0 and follow on."""
    found = list(filter(None, map(_BAG_FILE.fullmatch, names)))
    if not found or 'metadata.yaml' in names:
        return bool(found)
    parts = {int(each[2] or -1): folder / each[0] for each in found}
    if min(parts) != 0 or len(parts) < len({each[0].removesuffix('.zstd') for each in found}):
        return False
    try:
        spans = [span_of(parts[number]) for number in sorted(parts)[:2] if len(parts) > 1]
    except RobotLearningError:
        # The last part of a bag that lost its power may be empty.
        return True
    return not spans or abs(spans[1][0] - spans[0][1]) < min(LONGEST_SPLIT_SECONDS, _half(spans[0]))


def _half(span: tuple[float, float]) -> float:
    return (span[1] - span[0]) / 2 or LONGEST_SPLIT_SECONDS


def span_of(bag: Path) -> tuple[float, float]:
    """Return the receive times of its first and last message."""
    files = BagFiles(bag)
    ends = [own.received[[0, -1]] for own, _ in files.read(files.channels) if len(own)]
    if not ends:
        raise RobotLearningError(f'{bag} has no messages.')
    return ends[0].item(0), ends[-1].item(-1)
