"""Turn learned objects into plain data and back, without pickle.

Every public attribute of a `Saved` object is its state, and so part of the model file format.
Attributes that start with `_` are caches, which `reset_caches` makes anew.
"""

from typing import Any, ClassVar, TypeVar

import numpy as np

from robot_learning.errors import RobotLearningError

Thing = TypeVar('Thing')
PLAIN = {int, float, str}


class Saved:
    """State may be numbers, texts, arrays, generators, `Saved` objects, and containers of them."""

    classes_by_name: ClassVar[dict[str, type['Saved']]] = {}
    saved_name: ClassVar[str]

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        # Built-in classes go by their bare name, so that they can move between files.
        built_in = cls.__module__.startswith('robot_learning.')
        cls.saved_name = cls.__name__ if built_in else f'{cls.__module__}.{cls.__qualname__}'
        Saved.classes_by_name[cls.saved_name] = cls

    def reset_caches(self) -> None:
        """Make the private attributes that were not saved."""


def encode(thing: Any, arrays: list[np.ndarray]) -> Any:
    """Return a JSON-ready tree, appending a copy of each array to `arrays`."""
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
        return [encode(item, arrays) for item in thing]
    if isinstance(thing, tuple):
        return {'tuple': [encode(item, arrays) for item in thing]}
    if isinstance(thing, dict):
        return {'dict': [[encode(part, arrays) for part in pair] for pair in thing.items()]}
    if isinstance(thing, np.random.Generator):
        return {'random': thing.bit_generator.state}
    if isinstance(thing, Saved):
        public = {name: value for name, value in vars(thing).items() if name[0] != '_'}
        state = {name: encode(value, arrays) for name, value in public.items()}
        return {'class': thing.saved_name, 'state': state}
    raise TypeError(f'a {type(thing).__name__} cannot be saved; start its name with an underscore')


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
        raise RobotLearningError(f'It needs {tree["class"]}. Install or register that type.')
    thing = object.__new__(Saved.classes_by_name[tree['class']])
    vars(thing).update({name: decode(value, arrays) for name, value in tree['state'].items()})
    thing.reset_caches()
    return thing


def clone(thing: Thing) -> Thing:
    """Return an independent copy, as a save and a load would give."""
    arrays: list[np.ndarray] = []
    return decode(encode(thing, arrays), arrays)
