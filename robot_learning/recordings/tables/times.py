"""Finds a table's time column, and reads its cells as seconds."""

import re
from collections.abc import Callable, Sequence
from datetime import datetime, timezone
from itertools import pairwise

from robot_learning.errors import RobotLearningError
from robot_learning.recordings.tables import cells

Clock = Callable[[str], float]

_UNITS = {
    'ns|nsecs?|nanos|nanoseconds': 1e9,
    'us|\xb5s|\u03bcs|usecs?|micros|microseconds': 1e6,
    'ms|msecs?|millis|milliseconds': 1e3,
    's|secs?|seconds': 1.0,
    'min|minutes': 1 / 60,
}
_ANY_UNIT = '|'.join(_UNITS)
# The names of time columns, the surest first.
_NAMES = [
    re.compile(pattern)
    for pattern in (
        '__time|%time',
        rf'(?i)(time|time[ _]?stamp|stamp|date[ _]?time|elapsed)[ _]*[(\[]?({_ANY_UNIT})?[)\]]?',
        rf't([ _]*[(\[]?({_ANY_UNIT})[)\]]?)?|(?i:date|millis|micros|seconds)',
    )
]
_DATE_AND_TIME = re.compile(
    r'(?:(?P<first>\d{1,4})(?P<between>[-/.])(?P<second>\d\d?)[-/.](?P<third>\d{1,4})[T ,]*)?'
    r'(?:(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<seconds>\d\d(?:[.,]\d+)?))?)? ?(?P<half>[AP]M)?'
    r' ?(?:Z|UTC|(?P<sign>[-+])(?P<zone_hours>\d\d):?(?P<zone_minutes>\d\d)?)?',
    re.IGNORECASE,
)
_REMEDY = 'Save times as seconds or like 2024-01-31T09:30:00.25, or set time_column.'


def obvious_time_column(names: Sequence[str]) -> int | None:
    found = (i for pattern in _NAMES for i, name in enumerate(names) if pattern.fullmatch(name))
    return next(found, None)


def clock_for(name: str, examples: Sequence[str], mark: str) -> Clock:
    """Return the function that reads a column with such cells. It raises ValueError on others."""
    examples = [cell for cell in examples if cell.strip()]
    numeric = [cell for cell in examples if cells.looks_numeric(cell)]
    clock = (
        _counter(name, numeric, mark)
        if 2 * len(numeric) > len(examples)
        else _dates(name, examples)
    )
    times = []
    for cell in examples:
        try:
            times.append(clock(cell))
        except ValueError:
            continue
    if 2 * len(times) < len(examples):
        raise RobotLearningError(f'Column {name!r}: {examples[0]!r} is not a time. {_REMEDY}')
    steps = [later - earlier for earlier, later in pairwise(times) if later != earlier]
    if len(steps) > 1 and 3 * sum(step < 0 for step in steps) > len(steps) + 1:
        raise RobotLearningError(
            f'The times in column {name!r} do not rise. Sort the table with the oldest row first, '
            'or, if this is not the time, rename the column or set time_column.'
        )
    return clock


def _counter(name: str, examples: Sequence[str], mark: str) -> Clock:
    def count(cell: str) -> float:
        value = cells.number(cell, mark)
        if value is None:
            raise ValueError(cell)
        return value

    ticks = 1e9 if name == '%time' else None
    for unit, per_second in _UNITS.items():
        if re.search(rf'(^|[ _(\[]|time|stamp)({unit})[)\]]?$', name, re.IGNORECASE):
            ticks = per_second
            break
    if ticks is None:
        # Without a unit, a number too large for seconds since 1970 is in a finer unit.
        digits = len(re.split('[.,]', examples[0].strip())[0])
        if 'e' in examples[0].lower():
            digits = len(f'{count(examples[0]):.0f}')
        ticks = 1e9 if digits > 17 else 1e6 if digits > 14 else 1e3 if digits > 11 else 1.0

    def read(cell: str) -> float:
        try:
            value = count(cell) if mark == ',' else float(cell)
        except ValueError:
            value = count(cell)
        if value - value:
            raise ValueError(cell)  # NaN or infinite.
        return value / ticks

    return read


def _dates(name: str, examples: Sequence[str]) -> Clock:
    day_first = _day_comes_first(name, examples)

    def read(cell: str) -> float:
        parts = _DATE_AND_TIME.fullmatch(cell.strip(' "\''))
        if not parts or not (parts['first'] or parts['hour']):
            raise ValueError(cell)
        hour = int(parts['hour'] or 0)
        if parts['half']:
            hour = hour % 12 + 12 * (parts['half'].upper() == 'PM')
        zone = int(parts['zone_hours'] or 0) * 60 + int(parts['zone_minutes'] or 0)
        minutes = hour * 60 + int(parts['minute'] or 0) + (zone if parts['sign'] == '-' else -zone)
        seconds = minutes * 60 + float((parts['seconds'] or '0').replace(',', '.'))
        if not parts['first']:
            return seconds
        year, month, day = int(parts['first']), int(parts['second']), int(parts['third'])
        if len(parts['first']) < 4:
            year, month, day = (day, month, year) if day_first else (day, year, month)
            year += 2000 * (year < 100)
        return datetime(year, month, day, tzinfo=timezone.utc).timestamp() + seconds

    return read


def _day_comes_first(name: str, examples: Sequence[str]) -> bool:
    matched = (_DATE_AND_TIME.fullmatch(cell.strip(' "\'')) for cell in examples)
    dates = [parts for parts in matched if parts and parts['first'] and len(parts['first']) < 4]
    if not dates or any(int(parts['first']) > 12 or parts['between'] == '.' for parts in dates):
        return True
    if any(int(parts['second']) > 12 for parts in dates):
        return False
    raise RobotLearningError(
        f'Column {name!r}: {dates[0][0]!r} may have the day or the month first. {_REMEDY}'
    )
