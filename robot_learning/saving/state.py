"""What each part of a model saves, and how its older states are brought up to date."""

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, ClassVar, NamedTuple, TypeVar

import numpy as np

from robot_learning.errors import RobotLearningError

Thing = TypeVar('Thing')
PLAIN = {int, float, str, bool, type(None)}
# Declares a field whose arrays may hold NaN or infinity, as for a value that has not been seen.
GAPS = 'gaps'
# Users' stages and models, by their registered names.
USERS_TYPES: dict[str, type['Saved']] = {}


def fields(*plain: str, **holding: Any) -> dict[str, Any]:
    """Declare saved attributes: numbers, texts, arrays, generators, and containers of them.

    One that holds parts, alone or in containers, names their class: `moments=Moments`. Where that
    varies it gives each a type name, `network={'layers': Layers, 'factors': Factors}`, and where
    it is defined later, `challenger=lambda: Refit`. `low=GAPS` allows NaN and infinity.
    """
    # A copy, because a user's type can take the place of a built-in one in a registry.
    held = {name: dict(what) if isinstance(what, dict) else what for name, what in holding.items()}
    return dict.fromkeys(plain) | held


class Saved:
    """A part of a model file.

    A built-in class declares in `saved_fit` what it answers from, and in `saved` the rest of its
    state. Both add to those of its bases. A user's type saves every public attribute. Attributes
    that start with `_` are never in a file.
    """

    saved: ClassVar[dict[str, Any]]
    saved_fit: ClassVar[dict[str, Any]]
    saved_name: ClassVar[str]
    built_in: ClassVar[bool]

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls.built_in = cls.__module__.startswith('robot_learning.')
        cls.saved_name = ''

    @classmethod
    def save_as(cls, name: str) -> None:
        """Give a user's type the name that it has in files."""
        cls.saved_name = name
        USERS_TYPES[name] = cls

    @classmethod
    def setting_names(cls) -> set[str]:
        """Return the attributes that are settings. A file may lack one, since it has a default."""
        return set()

    def sections(self) -> dict[str, Any]:
        """Return the parts that a file of this object has at its top, in dicts by name."""
        return {}

    def left_out(self, *, lean: bool) -> tuple[str, ...]:
        """Return the jobs to save as None, which then start again. A `lean` file must be small."""
        return ()

    def before_saving(self) -> None:
        """Bring the saved attributes up to date. No later result may change."""

    def reset_caches(self) -> None:
        """Make the private attributes that follow from the saved ones."""

    def clear_stream(self) -> None:
        """Make empty the private attributes that follow the stream, such as a window's rows."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        # A copy keeps its place in the stream, but a cached view would lose its array.
        vars(self).update(state)
        self.reset_caches()


class Record(dict[str, Any]):
    """A part as a file has it: its fields by name, in which other parts are records too.

    Version 0 is a part's state in format 2.
    """

    def __init__(self, state: Mapping[str, Any], *, type: str = '', version: int = 0) -> None:
        super().__init__(state)
        self.type, self.version = type, version
        # Whether the type is a user's, which may share its name with a built-in one.
        self.users = False


Migration = Callable[[Record], None]
_MIGRATIONS: dict[type, dict[int, Migration]] = {}


def migration(kind: type[Saved], *, to: int) -> Callable[[Migration], Migration]:
    """Mark a function that changes a record in place, bringing it to a class's version `to`.

    It runs for subclasses too, ahead of their own. The parts within are migrated after it.
    """

    def mark(function: Migration) -> Migration:
        _MIGRATIONS.setdefault(kind, {})[to] = function
        schema_of.cache_clear()
        return function

    return mark


class Schema(NamedTuple):
    """All that a class and its bases declare."""

    holds: dict[str, Any]
    fitted: frozenset[str]
    settings: frozenset[str]
    migrations: list[tuple[int, Migration]]
    version: int


@cache
def schema_of(kind: Any) -> Schema:
    holds: dict[str, Any] = {}
    fitted: set[str] = set()
    migrations: list[tuple[int, Migration]] = []
    for base in reversed(kind.__mro__):
        if vars(base).get('built_in'):
            state, fit = vars(base).get('saved', {}), vars(base).get('saved_fit', {})
            for name, what in (state | fit).items():
                holds[name] = what() if callable(what) and not isinstance(what, type) else what
            fitted = (fitted - state.keys()) | fit.keys()
            migrations += _MIGRATIONS.get(base, {}).items()
    migrations.sort(key=lambda step: step[0])
    version = migrations[-1][0] if migrations else 0
    settings = frozenset(kind.setting_names())
    return Schema(holds, frozenset(fitted), settings, migrations, version)


def _check_fields(kind: Any, state: dict[str, Any]) -> None:
    if not kind.built_in:
        return
    schema = schema_of(kind)
    if lacking := schema.holds.keys() - state.keys():
        raise TypeError(f'{kind.__name__} lacks {", ".join(sorted(lacking))}')
    if extra := state.keys() - schema.holds.keys() - schema.settings:
        raise TypeError(f'{kind.__name__} does not declare {", ".join(sorted(extra))}')


def state_of(part: Saved, *, lean: bool = False) -> dict[str, Any]:
    """Return the attributes to save. A `lean` state leaves out work in progress."""
    part.before_saving()
    state = {name: value for name, value in vars(part).items() if name[0] != '_'}
    _check_fields(type(part), state)
    if part.built_in:
        state.update(dict.fromkeys(part.left_out(lean=lean)))
    return state


def _part_from(kind: type[Saved], state: dict[str, Any]) -> Saved:
    part = object.__new__(kind)
    vars(part).update(state)
    part.reset_caches()
    part.clear_stream()
    return part


def build(value: Any, holds: Any) -> Any:
    """Turn the records in a value into parts of the declared class, migrating them on the way."""
    if isinstance(value, Record):
        kind = _class_of(value, holds)
        schema = schema_of(kind)
        if value.version > schema.version:
            raise RobotLearningError('A later release saved it. Upgrade robot_learning.')
        for version, migrate in schema.migrations:
            if version > value.version:
                migrate(value)
        _check_fields(kind, value)
        state = {name: build(each, schema.holds.get(name)) for name, each in value.items()}
        return _part_from(kind, state)
    if isinstance(value, list):
        return [item if type(item) in PLAIN else build(item, holds) for item in value]
    if isinstance(value, tuple):
        return tuple(build(list(value), holds))
    if isinstance(value, dict):
        return {key: build(item, holds) for key, item in value.items()}
    return value


def _class_of(record: Record, holds: Any) -> Any:
    if isinstance(holds, type):
        return holds
    if not (record.users or isinstance(holds, dict)):
        raise TypeError('it has a part where a plain value belongs')
    kinds = USERS_TYPES if record.users else holds
    if record.type not in kinds:
        raise RobotLearningError(
            f'It needs the type {record.type!r}. Install or register that type.'
        )
    return kinds[record.type]


def clone(thing: Thing) -> Thing:
    """Return an independent copy, as a save and a load would give."""
    return _copy(thing)


def _copy(thing: Any) -> Any:
    if type(thing) in PLAIN:
        return thing
    if isinstance(thing, np.ndarray):
        return thing.copy(order='K')
    if isinstance(thing, np.generic):
        return thing.item()
    if isinstance(thing, list):
        return [item if type(item) in PLAIN else _copy(item) for item in thing]
    if isinstance(thing, tuple):
        return tuple(map(_copy, thing))
    if isinstance(thing, dict):
        return {key: _copy(item) for key, item in thing.items()}
    if isinstance(thing, np.random.Generator):
        return generator_at(thing.bit_generator.state)
    if isinstance(thing, Saved):
        return _part_from(type(thing), _copy(state_of(thing)))
    if isinstance(thing, (int, float, str)):
        return thing
    raise cannot_save(thing)


def generator_at(state: Any) -> np.random.Generator:
    random = np.random.default_rng(0)
    random.bit_generator.state = state
    return random


def cannot_save(thing: Any) -> RobotLearningError:
    return RobotLearningError(
        f'A {type(thing).__name__} cannot be saved. Start its name with an underscore.'
    )
