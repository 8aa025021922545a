"""Gives each row of a table its time in seconds."""

from collections.abc import Callable, Iterator
from itertools import count, groupby, islice
from operator import itemgetter
from statistics import median_low

from robot_learning import limits
from robot_learning.recordings.tables.clocks import TableClock
from robot_learning.recordings.tables.dates import has_two_parts
from robot_learning.recordings.tables.file import TableFile

TimedRows = Iterator[tuple[float, list[str]]]

NO_TIME = 'line without a time'
_UNIT_NAMES = {
    'min': 'minutes',
    's': 'seconds',
    'ms': 'milliseconds',
    'us': 'microseconds',
    'ns': 'nanoseconds',
}
# With fewer rows than this, a time that stands still or repeats may be chance.
_FEW_ROWS = 10


class RowTimes:
    """Rows are timed by a clock, or else numbered: at `rate` a second, or if that is 0 at one.

    `doubts` are for the user to hear.
    """

    def __init__(
        self, file: TableFile, clock: TableClock | None, rate: float, sparse: bool
    ) -> None:
        self._file = file
        self._rate = rate
        self.doubts: list[str] = []
        self.columns = clock.columns if clock else []
        self.guessed_unit = 'auto'
        self._spreads = False
        if clock and clock.is_coarse and len(clock.times) >= _FEW_ROWS and not sparse:
            if clock.steps:
                self._spreads = True
            else:
                self._doubt_standstill(clock)
                clock = None
        if clock and clock.guessed_unit and clock.steps:
            self._doubt_unit(clock)
        self._clock = clock
        self.used_columns = clock.columns if clock else []
        self.in_seconds = clock is not None or rate > 0

    def rows(
        self,
        warn: Callable[[str], None],
        skip: Callable[[str], None],
        progress: Callable[[float], None] = lambda done: None,
    ) -> TimedRows:
        rows, clock = self._file.rows(skip, progress), self._clock
        if clock is None:
            rate = self._rate or 1.0
            return zip((number / rate for number in count()), rows)
        timed = self._timed(clock, rows, warn, skip)
        if clock.cycle:
            timed = _unwrapped(timed, clock.cycle)
        return self._spread(timed, clock) if self._spreads else timed

    def _doubt_standstill(self, clock: TableClock) -> None:
        if not self._rate:
            self.doubts.append(
                f'{self._file.path}: {self._file.names[clock.columns[0]]!r} is the same in the '
                f'first {len(clock.times):,} rows, so it is not used as the time. '
                'Set options.row_rate to the rows per second.'
            )

    def _doubt_unit(self, clock: TableClock) -> None:
        unit = clock.guessed_unit
        if unit in _UNIT_NAMES:
            self.guessed_unit = unit
        column, step = clock.columns[0], abs(median_low(clock.steps))
        if any(has_two_parts(row[column]) for row in self._file.sample):
            doubt = 'may be hours and minutes, or minutes and seconds. Its last part is read as'
            remedy = 'min or s, or put hh:mm or mm:ss in the name'
        else:
            doubt = 'has no unit. It is read as'
            remedy = 's, ms, us or ns, or put the unit in the name'
        self.doubts.append(
            f'{self._file.path}: {self._file.names[column]!r} {doubt} '
            f'{_UNIT_NAMES.get(unit, unit)}, which puts rows {step:.3g} s apart. '
            f'Set options.time_unit to {remedy}.'
        )

    def _timed(
        self,
        clock: TableClock,
        rows: Iterator[list[str]],
        warn: Callable[[str], None],
        skip: Callable[[str], None],
    ) -> TimedRows:
        read, told = clock.read, False
        for row in rows:
            try:
                time = read(row)
            except ValueError:
                skip(NO_TIME)
                if not told:
                    told = True
                    text = ' '.join(row[column] for column in sorted(clock.columns))
                    warn(
                        f'{self._file.path}, line {self._file.line}: {text[:40]!r} is not a time. '
                        'Such lines are skipped.'
                    )
                continue
            yield time, row

    def _spread(self, rows: TimedRows, clock: TableClock) -> TimedRows:
        """Spread the rows that share a time evenly over that tick of the clock."""
        file = self._file
        rises = sorted(abs(step) for step in clock.steps)
        tick = rises[len(rises) // 10]
        sizes = [len(list(same)) for _, same in groupby(clock.times)]
        size_before, time_before = median_low(sizes[1:-1] or [max(sizes)]), None
        most = limits.WINDOW_VALUES // len(file.names)
        for time, same in groupby(rows, itemgetter(0)):
            held = [(row, file.line) for _, row in islice(same, most)]
            # A tick in which logging began or ended is only partly filled.
            slots = max(len(held), size_before)
            follows = time_before is not None and 0 < time - time_before < 1.5 * tick
            for slot, (row, file.line) in enumerate(held, 0 if follows else slots - len(held)):
                yield time + tick * slot / slots, row
            yield from ((time + tick, row) for _, row in same)
            size_before, time_before = len(held), time


def _unwrapped(rows: TimedRows, cycle: float) -> TimedRows:
    """Carry on where the time starts over, as at midnight."""
    passed = before = 0.0
    for time, row in rows:
        if time < before - cycle / 2:
            passed += cycle
        before = time
        yield passed + time, row
