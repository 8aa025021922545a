"""The operations of signals, on columns. NaN is a missing value, and truth is 0 or 1."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import numpy as np

from robot_learning.limits import LARGEST_VALUE

NUMBER, OPERAND, CLASS = 'number', 'operand', 'class'
CHOICE, AND, OR = 'if', 'and', 'or'


class Operation(NamedTuple):
    compute: Callable[..., np.ndarray]
    # The number of its arguments. With None it takes any, as one array of shape (n, columns).
    arguments: int | None


def _attitude(quaternions: np.ndarray) -> np.ndarray:
    """Return x, y, z and w at unit length. All zeros, as from a sensor without one, are missing."""
    if quaternions.shape[1] != 4:
        return np.full((4, len(quaternions)), np.nan)
    return np.ascontiguousarray((quaternions / _length(quaternions)[:, None]).T)


def _roll(quaternions: np.ndarray) -> np.ndarray:
    x, y, z, w = _attitude(quaternions)
    return np.arctan2(2 * (w * x + y * z), 1 - 2 * (x * x + y * y))


def _pitch(quaternions: np.ndarray) -> np.ndarray:
    x, y, z, w = _attitude(quaternions)
    return np.arcsin(np.clip(2 * (w * y - z * x), -1, 1))


def _yaw(quaternions: np.ndarray) -> np.ndarray:
    x, y, z, w = _attitude(quaternions)
    return np.arctan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z))


def _length(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt((vectors * vectors).sum(axis=1))


ANGLES = {
    'roll': Operation(_roll, None),
    'pitch': Operation(_pitch, None),
    'yaw': Operation(_yaw, None),
}
FUNCTIONS = {
    'abs': Operation(np.abs, 1),
    'sign': Operation(np.sign, 1),
    'floor': Operation(np.floor, 1),
    'sqrt': Operation(np.sqrt, 1),
    'exp': Operation(np.exp, 1),
    'log': Operation(np.log, 1),
    'sin': Operation(np.sin, 1),
    'cos': Operation(np.cos, 1),
    'tan': Operation(np.tan, 1),
    'atan2': Operation(np.arctan2, 2),
    'degrees': Operation(np.degrees, 1),
    'radians': Operation(np.radians, 1),
    'length': Operation(_length, None),
    'min': Operation(lambda values: values.min(axis=1), None),
    'max': Operation(lambda values: values.max(axis=1), None),
    'sum': Operation(lambda values: values.sum(axis=1), None),
    'mean': Operation(lambda values: values.mean(axis=1), None),
    **ANGLES,
}
COMPARISONS = {
    '<': Operation(np.less, 2),
    '<=': Operation(np.less_equal, 2),
    '>': Operation(np.greater, 2),
    '>=': Operation(np.greater_equal, 2),
    '==': Operation(np.equal, 2),
    '!=': Operation(np.not_equal, 2),
    'not': Operation(np.logical_not, 1),
}
OPERATIONS = {
    '+': Operation(np.add, 2),
    '-': Operation(np.subtract, 2),
    '*': Operation(np.multiply, 2),
    '/': Operation(np.divide, 2),
    '%': Operation(np.mod, 2),
    '**': Operation(np.power, 2),
    'negative': Operation(np.negative, 1),
    **COMPARISONS,
    **FUNCTIONS,
}


@dataclass(frozen=True)
class Term:
    """An operation on other terms, or else a number, an operand's name or a class.

    >>> ratio = Term('/', (Term(NUMBER, value=1.0), Term(OPERAND, name='x')))
    >>> str(ratio), ratio.compute({'x': np.array([[4.0], [0.0]])}, 2).tolist()
    ('(1.0 / x)', [0.25, nan])
    """

    operation: str
    parts: tuple['Term', ...] = ()
    name: str = ''
    # A number or, for a class, its position among those of its signal.
    value: float = 0.0

    def __str__(self) -> str:
        """Spell it in one way, however it was written."""
        if not self.parts:
            return {NUMBER: repr(self.value), CLASS: repr(self.name)}.get(self.operation, self.name)
        parts = list(map(str, self.parts))
        if self.operation == CHOICE:
            return '({1} if {0} else {2})'.format(*parts)
        if self.operation in FUNCTIONS or len(parts) == 1:
            return f'{self.operation}({", ".join(parts)})'
        return '(' + f' {self.operation} '.join(parts) + ')'

    def walk(self) -> Iterator['Term']:
        yield self
        for part in self.parts:
            yield from part.walk()

    @property
    def takes_vectors(self) -> bool:
        return self.operation in FUNCTIONS and FUNCTIONS[self.operation].arguments is None

    def compute(self, operands: Mapping[str, np.ndarray], rows: int) -> np.ndarray:
        """Return (rows,) values, given (rows, columns) for each operand."""
        with np.errstate(all='ignore'):
            return self._column(operands, rows)

    def _column(self, operands: Mapping[str, np.ndarray], rows: int) -> np.ndarray:
        if self.operation == OPERAND:
            return _usable(operands[self.name][:, 0])
        if not self.parts:
            return np.full(rows, self.value)
        if self.takes_vectors:
            # In any other layout, the order of a sum would depend on the number of rows.
            vectors = np.hstack([part._columns(operands, rows) for part in self.parts])
            return _usable(FUNCTIONS[self.operation].compute(np.ascontiguousarray(vectors)))
        parts = [part._column(operands, rows) for part in self.parts]
        if self.operation == CHOICE:
            return np.where(np.isnan(parts[0]), np.nan, np.where(parts[0] != 0, *parts[1:]))
        missing = np.isnan(reduce(np.add, parts))
        # One part can settle these, as in `speed > 0 and slip / speed > 0.2`.
        if self.operation == AND:
            is_false = reduce(np.logical_or, [part == 0 for part in parts])
            return np.where(is_false, 0.0, np.where(missing, np.nan, 1.0))
        if self.operation == OR:
            is_true = reduce(np.logical_or, [np.abs(part) > 0 for part in parts])
            return np.where(is_true, 1.0, np.where(missing, np.nan, 0.0))
        return _usable(np.where(missing, np.nan, OPERATIONS[self.operation].compute(*parts)))

    def _columns(self, operands: Mapping[str, np.ndarray], rows: int) -> np.ndarray:
        if self.operation == OPERAND:
            return _usable(operands[self.name])
        return self._column(operands, rows)[:, None]


def _usable(values: np.ndarray) -> np.ndarray:
    return np.where(np.abs(values) < LARGEST_VALUE, values, np.nan)
