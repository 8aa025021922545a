"""Reads the selected columns of a table, by the block."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from robot_learning import cells
from robot_learning.errors import RobotLearningError
from robot_learning.recordings.survey import Survey
from robot_learning.recordings.tables.attitudes import quaternions_in
from robot_learning.recordings.tables.clocks import find_clock
from robot_learning.recordings.tables.columns import TableColumns
from robot_learning.recordings.tables.file import Lines, TableFile
from robot_learning.recordings.tables.formats import open_table
from robot_learning.recordings.tables.kinds import doubtful_kinds
from robot_learning.recordings.tables.survey import survey_table
from robot_learning.stream.blocks import Block, Connection, Messages
from robot_learning.stream.quaternions import is_reversed
from robot_learning.stream.signals import SignalBlocks
from robot_learning.stream.wiring import Role, Wiring

NO_LEADING_VALUE = 'line without a value for the first input'
# A selector, and the positions of its columns.
_Found = tuple[str, list[int]]


class Table:
    def __init__(
        self, path: Path, columns: Sequence[str] = (), source: TableFile | None = None
    ) -> None:
        self.path = path
        self._file = source or open_table(path, columns)
        self.names = list(filter(None, self._file.names))
        # These read the file, and a table is asked for its outline, its start and its blocks.
        self.columns = partial(
            TableColumns,
            self._file,
            find_clock=lru_cache(maxsize=4)(partial(find_clock, self._file)),
            kinds=cache(partial(doubtful_kinds, self._file)),
        )

    def outline(self, wiring: Wiring) -> Block:
        return _Reading(self.columns(wiring), wiring).outline()

    def blocks(self, wiring: Wiring) -> Iterator[Block]:
        rows = 0
        for block in _Reading(self.columns(wiring), wiring).blocks():
            rows += len(block)
            yield block
        if not rows:
            raise RobotLearningError(
                f'No line of {self.path} has a value for {wiring.inputs[0]!r}. '
                'Put another input first.'
            )

    def start(self, wiring: Wiring) -> float:
        chunks = self.columns(wiring).times.chunks((), ())
        return next((times.item(0) for times, _ in chunks), 0.0)

    def survey(self, wiring: Wiring | None = None) -> Survey:
        return survey_table(self.columns(wiring or Wiring([])))


class _Group(NamedTuple):
    """Columns whose cells on one line make one message."""

    connection: Connection
    columns: list[int]
    # For each column, whether an empty cell keeps the last value. Otherwise it is missing.
    holds: list[bool]


class _Reading:
    """Making one matches the selectors to columns."""

    def __init__(self, table: TableColumns, wiring: Wiring) -> None:
        self._file, self._table, self._signals = table.file, table, SignalBlocks(wiring)
        self._warnings, self._skipped = table.times.warnings, table.times.skipped
        # The columns with text that have been warned of. A vector's items count as one.
        self._with_text: set[str] = set()
        # In the order in which a line's messages come. The leading group is last.
        self._groups: list[_Group] = []
        # The columns of truths, and of the signals that give truths. Globs pass over them.
        reserved, timed = set[int](), table.times.in_seconds
        for selector, roles in wiring.operands.items():
            columns = self._select(Role.OPERAND, selector, required=roles[0].is_required)
            self._add(Role.OPERAND, [(selector, columns)], timed)
            reserved.update(columns if set(roles) != {Role.INPUT} else ())
        singles = [(Role.EPISODE, wiring.episode), *((Role.LABEL, s) for s in wiring.labels)]
        for role, selector in [*singles, (Role.GATE, wiring.gate), (Role.TRUTH, wiring.truth)]:
            if len(columns := self._select(role, selector) if selector else []) > 1:
                raise RobotLearningError(
                    f'{role.value} takes one column, and {selector!r} matches {len(columns)}. '
                    f'Name one, such as {table.names[columns[0]]!r}.'
                )
            self._add(role, [(selector, columns)], timed)
            reserved.update(columns)
        for selector, columns in [
            (s, self._select(Role.TARGET, s, reserved)) for s in wiring.targets
        ]:
            self._add(Role.TARGET, [(selector, columns)], table.sparse)
            reserved.update(columns)
        self._add_inputs([(s, self._select(Role.INPUT, s, reserved)) for s in wiring.inputs])

        numeric = [group for group in self._groups if not group.connection.role.is_text]
        self._numeric = {i for group in numeric for i in group.columns}
        self._texts = [group.columns[0] for group in self._groups if group not in numeric]
        self._quaternions = quaternions_in(table.file, self._numeric) * wiring.align_quaternions
        # What other topics have said since the last row, where a glob spans topics.
        self._gathered = Messages.of(self._groups[-1].connection)

    def _select(
        self, role: Role, selector: str, reserved: Collection[int] = (), required: bool = False
    ) -> list[int]:
        table, warn = self._table, self._warnings.append
        columns = table.find(selector) if role.is_text else table.numeric(selector, reserved, warn)
        if not columns and (required or role.is_required):
            raise RobotLearningError(table.absence(selector, role.value))
        if not columns and selector not in table.signals:
            warn(table.absence(selector, role.value))
        return columns

    def _add_inputs(self, found: list[_Found]) -> None:
        table, timed = self._table, self._table.times.in_seconds
        first, others = found[0][1], [i for _, own in found[1:] for i in own]
        # A line with a value in one of these makes a row.
        self._leading = table.filled_together(first) if table.sparse else first
        if not table.sparse and all(all(self._file.sample[i]) for i in first + others):
            # Every line makes a row, so nothing is left to join.
            self._add(Role.INPUT, found, timed)
            self._groups[-1].holds[: len(first)] = [False] * len(first)
        else:
            self._add(Role.INPUT, found[1:], timed)
            self._add(Role.INPUT, found[:1], self._leading != first)

    def _add(self, role: Role, found: list[_Found], hold: bool) -> None:
        if columns := [i for _, own in found for i in own]:
            names = tuple(self._table.name_for(text, i) for text, own in found for i in own)
            connection = Connection(role, tuple(text for text, _ in found), names)
            self._groups.append(_Group(connection, columns, [hold] * len(columns)))

    def outline(self) -> Block:
        block = self._block([Messages.of(group.connection) for group in self._groups], 0.0)
        units = {self._file.names[i]: self._file.units.get(i, '') for i in sorted(self._numeric)}
        return replace(block, units={name: unit for name, unit in units.items() if unit.strip('-')})

    def blocks(self) -> Iterator[Block]:
        numeric = self._numeric.union(*self._quaternions)
        for times, lines in self._table.times.chunks(numeric, self._texts):
            numbers = {column: self._numbers(lines, column) for column in sorted(numeric)}
            for columns in self._quaternions:
                with np.errstate(invalid='ignore', over='ignore'):
                    signs = np.where(is_reversed(*(numbers[i] for i in columns)), -1.0, 1.0)
                numbers.update({i: signs * numbers[i] for i in columns})
            yield self._block(self._messages(times, lines, numbers), self._file.done)
        yield replace(self.outline(), done=1.0)

    def _numbers(self, lines: Lines, column: int) -> np.ndarray:
        numbers, trouble = self._file.numbers(lines, column)
        name, is_item = re.subn(r'\[\d+\]$', '', self._file.names[column])
        if trouble and name not in self._with_text:
            self._with_text.add(name)
            kind = 'as many numbers as usual' if is_item else 'a number'
            self._warnings.append(
                f'{self._file.path}, {trouble} in column {name!r} is not {kind}. Such cells count '
                'as missing.'
            )
        return numbers

    def _labels(self, lines: Lines, column: int) -> np.ndarray:
        names = np.array(list(map(cells.label, lines.texts(column))), object)
        for name in set(names):
            if name.lower() in ('na', 'null') and self._table.has_numbers(column):
                names[names == name] = ''
        return names

    def _messages(
        self, times: np.ndarray, lines: Lines, numbers: dict[int, np.ndarray]
    ) -> list[Messages]:
        sparse, lead = self._table.sparse, self._groups[-1]
        is_row = np.any([lines.filled(i) for i in self._leading], axis=0)
        if not sparse and not is_row.all():
            self._skipped[NO_LEADING_VALUE] += int((~is_row).sum())
        no_stamps, found = np.full(len(lines), np.nan), []
        for turn, group in enumerate(self._groups):
            order = lines.numbers * len(self._groups) + turn
            filled = np.column_stack([lines.filled(i) for i in group.columns])
            if group.connection.role.is_text:
                names = self._labels(lines, group.columns[0])
                # In a sparse export a label is a message on its topic, and holds until the next.
                each = Messages(order, no_stamps, times, names, own_row=not sparse)
                found.append(each[filled[:, 0] if sparse else is_row])
                continue
            values = np.column_stack([numbers[i] for i in group.columns])
            absent = ~filled & group.holds
            each = Messages(order, no_stamps, times, values, absent if absent.any() else None)
            if group is not lead:
                found.append(each[np.flatnonzero(filled.any(axis=1))] if group.holds[0] else each)
            else:
                found.append(self._gather(each, is_row) if group.holds[0] else each[is_row])
        return found

    def _gather(self, lines: Messages, is_row: np.ndarray) -> Messages:
        """Give each row what the other topics of its glob have said since the row before."""
        is_row = np.append(np.zeros(len(self._gathered), bool), is_row)
        lines = Messages.merged([self._gathered, lines])
        given = np.ones(lines.values.shape, bool) if lines.absent is None else ~lines.absent
        places = np.arange(len(lines))[:, None]
        latest = np.maximum.accumulate(np.where(given, places, -1))
        row_before = np.maximum.accumulate(np.where(is_row[:, None], places, -1))
        absent = latest <= np.vstack([[-1], row_before[:-1]])
        values = np.where(absent, np.nan, np.take_along_axis(lines.values, latest, 0))
        lines = replace(lines, values=values, absent=absent)
        self._gathered = lines[-1:][~is_row[-1:]]
        return lines[is_row]

    def _block(self, found: Sequence[Messages], done: float) -> Block:
        messages = {group.connection: each for group, each in zip(self._groups, found)}
        leading, timed = self._groups[-1].connection, self._table.times.in_seconds
        messages = {leading: found[-1], **messages}
        block = Block(messages, leading, timed, self._skipped.copy(), self._warnings.copy(), done)
        self._skipped.clear()
        self._warnings.clear()
        return self._signals.fill(block)
