"""Finds the delimiter and the header of a table, from its first lines."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import accumulate, compress, pairwise
from pathlib import Path
from statistics import mode

from robot_learning import cells
from robot_learning.errors import RobotLearningError
from robot_learning.recordings.tables.time_names import sure_times

_DELIMITERS = ',;\t| '
_LINE_END = re.compile(r'; *$', re.MULTILINE)
# A date, or a number with its unit. `1/s` and `10^-3 m` are units.
_VALUE = re.compile(r'(?!1/[a-z]|10\^)\d')
_ONE_OR_TWO = re.compile(r'([-+]?(?:0|[1-9]\d*)),(\d+)(?:[eE][-+]?\d+)?')


class Header:
    """`end` counts the lines above the first row. `columns` are the first cells under each name."""

    def __init__(self, path: Path, head: list[str], given: Sequence[str]) -> None:
        self.delimiter = _delimiter(path, [_LINE_END.sub('', line) for line in head], len(given))
        self._is_stamped = any(map(cells.MONITOR_STAMP.match, head[-2:]))
        rows = list(map(self.cells_of, head))
        at, first = _names_and_first_row(path, [row[self._is_stamped :] for row in rows], given)
        self.line, names = ('', []) if at is None else (head[at], rows[at])
        has_values = head[0][0] != '#' and any(map(cells.holds_numbers, rows[0]))
        self.begins_cut = at is None and first > 0 and has_values
        if at is not None and at < first and len(set(names)) < len(names):
            names, first = _in_two_rows(rows, at)
        has_units = at is not None and _is_units(*rows[first : first + 2])
        self.units = dict(enumerate(rows[first])) if has_units else {}
        self.end, rows = first + has_units, list(filter(any, rows[first + has_units :]))
        widths = Counter(map(len, rows))
        # numpy and many loggers write the header as a comment.
        is_comment = names[:1] in (['#'], ['%'], ['//'])
        if is_comment and self.delimiter == ' ' and len(names) not in widths:
            names = names[1:]
        # R begins each row with its name in quotes, and gives that column no heading.
        if names and set(widths) == {len(names) + 1} and head[self.end][0] == '"':
            names = ['', *names]
        if rows and all(any(row[len(names) :]) for row in rows):
            if names and not given:
                raise RobotLearningError(
                    f'{path} has no rows that fit under its header. Name each column there or with '
                    '--columns, and check that decimal commas are not also separated by commas.'
                )
            width = max(widths.most_common(1)[0][0], min(len(given), max(widths)))
            names = [f'column{i + 1}' for i in range(width)]
        elif self._is_stamped:
            names = ['time', *names[1:]]
        self.names = [re.sub('^(#|%|//) ', '', ' '.join(name.split())) for name in names]
        self.columns = [[row[i] for row in rows if row[i:]] for i in range(len(names))]

    def plain(self, text: str) -> str:
        """Remove the zeros that a power cut leaves, and the marks that open and close a line."""
        text = text.replace(' -> ', self.delimiter) if self._is_stamped else text
        text = _LINE_END.sub('', text) if self.delimiter != ';' and ';' in text else text
        return text.replace('\0', ' ')

    def cells_of(self, line: str) -> list[str]:
        return _split(self.plain(line), self.delimiter)

    def words_of(self, line: str) -> list[str]:
        words = (cell.strip('\ufeff#" \t\n') for cell in self.plain(line).split(self.delimiter))
        return [word.casefold() for word in words if word]


def _split(line: str, delimiter: str) -> list[str]:
    text = line.rstrip('\n').replace('\n', ' ')
    try:
        return next(csv.reader([text], delimiter=delimiter, skipinitialspace=True))
    except csv.Error:  # Another delimiter than the table's may leave a cell that is too long.
        return []


def _names_and_first_row(
    path: Path, rows: list[list[str]], given: Sequence[str]
) -> tuple[int | None, int]:
    """The names are the first of the fullest lines of words, which passes over titles and notes."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    if not any(filled):
        raise RobotLearningError(f'{path} is empty. Record or export it again.')
    numeric = [tuple(map(cells.holds_numbers, row)) for row in rows]
    usual = mode([*filter(any, reversed(numeric)), ()])
    # A row may have only the likes of `NA` where others have numbers.
    over = [{cells.is_text(cell) for cell in compress(row, usual) if cell} for row in rows]
    data = [i for i, own in enumerate(numeric) if any(own) or over[i] == {False}]
    fullest = max((filled[i] for i in data), default=0)
    wordy = [i for i in range(data[-1] if data else len(rows)) if i not in data]
    # Units repeat, so they count for less than names with a gap.
    at = max(wordy, key=lambda i: (2 * filled[i] > fullest, len({*rows[i]} - {''})), default=0)
    # A later header may have gained a column.
    at = next((i for i in wordy if 2 * len({*rows[i]} & {*rows[at]} - {''}) > filled[at]), at)
    wide = [i for i, row in enumerate(rows) if filled[i] and 2 * len(row) > fullest]
    # A capture may begin within a line, or before the board restarts and prints its header.
    wide = [
        i for i in wide if (i in data or not any(over[i])) and (i or len(rows[0]) >= len(usual))
    ]
    early = [i for i in wide if i < at and numeric[i] == usual and usual]
    if wordy and 2 * filled[at] > fullest and (len({*rows[at]}) >= fullest or not early):
        if _is_header(path, rows[at], rows[data[-1]] if data else [], given):
            return at, early[0] if early[1:] else at + 1
        return None, min([at, *early])
    first, above = wide[0], rows[wide[0] - 1]
    if first in data[:-1] and _is_header(path, rows[first], rows[first + 1], given):
        return first, first + 1
    is_misfit = first - 1 in wordy and re.match(r'(?!#).*[,;\t]\s*\w', ','.join(above))
    return first - 1 if is_misfit else None, first


def _is_header(path: Path, line: list[str], below: list[str], given: Sequence[str]) -> bool:
    """Names may be numbers, as in `time,400,410` or pandas's `0,1`, and a row may have a flaw."""
    over = [(own, under) for own, under in zip(line, below) if own and cells.looks_numeric(under)]
    words = sorted({own for own, _ in over if cells.is_text(own) and not cells.time_parts(own)})
    values = [own for own in line if cells.holds_numbers(own) or cells.time_parts(own)]
    if {'label', 'class'} & {*map(str.lower, line)} or sure_times(words) or {*words} & {*given}:
        return True
    if not words and (values or over):
        counts = [own == str(n) and '.' in under for n, (own, under) in enumerate(over)]
        return len(counts) > 1 + bool(given) and all(counts)
    is_scale = _is_scale(values, [under for own, under in over if own in values])
    is_sure = is_scale or not values or len(words) > len(values)
    if not is_sure and not given:
        raise RobotLearningError(
            f'{path} begins with {words[0][:40]!r} beside {values[0][:40]!r}: a header, or a row '
            'with a flaw? Mend that line, or give --columns, with that word if it is a name.'
        )
    return is_sure


def _is_scale(line: list[str], below: list[str]) -> bool:
    """Wavelengths and frequencies rise along a header. A row would resemble the next."""
    steps, steps_below = _steps(line), _steps(below)
    if len(steps) < 2 or min(steps) <= 0:
        return False
    is_even = min(steps) == max(steps) and all(map(str.isdecimal, line))
    return is_even or (len(steps) > 2 and min(steps_below, default=1) <= 0)


def _steps(line: list[str]) -> list[float]:
    try:
        return [b - a for a, b in pairwise(map(float, line))]
    except ValueError:
        return []


def _in_two_rows(rows: list[list[str]], at: int) -> tuple[list[str], int]:
    """Join names that repeat with the row above or below. Return them, and the row after them.

    >>> _in_two_rows([['', 'accel', '', 'gyro'], ['t', 'x', 'y', 'x']], 1)
    (['t', 'accel.x', 'accel.y', 'gyro.x'], 2)
    """
    for top in range(max(at - 1, 0), min(at + 1, len(rows) - 1)):
        # A merged cell is saved as its first, and blanks. Others write a group's name each time.
        is_merged = not any(own and own == left for left, own in pairwise(rows[top]))
        groups: Iterable[str] = accumulate(rows[top], lambda left, own: own or left)
        pairs = zip(groups if is_merged else rows[top], rows[top + 1])
        names = ['.'.join(dict.fromkeys(filter(None, map(str.strip, pair)))) for pair in pairs]
        if len(set(names)) == len(rows[at]) and (
            top < at or not any(map(cells.looks_numeric, rows[at + 1]))
        ):
            # pandas gives the name of its index a third row.
            index, *rest = rows[top + 2] if rows[top + 2 :] and rows[top + 2] else ['']
            is_index = not names[0] and not any(rest) and cells.is_text(index)
            return ([index, *names[1:]], top + 3) if is_index else (names, top + 2)
    return rows[at], at + 1


def _is_units(line: Sequence[str] = (), below: Sequence[str] = ()) -> bool:
    """Whether the line under a header gives units: it has words where the next has numbers."""
    over_numbers = [cell for cell, under in zip(line, below) if cells.looks_numeric(under)]
    has_unit = any(cells.is_text(cell) or cell.strip() == '-' for cell in over_numbers)
    has_class = any(cell == under and cells.is_text(cell) for cell, under in zip(line, below))
    has_value = any(cells.holds_numbers(own) or _VALUE.match(own) for own in line)
    return has_unit and not (has_class or has_value)


def _delimiter(path: Path, lines: list[str], given: int) -> str:
    """A table of one column gets a bar, which leaves its decimal commas alone."""
    best = max(_DELIMITERS, key=lambda mark: _numeric_share(lines, mark))
    found = [_ONE_OR_TWO.fullmatch(line.strip()) for line in lines if ',' in line]
    if best != ',' or given > 1 or not all(found):
        return best
    pairs = [pair for pair in found if pair]
    if given or not pairs or any(pair[1] == '-0' for pair in pairs):
        return '|'
    # Fractions are all equally long, or else have lost their last zeros.
    vary = len({len(pair[2]) for pair in pairs}) > 1 and any(p[2][1:][-1:] == '0' for p in pairs)
    # But a lone name, or a number such as 1,05 or 1,5e3, speaks for one column.
    if vary and all(re.fullmatch(r'\s*(\S+,(0|[1-9]\d*)|#.*)?\s*', line) for line in lines):
        return best
    raise RobotLearningError(
        f'{path} has lines such as {pairs[0][0]!r}, which may be one number with a decimal comma '
        'or two numbers. Give --columns, with one name or two.'
    )


def _numeric_share(lines: list[str], delimiter: str) -> int:
    """Score a delimiter by how much of the last lines, which are no titles, it makes numbers."""
    rows = [row for line in lines[-60:] if ''.join(row := _split(line, delimiter)).strip()]
    if not rows or Counter(map(len, rows)).most_common(1)[0][0] < 2:
        return -1
    numbers = [cell for row in rows for cell in row if cells.holds_numbers(cell)]
    if delimiter == ' ' and 2 * len(numbers) < sum(map(len, rows)):
        return -1  # Prose has spaces too.
    # By characters, so that splitting a name or a date at its spaces gains nothing.
    return sum(len(own) + (' ' not in own) for own in map(str.strip, numbers))
