"""Matches selectors to the columns of a table, and reads their cells."""

import math
import re
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from functools import lru_cache
from operator import itemgetter
from typing import cast

from robot_learning import limits
from robot_learning.component import matches
from robot_learning.errors import RobotLearningError, suggest
from robot_learning.recordings.tables import cells
from robot_learning.recordings.tables.clocks import find_clock
from robot_learning.recordings.tables.file import TableFile
from robot_learning.recordings.tables.times import RowTimes
from robot_learning.stream.wiring import OwnRow, Partial, Wiring

Values = tuple[float, ...] | Partial
RowReader = Callable[[list[str]], Values | None]


class TableColumns:
    """The columns of a file, by their position."""

    def __init__(self, file: TableFile, wiring: Wiring) -> None:
        self.file = file
        spelled = [*wiring.selectors, wiring.time_column, *wiring.known_columns]
        self.names = [_as_spelled(name, spelled) for name in file.names]
        # PlotJuggler gives each message a line, and leaves the other topics' cells empty.
        self.sparse = '__time' in self.names
        self._hidden: set[int] = set()
        chosen = None
        if wiring.time_column:
            chosen = next(iter(self.find(wiring.time_column)), None)
            if chosen is None:
                raise RobotLearningError(self.absence(wiring.time_column, 'time_column'))
        self.times = RowTimes(file, find_clock(file, chosen, wiring), wiring.row_rate, self.sparse)
        # Globs pass over the time, unless a saved model was taught on it.
        taught = set(wiring.known_columns) - set(wiring.selectors)
        self._hidden = {i for i in self.times.columns if self.names[i] not in taught}
        self._hidden |= {i for selector in wiring.unread for i in self.find(selector)}

    def find(self, selector: str, reserved: Collection[int | None] = ()) -> list[int]:
        """Return the column of that name, or else those that match it as a glob."""
        name = ' '.join(selector.split())
        found = [i for i, known in enumerate(self.names) if known == name]
        found = found or [
            i
            for i, known in enumerate(self.names)
            if known and i not in self._hidden and i not in reserved and matches(known, name)
        ]
        limits.require_within(
            len(found), limits.COLUMNS, f'Columns of {selector!r}', 'Select fewer columns.'
        )
        if len({self.names[i] for i in found}) < len(found):
            twice = next(self.names[i] for i in found if self.names.count(self.names[i]) > 1)
            raise RobotLearningError(
                f'{self.file.path} has more than one column named {twice!r}. Rename all but one.'
            )
        return found

    def numeric(
        self, selector: str, reserved: Collection[int | None], warn: Callable[[str], None]
    ) -> list[int]:
        """Like `find`, but leave out the columns of text, and refuse if that leaves none."""
        found = self.find(selector, reserved)
        texts = {i: text for i in found if (text := self.text_in(i))}
        for i, text in texts.items():
            cause = f'Column {self.names[i]!r} holds text, such as {text[:40]!r}'
            if len(texts) == len(found):
                raise RobotLearningError(f'{cause}. Select numbers, written without units.')
            warn(f'{cause}, so {selector!r} leaves it out.')
        return [i for i in found if i not in texts]

    def text_in(self, column: int) -> str:
        """Return an example of a column's text, or '' if most of its first cells are numbers."""
        filled = [cell for row in self.file.sample if (cell := row[column].strip())]
        texts = list(filter(cells.is_text, filled))
        return texts[0] if 2 * len(texts) > len(filled) else ''

    def absence(self, selector: str, setting: str) -> str:
        hint = suggest(selector, filter(None, self.names))
        return f'{self.file.path} has no column {selector!r} for {setting}. {hint}'

    def filled_together(self, columns: Sequence[int]) -> list[int]:
        """Return those of the columns of a sparse export that share the first one's topic.

        Names do not tell where the topic ends and the field begins, but the empty cells do.
        """
        together, lines = list(columns), 0
        for row in self.file.rows() if len(columns) > 1 else ():
            if row[columns[0]]:
                together = [i for i in together if row[i]]
                lines += 1
                if lines == 200:
                    break
        return together

    def always_filled(self, columns: Sequence[int]) -> bool:
        return all(row[i].strip() for row in self.file.sample for i in columns)

    def number_reader(
        self, columns: Sequence[int], warn: Callable[[str], None], *, hold: bool, leading: int = 0
    ) -> RowReader:
        """Return a function that gives a row's numbers, or None if all their cells are empty.

        An empty cell among others is None in a Partial with `hold`, and otherwise NaN. The first
        `leading` columns never hold, and alone decide whether the row is empty.
        """
        first = columns[0]
        take = itemgetter(*columns) if len(columns) > 1 else itemgetter(slice(first, first + 1))
        plain = cells.plain_reader(self.file.mark)
        told: set[int] = set()

        def careful(cell: str, column: int) -> float | None:
            with suppress(ValueError):
                return plain(cell)
            try:
                return self.file.number(cell, column)
            except ValueError:
                if column not in told:
                    told.add(column)
                    warn(
                        f'{self.file.path}, line {self.file.line}: {cell[:40]!r} in column '
                        f'{self.names[column]!r} is not a number. Such cells count as missing.'
                    )
                return math.nan

        def read(row: list[str]) -> Values | None:
            texts = take(row)
            try:
                return tuple(map(plain, texts))
            except ValueError:
                if not ''.join(texts[: leading or None]).strip():
                    return None
            values = [careful(cell, i) if cell else None for cell, i in zip(texts, columns)]
            unheld = leading if hold else len(values)
            values[:unheld] = [math.nan if value is None else value for value in values[:unheld]]
            return Partial(values) if None in values else cast(Values, tuple(values))

        return read

    def label_reader(self, column: int, warn: Callable[[str], None]) -> Callable[[str], str]:
        """Return the function that gives a cell's class."""

        @lru_cache(maxsize=1024)
        def read(cell: str) -> str:
            if cells.ESCAPED_BYTE.search(cell):
                warn(
                    f'{self.file.path} is not UTF-8, so some classes in {self.names[column]!r} are '
                    'spelled with escapes. Save the table as "CSV UTF-8".'
                )
            # In a sparse export a label is a message on its topic, and holds until the next.
            return cells.label(cell) if self.sparse else OwnRow(cells.label(cell))

        return read


def _as_spelled(name: str, spellings: Sequence[str]) -> str:
    """Return the user's spelling of a name in which some bytes are not UTF-8."""
    parts = cells.ESCAPED_BYTE.split(name)
    if len(parts) == 1:
        return name
    pattern = re.compile(r'[^\0-\x7f]'.join(map(re.escape, parts)))
    return next(filter(pattern.fullmatch, spellings), name)
