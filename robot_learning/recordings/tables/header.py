"""Finds the delimiter and the header of a table, from its first lines."""

import csv
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from itertools import accumulate, zip_longest
from pathlib import Path

from robot_learning import cells
from robot_learning.errors import RobotLearningError

_DELIMITERS = ',;\t| '


class Header:
    """`end` counts the lines above the first row. `columns` are the first cells under each name."""

    def __init__(self, path: Path, head: list[str], is_named: bool) -> None:
        if head and '\0' in head[0]:
            raise not_text(path)
        self.delimiter = max(_DELIMITERS, key=lambda mark: _numeric_share(head[-60:], mark))
        self._is_stamped = any(map(cells.MONITOR_STAMP.match, head[-2:]))
        by_end = split(list(map(self.plain, head)), self.delimiter)
        ends, rows = [0, *by_end], list(by_end.values())
        at, first = _names_and_first_row(path, rows)
        self.exists, self.line = at is not None, '' if at is None else head[ends[at + 1] - 1]
        names = [] if at is None else rows[at]
        self.units: dict[int, str] = {}
        if at is not None and at < first:
            if _is_units(*rows[first : first + 2]):
                self.units, first = dict(enumerate(rows[first])), first + 1
            above, below = rows[at - 1] if at else [], list(self.units.values())
            if len(set(names)) < len(names):
                names = _joined(above, names) or _joined(names, below) or names
        self.end = ends[first]
        widths = Counter(len(row) for row in rows[first:] if any(row))
        # numpy and many loggers write the header as a comment.
        if names[:1] == ['#'] and self.delimiter == ' ' and len(names) not in widths:
            names = names[1:]
        self.names = [' '.join(name.split()).removeprefix('# ') for name in names]
        if self.names and self._is_stamped:
            self.names[0] = 'time'
        columns = list(zip_longest(*rows[first:], fillvalue=''))
        if names and widths and all(any(row[len(names) :]) for row in rows[first:] if any(row)):
            if not is_named:
                raise RobotLearningError(
                    f'{path} has no rows that fit under its header. Name each column there or with '
                    '--columns, and check that decimal commas are not also separated by commas.'
                )
            self.names = []
        if not self.names:
            self.names = [f'column{i + 1}' for i in range(widths.most_common(1)[0][0])]
        self.columns = (columns + [()] * len(self.names))[: len(self.names)]

    def plain(self, text: str) -> str:
        """Remove the zeros that a power cut leaves, and the marks that open and close a line."""
        text = text.replace(' -> ', self.delimiter) if self._is_stamped else text
        text = text.replace('\0', ' ')
        return text if self.delimiter == ';' else text.replace(';\n', '\n').removesuffix(';')

    def words_of(self, line: str) -> list[str]:
        words = (cell.strip('\ufeff#" \t\n') for cell in self.plain(line).split(self.delimiter))
        return [word.casefold() for word in words if word]


def not_text(path: Path, place: str = '') -> RobotLearningError:
    return RobotLearningError(
        f'{path} is neither a bag nor UTF-8 text{place}. Save the table as "CSV UTF-8", or convert '
        'it with iconv. Other formats go by their suffix: .gz, .xlsx, .parquet, .mat or .npz.'
    )


def split(lines: list[str], delimiter: str) -> dict[int, list[str]]:
    """Return the rows, which may be ragged, each by the number of lines up to its end."""
    rows, reader = {}, csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    with suppress(csv.Error):  # A quote that is never closed is reported when the rows are read.
        for row in reader:
            rows[reader.line_num] = row
    return rows


def _names_and_first_row(path: Path, rows: list[list[str]]) -> tuple[int | None, int]:
    """The names are the first of the fullest lines of words, which passes over titles and notes."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    if not any(filled):
        raise RobotLearningError(f'{path} is empty. Record or export it again.')
    numeric = [tuple(map(cells.looks_numeric, row)) for row in rows]
    data = [i for i, own in enumerate(numeric) if any(own)]
    fullest = max((filled[i] for i in data), default=0)
    wordy = [i for i in range(data[-1] if data else len(rows)) if not any(numeric[i])]
    at = max(wordy, key=lambda i: filled[i], default=0)
    wide = [i for i, row in enumerate(rows) if filled[i] and 2 * len(row) > fullest]
    # A capture that began before the board restarted has rows above its header.
    early = [i for i in wide if i < at and numeric[i] == numeric[data[-1]]]
    if wordy and 2 * filled[at] > fullest and (filled[at] >= fullest or not early):
        return at, early[0] if early else at + 1
    first = wide[0]
    # Some names may be numbers, as in `time,0,1`. Then a word stands above a number.
    below = numeric[first + 1] if rows[first + 1 :] else ()
    if any(cells.is_text(name) and over for name, over in zip(rows[first], below)):
        return first, first + 1
    is_short_header = first - 1 in wordy and filled[first - 1] > 1 and rows[first - 1][0][:1] != '#'
    return first - 1 if is_short_header else None, first


def _joined(groups: Sequence[str], parts: Sequence[str]) -> list[str]:
    """Return the names of a header in two rows, if each is then its own.

    >>> _joined(['', 'accel', '', 'gyro'], ['t', 'x', 'y', 'x'])
    ['t', 'accel.x', 'accel.y', 'gyro.x']
    """
    pairs = zip(accumulate(groups, lambda left, own: own or left), parts)
    names = ['.'.join(dict.fromkeys(filter(None, map(str.strip, pair)))) for pair in pairs]
    return names if len(set(names)) == len(parts) == len(groups) else []


def _is_units(line: Sequence[str] = (), below: Sequence[str] = ()) -> bool:
    """Whether the line under a header gives units: it has words where the next has numbers."""
    over_numbers = [cell for cell, under in zip(line, below) if cells.looks_numeric(under)]
    has_unit = any(cells.is_text(cell) or cell.strip() == '-' for cell in over_numbers)
    return has_unit and not any(cells.looks_numeric(cell.replace(':', '')) for cell in line)


def _numeric_share(lines: list[str], delimiter: str) -> float:
    """Score a delimiter by how many of the cells that it makes are numbers."""
    rows = [row for row in split(lines, delimiter).values() if ''.join(row).strip()]
    if not rows or Counter(map(len, rows)).most_common(1)[0][0] < 2:
        # A comma is the choice for a table of one column, where no delimiter splits anything.
        return -1.0
    numbers = [cell for row in rows for cell in row if cells.looks_numeric(cell)]
    if delimiter == ' ' and 2 * len(numbers) < sum(map(len, rows)):
        return -1.0  # Prose has spaces too.
    # By characters, so that splitting a name or a date at its spaces gains nothing.
    return sum(len(cell.strip()) + 1 for cell in numbers) / sum(map(len, lines))
