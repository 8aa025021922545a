"""Finds the delimiter and the header of a table, from its first lines."""

import csv
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from robot_learning.errors import RobotLearningError
from robot_learning.recordings.tables import cells

_DELIMITERS = ',;\t| '


class Header:
    """`end` counts the lines down to the first row: titles, the names and any units."""

    def __init__(self, path: Path, head: list[str]) -> None:
        self.delimiter = max(_DELIMITERS, key=lambda delimiter: _numeric_share(head, delimiter))
        by_end = split(head, self.delimiter)
        ends, rows = list(by_end), list(by_end.values())
        last = _find_names(path, rows)
        names, self.text = rows[last], head[ends[last] - 1].strip()
        self.units: dict[int, str] = {}
        if _is_units(*rows[last + 1 : last + 3]):
            last += 1
            self.units = dict(enumerate(rows[last]))
        self.end = ends[last]
        # numpy and many loggers write the header as a comment.
        widths = set(map(len, rows[last + 1 :]))
        if names[0] == '#' and self.delimiter == ' ' and len(names) not in widths:
            names = names[1:]
        self.names = [' '.join(name.split()) for name in names]
        self.names[0] = self.names[0].removeprefix('# ')


def split(lines: list[str], delimiter: str) -> dict[int, list[str]]:
    """Return the rows, which may be ragged, each by the number of lines up to its end."""
    rows, reader = {}, csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    with suppress(csv.Error):  # A quote that is never closed is reported when the rows are read.
        for row in reader:
            rows[reader.line_num] = row
    return rows


def _find_names(path: Path, rows: list[list[str]]) -> int:
    """Return the first of the fullest lines of names, which passes over titles and notes."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    numeric = [sum(map(cells.looks_numeric, row)) for row in rows]
    if not any(filled):
        raise RobotLearningError(f'{path} is empty. Record or export it again.')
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
        f'{path} has no header that names each column. Add one as the first line. If it '
        'has one, check that numbers with decimal commas are not also separated by commas.'
    )


def _is_units(line: Sequence[str] = (), below: Sequence[str] = ()) -> bool:
    """Whether the line under a header gives units: it has words where the next has numbers."""
    over_numbers = [cell for cell, under in zip(line, below) if cells.looks_numeric(under)]
    has_unit = any(cells.is_text(cell) or cell.strip() == '-' for cell in over_numbers)
    return has_unit and not any(map(cells.looks_numeric, line))


def _numeric_share(lines: list[str], delimiter: str) -> float:
    """Score a delimiter by how many of the cells that it makes are numbers."""
    rows = [row for row in split(lines[:60], delimiter).values() if ''.join(row).strip()]
    if not rows or Counter(map(len, rows)).most_common(1)[0][0] < 2:
        # A comma is the choice for a table of one column, where no delimiter splits anything.
        return 0.0
    numbers = [cell for row in rows for cell in row if cells.looks_numeric(cell)]
    if delimiter == ' ' and 2 * len(numbers) < sum(map(len, rows)):
        return 0.0  # Prose has spaces too.
    # By characters, so that splitting a name or a date at its spaces gains nothing.
    return sum(len(cell.strip()) + 1 for cell in numbers) / sum(map(len, lines[:60]))
