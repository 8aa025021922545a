"""Plays a table into a sink."""

import math
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from robot_learning.errors import RobotLearningError
from robot_learning.recordings.survey import Survey
from robot_learning.recordings.tables.attitudes import aligned, quaternions_in
from robot_learning.recordings.tables.columns import RowReader, TableColumns, Values
from robot_learning.recordings.tables.file import TableFile
from robot_learning.recordings.tables.survey import survey_table
from robot_learning.stream.blocks import Block, Connection, Messages
from robot_learning.stream.wiring import Partial, Push, Role, Sink, Wiring

NO_LEADING_VALUE = 'line without a value for the first input'


class Table:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._file = TableFile(path)

    def outline(self, wiring: Wiring) -> Block:
        return self._gathered(wiring, lambda sink: self.connect(wiring, sink))

    def blocks(self, wiring: Wiring) -> Iterator[Block]:
        yield self._gathered(wiring, lambda sink: self.play(wiring, sink, lambda done: None))

    def _gathered(self, wiring: Wiring, feed: Callable[[Sink], None]) -> Block:
        from collections import Counter
        from dataclasses import replace
        from itertools import count

        numbers, found, warnings = count(), {}, []
        block = Block({}, None, done=1.0)

        class Gathering:
            timed = True
            warn = warnings.append

            def connect(self, role: Role, selectors: Sequence[str], columns: Sequence[str]) -> Push:
                own = found[Connection(role, tuple(selectors), tuple(columns))] = []
                return lambda *pushed: own.append((next(numbers), pushed))

            def untimed(self) -> None:
                self.timed = False

            def skip(self, reason: str) -> None:
                block.skipped.update(Counter([reason]))

        feed(sink := Gathering())
        messages = {key: Messages.of(key, own) for key, own in found.items()}
        leading = next(key for key in found if key.role is Role.INPUT)
        return replace(
            block, messages=messages, leading=leading, timed=sink.timed, warnings=warnings
        )

    def connect(self, wiring: Wiring, sink: Sink) -> None:
        _Player(TableColumns(self._file, wiring), wiring, sink)

    def play(self, wiring: Wiring, sink: Sink, progress: Callable[[float], None]) -> None:
        columns = TableColumns(self._file, wiring)
        player = _Player(columns, wiring, sink)
        rows = columns.times.rows(sink.warn, sink.skip, progress)
        if wiring.align_quaternions and (quaternions := quaternions_in(self._file)):
            rows = aligned(rows, self._file, quaternions)
        if not player.play(rows):
            raise RobotLearningError(
                f'No line of {self.path} has a value for {wiring.inputs[0]!r}. '
                'Put another input first.'
            )
        progress(1.0)

    def start(self, wiring: Wiring) -> float:
        rows = TableColumns(self._file, wiring).times.rows(lambda text: None, lambda reason: None)
        return next((time for time, _ in rows), 0.0)

    def survey(self, wiring: Wiring | None = None) -> Survey:
        return survey_table(TableColumns(self._file, wiring or Wiring([])))


class _Player:
    """Connects a table's columns to a sink when it is made."""

    def __init__(self, table: TableColumns, wiring: Wiring, sink: Sink) -> None:
        self._table = table
        self._sink = sink
        self._labels: list[tuple[int, Callable[[str], str], Push]] = []
        # How to read a group, where to push it, and what to push when its cells are all empty.
        self._others: list[tuple[RowReader, Push, Values | None]] = []

        for doubt in table.times.doubts:
            sink.warn(doubt)
        if not table.times.in_seconds:
            sink.untimed()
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
                read = table.label_reader(columns[0], sink.warn)
                self._labels.append((columns[0], read, self._connect(role, [selector], columns)))
            elif role is Role.TARGET:
                self._add(role, [selector], columns, hold=table.sparse)
            else:
                columns = table.numeric(selector, (), sink.warn)
                self._add(role, [selector], columns, hold=table.times.in_seconds)

    def play(self, lines: Iterator[tuple[float, list[str]]]) -> int:
        """Push the lines, and return how many made a row."""
        sparse = self._table.sparse
        read_leading, push_leading = self._read_leading, self._push_leading
        rows = 0
        for time, line in lines:
            leading = read_leading(line)
            for column, read_label, push in self._labels:
                if line[column] if sparse else leading:
                    push(None, time, read_label(line[column]))
            for read, push, when_empty in self._others:
                values = read(line) or when_empty
                if values:
                    push(None, time, values)
            if leading is not None:
                push_leading(None, time, leading)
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
        first, others = groups[0], [i for group in groups[1:] for i in group]
        warn, hold = self._sink.warn, table.times.in_seconds
        if not table.sparse and table.always_filled(first + others):
            # Every line makes a row, so nothing is left to join.
            columns = first + others
            self._read_leading = table.number_reader(columns, warn, hold=hold, leading=len(first))
            self._push_leading = self._connect(Role.INPUT, selectors, columns)
            return
        leading = table.filled_together(first) if table.sparse else first
        read = table.number_reader(first, warn, hold=leading != first)
        self._read_leading = read if leading == first else _gathering(read, leading)
        self._push_leading = self._connect(Role.INPUT, selectors[:1], first)
        if others:
            self._add(Role.INPUT, selectors[1:], others, hold=hold)

    def _add(self, role: Role, selectors: Sequence[str], columns: list[int], *, hold: bool) -> None:
        read = self._table.number_reader(columns, self._sink.warn, hold=hold)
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
