"""Finds the files that hold different sensors of one run."""

import math
import os
import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from contextlib import suppress
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

from robot_learning.errors import RobotLearningError
from robot_learning.recordings.bags.bag import Bag
from robot_learning.recordings.folders import span_of
from robot_learning.recordings.occasions import is_occasion
from robot_learning.recordings.opening import Recording
from robot_learning.recordings.tables.table import Table
from robot_learning.stream.wiring import Wiring

# Every recorder takes these, so they tell no two bags apart.
_EVERYWHERE = re.compile(r'.*/(rosout(_agg)?|clock|tf(_static)?|parameter_events|events/\w+)')
# Nor do these tell tables apart, which every topic's export has.
_HEADER = re.compile(r'(.*[./_])?(header[./_].*|seq|frame(_id)?|stamp[./_].*)')
# Only their names can tell apart files whose columns are all `x`, `y` and `z`.
_SENSOR = re.compile(
    r'(?P<accel>(linear|lin|user|body|total)?(acc|accl|ac+el|ac+elero\w+|ac+elera(tion|cao)\w*))'
    r'|(?P<gyro>gyr|gyros?|g[iy]roscop\w+)|(?P<field>mag|magn|magneto|\w*magnet(ometer|ic\w*))'
    r'|(?P<gravity>gravity)|(?P<attitude>orientation|attitude)'
)
_SUFFIX_OR_RATE = re.compile(r'\.\w+(\.gz)?$|\d+(\.\d+)? ?k?hz', re.IGNORECASE)
# A clock that has passed this was not started with its file.
LEAST_DATE = 1e6
# Simulated runs have all begun by this time.
START_UP = 5.0
# This many tables are read to see whether they cover the same time.
MOST_COMPARED = 8
Span = tuple[float, float]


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
            columns = table.columns(Wiring([]))
            times = [columns.names[i] for i in columns.times.columns]
    names = (name.casefold() for name in table.names if name not in times)
    return Channels(frozenset(name for name in names if not _HEADER.fullmatch(name)), bool(times))


def runs_of(recordings: Sequence[Recording], channels: Sequence[Channels]) -> list[list[int]]:
    """Return the numbers of the files of each run that has several."""
    tables = {n: own for n, own in enumerate(recordings) if isinstance(own, Table)}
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
    return [_SUFFIX_OR_RATE.sub('', place[top:]) for place in places]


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


def _runs_of_tables(tables: dict[int, Table], channels: Sequence[Channels]) -> Iterable[list[int]]:
    """Files of different kinds are of one run if their paths differ only in the kind's words.

    Failing that, they are if they overlap on a clock that tells the date.
    """
    paths = {n: table.path for n, table in tables.items()}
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
    by_name = [list(run.values()) for run in runs.values()]
    by_name = [run for run in by_name if _are_sensors([paths[n] for n in run])]
    joined = {n for run in by_name for n in run}
    alone = [(n, kind) for run in runs.values() for kind, n in run.items() if n not in joined]
    dated = [(n, kind, _dates_of(tables[n])) for n, kind in sorted(alone) if len(kinds) > 1]
    by_time = _overlapping((n, kind, span) for n, kind, span in dated if span)
    return [*by_name, *by_time]


def _are_sensors(paths: Sequence[Path]) -> bool:
    """`monday` and `tuesday` are two drives, even if their columns were renamed overnight."""
    names = sensor_names(paths) if len(paths) > 1 else []
    return not all(name.isdigit() or is_occasion(name) for name in names)


def at_the_same_time(recordings: Sequence[Recording]) -> tuple[Path, Path] | None:
    """Return two tables that begin at about the same date, or whose times are the same.

    `left` and `right` may be two wheels, two robots or two turns, so they are not joined unasked.
    """
    tables = {own.path: own for own in recordings[:MOST_COMPARED] if isinstance(own, Table)}
    heads = {}
    for path, table in tables.items() if len(tables) > 1 else ():
        with suppress(RobotLearningError):
            if (clock := table.columns(Wiring([])).times.clock) and len(clock.times):
                heads[path] = clock.times.tolist()
    for one, other in combinations(sorted(heads, key=heads.__getitem__), 2):
        span = _dates_of(tables[one]) if heads[other][0] - heads[one][0] < START_UP else None
        if span and heads[other][0] < sum(span) / 2:
            return one, other
    are_alike = len({(path.parent, *times) for path, times in heads.items()}) == 1
    if are_alike and len(heads) == len(recordings) and _are_sensors(list(heads)):
        one, other, *_ = heads
        span = _dates_of(tables[one], -math.inf)
        return (one, other) if span == _dates_of(tables[other], -math.inf) else None
    return None


def _dates_of(table: Table, least: float = LEAST_DATE) -> Span | None:
    with suppress(RobotLearningError):
        if (first := table.start(Wiring([]))) > least:
            chunks = table.columns(Wiring([])).times.chunks((), ())
            return first, max(times.max() for times, _ in chunks)
    return None


def _runs_of_bags(paths: dict[int, Path], channels: Sequence[Channels]) -> Iterable[list[int]]:
    """Bags of different kinds are of one run if they overlap in time, and are not of two robots."""
    kinds = _kinds(channels[n] for n in paths)
    if len(set(kinds.values())) < 2 or namespaces_in(kinds):
        return []
    spans = []
    for n, path in paths.items():
        with suppress(RobotLearningError):
            spans.append((n, kinds[channels[n].names], span_of(path)))
    return _overlapping(spans)


def _overlapping(files: Iterable[tuple[int, Hashable, Span]]) -> list[list[int]]:
    """Put each numbered file in the first run that goes on, and lacks its kind."""
    runs: list[dict[Hashable, int]] = []
    ongoing: list[tuple[float, dict[Hashable, int]]] = []
    # Runs on simulated time all begin at about 0, and keep the order given.
    for n, kind, (first, last) in sorted(files, key=lambda own: max(own[2][0], START_UP)):
        ongoing = [(end, run) for end, run in ongoing if end >= first]
        if (run := next((own for _, own in ongoing if kind not in own), None)) is None:
            runs.append(run := {})
            ongoing.append((last, run))
        run[kind] = n
    return [list(run.values()) for run in runs]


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
