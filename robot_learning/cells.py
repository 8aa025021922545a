"""What a cell means, in a table or on a serial line: a number, a time, a label, or nothing."""

import math
import re
from collections.abc import Iterable
from contextlib import suppress
from decimal import Decimal
from functools import lru_cache

from robot_learning.errors import RobotLearningError

_FLAGS = {'true': 1.0, 'false': 0.0}
# Arduino prints `ovf` for a float that is too large.
_NO_VALUE = {'nan', 'n/a', '#n/a', '<na>', '\\n', '-', '--', '?', 'ovf', '-ovf'}
# These are no value among numbers, and a class among words.
_NO_NUMBER = {'na', 'null', 'none'}
# Spreadsheets and keyboards have their own minus signs, marks and gaps between digits.
_TYPOGRAPHY = str.maketrans(
    "\u2212\u2010\u2011\u2012\u2013\u2014\uff0d\uff0e\uff0c\xa0\u2009\u202f\u2019'",
    '-------.,     ',
)
_NEGATIVE = re.compile(r'\([\d.]*\d\)|[\d.,]*\d-')
_NUMBER_LIKE = re.compile(r'[-+]?[.,]?\d+([., ]\d+)*\.?(e[-+]?\d+)?|[-+]?(nan|inf(inity)?)', re.I)
# 1,234 and 1.234 are a fraction in one country and a thousand in the next.
_EITHER = re.compile(r'[-+]?[1-9]\d{0,2}[.,]\d{3}')
_GROUPED = {
    '.': re.compile(r'[-+]?[1-9]\d{0,2}([, ]\d{3})+(\.\d*)?'),
    ',': re.compile(r'[-+]?[1-9]\d{0,2}([. ]\d{3})+(,\d*)?'),
}
# 1,000 may be a thousand. numpy and MATLAB write even whole numbers with an exponent.
_WHOLE = re.compile(r'-?\d+(\.0+|,(?!000$)0+)|-?\d\.\d+e\+0\d')
# As JSON, Python, numpy and rclpy print one.
_VECTOR = re.compile(r'\s*(array|tensor)?[\[({].*[\])}]\s*', re.DOTALL)
_BETWEEN_ITEMS = re.compile(r"(?:np\.\w+|tensor|array(?:\('\w')?|dtype=[\w.]+|[][(){}\s,;])+")
_DATE_AND_TIME = re.compile(
    r'(?:(?P<date>(?P<first>\d{1,4})(?P<between>[-/. ])(?P<second>\d\d?|[a-z]{3})(?P=between)'
    r'\d{1,4})[T_ ,]*|(?P<days>\d+) days?,? )?'
    r'(?:(?P<hour>\d\d?):(?P<minute>\d\d?)(?::(?P<seconds>\d\d?))?'
    r'(?:[.,](?P<fraction>\d+)|:(?P<millis>\d{1,3}))?)? ?(?P<half>[AP]M)?'
    r' ?(?:Z|UTC|GMT)?(?P<zone>[-+]\d\d:?(?:\d\d)?)?',
    re.IGNORECASE,
)
# How Arduino's serial monitor begins each line.
MONITOR_STAMP = re.compile(r'^[\d:.]+ -> ')
WORDS = sorted({*_FLAGS, *_NO_VALUE, *_NO_NUMBER})


def _plain(cell: str) -> str:
    text = cell.translate(_TYPOGRAPHY).strip().lower()
    return f'-{text.strip("()-")}' if _NEGATIVE.fullmatch(text) else text


def looks_numeric(cell: str) -> bool:
    match = _NUMBER_LIKE.fullmatch
    return (match(cell) or match(_plain(cell))) is not None


def time_parts(cell: str) -> re.Match[str] | None:
    """Return the parts of a date, a time of day or a duration, or None if the cell is none."""
    parts = _DATE_AND_TIME.fullmatch(cell.strip(' "\''))
    return parts if parts and (parts['first'] or parts['hour']) else None


def decimal_mark(cells: Iterable[str]) -> str:
    """Return '.' or ',' if the cells show that one alone marks fractions, and otherwise ''."""
    last = ((max('.,', key=text.rfind), text) for text in set(map(str.strip, cells)))
    sure = ((mark, text) for mark, text in last if not _EITHER.fullmatch(text))
    marks = {mark for mark, text in sure if text.count(mark) == 1 and looks_numeric(text)}
    return marks.pop() if len(marks) == 1 else ''


def number(cell: str, mark: str) -> float | None:
    """Return a cell's number, NaN if it says that it has none, or None if it is empty.

    Other text raises ValueError.

    >>> number('1.234,5', ','), number(' TRUE', '.'), number('', '.')
    (1234.5, 1.0, None)
    """
    # Python would read a name such as 3_1 as a number.
    if '_' in cell:
        raise ValueError(cell)
    if mark != ',':
        with suppress(ValueError):
            return float(cell)
    text = _plain(cell)
    if not text:
        return None
    if text in _FLAGS:
        return _FLAGS[text]
    if text in _NO_VALUE or text in _NO_NUMBER:
        return math.nan
    if not mark and ',' in text and _EITHER.fullmatch(text):
        raise RobotLearningError(
            f'the comma in {cell!r} may mark decimals or thousands. Save the table with decimal '
            'points and no thousands marks.'
        )
    mark = mark or decimal_mark([text]) or '.'
    if _GROUPED[mark].fullmatch(text):
        text = re.sub(f'[^-\\d{mark}]', '', text)
    return float(text.replace(',', '.'))


def is_text(cell: str) -> bool:
    return not looks_numeric(cell) and _plain(cell) not in ('', *WORDS)


@lru_cache(maxsize=1024)
def label(cell: str) -> str:
    """Return a cell's class, spelled as the same value from a topic would be.

    >>> [label(cell) for cell in (' ice ', 'TRUE', '3.000000', '1.200e+01', '1.500e+00', 'NaN')]
    ['ice', 'true', '3', '12', '1.500e+00', '']
    """
    text = cell.strip()
    if text.lower() in _FLAGS:
        return text.lower()
    if _plain(text) in _NO_VALUE:
        return ''
    whole = Decimal(text.replace(',', '.')) if _WHOLE.fullmatch(text) else None
    return text if whole is None or whole != int(whole) else str(int(whole))


def items(cell: object, length: int = 0) -> list[object]:
    """Return a vector's items. Any other cell, or vector of another `length`, stands for each.

    >>> items('[1. -2.]'), items('(1, 2)', 2), items('oops', 2)
    (['1.', '-2.'], ['1', '2'], ['oops', 'oops'])
    """
    is_vector = isinstance(cell, str) and _VECTOR.fullmatch(cell)
    found: list[object] = [*_BETWEEN_ITEMS.split(str(cell).strip())[1:-1]] if is_vector else []
    other = math.nan if is_vector and not found else cell
    return found if length in (0, len(found)) else [other] * length


def holds_numbers(cell: str) -> bool:
    """Whether a cell is a number, or a vector with one."""
    return looks_numeric(cell) or any(looks_numeric(str(item)) for item in items(cell))


def vector_length(column: Iterable[str]) -> int | None:
    """Return the usual length of a column's vectors, 0 if it has other cells, or None if none."""
    if not (filled := [cell for cell in column if cell.strip('[](){} ')]):
        return None
    if not any(_VECTOR.fullmatch(cell) and not looks_numeric(cell) for cell in filled[:3]):
        return 0
    usual = sorted(map(items, filled), key=len)[len(filled) // 2]
    return 0 if any(is_text(str(item)) for item in usual) else len(usual)
