"""Gives each row of a table its time in seconds."""

from collections import Counter
from collections.abc import Collection, Iterator

import numpy as np

from robot_learning import limits
from robot_learning.recordings.tables.clocks import TableClock
from robot_learning.recordings.tables.file import Lines, TableFile
from robot_learning.recordings.tables.time_names import IN_WORDS
from robot_learning.recordings.tables.time_units import REMEDY, middle

# Chunks of lines, none empty, each after its times.
TimedLines = Iterator[tuple[np.ndarray, Lines]]
NO_TIME = 'line without a time'
# With fewer rows than this, a time that stands still or repeats may be chance.
_FEW_ROWS = 10


class RowTimes:
    """Rows are timed by a clock, or else numbered: at `rate` a second, or if that is 0 at one."""

    def __init__(
        self, file: TableFile, clock: TableClock | None, rate: float, sparse: bool
    ) -> None:
        self._file, self._rate, self.clock = file, rate, clock
        self.columns = clock.columns if clock else []
        self.warnings: list[str] = []
        self.skipped: Counter[str] = Counter()
        self.spreads = bool(
            clock and clock.is_coarse and len(clock.times) >= _FEW_ROWS and not sparse
        )
        title = f'{file.path}: {file.names[self.columns[0]]!r}' if clock else ''
        if clock and self.spreads and not len(clock.steps):
            self.clock, self.spreads = None, False
            if not rate:
                self.warnings.append(
                    f'{title} is the same in the first {len(clock.times):,} rows, so it is not '
                    'used as the time. Set options.row_rate to the rows per second.'
                )
        elif clock and clock.doubt and len(clock.steps):
            self.warnings.append(
                f'{title} {clock.doubt} {IN_WORDS[clock.unit]}, which puts rows '
                f'{abs(middle(clock.steps)):.3g} s apart. {REMEDY}'
            )
        self.in_seconds = self.clock is not None or rate > 0

    def chunks(self, numbers: Collection[int], texts: Collection[int]) -> TimedLines:
        """Read some columns, as `TableFile.chunks` does. It adds to `warnings` and `skipped`."""
        clock = self.clock
        chunks = self._file.chunks({*numbers, *(clock.parts if clock else ())}, texts, self.skipped)
        if clock is None:
            return _numbered(chunks, self._rate or 1.0)
        timed, most = self._timed(clock, chunks), limits.WINDOW_VALUES // len(self._file.names)
        return _spread(_whole_ticks(timed, most), clock) if self.spreads else timed

    def _timed(self, clock: TableClock, chunks: Iterator[Lines]) -> TimedLines:
        told, passed, before = False, 0, 0.0
        for lines in chunks:
            times = clock.read(lines)
            if not (known := np.isfinite(times)).all():
                bad, times, lines = lines[~known], times[known], lines[known]
                self.skipped[NO_TIME] += len(bad)
                if not told:
                    told, text = True, ' '.join(bad.texts(i)[0] for i in sorted(clock.parts))
                    self.warnings.append(
                        f'{self._file.path}, line {bad.numbers[0]}: {text[:40]!r} is not a time. '
                        'Such lines are skipped.'
                    )
            if len(lines):
                # Carry on where the time starts over, as at midnight.
                cycles = passed + np.cumsum(np.diff(times, prepend=before) < -clock.cycle / 2)
                passed, before = cycles[-1], times[-1]
                yield cycles * clock.cycle + times, lines


def _numbered(chunks: Iterator[Lines], rate: float) -> TimedLines:
    count = 0
    for lines in chunks:
        yield np.arange(count, count + len(lines)) / rate, lines
        count += len(lines)


def _whole_ticks(chunks: TimedLines, most: int) -> TimedLines:
    """Cut the chunks anew, so that up to `most` lines which share a time stay together."""
    held = None
    for times, lines in chunks:
        if held:
            times, lines = np.append(held[0], times), held[1] + lines
        last = _firsts(times)[-1]
        end = last if len(times) - last < most else len(times)
        held = (times[end:], lines[end:]) if end < len(times) else None
        if end:
            yield times[:end], lines[:end]
    if held:
        yield held


def _spread(chunks: TimedLines, clock: TableClock) -> TimedLines:
    """Spread the rows that share a time evenly over that tick of the clock."""
    tick = np.sort(np.abs(clock.steps))[len(clock.steps) // 10]
    judged = np.diff(_firsts(clock.times), append=len(clock.times))
    size_before, time_before = int(middle(judged[1:-1]) or judged.max()), np.nan
    for times, lines in chunks:
        firsts = _firsts(times)
        sizes = np.diff(firsts, append=len(times))
        steps = np.diff(times[firsts], prepend=time_before)
        # A tick in which logging began or ended is only partly filled.
        slots = np.maximum(sizes, np.append(size_before, sizes[:-1]))
        empty = np.where((steps > 0) & (steps < 1.5 * tick), 0, slots - sizes)
        slot = np.arange(len(times)) + np.repeat(empty - firsts, sizes)
        # Lines beyond the most that a tick can hold come at its end.
        late = np.where(np.repeat(steps == 0, sizes), tick, tick * slot / np.repeat(slots, sizes))
        size_before, time_before = sizes[-1], times[-1]
        yield times + late, lines


def _firsts(times: np.ndarray) -> np.ndarray:
    return np.flatnonzero(np.diff(times, prepend=np.nan))
