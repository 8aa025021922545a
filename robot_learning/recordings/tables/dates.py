"""Reads dates and times of day as seconds."""

import math
from collections.abc import Sequence
from datetime import datetime, timezone
from functools import lru_cache

from robot_learning.cells import time_parts
from robot_learning.errors import RobotLearningError

HOUR, DAY = 3600.0, 86_400.0
REMEDY = 'Save times as seconds or like 2024-01-31T09:30:00.25, or set time_column.'
_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)


def cycle_of(cell: str) -> float:
    """Return the seconds after which times like this one start over, or 0 if they have a date."""
    parts = time_parts(cell)
    if parts is None or parts['first'] or parts['days']:
        return 0.0
    return HOUR if parts['fraction'] and not parts['seconds'] else DAY


def seconds(cell: str, day_first: bool) -> float:
    """Return a date, a time of day or a duration in seconds, or NaN if the cell is none.

    >>> seconds('02.01.1970 01:00:00.5+01:00', True), seconds('1 day, 0:00:02', True)
    (86400.5, 86402.0)
    """
    if (parts := time_parts(cell)) is None:
        return math.nan
    hour, minute, whole = (int(parts[key] or 0) for key in ('hour', 'minute', 'seconds'))
    if parts['fraction'] and not parts['seconds']:  # Spreadsheets show such times like 17:21.8.
        hour, minute, whole = 0, hour, minute
    rest = whole + float(f'0.{parts["fraction"] or 0}') + int(parts['millis'] or 0) / 1000
    date, half, zone = (parts[key] or '' for key in ('date', 'half', 'zone'))
    if not (date or half or zone):
        return int(parts['days'] or 0) * DAY + hour * HOUR + minute * 60 + rest
    day_first = day_first and len(parts['first'] or '') < 4
    return _minute(f'{date} {hour}:{minute:02} {half} {zone}', day_first) + rest


@lru_cache(maxsize=64)
def _minute(text: str, day_first: bool) -> float:
    """The library is too slow to ask for each row, so it reads all but the seconds."""
    from dateutil.parser import parse

    try:
        return parse(text, dayfirst=day_first, default=_EPOCH).timestamp()
    except (ValueError, OverflowError):
        return math.nan


def day_comes_first(name: str, examples: Sequence[str]) -> bool:
    dates = [p for p in map(time_parts, examples) if p and 0 < len(p['first'] or '') < 4]
    if not dates or any(
        int(p['first']) > 12 or p['between'] == '.' or p['second'].isalpha() for p in dates
    ):
        return True
    if any(int(parts['second']) > 12 for parts in dates):
        return False
    raise RobotLearningError(
        f'Column {name!r}: {dates[0][0]!r} may have the day or the month first. {REMEDY}'
    )
