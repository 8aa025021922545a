"""Holds a selector against a message type, before any message has come."""

from robot_learning.errors import suggest
from robot_learning.messages.schema import NUMBER_CODES, Schema
from robot_learning.messages.selectors import Selector, is_index


def check(selector: Selector, schema: Schema, *, texts: bool) -> None:
    """Refuse a selector that no message of this type can satisfy."""
    kind: str | Schema = schema
    path, named = selector.topic, False
    if selector.frame and not schema.source_fields:
        selector.refuse(
            f'{schema.name} has no frame to choose by. Remove the brackets after {path}.'
        )
    for step in selector.steps:
        if not isinstance(kind, Schema):
            selector.refuse(f'{path} is a {kind} and has no fields. Remove .{step.field}.')
        found = kind.field(step.field)
        if found is None:
            hint = suggest(step.field, [known.name for known in kind.fields])
            selector.refuse(f'{kind.name} has no field {step.field!r}. {hint}')
        path += f'.{step.field}'
        if found.length is None and (step.keys or step.span):
            selector.refuse(f'{path} is not an array. Remove the brackets.')
        by_frame = isinstance(found.kind, Schema) and found.kind.source_fields
        named = named or bool(kind.names_field)
        for key in () if named else step.keys:
            if by_frame and not is_index(key):
                continue
            if not is_index(key):
                selector.refuse(
                    f'{kind.name} has no names to find {key!r} in. Use an index or a slice.'
                )
            if found.length and found.length > 0 and not -found.length <= int(key) < found.length:
                selector.refuse(f'{path} has {found.length} values. Use an index below that.')
        kind = found.kind
    if not holds_values(kind, texts=texts):
        selector.refuse(f'{path} holds no numbers. Select a numeric field; text can be a label.')


def holds_values(kind: str | Schema, *, texts: bool) -> bool:
    if isinstance(kind, Schema):
        return any(holds_values(f.kind, texts=texts) for f in kind.fields if not f.is_bookkeeping)
    return kind in NUMBER_CODES or (texts and kind == 'string')
