"""Finds the delimiter and the header of a table, from its first lines."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise
from pathlib import Path

from robot_learning import cells
from robot_learning.errors import RobotLearningError

_DELIMITERS = ',;\t| '
_LINE_END = re.compile(r'; *$', re.MULTILINE)
# A date, or a number with its unit. `1/s` and `10^-3 m` are units.
_VALUE = re.compile(r'(?!1/[a-z]|10\^)\d')


class Header:
    """`end` counts the lines above the first row. `columns` are the first cells under each name."""

    def __init__(self, path: Path, head: list[str], given: int) -> None:
        """The user has `given` that many names."""
        unclosed = [_LINE_END.sub('', line) for line in head]
        self.delimiter = max(_DELIMITERS, key=lambda mark: _numeric_share(unclosed, mark))
        self._is_stamped = any(map(cells.MONITOR_STAMP.match, head[-2:]))
        rows = [_split(self.plain(line), self.delimiter) for line in head]
        at, first = _names_and_first_row(path, rows)
        if given and at is not None and any(map(cells.looks_numeric, rows[at])):
            first = at  # It may as well be a row with a flaw.
            at = None
        self.exists, self.line = at is not None, '' if at is None else head[at]
        names = [] if at is None else rows[at]
        if at is not None and at < first and len(set(names)) < len(names):
            names, first = _in_two_rows(rows, at)
        has_units = self.exists and _is_units(*rows[first : first + 2])
        self.units = dict(enumerate(rows[first])) if has_units else {}
        self.end, rows = first + has_units, list(filter(any, rows[first + has_units :]))
        widths = Counter(map(len, rows))
        # numpy and many loggers write the header as a comment.
        if (
            names[:1] in (['#'], ['%'], ['//'])
            and self.delimiter == ' '
            and len(names) not in widths
        ):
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
            width = max(widths.most_common(1)[0][0], min(given, max(widths)))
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

    def words_of(self, line: str) -> list[str]:
        words = (cell.strip('\ufeff#" \t\n') for cell in self.plain(line).split(self.delimiter))
        return [word.casefold() for word in words if word]


def _split(line: str, delimiter: str) -> list[str]:
    try:
        return next(
            csv.reader(
                [line.rstrip('\n').replace('\n', ' ')], delimiter=delimiter, skipinitialspace=True
            )
        )
    except csv.Error:  # Another delimiter than the table's may leave a cell that is too long.
        return []


def _names_and_first_row(path: Path, rows: list[list[str]]) -> tuple[int | None, int]:
    """The names are the first of the fullest lines of words, which passes over titles and notes."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    if not any(filled):
        raise RobotLearningError(f'{path} is empty. Record or export it again.')
    numeric = [tuple(map(cells.holds_numbers, row)) for row in rows]
    data = [i for i, own in enumerate(numeric) if any(own)]
    fullest = max((filled[i] for i in data), default=0)
    wordy = [i for i in range(data[-1] if data else len(rows)) if not any(numeric[i])]
    # Units repeat, so they count for less than names with a gap.
    at = max(wordy, key=lambda i: (2 * filled[i] > fullest, len({*rows[i]} - {''})), default=0)
    # A later header may have gained a column.
    at = next((i for i in wordy if 2 * len({*rows[i]} & {*rows[at]} - {''}) > filled[at]), at)
    wide = [i for i, row in enumerate(rows) if filled[i] and 2 * len(row) > fullest]
    # A capture that began before the board restarted has rows above its header.
    early = [i for i in wide if i < at and data and numeric[i] == numeric[data[-1]]]
    if wordy and 2 * filled[at] > fullest and (filled[at] >= fullest or not early):
        return at, early[0] if early[1:] else at + 1
    first, above = wide[0], rows[wide[0] - 1]
    if rows[first + 1 :] and _is_numbered(rows[first], rows[first + 1]):
        return first, first + 1
    is_misfit = first - 1 in wordy and re.match(r'[^#].*[,;\t]\s*\w', ','.join(above))
    return first - 1 if is_misfit else None, first


def _is_numbered(line: Sequence[str], below: Sequence[str]) -> bool:
    """Whether a line with numbers is a header: `time,0,1`, or pandas's `0,1` above fractions."""
    pairs = [pair for pair in zip(line, below) if pair[0] and cells.looks_numeric(pair[1])]
    counts = [name == str(n) and '.' in cell for n, (name, cell) in enumerate(pairs)]
    return any(cells.is_text(name) for name, _ in pairs) or (len(counts) > 1 and all(counts))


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
    return has_unit and not any(cells.holds_numbers(own) or _VALUE.match(own) for own in line)


def _numeric_share(lines: list[str], delimiter: str) -> int:
    """Score a delimiter by how much of the last lines, which are no titles, it makes numbers."""
    rows = [row for line in lines[-60:] if ''.join(row := _split(line, delimiter)).strip()]
    if not rows or Counter(map(len, rows)).most_common(1)[0][0] < 2:
        # A comma is the choice for a table of one column, where no delimiter splits anything.
        return -1
    numbers = [cell for row in rows for cell in row if cells.holds_numbers(cell)]
    if delimiter == ' ' and 2 * len(numbers) < sum(map(len, rows)):
        return -1  # Prose has spaces too.
    # By characters, so that splitting a name or a date at its spaces gains nothing.
    return sum(len(cell.strip()) + 1 for cell in numbers)
