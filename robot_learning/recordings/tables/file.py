"""A table's file, whatever its format: the names of its columns, and their cells by the chunk."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from robot_learning import cells
from robot_learning.errors import RobotLearningError
from robot_learning.stream.blocks import BLOCK_ROWS

SAMPLE_LINES = 200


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


class TableFile(ABC):
    """A column with an empty name is not read. `sample` has each column's first cells, as texts."""

    has_header = may_be_cut = True
    # The fraction of the file that the latest reading has passed.
    done = 0.0

    def __init__(self, path: Path) -> None:
        self.path, self.mark = path, ''
        self.units: dict[int, str] = {}
        # What the file holds beside its columns, each with the reason that it is none.
        self.left_out: dict[str, str] = {}

    def _name(self, own: list[str], given: Sequence[str]) -> None:
        """Name the columns by position, unless the file has one of the given names elsewhere."""
        self.names, reason = own, 'has no name'
        places = {name.casefold(): i for i, name in enumerate(own) if name}
        places.update({name: i for i, name in enumerate(own) if name})
        if given and all(
            places.get(name, places.get(name.casefold(), i)) == i for i, name in enumerate(given)
        ):
            if len(given) > len(own):
                raise RobotLearningError(
                    f'{self.path} has {len(own)} columns, and --columns (options.columns) names '
                    f'{len(given)}. Give at most one name for each, in their order.'
                )
            self.names, reason = [*given] + [''] * (len(own) - len(given)), 'not named by --columns'
        self.first = self.first_lines(range(len(own)), SAMPLE_LINES)
        self.sample = list(map(self.first.texts, range(len(own))))
        self.mark = cells.decimal_mark(cell for column in self.sample for cell in column)
        for i, name in enumerate(self.names):
            if not name and (own[i] or any(self.sample[i])):
                self.left_out[own[i] or f'column{i + 1}'] = reason

    @abstractmethod
    def _chunks(
        self, numbers: Collection[int], texts: Collection[int], skipped: Counter[str], size: int
    ) -> Iterator[Lines]: ...

    def chunks(
        self, numbers: Collection[int], texts: Collection[int], skipped: Counter[str]
    ) -> Iterator[Lines]:
        """Yield those columns of the lines that are rows. `texts` stay as they are written."""
        return filter(len, self._chunks(numbers, texts, skipped, BLOCK_ROWS))

    def first_lines(self, columns: Collection[int], most: int) -> Lines:
        for lines in filter(len, self._chunks((), columns, Counter(), most)):
            return lines
        raise RobotLearningError(
            f'{self.path} has a header but no rows. Record or export it again.'
        )

    def title(self, column: int) -> str:
        """Return a column's name, followed by what the row of units says of it."""
        return f'{self.names[column]} ({self.units.get(column, "")})'.removesuffix(' ()')

    def begins_with_numbers(self, column: int) -> bool:
        filled = list(filter(None, self.sample[column]))
        return 2 * sum(map(cells.looks_numeric, filled)) > len(filled)

    def numbers(self, lines: Lines, column: int) -> tuple[np.ndarray, str]:
        """Return a column's numbers, with NaN for what is none, and where it first has text."""
        own = lines.cells[column]
        if own.dtype != object:
            return own.astype(float), ''
        read, trouble = {}, ''
        for cell in dict.fromkeys(own.tolist()):
            try:
                read[cell] = cells.number(cell, self.mark) if isinstance(cell, str) else cell
            except RobotLearningError as error:
                raise RobotLearningError(f'{self.path}, {self.names[column]!r}: {error}') from None
            except ValueError:
                trouble = trouble or f'line {lines.numbers[own == cell][0]}: {cell[:40]!r}'
        return np.array(list(map(read.get, own.tolist())), dtype=float), trouble
