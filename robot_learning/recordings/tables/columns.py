"""Matches selectors to the columns of a table."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence

from robot_learning import limits
from robot_learning.component import matching, spelled_as
from robot_learning.errors import RobotLearningError, suggest
from robot_learning.recordings.tables.clocks import TableClock
from robot_learning.recordings.tables.file import TableFile
from robot_learning.recordings.tables.kinds import Kind
from robot_learning.recordings.tables.times import RowTimes
from robot_learning.stream.wiring import Wiring

_JUDGED_MESSAGES = 200


class TableColumns:
    """The columns of a file, by their position."""

    def __init__(
        self,
        file: TableFile,
        wiring: Wiring,
        find_clock: Callable[..., TableClock | None],
        kinds: Callable[[], dict[int, Kind]],
    ) -> None:
        self.file, self.names, self.signals, self._kinds = file, file.names, wiring.signals, kinds
        # PlotJuggler gives each message a line, and leaves the other topics' cells empty.
        self.sparse = '__time' in self.names
        self._hidden = {i for i, name in enumerate(self.names) if not name}
        self._taught = set(map(str.casefold, wiring.known_columns))
        chosen = next(iter(self.find(wiring.time_column)), None) if wiring.time_column else None
        if wiring.time_column and chosen is None:
            raise RobotLearningError(self.absence(wiring.time_column, 'time_column'))
        selected = set(map(str.casefold, wiring.selectors))
        named = frozenset(i for i, name in enumerate(self.names) if name.casefold() in selected)
        clock = find_clock(chosen, wiring.time_unit, named)
        self.times = RowTimes(file, clock, wiring.row_rate, self.sparse)
        # Globs pass over the time, unless a saved model was taught on it.
        taught = self._taught - selected
        self._hidden |= {i for i in self.times.columns if self.names[i].casefold() not in taught}
        unread = [text for selector in wiring.unread for text in wiring.read_for(selector)]
        self._hidden |= {i for selector in unread for i in self.find(selector)}

    def find(self, selector: str, reserved: Collection[int] = ()) -> list[int]:
        """Return the column of that name, or else those of that vector, or else of that glob."""
        if signal := self.signals.get(selector):
            # It has a value on the lines on which its first operand has one.
            return self.numeric(signal.first, (), lambda text: None)[:1]
        text = spelled_as(' '.join(selector.split()), self.names)
        if not (found := [i for i, name in enumerate(self.names) if name == text]):
            is_vector = spelled_as(f'{text}[0]', self.names) in self.names
            names = matching(self.names, f'{text}[*]' if is_vector else text, self._taught)
            passed = self._hidden.union(reserved)
            found = [i for i, name in enumerate(self.names) if name in names and i not in passed]
        limits.require_within(len(found), limits.COLUMNS, f'Columns of {text!r}', 'Select fewer.')
        for name, uses in Counter(self.names[i] for i in found).items():
            if uses > 1:
                raise RobotLearningError(
                    f'{self.file.path} has more than one column named {name!r}. Rename all but '
                    'one, there or with --columns.'
                )
        return found

    def numeric(
        self, selector: str, reserved: Collection[int], warn: Callable[[str], None]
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
        """Return an example of a column's text, or '' if it is one of numbers."""
        return '' if self.file.begins_with_numbers(column) else self._kinds()[column].text

    def has_numbers(self, column: int) -> bool:
        return self.file.begins_with_numbers(column) or not self._kinds()[column].column.is_text

    def name_for(self, selector: str, column: int) -> str:
        """Return a column's name as its selector spells it, which is then alike in every file."""
        name, start = self.names[column], self.names[column][: len(selector)]
        if selector in self.signals:
            return selector
        return selector + name[len(start) :] if start.casefold() == selector.casefold() else name

    def absence(self, selector: str, setting: str) -> str:
        hint = suggest(selector, filter(None, self.names))
        if self.names[0] == 'column1':
            hint = 'It has no header, so name its columns with --columns.'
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
