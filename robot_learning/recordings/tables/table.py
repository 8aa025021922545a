"""Plays a table into a sink."""

import math
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from robot_learning.errors import RobotLearningError
from robot_learning.recordings.survey import Survey
from robot_learning.recordings.tables import cells
from robot_learning.recordings.tables.columns import RowReader, TableColumns, Values
from robot_learning.recordings.tables.file import TableFile
from robot_learning.recordings.tables.survey import survey_table
from robot_learning.stream.wiring import OwnRow, Partial, Push, Role, Sink, Wiring

NO_LEADING_VALUE = 'line without a value for the first input'


class Table:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._file = TableFile(path)

    def connect(self, wiring: Wiring, sink: Sink) -> None:
        _Player(TableColumns(self._file, wiring.time_column), wiring, sink)

    def play(self, wiring: Wiring, sink: Sink, progress: Callable[[float], None]) -> None:
        columns = TableColumns(self._file, wiring.time_column)
        rows = _Player(columns, wiring, sink).play(
            columns.timed_rows(sink.warn, sink.skip, progress)
        )
        if not rows:
            raise RobotLearningError(
                f'No line of {self.path} has a value for {wiring.inputs[0]!r}. '
                'Put another input first.'
            )
        progress(1.0)

    def start(self, wiring: Wiring) -> float:
        columns = TableColumns(self._file, wiring.time_column)
        return next(columns.timed_rows(lambda text: None, lambda reason: None), (0.0,))[0]

    def survey(self, wiring: Wiring | None = None) -> Survey:
        return survey_table(TableColumns(self._file, wiring.time_column if wiring else ''))


class _Player:
    """Connects a table's columns to a sink when it is made."""

    def __init__(self, table: TableColumns, wiring: Wiring, sink: Sink) -> None:
        self._table = table
        self._sink = sink
        self._labels: list[tuple[int, Push]] = []
        # How to read a group, where to push it, and what to push when its cells are all empty.
        self._others: list[tuple[RowReader, Push, Values | None]] = []

        singles = [(Role.EPISODE, wiring.episode), *((Role.LABEL, s) for s in wiring.labels)]
        singles += [(Role.GATE, wiring.gate), (Role.TRUTH, wiring.truth)]
        found = [(role, text, table.find(text)) for role, text in singles if text]
        reserved = {i for _, _, columns in found for i in columns}
        found += [(Role.TARGET, s, table.numeric(s, reserved, sink.warn)) for s in wiring.targets]
        reserved = {i for _, _, columns in found for i in columns}
        self._connect_inputs(wiring.inputs, reserved)
        for role, selector, columns in found:
            if not columns and role.is_required:
                raise RobotLearningError(table.absence(selector, role.value))
            if not columns:
                sink.warn(table.absence(selector, role.value))
            elif role is not Role.TARGET and len(columns) > 1:
                raise RobotLearningError(
                    f'{role.value} takes one column, and {selector!r} matches {len(columns)}. '
                    f'Name one, such as {table.names[columns[0]]!r}.'
                )
            elif role.is_text:
                self._labels.append((columns[0], self._connect(role, [selector], columns)))
            elif role is Role.TARGET:
                self._add(role, [selector], columns, hold=table.sparse)
            else:
                columns = table.numeric(selector, (), sink.warn)
                self._add(role, [selector], columns, hold=table.time is not None)

    def play(self, lines: Iterator[tuple[float, list[str]]]) -> int:
        """Push the lines, and return how many made a row."""
        sparse = self._table.sparse
        rows = 0
        for time, line in lines:
            leading = self._read_leading(line)
            for column, push in self._labels:
                if sparse:
                    # A message on a label's topic holds, whoever else shares its line.
                    if line[column]:
                        push(None, time, cells.label(line[column]))
                elif leading is not None:
                    push(None, time, OwnRow(cells.label(line[column])))
            for read, push, when_empty in self._others:
                values = read(line) or when_empty
                if values:
                    push(None, time, values)
            if leading is not None:
                self._push_leading(None, time, leading)
                rows += 1
            elif not sparse:
                self._sink.skip(NO_LEADING_VALUE)
        return rows

    def _connect_inputs(self, selectors: Sequence[str], reserved: set[int]) -> None:
        table = self._table
        groups = []
        for selector in selectors:
            groups.append(table.numeric(selector, reserved, self._sink.warn))
            if not groups[-1]:
                raise RobotLearningError(table.absence(selector, Role.INPUT.value))
        first = groups[0]
        leading = table.filled_together(first) if table.sparse else first
        self._read_leading = (
            table.reader(first, hold=False, warn=self._sink.warn)
            if leading == first
            else _gathering(table.reader(first, hold=True, warn=self._sink.warn), leading)
        )
        self._push_leading = self._connect(Role.INPUT, selectors[:1], first)
        if others := [i for group in groups[1:] for i in group]:
            self._add(Role.INPUT, selectors[1:], others, hold=table.time is not None)

    def _add(self, role: Role, selectors: Sequence[str], columns: list[int], *, hold: bool) -> None:
        read = self._table.reader(columns, hold=hold, warn=self._sink.warn)
        when_empty = None if hold else (math.nan,) * len(columns)
        self._others.append((read, self._connect(role, selectors, columns), when_empty))

    def _connect(self, role: Role, selectors: Sequence[str], columns: list[int]) -> Push:
        return self._sink.connect(role, list(selectors), [self._table.names[i] for i in columns])


def _gathering(read: RowReader, leading: Sequence[int]) -> RowReader:
    """For a glob that spans topics: keep the other topics' values until the leading one speaks."""
    gathered: Values | None = None

    def read_when_led(line: list[str]) -> Values | None:
        nonlocal gathered
        values = read(line)
        if values and gathered:
            values = Partial(old if new is None else new for old, new in zip(gathered, values))
        if any(line[column] for column in leading):
            gathered = None
            return values
        gathered = values or gathered
        return None

    return read_when_led
