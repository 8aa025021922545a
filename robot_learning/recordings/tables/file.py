"""Reads a CSV or TSV file by the chunk. pandas splits the cells and reads the plain numbers."""

import io
import math
import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from robot_learning import limits
from robot_learning.errors import RobotLearningError
from robot_learning.recordings.tables import cells
from robot_learning.recordings.tables.header import Header, split
from robot_learning.stream.blocks import BLOCK_ROWS

_SAMPLE_LINES = 200
# A chunk of longer lines than this has fewer of them.
_USUAL_LINE_CHARACTERS = 1000
# This many cells beyond the header's are looked at. pandas tells nothing of the lines it drops.
_SPARE_CELLS = 3

WRONG_WIDTH = 'line with more cells than the header'
REPEATED_HEADER = 'repeated header'


@dataclass(frozen=True)
class Lines:
    """Some lines' numbers, and their cells by column. A cell is a number, a text or, empty, NaN."""

    numbers: np.ndarray
    cells: dict[int, np.ndarray]

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, which: slice | np.ndarray) -> 'Lines':
        return Lines(self.numbers[which], {i: own[which] for i, own in self.cells.items()})

    def __add__(self, later: 'Lines') -> 'Lines':
        joined = {i: np.append(own, later.cells[i]) for i, own in self.cells.items()}
        return Lines(np.append(self.numbers, later.numbers), joined)

    def filled(self, column: int) -> np.ndarray:
        return self.cells[column] == self.cells[column]

    def texts(self, column: int) -> list[str]:
        return [str(cell) if cell == cell else '' for cell in self.cells[column].tolist()]


class TableFile:
    """The columns are judged by the `first` rows, whose texts are in `sample`, by column."""

    def __init__(self, path: Path) -> None:
        self.path = path
        # The fraction of the file that the latest reading has passed.
        self.done = 0.0
        head = next(self._text(_SAMPLE_LINES), [])
        if head and '\0' in head[0]:
            raise self._not_text()
        self._header = header = Header(path, head)
        self.names, self.units, self.mark = header.names, header.units, ''
        everything = range(len(self.names))
        self.first = first = self.first_lines(everything, _SAMPLE_LINES)
        if not len(first):
            raise RobotLearningError(
                f'{path} has no rows that fit under its header. Check that the header names every '
                'column, and that numbers with decimal commas are not also separated by commas.'
                if ''.join(head[header.end :]).strip(f'{header.delimiter} \n')
                else f'{path} has a header but no rows. Record or export it again.'
            )
        self.sample = list(map(first.texts, everything))
        self.mark = cells.decimal_mark(cell for column in self.sample for cell in column)

    def first_lines(self, columns: Collection[int], most: int) -> Lines:
        """Return the first rows, as texts."""
        chunks = self.chunks((), columns, Counter(), most + self._header.end)
        return next(filter(len, chunks), Lines(np.empty(0), {}))

    def chunks(
        self,
        numbers: Collection[int],
        texts: Collection[int],
        skipped: Counter[str],
        size: int = 0,
    ) -> Iterator[Lines]:
        """Yield those columns of the lines that are rows. `texts` stay as they are written."""
        header, count = self._header, 0
        is_blank = re.compile(rf'(?:[{header.delimiter}\s\0]|"")*').fullmatch
        for lines in self._text(size or BLOCK_ROWS):
            kept = {}
            for number, line in enumerate(lines, count + 1):
                if number <= header.end or is_blank(line) or self._is_comment(line):
                    continue
                if line.strip().lstrip('\ufeff') == header.text:
                    skipped[REPEATED_HEADER] += 1
                else:
                    kept[number] = line
            count += len(lines)
            if kept:
                yield self._parse(kept, numbers, texts, skipped)

    def _is_comment(self, line: str) -> bool:
        return line[0] == '#' and line.count(self._header.delimiter) != len(self.names) - 1

    def _parse(
        self,
        lines: dict[int, str],
        numbers: Collection[int],
        texts: Collection[int],
        skipped: Counter[str],
    ) -> Lines:
        import pandas

        delimiter, width = self._header.delimiter, len(self.names)
        spare = range(width, width + _SPARE_CELLS)
        names = delimiter.join(map(str, range(spare.stop)))
        # A power cut leaves zeros, at which pandas would end the cell.
        text = f'{names}\n{"".join(lines.values())}'.replace('\0', ' ')
        try:
            frame = pandas.read_csv(
                io.BytesIO(text.encode()),
                sep=delimiter,
                decimal=self.mark or '.',
                usecols=[*{*numbers, *texts}, *spare],
                dtype={str(column): object for column in texts},
                index_col=False,
                skipinitialspace=True,
                keep_default_na=False,
                na_values=[''],
                low_memory=False,
            )
        except pandas.errors.ParserError:
            odd = (number for number, line in lines.items() if line.count('"') % 2)
            raise self._stray_quote(next(odd, max(lines))) from None
        read = Lines(
            np.array(list(lines) if len(frame) == len(lines) else self._row_ends(lines)),
            {int(name): column.to_numpy() for name, column in frame.items()},
        )
        too_wide = np.any([read.filled(column) for column in spare], axis=0)
        if too_wide.any():
            skipped[WRONG_WIDTH] += int(too_wide.sum())
            return read[~too_wide]
        return read

    def _row_ends(self, lines: dict[int, str]) -> list[int]:
        """Number the rows of lines in which some quoted cells go on over line ends."""
        numbers, rows = list(lines), split(list(lines.values()), self._header.delimiter)
        for end, row in rows.items():
            if len(row) != len(self.names) and ''.join(row).count('\n') > 1:
                raise self._stray_quote(numbers[end - 1])
        if (end := max(rows, default=0)) < len(numbers):
            raise self._stray_quote(numbers[end])
        return [numbers[end - 1] for end in rows]

    def numbers(self, lines: Lines, column: int) -> tuple[np.ndarray, str]:
        """Return a column's numbers, with NaN for what is none, and where it first has text."""
        own = lines.cells[column]
        if own.dtype != object:
            return own.astype(float), ''
        read, trouble = {}, ''
        for cell in dict.fromkeys(own.tolist()):
            try:
                read[cell] = cells.number(cell, self.mark) if isinstance(cell, str) else cell
            except cells.AmbiguousNumberError:
                raise RobotLearningError(
                    f'{self.path}, column {self.names[column]!r}: the comma in {cell!r} may mark '
                    'decimals or thousands. Save the table with decimal points and no thousands '
                    'marks.'
                ) from None
            except ValueError:
                read[cell] = math.nan
                trouble = trouble or f'line {lines.numbers[own == cell][0]}: {cell[:40]!r}'
        return np.array(list(map(read.get, own.tolist())), dtype=float), trouble

    def _text(self, size: int) -> Iterator[list[str]]:
        """Yield about that many lines at a time. A cell in quotes is not parted."""
        longest, total = limits.TABLE_LINE_CHARACTERS, max(self.path.stat().st_size, 1)
        lines: list[str] = []
        characters = quotes = 0
        try:
            with self.path.open('rb') as raw, io.TextIOWrapper(raw, 'utf-8-sig') as file:
                for count, line in enumerate(iter(partial(file.readline, longest + 1), ''), 1):
                    if len(line) > longest:
                        raise RobotLearningError(
                            f'Line {count} of {self.path} is over the limit of {longest:,} '
                            'characters. Check that the file is a table.'
                        )
                    lines.append(line)
                    characters += len(line)
                    if '"' in line:
                        quotes += line.count('"')
                    is_large = characters > size * _USUAL_LINE_CHARACTERS and len(lines) > 3
                    if is_large or (len(lines) >= size and not quotes % 2):
                        self.done = min(raw.tell() / total, 1.0)
                        yield lines
                        lines, characters, quotes = [], 0, 0
        except UnicodeDecodeError as error:
            around = error.object[max(error.start - 20, 0) : error.end + 20]
            raise self._not_text(f', at {around.decode(errors="replace")!r}') from None
        self.done = 1.0
        if lines:
            yield lines

    def _not_text(self, place: str = '') -> RobotLearningError:
        return RobotLearningError(
            f'{self.path} is neither a bag nor UTF-8 text{place}. Save the table as "CSV UTF-8", '
            'or convert it with iconv.'
        )

    def _stray_quote(self, line: int) -> RobotLearningError:
        return RobotLearningError(
            f'{self.path} cannot be read as a table by line {line}: a quote is never closed. '
            'Look for a stray quote at or above that line.'
        )
