"""A model as a JSON-ready document and its arrays, and back."""

from functools import partial
from typing import Any

import numpy as np

from robot_learning.saving.state import (
    GAPS,
    PLAIN,
    Record,
    Saved,
    build,
    cannot_save,
    generator_at,
    schema_of,
    state_of,
)

# The section for all that no other holds: how the parts are wired, and what waits to be learned.
ROOT = 'pipeline'
GROUPS = ('settings', 'fitted', 'state')
Place = tuple[str, ...]


def to_document(root: Saved, *, lean: bool = False) -> tuple[dict[str, Any], list[np.ndarray]]:
    """Return a copy of all that is saved. A `lean` one leaves out work in progress."""
    writer = _Writer(root.sections(), lean)
    writer.document[ROOT] = writer.part(root, type(root))
    return writer.document, writer.arrays


class _Writer:
    def __init__(self, sections: dict[str, Any], lean: bool) -> None:
        self.lean = lean
        self.arrays: list[np.ndarray] = []
        self.places: dict[int, tuple[Place, dict[str, Any]]] = {}
        self.document = self._reserve(sections, ())

    def _reserve(self, section: Any, place: Place) -> dict[str, Any]:
        """Return the section with an empty node for each part, to be filled when that is met."""
        if isinstance(section, dict):
            return {name: self._reserve(each, (*place, name)) for name, each in section.items()}
        return self.places.setdefault(id(section), (place, {}))[1]

    def value(self, thing: Any, holds: Any) -> Any:
        if type(thing) in PLAIN:
            return thing
        if isinstance(thing, np.ndarray):
            self.arrays.append(thing.copy(order='K'))
            node = {'array': len(self.arrays) - 1}
            return {**node, GAPS: True} if holds == GAPS else node
        if isinstance(thing, list):
            return [item if type(item) in PLAIN else self.value(item, holds) for item in thing]
        if isinstance(thing, tuple):
            return {'tuple': self.value(list(thing), holds)}
        if isinstance(thing, dict):
            return {'dict': [self.value(list(pair), holds) for pair in thing.items()]}
        if isinstance(thing, Saved):
            if id(thing) not in self.places:
                return self.part(thing, holds)
            place, reserved = self.places[id(thing)]
            if not reserved:
                reserved.update(self.part(thing, holds))
            return {'at': list(place)}
        if isinstance(thing, np.random.Generator):
            return {'random': thing.bit_generator.state}
        if isinstance(thing, np.generic):
            return thing.item()
        if isinstance(thing, (int, float, str)):
            return thing
        raise cannot_save(thing)

    def part(self, part: Saved, holds: Any) -> dict[str, Any]:
        kind: type = type(part)
        schema = schema_of(kind)
        node: dict[str, Any] = {**_type_of(part, holds), 'version': schema.version}
        for name, value in state_of(part, lean=self.lean).items():
            fit = 'fitted' if name in schema.fitted else 'state'
            group = node.setdefault('settings' if name in schema.settings else fit, {})
            # What NaN means in a user's own attribute is not ours to know.
            group[name] = self.value(value, schema.holds.get(name, GAPS))
        return node


def _type_of(part: Saved, holds: Any) -> dict[str, str]:
    """Return what tells a reader the part's class, beyond its owner's declaration."""
    kind = type(part)
    if kind is holds:
        return {}
    if kind.saved_name:
        return {'users_type': kind.saved_name}
    for name, declared in holds.items() if isinstance(holds, dict) else ():
        if kind is declared:
            return {'type': name}
    if kind.built_in and holds != GAPS:
        raise TypeError(f'{kind.__name__} is not what its owner declares')
    raise cannot_save(part)


def from_document(document: dict[str, Any], arrays: Any, kind: type[Saved]) -> Any:
    """Return the model. It owns those of `arrays` that the document refers to."""
    return build(_read(document[ROOT], document, arrays), kind)


# This and `_rename` are not nested functions: one that calls itself is a reference cycle, which
# would keep a whole copy of the model until the next garbage collection.
def _read(node: Any, document: dict[str, Any], arrays: Any) -> Any:
    read = partial(_read, document=document, arrays=arrays)
    if isinstance(node, list):
        return [item if type(item) in PLAIN else read(item) for item in node]
    if not isinstance(node, dict):
        return node
    if 'array' in node:
        return arrays[node['array']]
    if 'tuple' in node:
        return tuple(read(node['tuple']))
    if 'dict' in node:
        return dict(read(node['dict']))
    if 'random' in node:
        return generator_at(node['random'])
    if 'at' in node:
        section = document
        for name in node['at']:
            section = section[name]
        return read(section)
    state = {name: read(each) for group in GROUPS for name, each in node.get(group, {}).items()}
    type_name = node.get('users_type') or node.get('type', '')
    record = Record(state, type=type_name, version=node['version'])
    record.users = 'users_type' in node
    return record


def with_named_arrays(
    document: dict[str, Any], arrays: list[np.ndarray]
) -> tuple[dict[str, Any], dict[str, np.ndarray], set[str]]:
    """Name each array by its place. Return a new document, the arrays, and those that have GAPS."""
    found: dict[str, dict[str, Any]] = {}
    renamed = {name: _rename(node, name, found) for name, node in document.items()}
    named = {path: arrays[node['array']] for path, node in found.items()}
    return renamed, named, {path for path, node in found.items() if GAPS in node}


def _rename(node: Any, path: str, found: dict[str, dict[str, Any]]) -> Any:
    if isinstance(node, list):
        return [
            item if type(item) in PLAIN else _rename(item, f'{path}/{number}', found)
            for number, item in enumerate(node)
        ]
    if not isinstance(node, dict):
        return node
    # A user's attribute may be called `array` too, but is never alone in its group.
    if type(node.get('array')) is int and node.keys() <= {'array', GAPS}:
        found[path] = node
        return {'array': path}
    return {name: _rename(child, f'{path}/{name}', found) for name, child in node.items()}
