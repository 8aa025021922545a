"""Finds the columns that give a table its time, and reads them as seconds."""

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np

from robot_learning.errors import RobotLearningError
from robot_learning.recordings.tables import cells, dates, time_names
from robot_learning.recordings.tables.file import Lines, TableFile
from robot_learning.recordings.tables.time_names import PER_SECOND
from robot_learning.recordings.tables.time_units import guess_unit

# Enough for a clock in whole seconds to tick at a kilohertz.
JUDGED_ROWS = 2000
# A microcontroller's clock starts over after this many.
_COUNTER_TICKS = 2**32

# Gives a number for each line, or NaN where its cells hold none.
Read = Callable[[Lines], np.ndarray]


@dataclass
class TableClock:
    """`read` gives the lines' times. `times` are those of the first rows."""

    columns: list[int]
    read: Read
    # The seconds after which the time starts over, as a time of day does, or 0.
    cycle: float = 0.0
    guessed_unit: str = ''
    times: list[float] = field(default_factory=list)
    # The column of dates that showed the unit to be another than its name or its numbers suggest.
    unit_from: int | None = None

    @property
    def steps(self) -> list[float]:
        """The changes of time from row to row, without those of 0."""
        return [later - earlier for earlier, later in pairwise(self.times) if later != earlier]

    @property
    def falls(self) -> int:
        return sum(step < 0 for step in self.steps)

    @property
    def is_coarse(self) -> bool:
        """Whether many rows share their time with the row before."""
        return len(self.steps) < 0.75 * (len(self.times) - 1)


def find_clock(
    file: TableFile, chosen: int | None, unit: str, selected: Collection[str]
) -> TableClock | None:
    """Return the clock of the `chosen` column, or else the table's most obvious one."""
    sure = time_names.sure_times(file.names) if chosen is None else [chosen]
    likely = [
        i
        for i, (name, (cell, *_)) in enumerate(zip(file.names, file.sample))
        if name not in selected
        and (dates.parts_of(cell) or time_names.suggests_time(_with_unit(file, i), is_first=i == 0))
    ]
    if not sure and not likely:
        return None
    judge = _Judge(file, [*sure, *likely], unit)
    clocks = [judge.clock(column) for column in sure[:1]]
    if not clocks or (chosen is None and (clocks[0].is_coarse or clocks[0].falls)):
        clocks += judge.rising_clocks([i for i in [*sure, *likely] if i not in sure[:1]])
    parts = {column for clock in clocks for column in clock.columns[1:]}
    clocks = [clock for clock in clocks if clock.columns[0] not in parts]
    if not clocks:
        return None
    best = next((clock for clock in clocks if not clock.is_coarse), None)
    best = best or max(clocks, key=lambda clock: len(clock.steps))
    best = judge.held_against_dates(best)
    # A coarse time that a finer one replaces is still no input.
    best.columns = list(dict.fromkeys([*best.columns, *sure[:1]]))
    return best


class _Judge:
    """Makes clocks of some columns, from their first rows."""

    def __init__(self, file: TableFile, columns: Sequence[int], unit: str) -> None:
        self._file = file
        self._unit = '' if unit == 'auto' else unit
        units = map(time_names.unit_in, file.names)
        self._fractions = [i for i, unit in enumerate(units) if unit in ('ms', 'us', 'ns')]
        self._lines = file.first_lines({*columns, *self._fractions}, JUDGED_ROWS)
        self._dates = [i for i in columns if dates.is_date_alone(file.sample[i][0])]
        self._calendars = [i for i in columns if dates.parts_of(file.sample[i][0])]

    def clock(self, column: int) -> TableClock:
        name = self._file.names[column]
        examples = list(filter(str.strip, self._lines.texts(column)))
        if 2 * sum(map(cells.looks_numeric, examples)) > len(examples):
            clock = self._counter(column)
        else:
            clock = self._calendar(column, examples)
        clock.times = self._tried(clock.read)
        if 2 * len(clock.times) < len(examples):
            raise RobotLearningError(
                f'Column {name!r}: {examples[0]!r} is not a time. {dates.REMEDY}'
            )
        clock = self._with_fraction(clock)
        if len(clock.steps) > 1 and 3 * clock.falls > len(clock.steps) + 1:
            raise RobotLearningError(
                f'The times in column {name!r} do not rise. Sort the table with the oldest row '
                'first, or, if this is not the time, rename the column or set time_column.'
            )
        return clock

    def rising_clocks(self, columns: Sequence[int]) -> list[TableClock]:
        """Return the clocks of the columns that behave as a time does."""
        clocks = []
        for column in columns:
            with suppress(RobotLearningError):
                clock = self.clock(column)
                if 5 * clock.falls < len(clock.steps):
                    clocks.append(clock)
        return clocks

    def held_against_dates(self, clock: TableClock) -> TableClock:
        """Dates cannot be in the wrong unit, so they decide that of a counter beside them."""
        column = clock.columns[0]
        if self._unit or column in self._calendars or len(clock.columns) > 1 or not clock.steps:
            return clock
        counted = _pace(self._tried(_number_reader(self._file, column)))
        for dated in self.rising_clocks(self._calendars):
            if dated.guessed_unit or len(dated.steps) < 2:
                continue
            pace = _pace(dated.times)
            if pace / 2 < _pace(clock.times) < 2 * pace:
                return clock
            for unit, ticks in PER_SECOND.items():
                if pace / 2 < counted / ticks < 2 * pace:
                    other = self._counter(column, unit)
                    return replace(other, times=self._tried(other.read), unit_from=dated.columns[0])
        return clock

    def _counter(self, column: int, unit: str = '') -> TableClock:
        name = _with_unit(self._file, column)
        count = _number_reader(self._file, column)
        values = self._tried(count) or [0.0]
        unit, is_plain = unit or self._unit or time_names.unit_in(name), True
        if not unit:
            unit, is_plain = guess_unit(name, values)
        ticks, cycle = PER_SECOND[unit], 0.0
        if unit in ('ms', 'us') and max(values) < _COUNTER_TICKS:
            cycle = _COUNTER_TICKS / ticks
        elif unit == 's' and 'minute' in map(str.lower, self._file.names):
            cycle = 60.0
        return TableClock(
            [column], lambda lines: count(lines) / ticks, cycle, '' if is_plain else unit
        )

    def _calendar(self, column: int, examples: Sequence[str]) -> TableClock:
        read = self._date_reader(column)
        cycle = dates.cycle_of(examples[0]) if examples else 0.0
        if examples and not self._dates and all(map(dates.has_two_parts, examples)):
            return self._stopwatch_or_wall_clock(column, read, max(self._tried(read)))
        if cycle != dates.DAY or not self._dates:
            return TableClock([column], read, cycle)
        beside = self._dates[0]
        with suppress(RobotLearningError):
            read_day = self._date_reader(beside)
            if not np.isnan(days := read_day(self._lines)).any():
                return TableClock(
                    [column, beside], lambda lines: read_day(lines) - days[0] + read(lines)
                )
        # Without its date, a time of day still shows when midnight passes.
        return TableClock([column, beside], read, cycle)

    def _date_reader(self, column: int) -> Read:
        day_first = dates.day_comes_first(self._file.names[column], self._lines.texts(column))
        return lambda lines: np.array([dates.seconds(t, day_first) for t in lines.texts(column)])

    def _stopwatch_or_wall_clock(
        self, column: int, as_time_of_day: Read, latest: float
    ) -> TableClock:
        """The unit of a time like 12:30 is that of its last part."""
        stated = self._unit or time_names.last_unit_in(_with_unit(self._file, column))
        unit = stated or ('min' if latest < dates.DAY else 's')
        shrink = 1 if unit == 'min' else 60
        return TableClock(
            [column],
            lambda lines: as_time_of_day(lines) / shrink,
            dates.DAY if unit == 'min' else dates.HOUR,
            guessed_unit='' if stated else unit,
        )

    def _with_fraction(self, whole: TableClock) -> TableClock:
        """Join a column such as `nanosec` to a clock in whole seconds."""
        names = self._file.names
        name = names[whole.columns[0]]
        expects_one = whole.is_coarse or time_names.unit_in(name) == 's'
        if not expects_one or any(time % 1 for time in whole.times):
            return whole
        for column in self._fractions:
            related = time_names.stem(names[column]) in ((), time_names.stem(name))
            if related and column not in whole.columns:
                count = _number_reader(self._file, column)
                ticks = PER_SECOND[time_names.unit_in(names[column])]
                if 0 < max(self._tried(count), default=0) < ticks:
                    return self._sum(whole, column, count, ticks)
        return whole

    def _sum(self, whole: TableClock, column: int, count: Read, ticks: float) -> TableClock:
        def read(lines: Lines) -> np.ndarray:
            return whole.read(lines) + count(lines) / ticks

        return TableClock([*whole.columns, column], read, whole.cycle, times=self._tried(read))

    def _tried(self, read: Read) -> list[float]:
        values = read(self._lines)
        return values[np.isfinite(values)].tolist()


def _pace(times: Sequence[float]) -> float:
    """Return the mean step from row to row, without those in which the time starts over."""
    return float(np.maximum(np.diff(times), 0).sum()) / max(len(times) - 1, 1)


def _with_unit(file: TableFile, column: int) -> str:
    """Return a column's name, followed by what the row of units says of it."""
    unit = file.units.get(column, '').strip(' ()[]')
    return f'{file.names[column]} ({unit})' if unit else file.names[column]


def _number_reader(file: TableFile, column: int) -> Read:
    return lambda lines: file.numbers(lines, column)[0]
