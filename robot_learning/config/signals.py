"""Reads `options.signals`. Python's parser gives a formula's shape, and nothing is ever run."""

import ast
import keyword
import math
import re
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NoReturn

from robot_learning import limits
from robot_learning.config.naming import Naming
from robot_learning.errors import RobotLearningError, suggest
from robot_learning.numerics.formulas import (
    AND,
    ANGLES,
    CHOICE,
    CLASS,
    COMPARISONS,
    FUNCTIONS,
    NUMBER,
    OPERAND,
    OR,
    Term,
)
from robot_learning.text import class_name

MOST_SIGNALS, MOST_CHARACTERS, MOST_TERMS = 100, 1000, 100
_DEFINITION = re.compile(r'\s*([^\W\d]\w*)\s*=(?!=)(.*)', re.DOTALL)
_QUOTED = re.compile(r"""`([^`]+)`|'[^']*'|"[^"]*\"""")
_STAND_IN = '_quoted_'
_SYMBOLS: dict[type, str] = {
    ast.Add: '+',
    ast.Sub: '-',
    ast.Mult: '*',
    ast.Div: '/',
    ast.Mod: '%',
    ast.Pow: '**',
    ast.USub: 'negative',
    ast.Not: 'not',
    ast.And: AND,
    ast.Or: OR,
    ast.Lt: '<',
    ast.LtE: '<=',
    ast.Gt: '>',
    ast.GtE: '>=',
    ast.Eq: '==',
    ast.NotEq: '!=',
}
_REMEDIES: dict[type, str] = {
    ast.BitXor: 'Write a power as **.',
    ast.BitAnd: 'Write `and`.',
    ast.BitOr: 'Write `or`.',
}
_ALLOWED = 'A formula has names, numbers, + - * / % **, comparisons and functions.'
_BACKTICKS = 'Put a name with other signs between backticks, as in `imu/data.orientation`.'


@dataclass(frozen=True)
class Signal:
    name: str
    # The signals that it uses are written out in it.
    formula: Term
    # The selector of each operand, in the order written.
    selectors: Mapping[str, str]
    classes: tuple[str, ...]

    @property
    def first(self) -> str:
        """The selector at whose messages it is worked out."""
        return next(iter(self.selectors.values()))

    @cached_property
    def _is_truth(self) -> bool:
        return _is_truth(self.formula)

    def label(self, value: float) -> str:
        """Return the class that a value stands for, spelled as one from a topic would be."""
        if math.isnan(value):
            return ''
        if self.classes:
            return self.classes[int(value)]
        return class_name(bool(value) if self._is_truth else value)


def read_signals(items: Iterable[str], naming: Naming) -> dict[str, Signal]:
    """Check definitions, each of which may use those before it.

    >>> signals = read_signals(['power = volts*amps', 'high = power > 90'], Naming(['amps:=b.i']))
    >>> str(signals['high'].formula), signals['high'].selectors
    ('((volts * amps) > 90.0)', {'volts': 'volts', 'amps': 'b.i'})
    """
    texts: dict[str, str] = {}
    for item in items:
        limits.require_within(len(item), MOST_CHARACTERS, 'Characters of a signal', 'Split it up.')
        if not (match := _DEFINITION.fullmatch(item)) or keyword.iskeyword(match[1]):
            raise RobotLearningError(
                f"options.signals: {item!r} is not NAME = FORMULA, as in 'power = volts * amps'. "
                'In a list, put quotes around each.'
            )
        name = match[1]
        if name in texts or name != naming.selector(name) or name != naming.name(name):
            where = 'options.signals' if name in texts else 'options.sources'
            raise RobotLearningError(
                f'options.signals: the name {name!r} is already in {where}. Choose another.'
            )
        texts[name] = match[2]
    limits.require_within(len(texts), MOST_SIGNALS, 'Signals', 'Define fewer.')
    signals: dict[str, Signal] = {}
    for name, text in texts.items():
        signals[name] = _Reader(name, signals, set(texts)).read(text, naming)
    return signals


class _Reader:
    def __init__(self, name: str, earlier: Mapping[str, Signal], names: set[str]) -> None:
        self._name, self._earlier, self._names = name, earlier, names
        self._quoted: dict[str, str] = {}
        self._operands: list[str] = []
        self._classes: list[str] = []
        self._text, self._size = '', 0

    def _refuse(self, reason: str) -> NoReturn:
        raise RobotLearningError(f'Signal {self._name!r}: {reason}')

    def read(self, text: str, naming: Naming) -> Signal:
        self._text = _QUOTED.sub(self._stand_in, ' '.join(text.split()))
        try:
            with warnings.catch_warnings():
                warnings.simplefilter('ignore')
                tree = ast.parse(self._text, mode='eval')
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            self._refuse(f'cannot read {text.strip()!r} as a formula. {_BACKTICKS}')
        formula = self._outcome(tree.body)
        if not self._operands:
            self._refuse('it uses no column. Quotes make a class; backticks make a name.')
        if self._classes and any(term.operation != CLASS for term in _outcomes(formula)):
            self._refuse('it gives both classes and numbers. Put quotes around each class.')
        selectors = {name: naming.as_read(name) for name in self._operands}
        return Signal(self._name, formula, selectors, tuple(self._classes))

    def _stand_in(self, match: re.Match[str]) -> str:
        if match[1] is None:
            return match[0]
        name = f'{_STAND_IN}{len(self._quoted)}_'
        self._quoted[name] = match[1].strip()
        return f' {name} ' if match.start() else f'{name} '

    def _written(self, node: ast.expr) -> str:
        text = ast.get_source_segment(self._text, node) or ''
        return re.sub(rf'{_STAND_IN}\d+_ ?', lambda m: self._quoted.get(m[0].strip(), m[0]), text)

    def _count(self, terms: int) -> None:
        self._size += terms
        if self._size > MOST_TERMS:
            self._refuse(f'with the signals that it uses, it has over {MOST_TERMS} terms.')

    def _outcome(self, node: ast.expr) -> Term:
        """Read the whole formula or a branch of it, which alone may be a class."""
        if isinstance(node, ast.IfExp):
            return self._choice(node, whole=True)
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            self._classes.append(node.value)
            return Term(CLASS, name=node.value, value=len(self._classes) - 1)
        return self._term(node)

    def _choice(self, node: ast.IfExp, *, whole: bool) -> Term:
        self._count(1)
        read = self._outcome if whole else self._term
        chosen, test, other = read(node.body), self._term(node.test), read(node.orelse)
        return Term(CHOICE, (test, chosen, other))

    def _term(self, node: ast.expr) -> Term:
        self._count(1)
        match node:
            case ast.Constant(value=int() | float() as value):
                if not value < limits.LARGEST_VALUE:
                    self._refuse(f'numbers must be below {limits.LARGEST_VALUE:g}.')
                return Term(NUMBER, value=float(value))
            case ast.Constant(value=str() as text):
                self._refuse(f'{text!r} is a class, which can only be the result. {_BACKTICKS}')
            case ast.Name() | ast.Attribute() | ast.Subscript() if _is_path(node):
                return self._named(self._written(node))
            case ast.UnaryOp(op=ast.UAdd()):
                return self._term(node.operand)
            case ast.UnaryOp():
                return self._applied(node, node.op, node.operand)
            case ast.BinOp():
                return self._applied(node, node.op, node.left, node.right)
            case ast.BoolOp():
                return self._applied(node, node.op, *node.values)
            case ast.Compare():
                pairs = zip(node.ops, [node.left, *node.comparators], node.comparators)
                tests = tuple(self._applied(node, *pair) for pair in pairs)
                return tests[0] if len(tests) == 1 else Term(AND, tests)
            case ast.IfExp():
                return self._choice(node, whole=False)
            case ast.Call(func=ast.expr() as function, keywords=[]):
                return self._call(self._written(function), node.args)
        raise self._not_allowed(node, _ALLOWED)

    def _not_allowed(self, node: ast.expr, remedy: str) -> RobotLearningError:
        written = self._written(node)
        return RobotLearningError(f'Signal {self._name!r}: {written!r} is not allowed. {remedy}')

    def _applied(self, node: ast.expr, symbol: ast.AST, *parts: ast.expr) -> Term:
        if type(symbol) not in _SYMBOLS:
            raise self._not_allowed(node, _REMEDIES.get(type(symbol), _ALLOWED))
        return Term(_SYMBOLS[type(symbol)], tuple(map(self._term, parts)))

    def _call(self, name: str, arguments: list[ast.expr]) -> Term:
        if name not in FUNCTIONS:
            self._refuse(f'there is no function {name!r}. {suggest(name, FUNCTIONS)}')
        count = FUNCTIONS[name].arguments
        if name in ANGLES and len(arguments) not in (1, 4):
            self._refuse(f'{name} takes a quaternion, or its x, y, z and w.')
        if not arguments or count not in (None, len(arguments)):
            self._refuse(f'{name} takes {count or "1 or more"} in brackets, not {len(arguments)}.')
        return Term(name, tuple(map(self._term, arguments)))

    def _named(self, name: str) -> Term:
        if signal := self._earlier.get(name):
            if signal.classes:
                self._refuse(f'{name!r} gives classes, so no formula can use it.')
            self._count(sum(1 for _ in signal.formula.walk()))
            self._operands += signal.selectors
            return signal.formula
        if name == self._name:
            self._refuse('it uses itself. Give it another name than the column that it reads.')
        if name in self._names:
            self._refuse(f'it uses {name!r}, which is defined after it. Put that one first.')
        if name == 'pi':
            return Term(NUMBER, value=math.pi)
        self._operands.append(name)
        return Term(OPERAND, name=name)


def _is_path(node: ast.expr) -> bool:
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return isinstance(node, ast.Name)


def _outcomes(term: Term) -> list[Term]:
    if term.operation != CHOICE:
        return [term]
    return [outcome for branch in term.parts[1:] for outcome in _outcomes(branch)]


def _is_truth(term: Term) -> bool:
    return all(each.operation in (*COMPARISONS, AND, OR) for each in _outcomes(term))
