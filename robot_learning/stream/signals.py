"""Works out signals, between a source and the engine: by the block, or for single messages.

A source reads the operands ahead of all else in a message. In a signal's place it reads the first
operand, under the signal's name. Here that value is replaced, and the operands go no further.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from robot_learning.config.signals import Signal
from robot_learning.errors import RobotLearningError
from robot_learning.numerics.formulas import ANGLES, OPERAND, Term
from robot_learning.stream.blocks import Block, Connection, Messages
from robot_learning.stream.wiring import Partial, Push, Role, Sink, Wiring


class _Operand:
    """The latest value of each of a selector's columns, and when it was received."""

    def __init__(self, columns: Sequence[str]) -> None:
        self.values, self.times = np.full((2, 1, len(columns)), np.nan)
        # A quaternion is put in the order x, y, z, w.
        self.order = _quaternion_order(columns) or list(range(len(columns)))

    def put(self, stamp: float | None, received: float, values: Any) -> None:
        given: Any = [v is not None for v in values] if type(values) is Partial else slice(None)
        self.values[0, given] = np.array(values, float)[given]
        self.times[0, given] = received

    def put_many(self, messages: Messages) -> tuple[np.ndarray, np.ndarray]:
        """Return the values and their times before the messages, and after each."""
        values = np.vstack([self.values, messages.values])
        times = np.vstack([self.times, messages.received[:, None].repeat(values.shape[1], 1)])
        if messages.absent is not None:
            given = np.vstack([np.ones_like(self.values, bool), ~messages.absent])
            latest = np.maximum.accumulate(given * np.arange(len(given))[:, None])
            values, times = (np.take_along_axis(each, latest, 0) for each in (values, times))
        self.values, self.times = values[-1:].copy(), times[-1:].copy()
        return values, times

    def fresh(self, values: np.ndarray, ages: np.ndarray, max_age: float) -> np.ndarray:
        # An age is negative where the time has started over.
        return np.where(np.abs(ages) <= max_age, values, np.nan)[:, self.order]


def _quaternion_order(columns: Sequence[str]) -> list[int]:
    letters = [column[-1:].lower() for column in columns]
    return list(map(letters.index, 'xyzw')) if sorted(letters) == list('wxyz') else []


class _Signals:
    def __init__(self, wiring: Wiring) -> None:
        self._signals = wiring.signals
        self._operands: dict[str, _Operand] = {}

    def _add_operand(self, selector: str, columns: Sequence[str]) -> _Operand:
        for signal in self._signals.values():
            for term in Term('', (signal.formula,)).walk():
                for part in term.parts:
                    if part.operation == OPERAND and signal.selectors[part.name] == selector:
                        _check_columns(signal, term, part.name, columns)
        self._operands[selector] = _Operand(columns)
        return self._operands[selector]

    def _among(self, selectors: Sequence[str], columns: Sequence[str]) -> list[tuple[int, Signal]]:
        """Return a connection's signals, each with the place of its column."""
        return [(columns.index(s), self._signals[s]) for s in selectors if s in self._signals]

    def _compute(self, signal: Signal, rows: int, read: Callable[[str], np.ndarray]) -> np.ndarray:
        operands = {
            name: read(selector) if selector in self._operands else np.full((rows, 1), np.nan)
            for name, selector in signal.selectors.items()
        }
        return signal.formula.compute(operands, rows)


def _check_columns(signal: Signal, user: Term, name: str, columns: Sequence[str]) -> None:
    if user.operation in ANGLES and len(user.parts) == 1:
        if not _quaternion_order(columns):
            raise RobotLearningError(
                f'Signal {signal.name!r}: {name!r} is not four columns that end in x, y, z and w. '
                f'Name each, as in {user.operation}(x, y, z, w).'
            )
    elif len(columns) > 1 and (user.operation in ANGLES or not user.takes_vectors):
        raise RobotLearningError(
            f'Signal {signal.name!r}: {name!r} has {len(columns)} values. Name one, such as '
            f'{columns[0]!r}, or take their length, min, max, sum or mean.'
        )


class SignalBlocks(_Signals):
    """For the blocks of one reading of a recording, in turn."""

    def __init__(self, wiring: Wiring) -> None:
        super().__init__(wiring)
        self._max_age = wiring.max_age
        # For each operand: the order of the block's messages, and what `put_many` gave for them.
        self._courses: dict[str, tuple[np.ndarray, np.ndarray, np.ndarray]] = {}

    def fill(self, block: Block) -> Block:
        others = {}
        for connection, messages in block.messages.items():
            role, (selector, *_), columns = connection
            if role is Role.OPERAND:
                operand = self._operands.get(selector) or self._add_operand(selector, columns)
                self._courses[selector] = messages.order, *operand.put_many(messages)
            else:
                others[connection] = messages
        return replace(block, messages={key: self._filled(key, own) for key, own in others.items()})

    def _filled(self, connection: Connection, messages: Messages) -> Messages:
        for place, signal in self._among(connection.selectors, connection.columns):
            found = self._compute(signal, len(messages), partial(self._read, messages))
            if connection.role.is_text:
                values = np.array(list(map(signal.label, found.tolist())), object)
            else:
                values = messages.values.copy()
                absent = False if messages.absent is None else messages.absent[:, place]
                values[:, place] = np.where(absent, np.nan, found)
            messages = replace(messages, values=values)
        return messages

    def _read(self, at: Messages, selector: str) -> np.ndarray:
        order, values, times = self._courses[selector]
        counts = order.searchsorted(at.order)
        ages = at.received[:, None] - times[counts]
        return self._operands[selector].fresh(values[counts], ages, self._max_age)


class SignalSink(_Signals):
    """For live topics. It passes on to another sink, and `max_age` may change as it runs."""

    def __init__(self, wiring: Wiring, sink: Sink, max_age: Callable[[], float]) -> None:
        super().__init__(wiring)
        self._sink, self._max_age = sink, max_age

    def warn(self, text: str) -> None:
        self._sink.warn(text)

    def skip(self, reason: str) -> None:
        self._sink.skip(reason)

    def connect(self, role: Role, selectors: Sequence[str], columns: Sequence[str]) -> Push:
        if role is Role.OPERAND:
            return self._add_operand(selectors[0], columns).put
        push, signals = (
            self._sink.connect(role, selectors, columns),
            self._among(selectors, columns),
        )

        def push_label(stamp: float | None, received: float, _: Any) -> None:
            signal = signals[0][1]
            push(stamp, received, signal.label(self._value(signal, received)))

        def push_numbers(stamp: float | None, received: float, read: Any) -> None:
            values = list(read)
            for place, signal in signals:
                if values[place] is not None:
                    values[place] = self._value(signal, received)
            push(stamp, received, type(read)(values))

        if not signals:
            return push
        return push_label if role.is_text else push_numbers

    def _value(self, signal: Signal, received: float) -> float:
        def read(selector: str) -> np.ndarray:
            operand = self._operands[selector]
            return operand.fresh(operand.values, received - operand.times, self._max_age())

        return float(self._compute(signal, 1, read)[0])
