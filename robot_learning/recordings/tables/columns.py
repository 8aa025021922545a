"""Matches selectors to the columns of a table."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence

from robot_learning import limits
from robot_learning.component import matches
from robot_learning.errors import RobotLearningError, suggest
from robot_learning.recordings.tables import cells
from robot_learning.recordings.tables.clocks import TableClock
from robot_learning.recordings.tables.file import TableFile
from robot_learning.recordings.tables.times import RowTimes
from robot_learning.stream.wiring import Wiring

_JUDGED_MESSAGES = 200


class TableColumns:
    """The columns of a file, by their position."""

    def __init__(
        self, file: TableFile, wiring: Wiring, find_clock: Callable[..., TableClock | None]
    ) -> None:
        self.file, self.names = file, file.names
        self.signals = wiring.signals
        # PlotJuggler gives each message a line, and leaves the other topics' cells empty.
        self.sparse = '__time' in self.names
        self._hidden: set[int] = set()
        chosen = None
        if wiring.time_column:
            chosen = next(iter(self.find(wiring.time_column)), None)
            if chosen is None:
                raise RobotLearningError(self.absence(wiring.time_column, 'time_column'))
        clock = find_clock(chosen, wiring.time_unit, frozenset(wiring.selectors))
        self.times = RowTimes(file, clock, wiring.row_rate, self.sparse)
        # Globs pass over the time, unless a saved model was taught on it.
        taught = set(wiring.known_columns) - set(wiring.selectors)
        self._hidden = {i for i in self.times.columns if self.names[i] not in taught}
        unread = [text for selector in wiring.unread for text in wiring.read_for(selector)]
        self._hidden |= {i for selector in unread for i in self.find(selector)}

    def find(self, selector: str, reserved: Collection[int | None] = ()) -> list[int]:
        """Return the column of that name, or else those that match it as a glob."""
        if signal := self.signals.get(selector):
            # It has a value on the lines on which its first operand has one.
            return self.numeric(signal.first, (), lambda text: None)[:1]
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
        filled = list(filter(None, map(str.strip, self.file.sample[column])))
        texts = list(filter(cells.is_text, filled))
        return texts[0] if 2 * len(texts) > len(filled) else ''

    def absence(self, selector: str, setting: str) -> str:
        hint = suggest(selector, filter(None, self.names))
        return f'{self.file.path} has no column {selector!r} for {setting}. {hint}'

    def filled_together(self, columns: Sequence[int]) -> list[int]:
        """Return those of the columns of a sparse export that share the first one's topic.

        Names do not tell where the topic ends and the field begins, but the empty cells do.
        """
        together, wanted = list(columns), _JUDGED_MESSAGES
        for lines in self.file.chunks(columns, (), Counter()) if len(columns) > 1 else ():
            own = lines[lines.filled(columns[0])][:wanted]
            together = [i for i in together if own.filled(i).all()]
            if not (wanted := wanted - len(own)):
                break
        return together

    def always_filled(self, columns: Sequence[int]) -> bool:
        return all(all(self.file.sample[i]) for i in columns)
