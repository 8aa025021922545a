"""Matches selectors to the columns of a table, and reads their cells."""

import math
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from itertools import count
from operator import itemgetter

from robot_learning import limits
from robot_learning.component import matches
from robot_learning.errors import RobotLearningError, suggest
from robot_learning.recordings.tables import cells
from robot_learning.recordings.tables.file import TableFile
from robot_learning.recordings.tables.times import Clock, clock_for, obvious_time_column
from robot_learning.stream.wiring import Partial

Values = tuple[float, ...] | Partial
RowReader = Callable[[list[str]], Values | None]

NO_TIME = 'line without a time'


class TableColumns:
    """The columns of a file, by their position."""

    def __init__(self, file: TableFile, time_column: str) -> None:
        self.file = file
        self.names = file.names
        # PlotJuggler gives each message a line, and leaves the other topics' cells empty.
        self.sparse = '__time' in self.names
        self.time = obvious_time_column(self.names)
        if time_column:
            self.time = next(iter(self.find(time_column)), None)
            if self.time is None:
                raise RobotLearningError(self.absence(time_column, 'time_column'))
        self.clock: Clock | None = None
        if self.time is not None:
            examples = [row[self.time] for row in file.sample]
            try:
                self.clock = clock_for(self.names[self.time], examples, file.mark)
            except cells.AmbiguousNumberError:
                raise self.ambiguity(examples[0], self.time) from None

    def find(self, selector: str, reserved: Collection[int | None] = ()) -> list[int]:
        """Return the column of that name, or else those that match it as a glob."""
        name = ' '.join(selector.split())
        found = [i for i, known in enumerate(self.names) if known == name]
        found = found or [
            i
            for i, known in enumerate(self.names)
            if known and i != self.time and i not in reserved and matches(known, name)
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

    def ambiguity(self, cell: str, column: int) -> RobotLearningError:
        return RobotLearningError(
            f'{self.file.path}, column {self.names[column]!r}: the comma in {cell!r} may mark '
            'decimals or thousands. Save the table with decimal points and no thousands marks.'
        )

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

    def timed_rows(
        self,
        warn: Callable[[str], None],
        skip: Callable[[str], None],
        progress: Callable[[float], None] = lambda done: None,
    ) -> Iterator[tuple[float, list[str]]]:
        """Yield each row after its time, or after its number if the table has no time."""
        rows = self.file.rows(skip, progress)
        if self.time is None or self.clock is None:
            yield from zip(count(0.0), rows)
            return
        told = False
        for row in rows:
            cell = row[self.time]
            try:
                time = self.clock(cell)
            except cells.AmbiguousNumberError:
                raise self.ambiguity(cell, self.time) from None
            except ValueError:
                skip(NO_TIME)
                if not told:
                    told = True
                    warn(
                        f'{self.file.path}, line {self.file.line}: {cell[:40]!r} is not a time. '
                        'Such lines are skipped.'
                    )
                continue
            yield time, row

    def reader(
        self, columns: Sequence[int], *, hold: bool, warn: Callable[[str], None]
    ) -> RowReader:
        """Return a function that gives a row's numbers, or None if all their cells are empty.

        An empty cell among others is None in a Partial with `hold`, and otherwise NaN.
        """
        first = columns[0]
        take = itemgetter(*columns) if len(columns) > 1 else itemgetter(slice(first, first + 1))
        mark = self.file.mark
        plain = (
            float if mark != ',' else lambda cell: float(cell.replace('.', '!').replace(',', '.'))
        )
        told: set[int] = set()

        def careful(cell: str, column: int) -> float | None:
            with suppress(ValueError):
                return plain(cell)
            try:
                return cells.number(cell, mark)
            except cells.AmbiguousNumberError:
                raise self.ambiguity(cell, column) from None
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
                if not ''.join(texts).strip():
                    return None
            values = [careful(cell, i) if cell else None for cell, i in zip(texts, columns)]
            if hold and None in values:
                return Partial(values)
            return tuple(math.nan if value is None else value for value in values)

        return read
