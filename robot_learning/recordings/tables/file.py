"""Finds the delimiter and the header of a CSV or TSV file, and streams the lines below it."""

import csv
import io
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path

from robot_learning import limits
from robot_learning.errors import RobotLearningError
from robot_learning.recordings.tables import cells

_DELIMITERS = ',;\t| '
_SAMPLE_LINES = 200
_SAMPLE_CHARACTERS = 200_000
_PROGRESS_LINES = 2048

WRONG_WIDTH = 'line with more cells than the header'
REPEATED_HEADER = 'repeated header'


class TableFile:
    """`names` are the header's cells, and `sample` is the first rows, to judge the columns by."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.line = 0
        head, size = [], 0
        for line in islice(self._lines(lambda done: None), _SAMPLE_LINES):
            head.append(line)
            size += len(line)
            if size > _SAMPLE_CHARACTERS and len(head) > 3:
                break
        if head and '\0' in head[0]:
            raise RobotLearningError(
                f'{path} is neither a bag nor UTF-8 text. Save the table as "CSV UTF-8".'
            )
        self._delimiter = max(_DELIMITERS, key=lambda delimiter: _numeric_share(head, delimiter))
        rows = _split(head, self._delimiter)
        self._above = self._find_header(rows) + 1
        self._header = rows[self._above - 1]
        self.units: dict[int, str] = {}
        if _is_units(*rows[self._above : self._above + 2]):
            self.units = dict(enumerate(rows[self._above]))
            self._above += 1
        # numpy and many loggers write the header as a comment.
        widths = set(map(len, rows[self._above :]))
        if self._header[0] == '#' and self._delimiter == ' ' and len(self._header) not in widths:
            self._header = self._header[1:]
        self.names = [' '.join(name.split()) for name in self._header]
        self.names[0] = self.names[0].removeprefix('# ')
        self.sample = list(islice(self.rows(), max(len(head), 1)))
        if not self.sample:
            raise RobotLearningError(
                f'{path} has no rows that fit under its header. Check that the header names every '
                'column, and that numbers with decimal commas are not also separated by commas.'
                if any(map(any, rows[self._above :]))
                else f'{path} has a header but no rows. Record or export it again.'
            )
        self.mark = cells.decimal_mark(cell for row in self.sample for cell in row)

    def rows(
        self,
        skip: Callable[[str], None] = lambda reason: None,
        progress: Callable[[float], None] = lambda done: None,
    ) -> Iterator[list[str]]:
        """Yield each row that is not blank, as wide as the header. `line` is its line number."""
        reader = csv.reader(self._lines(progress), delimiter=self._delimiter, skipinitialspace=True)
        header = self._header
        width = len(header)
        try:
            for row in islice(reader, self._above, None):
                self.line = reader.line_num
                if len(row) != width:
                    if row and row[-1].count('\n') > 1:
                        raise csv.Error('a quote is never closed')
                    if row and row[0].startswith('#'):
                        continue
                    if ''.join(row[width:]).strip():
                        skip(WRONG_WIDTH)
                        continue
                    row = row[:width] + [''] * (width - len(row))
                if row == header:
                    skip(REPEATED_HEADER)
                elif row[0].strip() or ''.join(row).strip():
                    yield row
        except csv.Error as error:
            raise RobotLearningError(
                f'{self.path} cannot be read as a table by line {reader.line_num}: {error}. '
                'Look for a stray quote at or above that line.'
            ) from error

    def number(self, cell: str, column: int) -> float | None:
        """Read a cell as `cells.number` does, and refuse one that could mean two things."""
        try:
            return cells.number(cell, self.mark)
        except cells.AmbiguousNumberError:
            raise RobotLearningError(
                f'{self.path}, column {self.names[column]!r}: the comma in {cell!r} may mark '
                'decimals or thousands. Save the table with decimal points and no thousands marks.'
            ) from None

    def _lines(self, progress: Callable[[float], None]) -> Iterator[str]:
        longest = limits.TABLE_LINE_CHARACTERS
        size = max(self.path.stat().st_size, 1)
        # Escapes keep apart the names and labels that differ only in bytes of another encoding.
        with (
            self.path.open('rb') as raw,
            io.TextIOWrapper(raw, 'utf-8-sig', errors='backslashreplace') as file,
        ):
            for count, line in enumerate(iter(partial(file.readline, longest + 1), ''), start=1):
                if len(line) > longest:
                    raise RobotLearningError(
                        f'Line {count} of {self.path} is over the limit of {longest:,} '
                        'characters. Check that the file is a table.'
                    )
                if not count % _PROGRESS_LINES:
                    progress(min(raw.tell() / size, 1.0))
                yield line

    def _find_header(self, rows: list[list[str]]) -> int:
        """Return the first of the fullest lines of names, which passes over titles and notes."""
        filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
        numeric = [sum(map(cells.looks_numeric, row)) for row in rows]
        if not any(filled):
            raise RobotLearningError(f'{self.path} is empty. Record or export it again.')
        fullest = max((n for n, numbers in zip(filled, numeric) if numbers), default=0)
        last_data = max((i for i, numbers in enumerate(numeric) if numbers), default=len(rows))
        wordy = [i for i in range(last_data) if not numeric[i] and 2 * filled[i] > fullest]
        if wordy:
            return max(wordy, key=lambda i: filled[i])
        # Some names may be numbers, as in `time,0,1`. Then a word stands above a number.
        first = next(i for i, row in enumerate(rows) if filled[i] and 2 * len(row) > fullest)
        for name, below in zip(rows[first], rows[first + 1] if rows[first + 1 :] else ()):
            if name.strip() and not cells.looks_numeric(name) and cells.looks_numeric(below):
                return first
        raise RobotLearningError(
            f'{self.path} has no header that names each column. Add one as the first line. If it '
            'has one, check that numbers with decimal commas are not also separated by commas.'
        )


def _is_units(line: Sequence[str] = (), below: Sequence[str] = ()) -> bool:
    """Whether the line under a header gives units: it has words where the next has numbers."""
    over_numbers = [cell for cell, under in zip(line, below) if cells.looks_numeric(under)]
    has_unit = any(cells.is_text(cell) or cell.strip() == '-' for cell in over_numbers)
    return has_unit and not any(map(cells.looks_numeric, line))


def _split(lines: list[str], delimiter: str) -> list[list[str]]:
    rows: list[list[str]] = []
    with suppress(csv.Error):  # `rows` meets the same error, and reports it.
        rows.extend(csv.reader(lines, delimiter=delimiter, skipinitialspace=True))
    return rows


def _numeric_share(lines: list[str], delimiter: str) -> float:
    """Score a delimiter by how many of the cells that it makes are numbers."""
    rows = [row for row in _split(lines[:60], delimiter) if ''.join(row).strip()]
    if not rows or Counter(map(len, rows)).most_common(1)[0][0] < 2:
        # A comma is the choice for a table of one column, where no delimiter splits anything.
        return 0.0
    numbers = [cell for row in rows for cell in row if cells.looks_numeric(cell)]
    if delimiter == ' ' and 2 * len(numbers) < sum(map(len, rows)):
        return 0.0  # Prose has spaces too.
    # By characters, so that splitting a name or a date at its spaces gains nothing.
    return sum(len(cell.strip()) + 1 for cell in numbers) / sum(map(len, lines[:60]))
