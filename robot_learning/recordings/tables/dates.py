"""Reads dates and times of day as seconds."""

import re
from collections.abc import Callable, Sequence
from datetime import datetime, timezone

from robot_learning.errors import RobotLearningError

HOUR, DAY = 3600.0, 86_400.0
REMEDY = 'Save times as seconds or like 2024-01-31T09:30:00.25, or set time_column.'

_MONTHS = ('jan', 'feb', 'mar', 'apr', 'may', 'jun', 'jul', 'aug', 'sep', 'oct', 'nov', 'dec')
_DATE_AND_TIME = re.compile(
    r'(?:(?P<first>\d{1,4})(?P<between>[-/. ])(?P<second>\d\d?|[a-z]{3})(?P=between)'
    r'(?P<third>\d{1,4})[T_ ,]*|(?P<days>\d+) days?,? )?'
    r'(?:(?P<hour>\d\d?):(?P<minute>\d\d?)(?::(?P<seconds>\d\d?))?'
    r'(?:[.,](?P<fraction>\d+)|:(?P<millis>\d{1,3}))?)? ?(?P<half>[AP]M)?'
    r' ?(?:Z|UTC|GMT)?(?:(?P<sign>[-+])(?P<zone_hours>\d\d):?(?P<zone_minutes>\d\d)?)?',
    re.IGNORECASE,
)


def parts_of(cell: str) -> re.Match[str] | None:
    parts = _DATE_AND_TIME.fullmatch(cell.strip(' "\''))
    return parts if parts and (parts['first'] or parts['hour']) else None


def is_date_alone(cell: str) -> bool:
    parts = parts_of(cell)
    return parts is not None and not parts['hour']


def has_two_parts(cell: str) -> bool:
    """Whether it is like 12:30, which may be hours and minutes, or minutes and seconds."""
    return re.fullmatch(r'\d\d?:\d\d?', cell.strip(' "\'')) is not None


def cycle_of(cell: str) -> float:
    """Return the seconds after which times like this one start over, or 0 if they have a date."""
    parts = parts_of(cell)
    if parts is None or parts['first'] or parts['days']:
        return 0.0
    return HOUR if _lacks_hours(parts) else DAY


def date_reader(name: str, examples: Sequence[str]) -> Callable[[str], float]:
    """Return the function that reads a column with such cells. It raises ValueError on others."""
    day_first = _day_comes_first(name, examples)

    def read(cell: str) -> float:
        parts = parts_of(cell)
        if parts is None:
            raise ValueError(cell)
        if not parts['first']:
            return int(parts['days'] or 0) * DAY + _time_of_day(parts)
        year, day, second = int(parts['first']), int(parts['third']), parts['second'].lower()
        month = int(second) if second.isdigit() else _MONTHS.index(second) + 1
        if len(parts['first']) < 4:
            year, month, day = (day, month, year) if day_first else (day, year, month)
            year += 2000 if year < 100 else 0
        return datetime(year, month, day, tzinfo=timezone.utc).timestamp() + _time_of_day(parts)

    return read


def _lacks_hours(parts: re.Match[str]) -> bool:
    """Whether it is like 17:21.8, as spreadsheets show any time with a fraction."""
    return bool(parts['fraction']) and not parts['seconds']


def _time_of_day(parts: re.Match[str]) -> float:
    hour, minute, seconds = (int(parts[key] or 0) for key in ('hour', 'minute', 'seconds'))
    if _lacks_hours(parts):
        hour, minute, seconds = 0, hour, minute
    if parts['half']:
        hour = hour % 12 + (12 if parts['half'].upper() == 'PM' else 0)
    zone = int(parts['zone_hours'] or 0) * 60 + int(parts['zone_minutes'] or 0)
    minutes = hour * 60 + minute + (zone if parts['sign'] == '-' else -zone)
    fraction = float(f'0.{parts["fraction"] or 0}') + int(parts['millis'] or 0) / 1000
    return minutes * 60 + seconds + fraction


def _day_comes_first(name: str, examples: Sequence[str]) -> bool:
    matched = filter(None, map(parts_of, examples))
    dates = [parts for parts in matched if parts['first'] and len(parts['first']) < 4]
    if not dates or any(
        int(parts['first']) > 12 or parts['between'] == '.' or parts['second'].isalpha()
        for parts in dates
    ):
        return True
    if any(int(parts['second']) > 12 for parts in dates):
        return False
    raise RobotLearningError(
        f'Column {name!r}: {dates[0][0]!r} may have the day or the month first. {REMEDY}'
    )
