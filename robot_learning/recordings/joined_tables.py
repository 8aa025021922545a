"""Reads a table for each sensor as one, in which each moment has a line."""

import math
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from robot_learning.errors import RobotLearningError
from robot_learning.recordings.survey import Survey
from robot_learning.recordings.tables.columns import TableColumns
from robot_learning.recordings.tables.file import Lines, TableFile
from robot_learning.recordings.tables.table import Table
from robot_learning.recordings.tables.times import TimedLines
from robot_learning.stream.blocks import Block
from robot_learning.stream.wiring import Wiring

# Under this name a table's empty cells hold, as in a PlotJuggler export.
TIME = '__time'
# A time that falls by less than this is out of order. Files further apart share no clock.
JITTER_SECONDS, APART_SECONDS = 1.0, 5.0
# The key of a part's line numbers among its cells.
_LINE = -1
# Files of one run begin and end together, to within this share of the longest.
UNEVEN_SHARE = 0.1


class _Span(NamedTuple):
    first: float
    last: float
    lines: int


class JoinedTables:
    """A name that several of the `sensors` have is told apart as `sensor.name`."""

    def __init__(self, path: Path, sensors: Mapping[str, Table]) -> None:
        self.path, self._sensors = path, sensors
        self.parts = [table.path for table in sensors.values()]
        self._joined: dict[tuple[str, str, float], tuple[Table, _Merged]] = {}

    def _table(self, wiring: Wiring) -> tuple[Table, '_Merged', Wiring]:
        """The settings for time are those of each part."""
        column = '' if wiring.time_column == TIME else wiring.time_column
        if (key := (column, wiring.time_unit, wiring.row_rate)) not in self._joined:
            own = Wiring([], time_column=column, time_unit=key[1], row_rate=key[2])
            merged = _Merged(self.path, {n: t.columns(own) for n, t in self._sensors.items()})
            self._joined[key] = Table(self.path, source=merged), merged
        return *self._joined[key], replace(wiring, time_column=TIME, time_unit='s', row_rate=0.0)

    def outline(self, wiring: Wiring) -> Block:
        table, merged, own = self._table(wiring)
        outline = table.outline(own)
        return replace(outline, warnings=[*merged.warnings, *outline.warnings])

    def blocks(self, wiring: Wiring) -> Iterator[Block]:
        table, merged, own = self._table(wiring)
        for block in table.blocks(own):
            yield replace(block, warnings=[*merged.warnings, *block.warnings])

    def start(self, wiring: Wiring) -> float:
        table, _, own = self._table(wiring)
        return table.start(own)

    def survey(self, wiring: Wiring | None = None) -> Survey:
        table, merged, own = self._table(wiring or Wiring([]))
        survey = table.survey(own)
        clocks = {_time_of(part) for part in merged.parts}
        columns, unit = clocks.pop() if len(clocks) == 1 else ((TIME,), 'auto')
        return replace(
            survey,
            warnings=[*merged.warnings, *survey.warnings],
            time_columns=list(columns),
            time_unit=unit,
        )


def _time_of(part: TableColumns) -> tuple[tuple[str, ...], str]:
    if not (clock := part.times.clock):
        return (), 'auto'
    return tuple(part.names[i] for i in clock.parts), clock.unit.replace('days', 'auto')


class _Merged(TableFile):
    def __init__(self, path: Path, sensors: Mapping[str, TableColumns]) -> None:
        super().__init__(path)
        timed = {name: own for name, own in sensors.items() if own.times.clock}
        timed = timed or {name: own for name, own in sensors.items() if own.times.in_seconds}
        if not timed:
            raise RobotLearningError(
                f'{" and ".join(str(own.file.path) for own in sensors.values())} are the sensors '
                'of one recording, but have no time column to join them by. Give --rate.'
            )
        self.parts = list(timed.values())
        self._warnings = [
            f'{own.file.path} has no time column to join it by, and is left out.'
            for name, own in sensors.items()
            if name not in timed
        ]
        # For each column after the time: the number of its part, and its place there.
        self._places = [
            (number, i)
            for number, part in enumerate(self.parts)
            for i, name in enumerate(part.names)
            if name and i not in part.times.columns
        ]
        own = [self.parts[number].names[i] for number, i in self._places]
        uses, prefixes = Counter(map(str.casefold, own)), list(timed)
        names = [
            f'{prefixes[number]}.{name}' if uses[name.casefold()] > 1 else name
            for name, (number, _) in zip(own, self._places)
        ]
        self._name([TIME, *names], ())
        # A slow sensor has few cells among the first lines, or none.
        self.sample[1:] = [self.parts[number].file.sample[i] for number, i in self._places]
        for name, part in timed.items():
            self.left_out |= {f'{name}.{own}': why for own, why in part.file.left_out.items()}
        self.units = {
            column: self.parts[number].file.units.get(i, '')
            for column, (number, i) in enumerate(self._places, 1)
        }

    @property
    def warnings(self) -> list[str]:
        own = (text for part in self.parts for text in part.times.warnings)
        return list(dict.fromkeys([*self._warnings, *own]))

    def first_lines(self, columns: Collection[int], most: int) -> Lines:
        return super().first_lines(columns, most)[:most]

    def numbers(self, lines: Lines, column: int) -> tuple[np.ndarray, str]:
        """Each part has its own decimal mark, and its own numbers for lines."""
        if not column:
            return lines.cells[0].astype(float), ''
        number, i = self._places[column - 1]
        own = Lines(lines.cells[_LINE - number], {i: lines.cells[column]})
        return self.parts[number].file.numbers(own, i)

    def _chunks(
        self, numbers: Collection[int], texts: Collection[int], skipped: Counter[str], size: int
    ) -> Iterator[Lines]:
        wanted = {column: self._places[column - 1] for column in {*numbers, *texts} - {0}}
        streams = []
        for number, part in enumerate(self.parts):
            own = {column: i for column, (of, i) in wanted.items() if of == number}
            as_texts = [own[column] for column in own if column in texts]
            streams.append(part.times.chunks(own.values(), as_texts))
            part.times.skipped.clear()
        count, spans = 0, dict[Path, _Span]()
        for ready in _side_by_side(streams, [part.file.path for part in self.parts], spans):
            times, places = _moments([own for own, _ in ready.values()])
            at, cells = dict(zip(ready, places)), {0: times}
            for number, part in enumerate(self.parts):
                skipped.update(part.times.skipped)
                part.times.skipped.clear()
                cells[_LINE - number] = np.zeros(len(times), int)
                if number in ready:
                    cells[_LINE - number][at[number]] = ready[number][1].numbers
            for column, (number, i) in wanted.items():
                given = ready[number][1].cells[i] if number in ready else np.empty(0)
                cells[column] = np.full(len(times), np.nan, np.result_type(given, float))
                if column in texts and len(given):
                    # An empty label on a sensor's own line must end the one before it.
                    given = np.where(given == given, given, 'nan').astype(object)
                    cells[column] = cells[column].astype(object)
                cells[column][at.get(number, slice(0))] = given
            self.done = min(part.file.done for part in self.parts)
            yield Lines(np.arange(count, count + len(times)) + 1, cells)
            count += len(times)
        self._warnings += _compare_clocks(spans)


def _side_by_side(
    streams: Sequence[TimedLines], paths: Sequence[Path], spans: dict[Path, _Span]
) -> Iterator[dict[int, tuple[np.ndarray, Lines]]]:
    """Yield the lines of all streams by stretches of time, each under its stream's number.

    It fills `spans` as it goes.
    """
    held: dict[int, tuple[np.ndarray, Lines]] = {}
    reached = dict.fromkeys(range(len(streams)), -math.inf)
    while reached:
        number = min(reached, key=reached.__getitem__)
        if (chunk := next(streams[number], None)) is None:
            del reached[number]
        else:
            times, lines = _rising(chunk[0], reached[number], paths[number]), chunk[1]
            first, _, count = spans.get(paths[number], (times[0], 0.0, 0))
            spans[paths[number]] = _Span(first, times[-1], count + len(times))
            reached[number] = times[-1]
            if number in held:
                times, lines = np.append(held[number][0], times), held[number][1] + lines
            held[number] = times, lines
        horizon, ready = min(reached.values(), default=math.inf), {}
        for each, (times, lines) in held.items():
            if end := int(times.searchsorted(horizon)):
                ready[each], held[each] = (times[:end], lines[:end]), (times[end:], lines[end:])
        if ready:
            yield ready


def _rising(times: np.ndarray, reached: float, path: Path) -> np.ndarray:
    rising = np.maximum.accumulate(np.maximum(times, reached))
    if (is_back := rising - times > JITTER_SECONDS).any():
        raise RobotLearningError(
            f'The time in {path} starts over after {rising[is_back][0]:.1f} s, so it cannot be '
            'joined with the other sensors. Split the files there.'
        )
    return rising


def _compare_clocks(spans: Mapping[Path, _Span]) -> Iterator[str]:
    """Refuse files whose times never meet, and warn of those that begin or end far apart."""
    longest = max(spans, key=lambda path: spans[path].last - spans[path].first, default=None)
    for path, (first, last, lines) in spans.items():
        begin, end, most = spans[longest or path]
        both = (
            f'{path} runs from {first:.1f} to {last:.1f} s and {longest} from {begin:.1f} to '
            f'{end:.1f} s'
        )
        if max(first - end, begin - last) > APART_SECONDS:
            raise RobotLearningError(
                f'{both}, so they cannot be joined by time. Give both the same clock and unit.'
            )
        # A file with a line now and then, such as one of events, may well begin late.
        slack = max(UNEVEN_SHARE, 3 / min(lines, most)) * (end - begin)
        shifts = first - begin, last - end
        # Ends that are shifted alike are the mark of a clock with another zero.
        is_shifted = abs(shifts[0] - shifts[1]) < 0.1 * (abs(shifts[0]) - JITTER_SECONDS)
        if is_shifted or max(map(abs, shifts)) > max(slack, JITTER_SECONDS):
            yield f'{both}. If their clocks or units differ, the joined rows are misaligned.'


def _moments(times: Sequence[np.ndarray]) -> tuple[np.ndarray, list[np.ndarray]]:
    """Return all the times, and each array's places among them. Those that repeat stay apart.

    >>> moments, places = _moments([np.array([0.0, 1.0, 1.0]), np.array([0.5, 1.0])])
    >>> moments.tolist(), [own.tolist() for own in places]
    ([0.0, 0.5, 1.0, 1.0], [[0, 2, 3], [1, 2]])
    """
    # Complex numbers sort by their real part first.
    keys = [own + 1j * (np.arange(len(own)) - own.searchsorted(own)) for own in times]
    moments = np.unique(np.concatenate(keys))
    return moments.real.copy(), [moments.searchsorted(own) for own in keys]
