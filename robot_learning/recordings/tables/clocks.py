"""Finds the columns that give a table its time, and reads them as seconds."""

import re
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from robot_learning import cells
from robot_learning.errors import RobotLearningError
from robot_learning.recordings.tables import dates, time_names, time_units
from robot_learning.recordings.tables.file import Lines, TableFile
from robot_learning.recordings.tables.time_names import PER_SECOND

# Enough for a clock in whole seconds to tick at a kilohertz.
JUDGED_ROWS = 2000
# A microcontroller's clock starts over after this many.
_COUNTER_TICKS = 2**32
# How a name such as `Time (mm:ss)` gives the unit of a time's last part.
_LAYOUTS = {'s': '(?i)m(in)?:s', 'min': '(?i)h:m'}
# Gives seconds for each line, or NaN where its cells hold none.
Read = Callable[[Lines], np.ndarray]


@dataclass
class TableClock:
    """The time is the sum of what is read from some columns. `first` are the first rows."""

    parts: dict[int, Read]
    first: Lines
    # The seconds after which the time starts over, as a time of day does, or 0.
    cycle: float = 0.0
    # The unit, if the file does not rightly state it, and what the user should hear of that.
    unit: str = 'auto'
    doubt: str = ''

    def __post_init__(self) -> None:
        self.columns, times = list(self.parts), self.read(self.first)
        self.times = times[np.isfinite(times)]
        steps = np.diff(self.times)
        self.steps, self.falls = steps[steps != 0], int((steps < 0).sum())
        # Whether many rows share their time with the row before.
        self.is_coarse = len(self.steps) < 0.75 * len(steps)
        self.pace = float(steps[steps > 0].sum()) / max(len(steps), 1)

    def read(self, lines: Lines) -> np.ndarray:
        return np.sum([read(lines) for read in self.parts.values()], axis=0)


def find_clock(
    file: TableFile, chosen: int | None, unit: str, selected: Collection[int]
) -> TableClock | None:
    """Return the clock of the `chosen` column, or else the table's most obvious one."""
    sure = time_names.sure_times(file.names) if chosen is None else [chosen]
    likely = [
        i
        for i, (cell, *_) in enumerate(file.sample)
        if cells.time_parts(cell) or time_names.suggests_time(file.title(i), is_first=i == 0)
    ]
    if not (columns := list(dict.fromkeys(sure + [i for i in likely if i not in selected]))):
        return None
    judge = _Judge(file, columns, unit)
    clocks = [judge.clock(column) for column in sure[:1]]
    if not clocks or (chosen is None and (clocks[0].is_coarse or clocks[0].falls)):
        clocks += judge.rising_clocks(columns[len(clocks) :])
    parts = {column for clock in clocks for column in clock.columns[1:]}
    if not (clocks := [clock for clock in clocks if clock.columns[0] not in parts]):
        return None
    fine = [clock for clock in clocks if not clock.is_coarse]
    best = judge.held_against_dates(fine[0] if fine else max(clocks, key=lambda c: len(c.steps)))
    if best.doubt == time_units.AMBIGUOUS:
        name = file.names[best.columns[0]]
        raise RobotLearningError(f'{file.path}: {name!r} {best.doubt}. {time_units.REMEDY}')
    # A coarse time that a finer one replaces is still no input.
    best.columns = list(dict.fromkeys([*best.columns, *sure[:1]]))
    return best


class _Judge:
    """Makes clocks of some columns, from their first rows."""

    def __init__(self, file: TableFile, columns: Sequence[int], unit: str) -> None:
        self._file, self._unit = file, '' if unit == 'auto' else unit
        units = enumerate(map(time_names.unit_in, file.names))
        self._fractions = {i: unit for i, unit in units if unit in ('ms', 'us', 'ns')}
        self._lines = file.first_lines({*columns, *self._fractions}, JUDGED_ROWS)
        self._calendars = {i: own for i in columns if (own := cells.time_parts(file.sample[i][0]))}

    def clock(self, column: int) -> TableClock:
        name, examples = self._file.names[column], [*filter(str.strip, self._lines.texts(column))]
        is_counter = 2 * sum(map(cells.looks_numeric, examples)) >= len(examples)
        clock = self._counter(column) if is_counter else self._calendar(column, examples)
        if 2 * len(clock.times) < len(examples):
            raise RobotLearningError(f'Column {name!r}: {examples[0]!r} is no time. {dates.REMEDY}')
        clock = self._with_fraction(clock, name)
        if len(clock.steps) > 1 and 3 * clock.falls > len(clock.steps) + 1:
            raise RobotLearningError(
                f'The times in column {name!r} do not rise. Sort the table with the oldest row '
                'first, or, if this is not the time, rename the column or set time_column.'
            )
        return clock

    def rising_clocks(self, columns: Collection[int]) -> list[TableClock]:
        clocks = []
        for column in columns:
            with suppress(RobotLearningError):
                clocks.append(self.clock(column))
        return [clock for clock in clocks if 5 * clock.falls < len(clock.steps)]

    def held_against_dates(self, clock: TableClock) -> TableClock:
        """Dates cannot be in the wrong unit, so they decide that of a counter beside them."""
        column, *others = clock.columns
        if self._unit or column in self._calendars or others:
            return clock
        for dated in self.rising_clocks(self._calendars):
            if dated.doubt or len(dated.steps) < 2:
                continue
            doubt = f'disagrees with {self._file.names[dated.columns[0]]!r}. It is read as'
            sure = replace(clock, doubt='')
            rivals = [replace(self._counter(column, u), unit=u, doubt=doubt) for u in PER_SECOND]
            return next((c for c in (sure, *rivals) if 0.5 < c.pace / dated.pace < 2), clock)
        return clock

    def _counter(self, column: int, unit: str = '') -> TableClock:
        name, values = self._file.title(column), self._file.numbers(self._lines, column)[0]
        values, stated = values[np.isfinite(values)], unit or self._unit or time_names.unit_in(name)
        unit, doubt = (stated, '') if stated else time_units.guess_unit(name, values)
        ticks, cycle = PER_SECOND[unit], 0.0
        if unit in ('ms', 'us') and (values < _COUNTER_TICKS).all():
            cycle = _COUNTER_TICKS / ticks
        elif unit == 's' and 'minute' in map(str.lower, self._file.names):
            cycle = 60.0
        parts = {column: lambda lines: self._file.numbers(lines, column)[0] / ticks}
        return TableClock(parts, self._lines, cycle, 'auto' if stated else unit, doubt)

    def _calendar(self, column: int, examples: Sequence[str]) -> TableClock:
        read = self._date_reader(column)
        clock = TableClock({column: read}, self._lines, dates.cycle_of(examples[0]))
        beside = next((i for i, parts in self._calendars.items() if not parts['hour']), None)
        if beside is None and all(re.fullmatch(r'\W*\d\d?:\d\d?\W*', cell) for cell in examples):
            named = (u for u, own in _LAYOUTS.items() if re.search(own, self._file.title(column)))
            stated = self._unit or next(named, '')
            unit = stated or ('min' if (clock.times < dates.DAY).all() else 's')
            if unit != 'min':
                clock = TableClock({column: lambda own: read(own) / 60}, self._lines, dates.HOUR)
            doubt = 'may be hh:mm or mm:ss. Its last part is read as'
            return clock if stated else replace(clock, unit=unit, doubt=doubt)
        if beside is None or clock.cycle != dates.DAY:
            return clock
        with suppress(RobotLearningError):
            read_day = self._date_reader(beside)
            if not np.isnan(days := read_day(self._lines)).any():
                parts = {column: read, beside: lambda lines: read_day(lines) - days[0]}
                return TableClock(parts, self._lines)
        # Without its date, a time of day still shows when midnight passes.
        return replace(clock, parts={column: read, beside: lambda lines: np.zeros(len(lines))})

    def _date_reader(self, column: int) -> Read:
        day_first = dates.day_comes_first(self._file.names[column], self._lines.texts(column))
        return lambda lines: np.array([dates.seconds(t, day_first) for t in lines.texts(column)])

    def _with_fraction(self, whole: TableClock, name: str) -> TableClock:
        """Join a column such as `nanosec` to a clock in whole seconds."""
        if (whole.is_coarse or time_names.unit_in(name) == 's') and not (whole.times % 1).any():
            for column, unit in self._fractions.items():
                related = time_names.stem(self._file.names[column]) in ((), time_names.stem(name))
                if related and column not in whole.parts:
                    fraction = self._counter(column, unit)
                    if 0 < fraction.times.max(initial=0) < 1:
                        return TableClock(whole.parts | fraction.parts, self._lines, whole.cycle)
        return whole
