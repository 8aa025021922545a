"""Settings, declared once. Validation, ROS descriptors and the docs' tables come from here.

>>> class Motor(Configurable):
...     gain = Number(0.5, 'Loop gain.', low=0, live=True)
>>> Motor(gain='1e-3').gain
0.001
"""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache
from types import MappingProxyType
from typing import Any, Generic, TypeVar

from robot_learning.errors import RobotLearningError, suggest

OWNED_BY_ROS = ('use_sim_time', 'qos_overrides', 'start_type_description_service')
Value = TypeVar('Value')


class Setting(Generic[Value]):
    """A class attribute that gives its default until an instance is given a value of its own."""

    expected: str

    def __init__(self, default: Value, help: str, *, live: bool = False) -> None:
        self.default = default
        self.help = help
        self.live = live

    def __get__(self, instance: object, owner: type) -> Value:
        return self.default

    def convert(self, value: Any) -> Value | None:
        """Return the value in this setting's type, or None if it does not fit."""
        raise NotImplementedError

    def check(self, name: str, value: Any) -> Value:
        converted = self.convert(value)
        if converted is None:
            raise RobotLearningError(f'{name} must be {self.expected}, not {value!r}.')
        return converted


def _finite(value: Any) -> float | None:
    with suppress(TypeError, ValueError, OverflowError):
        if not isinstance(value, bool) and math.isfinite(number := float(value)):
            return number
    return None


class Number(Setting[float]):
    """A float. Integers and numeric strings convert, since `ros2 param` sends both."""

    def __init__(
        self,
        default: float,
        help: str,
        *,
        low: float = -math.inf,
        above: float = -math.inf,
        high: float = math.inf,
        live: bool = False,
    ) -> None:
        super().__init__(float(default), help, live=live)
        self.low, self.above, self.high = low, above, high
        bounds = {'at least': low, 'above': above, 'at most': high}
        stated = [f'{word} {bound:g}' for word, bound in bounds.items() if math.isfinite(bound)]
        self.expected = ', '.join(['a number', *stated])

    def convert(self, value: Any) -> float | None:
        number = _finite(value)
        fits = number is not None and self.low <= number <= self.high and number > self.above
        return number if fits else None


class NumberOrAuto(Setting[float | str]):
    """A number, or `auto` for one that is taken from the data."""

    def __init__(self, help: str, *, low: float, high: float, live: bool = False) -> None:
        super().__init__('auto', help, live=live)
        self.number = Number(low, help, low=low, high=high)
        self.expected = f'auto, or {self.number.expected}'

    def convert(self, value: Any) -> float | str | None:
        return value if value == 'auto' else self.number.convert(value)


class Integer(Setting[int]):
    def __init__(self, default: int, help: str, *, low: int, high: int, live: bool = False) -> None:
        super().__init__(default, help, live=live)
        self.low, self.high = low, high
        self.expected = f'a whole number from {low} to {high}'

    def convert(self, value: Any) -> int | None:
        number = _finite(value)
        if number is None or not number.is_integer() or not self.low <= number <= self.high:
            return None
        return int(number)


class Flag(Setting[bool]):
    expected = 'true or false'

    def convert(self, value: Any) -> bool | None:
        return value if isinstance(value, bool) else None


class Text(Setting[str]):
    expected = 'text (in quotes, if it looks like a number or like y, n, on, off)'

    def convert(self, value: Any) -> str | None:
        return value if isinstance(value, str) else None


class Choice(Setting[str]):
    def __init__(
        self, default: str, help: str, *, options: Sequence[str], live: bool = False
    ) -> None:
        super().__init__(default, help, live=live)
        self.options = tuple(options)
        self.expected = f'one of {", ".join(options)}'

    def convert(self, value: Any) -> str | None:
        return value if value in self.options else None


def _as_list(value: Any) -> list[Any]:
    """ROS cannot hold an empty list, so it arrives unset, as `''` or as `['']`."""
    items = value if isinstance(value, Sequence) and not isinstance(value, str) else [value]
    return [item for item in items if item is not None and item != '']


class Names(Setting[tuple[str, ...]]):
    """A list of texts. A lone text is a list of one."""

    def __init__(
        self, default: Sequence[str], help: str, *, options: Sequence[str] = (), live: bool = False
    ) -> None:
        super().__init__(tuple(default), help, live=live)
        self.options = tuple(options)
        self.expected = (
            f'a list out of {", ".join(options)}' if options else f'a list of {Text.expected}'
        )

    def convert(self, value: Any) -> tuple[str, ...] | None:
        items = _as_list(value)
        if not all(isinstance(item, str) for item in items):
            return None
        return tuple(items) if not self.options or set(items) <= set(self.options) else None


class ListOf(Setting[tuple[Value, ...]]):
    """A list of numbers, each checked by `item`. A lone number is a list of one."""

    def __init__(
        self, default: Sequence[Value], help: str, *, item: Setting[Value], live: bool = False
    ) -> None:
        super().__init__(tuple(default), help, live=live)
        self.item = item
        self.expected = f'a list, each {item.expected}'

    def convert(self, value: Any) -> tuple[Value, ...] | None:
        items = [self.item.convert(item) for item in _as_list(value)]
        fitting = tuple(item for item in items if item is not None)
        return fitting if len(fitting) == len(items) else None


def checked_values(
    declared: Mapping[str, Setting[Any]], given: Mapping[str, Any], prefix: str
) -> dict[str, Any]:
    """Return every setting's value: the given one, converted, or the default."""
    values = {name: setting.default for name, setting in declared.items()}
    for name, value in given.items():
        if name not in declared:
            hint = suggest(prefix + name, [prefix + known for known in declared])
            raise RobotLearningError(f'Unknown setting {prefix + name!r}. {hint}')
        values[name] = declared[name].check(prefix + name, value)
    return values


class Configurable:
    """An object whose settings are its attributes."""

    def __init__(self, **settings: Any) -> None:
        vars(self).update(self.checked(settings))

    @classmethod
    @cache
    def declared(cls) -> Mapping[str, Setting[Any]]:
        """Return the settings of this class, its own before the inherited ones."""
        found: dict[str, Setting[Any]] = {}
        for owner in cls.__mro__:
            for name, attribute in vars(owner).items():
                if isinstance(attribute, Setting):
                    found.setdefault(name, attribute)
        return MappingProxyType(found)

    @classmethod
    def checked(cls, given: Mapping[str, Any], prefix: str = '') -> dict[str, Any]:
        values = checked_values(cls.declared(), given, prefix)
        cls.check_together(values, prefix)
        return values

    @classmethod
    def check_together(cls, values: Mapping[str, Any], prefix: str) -> None:
        """Refuse settings that are each valid but do not go together."""
