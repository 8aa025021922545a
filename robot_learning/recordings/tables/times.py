"""Gives each row of a table its time in seconds."""

from collections import Counter
from collections.abc import Collection, Iterator
from itertools import groupby
from statistics import median_low

import numpy as np

from robot_learning import limits
from robot_learning.recordings.tables.clocks import TableClock
from robot_learning.recordings.tables.dates import has_two_parts
from robot_learning.recordings.tables.file import Lines, TableFile

# Chunks of lines, none empty, each after its times.
TimedLines = Iterator[tuple[np.ndarray, Lines]]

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
        if clock and clock.unit_from is not None:
            self.doubts.append(
                f'{file.path}: {file.names[clock.columns[0]]!r} is read in the unit that agrees '
                f'with {file.names[clock.unit_from]!r}, which puts rows '
                f'{median_low(clock.steps):.3g} s apart. Set options.time_unit to overrule that.'
            )
        self._clock = clock
        self.used_columns = clock.columns if clock else []
        self.in_seconds = clock is not None or rate > 0

    def chunks(
        self,
        numbers: Collection[int],
        texts: Collection[int],
        warnings: list[str],
        skipped: Counter[str],
    ) -> TimedLines:
        """Read some columns, as `TableFile.chunks` does."""
        clock = self._clock
        chunks = self._file.chunks({*numbers, *self.used_columns}, texts, skipped)
        if clock is None:
            return _numbered(chunks, self._rate or 1.0)
        timed = self._timed(clock, chunks, warnings, skipped)
        if clock.cycle:
            timed = _unwrapped(timed, clock.cycle)
        if self._spreads:
            timed = _spread(
                _whole_ticks(timed, limits.WINDOW_VALUES // len(self._file.names)), clock
            )
        return timed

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
        if any(map(has_two_parts, self._file.sample[column])):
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
        self, clock: TableClock, chunks: Iterator[Lines], warnings: list[str], skipped: Counter[str]
    ) -> TimedLines:
        told = False
        for lines in chunks:
            times = clock.read(lines)
            known = np.isfinite(times)
            if not known.all():
                bad, times, lines = lines[~known], times[known], lines[known]
                skipped[NO_TIME] += len(bad)
                if not told:
                    told = True
                    text = ' '.join(bad.texts(column)[0] for column in sorted(clock.columns))
                    warnings.append(
                        f'{self._file.path}, line {bad.numbers[0]}: {text[:40]!r} is not a time. '
                        'Such lines are skipped.'
                    )
            if len(lines):
                yield times, lines


def _numbered(chunks: Iterator[Lines], rate: float) -> TimedLines:
    count = 0
    for lines in chunks:
        yield np.arange(count, count + len(lines)) / rate, lines
        count += len(lines)


def _unwrapped(chunks: TimedLines, cycle: float) -> TimedLines:
    """Carry on where the time starts over, as at midnight."""
    passed, before = 0, 0.0
    for times, lines in chunks:
        cycles = passed + np.cumsum(np.diff(times, prepend=before) < -cycle / 2)
        passed, before = cycles[-1], times[-1]
        yield cycles * cycle + times, lines


def _whole_ticks(chunks: TimedLines, most: int) -> TimedLines:
    """Cut the chunks anew, so that up to `most` lines which share a time stay together."""
    held = None
    for times, lines in chunks:
        if held:
            times, lines = np.append(held[0], times), held[1] + lines
        last = np.flatnonzero(np.diff(times, prepend=np.nan))[-1]
        end = last if len(times) - last < most else len(times)
        held = (times[end:], lines[end:]) if end < len(times) else None
        if end:
            yield times[:end], lines[:end]
    if held:
        yield held


def _spread(chunks: TimedLines, clock: TableClock) -> TimedLines:
    """Spread the rows that share a time evenly over that tick of the clock."""
    rises = sorted(abs(step) for step in clock.steps)
    tick = rises[len(rises) // 10]
    judged = [len(list(same)) for _, same in groupby(clock.times)]
    size_before, time_before = median_low(judged[1:-1] or [max(judged)]), np.nan
    for times, lines in chunks:
        firsts = np.flatnonzero(np.diff(times, prepend=np.nan))
        sizes, steps = (
            np.diff(firsts, append=len(times)),
            np.diff(times[firsts], prepend=time_before),
        )
        # A tick in which logging began or ended is only partly filled.
        slots = np.maximum(sizes, np.append(size_before, sizes[:-1]))
        empty = np.where((steps > 0) & (steps < 1.5 * tick), 0, slots - sizes)
        slot = np.arange(len(times)) + np.repeat(empty - firsts, sizes)
        # Lines beyond the most that a tick can hold come at its end.
        late = np.where(np.repeat(steps == 0, sizes), tick, tick * slot / np.repeat(slots, sizes))
        size_before, time_before = sizes[-1], times[-1]
        yield times + late, lines
