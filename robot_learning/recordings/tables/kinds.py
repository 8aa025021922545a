"""Tells a column of numbers from one of text, by all of its cells."""

from collections import Counter
from dataclasses import replace

import numpy as np

from robot_learning import cells
from robot_learning.recordings.survey import MOST_CLASSES, Column
from robot_learning.recordings.tables.file import Lines, TableFile

_LASTING_ROWS = 10


class Kind:
    def __init__(self, file: TableFile, place: int) -> None:
        self._file, self._place = file, place
        self.numbers, self.words = Column(file.names[place]), Column(file.names[place], True)

    def add(self, lines: Lines) -> None:
        numbers = self._file.numbers(lines, self._place)[0]
        self.numbers.add_numbers(numbers)
        rest = lines.cells[self._place][np.isnan(numbers) & lines.filled(self._place)]
        self.words.add_texts(map(cells.label, rest.tolist()))

    @property
    def text(self) -> str:
        """An example of the column's text, or '' if that is only a flaw among numbers."""
        numbers, words = self.numbers, sorted(filter(cells.is_text, self.words.values))
        is_varied = len(words) > len(numbers.values) and 20 * self.words.count > numbers.count
        # Where the number never changes, words that last are all that the column tells.
        is_varied |= len(numbers.values) == 1 and self.words.count >= _LASTING_ROWS
        is_most = self.words.count > numbers.count
        is_most &= len(numbers.values) <= max(MOST_CLASSES, len(words))
        return words[0] if words and (is_varied or is_most) else ''

    @property
    def column(self) -> Column:
        numbers, words = self.numbers, self.words
        if not self.text and (numbers.count or not words.count):
            return numbers
        values = words.values | {cells.label(str(number)) for number in numbers.values}
        return replace(words, values=values, count=words.count + numbers.count)


def doubtful_kinds(file: TableFile) -> dict[int, Kind]:
    """Read to their end, in one pass, the columns that do not begin with numbers."""
    kinds = {i: Kind(file, i) for i in range(len(file.names)) if not file.begins_with_numbers(i)}
    for lines in file.chunks(kinds, (), Counter()):
        for kind in kinds.values():
            kind.add(lines)
    return kinds
