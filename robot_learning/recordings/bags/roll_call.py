"""Finds the frames and names that share a topic, to offer selectors that keep them apart."""

from collections import defaultdict
from contextlib import suppress

from robot_learning.errors import RobotLearningError
from robot_learning.messages.layout import CorruptMessageError, Layout
from robot_learning.messages.schema import Schema

# More than this are ids, not a robot's parts.
_MOST_SOURCES = 64
# After the first messages only some are looked at. A prime does not lock onto their turns.
_FIRST_MESSAGES, _STRIDE = 200, 37

Names = dict[str, None]


class RollCall:
    def __init__(self, topic: str, schema: Schema, *, ros1: bool) -> None:
        self._topic, self._schema, self._ros1 = topic, schema, ros1
        self._arrays = {
            field.name: field.kind
            for field in schema.fields
            if field.length and isinstance(field.kind, Schema) and field.kind.source_fields
        }
        self._needed = {*schema.source_fields, *self._arrays, schema.names_field}
        self._messages = 0
        # The sources of whole messages by field, and those of elements by array.
        self._frames: defaultdict[str, Names] = defaultdict(dict)
        self._elements: defaultdict[str, Names] = defaultdict(dict)
        self._names: Names = {}
        self._names_at_first = 0

    def take(self, raw: bytes) -> None:
        self._messages += 1
        if self._messages <= _FIRST_MESSAGES or not self._messages % _STRIDE:
            # The survey's probes meet the same faults, and report them.
            with suppress(CorruptMessageError, RobotLearningError):
                self._look(Layout(self._schema, raw, self._needed, self._ros1))

    def selectors_for(self, selector: str) -> list[str]:
        """Return what to offer in place of a selector, which may be that selector."""
        path = selector.removeprefix(self._topic)
        field = self._schema.field(path[1:])
        if self._names_at_first < len(self._names) <= _MOST_SOURCES and field and field.length:
            return [f'{selector}[{",".join(self._names)}]']
        if 1 < len(self._elements[path[1:]]) <= _MOST_SOURCES:
            return [f'{selector}[{name}]' for name in self._elements[path[1:]]]
        for frames in self._frames.values():
            if 1 < len(frames) <= _MOST_SOURCES:
                return [f'{self._topic}[{frame}]{path}' for frame in frames]
        return [selector]

    def _look(self, layout: Layout) -> None:
        if self._schema.names_field:
            for slot in layout.fields[self._schema.names_field]:
                _note(self._names, layout.text(slot).strip())
            self._names_at_first = self._names_at_first or len(self._names)
            return
        for field, frame in layout.sources(self._schema, layout.fields).items():
            _note(self._frames[field], frame)
        for array, kind in self._arrays.items():
            for element in layout.fields[array]:
                _note(self._elements[array], next(iter(layout.sources(kind, element).values())))


def _note(names: Names, name: str) -> None:
    can_be_selected = name and not set(name) & set(',[]')
    if can_be_selected and len(names) <= _MOST_SOURCES:
        names[name] = None
