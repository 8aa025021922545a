"""Turn learned objects into plain data and back, without pickle."""

from functools import cache
from typing import Any, ClassVar, TypeVar

import numpy as np

from robot_learning.errors import RobotLearningError

Thing = TypeVar('Thing')
PLAIN = {int, float, str, bool, type(None)}
REGISTERED = 'type:'


class Saved:
    """State may be numbers, texts, arrays, generators, `Saved` objects, and containers of them.

    A built-in class lists its state in `saved`, which adds to that of its bases, and is part of
    the model file format. A user's type saves every public attribute. Attributes that start with
    `_` are never in a file.
    """

    saved: tuple[str, ...] = ()
    # Those of them that hold work in progress, which can be None and be started again.
    disposable: tuple[str, ...] = ()
    classes_by_name: ClassVar[dict[str, type['Saved']]] = {}
    saved_name: ClassVar[str]
    built_in: ClassVar[bool]

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        cls.built_in = cls.__module__.startswith('robot_learning.')
        # Built-in classes go by their bare name, so that they can move between files.
        cls.save_as(cls.__name__ if cls.built_in else f'{cls.__module__}.{cls.__qualname__}')

    @classmethod
    def save_as(cls, name: str) -> None:
        """Write this class under a new name. Its earlier ones still load."""
        cls.saved_name = name
        Saved.classes_by_name[name] = cls

    @classmethod
    def optional_fields(cls) -> set[str]:
        """Return the saved attributes that a file may lack, because they have a default."""
        return set()

    def left_out(self, *, lean: bool) -> tuple[str, ...]:
        """Return the attributes to save as None."""
        return self.disposable if lean else ()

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


@cache
def fields_of(kind: Any) -> frozenset[str]:
    """Return what a built-in class saves, besides its settings."""
    return frozenset(name for base in kind.__mro__ for name in vars(base).get('saved', ()))


@cache
def _allowed_fields(kind: Any) -> frozenset[str]:
    return fields_of(kind) | kind.optional_fields()


def _check_fields(kind: Any, state: dict[str, Any]) -> None:
    if not kind.built_in:
        return
    if lacking := fields_of(kind) - state.keys():
        raise TypeError(f'{kind.saved_name} lacks {", ".join(sorted(lacking))}')
    if extra := state.keys() - _allowed_fields(kind):
        raise TypeError(f'{kind.saved_name} does not declare {", ".join(sorted(extra))}')


def encode(thing: Any, arrays: list[np.ndarray], lean: bool = False) -> Any:
    """Return a JSON-ready tree, appending a copy of each array to `arrays`.

    A `lean` tree leaves out work in progress.
    """
    if isinstance(thing, np.generic):
        return thing.item()
    if thing is None or isinstance(thing, (bool, int, float, str)):
        return thing
    if isinstance(thing, np.ndarray):
        arrays.append(thing.copy(order='K'))
        return {'array': len(arrays) - 1}
    if isinstance(thing, list):
        if set(map(type, thing)) <= PLAIN:
            return thing.copy()
        return [encode(item, arrays, lean) for item in thing]
    if isinstance(thing, tuple):
        return {'tuple': encode(list(thing), arrays, lean)}
    if isinstance(thing, dict):
        return {'dict': [[encode(part, arrays, lean) for part in pair] for pair in thing.items()]}
    if isinstance(thing, np.random.Generator):
        return {'random': thing.bit_generator.state}
    if isinstance(thing, Saved):
        thing.before_saving()
        public = {name: value for name, value in vars(thing).items() if name[0] != '_'}
        _check_fields(type(thing), public)
        if thing.built_in:
            public.update(dict.fromkeys(thing.left_out(lean=lean)))
        state = {name: encode(value, arrays, lean) for name, value in public.items()}
        return {'class': thing.saved_name, 'state': state}
    raise RobotLearningError(
        f'A {type(thing).__name__} cannot be saved. Start its name with an underscore.'
    )


def decode(tree: Any, arrays: list[np.ndarray]) -> Any:
    """Rebuild what `encode` took apart. Only `Saved` classes that are already imported appear."""
    if isinstance(tree, list):
        return [item if type(item) in PLAIN else decode(item, arrays) for item in tree]
    if not isinstance(tree, dict):
        return tree
    if 'array' in tree:
        return arrays[tree['array']]
    if 'tuple' in tree:
        return tuple(decode(tree['tuple'], arrays))
    if 'dict' in tree:
        return dict(decode(tree['dict'], arrays))
    if 'random' in tree:
        random = np.random.default_rng(0)
        random.bit_generator.state = tree['random']
        return random
    if tree['class'] not in Saved.classes_by_name:
        name = tree['class'].removeprefix(REGISTERED)
        raise RobotLearningError(f'It needs the type {name!r}. Install or register that type.')
    kind = Saved.classes_by_name[tree['class']]
    _check_fields(kind, tree['state'])
    thing = object.__new__(kind)
    for name, value in tree['state'].items():
        vars(thing)[name] = decode(value, arrays)
    thing.reset_caches()
    thing.clear_stream()
    return thing


def clone(thing: Thing) -> Thing:
    """Return an independent copy, as a save and a load would give."""
    arrays: list[np.ndarray] = []
    return decode(encode(thing, arrays), arrays)
