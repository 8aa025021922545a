"""Finds the files that hold different sensors of one run."""

import os
import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from robot_learning.errors import RobotLearningError
from robot_learning.recordings.bags.bag import Bag
from robot_learning.recordings.folders import span_of
from robot_learning.recordings.opening import Recording
from robot_learning.recordings.tables.table import Table
from robot_learning.stream.wiring import Wiring

# Every recorder takes these, so they tell no two bags apart.
_EVERYWHERE = re.compile(r'.*/(rosout(_agg)?|clock|tf(_static)?|parameter_events|events/\w+)')
# Only their names can tell apart files whose columns are all `x`, `y` and `z`.
_SENSOR = re.compile(
    r'(?P<accel>(linear|lin|user|body|total)?(acc|accl|ac+el|ac+elero\w+|ac+elera(tion|cao)\w*))'
    r'|(?P<gyro>gyr|gyros?|g[iy]roscop\w+)|(?P<field>mag|magn|magneto|\w*magnet(ometer|ic\w*))'
    r'|(?P<gravity>gravity)|(?P<attitude>orientation|attitude)'
)


class Channels(NamedTuple):
    """A bag's topics, or a table's columns besides its time."""

    names: frozenset[str]
    has_clock: bool = True


def channels_of(recordings: Sequence[Recording]) -> list[Channels]:
    """Other kinds of file have none."""
    by_header: dict[tuple[str, ...], Channels] = {}
    headers = {tuple(own.names) for own in recordings if isinstance(own, Table)}
    found = []
    for own in recordings:
        if isinstance(own, Bag):
            topics = (channel.topic for channel in own.channels)
            found.append(Channels(frozenset(t for t in topics if not _EVERYWHERE.fullmatch(t))))
        elif isinstance(own, Table):
            if (header := tuple(own.names)) not in by_header:
                by_header[header] = _columns_of(own, len(headers) > 1)
            found.append(by_header[header])
        else:
            found.append(Channels(frozenset()))
    return found


def _columns_of(table: Table, with_clock: bool) -> Channels:
    times: list[str] = []
    # A clock that needs a setting is refused later, with that setting at hand.
    with suppress(RobotLearningError):
        if with_clock:
            columns = table._columns(Wiring([]))
            times = [columns.names[i] for i in columns.times.columns]
    return Channels(frozenset(n.casefold() for n in table.names if n not in times), bool(times))


def runs_of(recordings: Sequence[Recording], channels: Sequence[Channels]) -> list[list[int]]:
    """Return the numbers of the files of each run that has several."""
    tables = {n: own.path for n, own in enumerate(recordings) if isinstance(own, Table)}
    bags = {n: own.path for n, own in enumerate(recordings) if isinstance(own, Bag)}
    runs = [*_runs_of_tables(tables, channels), *_runs_of_bags(bags, channels)]
    return [sorted(run) for run in runs if len(run) > 1]


def sensor_names(paths: Sequence[Path]) -> list[str]:
    """Return what tells the files of one run apart, as it will in another run.

    >>> sensor_names([Path('17/accel_terra.csv'), Path('17/gyro_terra.csv')])
    ['accel', 'gyro']
    >>> sensor_names([Path('imu1_07.csv'), Path('imu2_07.csv')])
    ['imu1', 'imu2']
    """
    for pattern in (r'[^\W\d_]+', r'[^\W_]+'):
        words = [re.findall(pattern, own) for own in _below_common_folder(paths)]
        shared = set(words[0]).intersection(*words)
        names = ['_'.join(word for word in own if word not in shared) for own in words]
        if all(names) and len(set(names)) == len(names):
            return names
    return [path.stem for path in paths]


def _below_common_folder(paths: Iterable[Path]) -> list[str]:
    places = [os.path.abspath(path) for path in paths]
    top = len(os.path.commonpath(list(map(os.path.dirname, places))))
    return [re.sub(r'\.\w+(\.gz)?$', '', place[top:]) for place in places]


def _kinds(channels: Iterable[Channels]) -> dict[frozenset[str], int]:
    """Number the sets of names. Those that are half the same are one kind, such as a sensor."""
    kinds: dict[frozenset[str], int] = {}
    having: dict[str, frozenset[str]] = {}
    for names in dict.fromkeys(own.names for own in channels):
        others = {having[name] for name in names if name in having}
        alike = [kinds[o] for o in others if 2 * len(o & names) > min(len(o), len(names))]
        kinds[names] = min(alike, default=len(kinds))
        for name in names:
            having.setdefault(name, names)
    return kinds


def _runs_of_tables(paths: dict[int, Path], channels: Sequence[Channels]) -> Iterable[list[int]]:
    """Files of different kinds are of one run if their paths differ only in the kind's words."""
    if len(paths) < 2:
        return []
    texts = _below_common_folder(paths.values())
    words = {n: re.findall(r'[^\W\d_]+|\d+', own.casefold()) for n, own in zip(paths, texts)}
    sensors = {n: list(filter(None, map(_SENSOR.fullmatch, own))) for n, own in words.items()}
    are_named = len({own[0].lastgroup for own in sensors.values() if own}) > 1
    by_columns = _kinds(channels[n] for n in paths)
    kinds: defaultdict[Hashable, list[int]] = defaultdict(list)
    for n in paths:
        named = tuple(match[0] for match in sensors[n]) if are_named else ()
        if named or channels[n].has_clock:
            kinds[by_columns[channels[n].names], named].append(n)
    is_one_run = all(len(own) == 1 for own in kinds.values())
    runs: defaultdict[Hashable, dict[Hashable, int]] = defaultdict(dict)
    for kind, numbers in kinds.items():
        own = set(words[numbers[0]]).intersection(*(words[n] for n in numbers))
        for n in numbers:
            rest = tuple(word for word in words[n] if word.isdigit() or word not in own)
            runs[paths[n].parent if is_one_run else rest].setdefault(kind, n)
    return [list(run.values()) for run in runs.values()]


def _runs_of_bags(paths: dict[int, Path], channels: Sequence[Channels]) -> Iterable[list[int]]:
    """Bags of different kinds are of one run if they overlap in time, and are not of two robots."""
    kinds = _kinds(channels[n] for n in paths)
    if len(set(kinds.values())) < 2 or namespaces_in(kinds):
        return []
    runs: list[tuple[tuple[float, float], dict[int, int]]] = []
    for n, path in paths.items():
        with suppress(RobotLearningError):
            kind, (first, last) = kinds[channels[n].names], span_of(path)
            fits = (own for (a, b), own in runs if kind not in own and first <= b and a <= last)
            if (run := next(fits, None)) is None:
                runs.append(((first, last), run := {}))
            run[kind] = n
    return [list(run.values()) for _, run in runs]


def namespaces_in(topics: Iterable[frozenset[str]]) -> list[str]:
    """Return the namespaces of bags that have the same topics, each under its own.

    >>> namespaces_in([frozenset({'/tb1/imu', '/tb1/scan'}), frozenset({'/tb2/imu', '/tb2/scan'})])
    ['/tb1', '/tb2']
    """
    spaces: defaultdict[frozenset[str], set[str]] = defaultdict(set)
    for own in filter(None, topics):
        space = os.path.commonpath([os.path.dirname(topic) for topic in own]).rstrip('/')
        spaces[frozenset(topic.removeprefix(space) for topic in own)].add(space or '/')
    return sorted(next((own for own in spaces.values() if len(own) > 1), ()))
