"""What the parameter parser of ROS accepts, where that differs from YAML."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import yaml

PARAMETERS = 'ros__parameters'
# These can only hold names, so outside a node a table's column `y` or `1` needs no quotes.
SELECTOR_SETTINGS = (
    'inputs',
    'label',
    'targets',
    'columns',
    'time_column',
    'learn_when',
    'alarm_truth',
    'episode',
)
BOOLEANS = {
    spelling: value
    for words, value in ((('y', 'yes', 'true', 'on'), True), (('n', 'no', 'false', 'off'), False))
    for word in words
    for spelling in (word, word.title(), word.upper())
}
_NODE_NAME = re.compile(r'/?([A-Za-z_]\w*|\*\*?)(/([A-Za-z_]\w*|\*\*?))*|/', re.ASCII)

# The key at fault, and what to write.
Objection = tuple[yaml.Node, str]


def typed(text: str) -> Any:
    """Type a bare word as rcl does. PyYAML would make `1e-3` a text and `1_0` a number."""
    if text in BOOLEANS:
        return BOOLEANS[text]
    if re.fullmatch('[-+]?0[0-7]+', text):
        return int(text, 8)
    if '_' not in text:
        with suppress(ValueError):
            return int(text, 0)
        with suppress(ValueError):
            return float(text)
    return text


def holds_selectors(setting: str) -> bool:
    return setting.rpartition('.')[2] in SELECTOR_SETTINGS


def objections(sections: yaml.Node, *, reads_topics: bool) -> Iterator[Objection]:
    """Yield what would stop a node. That may be in another node's section."""
    for key, child in sections.value:
        if not isinstance(child, yaml.MappingNode):
            yield key, f'holds no settings below `{PARAMETERS}:`. Indent or remove it.'
        elif key.value == PARAMETERS:
            yield from _in_settings(child, reads_topics)
        else:
            if not _NODE_NAME.fullmatch(str(key.value)):
                yield key, 'is not a node name. Use letters, digits and `_`.'
            yield from objections(child, reads_topics=reads_topics)


def _in_settings(settings: yaml.Node, reads_topics: bool) -> Iterator[Objection]:
    for key, child in settings.value:
        if not isinstance(child, yaml.MappingNode):
            if problem := _in_value(child, holds_selectors(str(key.value)), reads_topics):
                yield key, problem
        elif child.value:
            yield from _in_settings(child, reads_topics)
        else:
            yield key, 'is an empty `{}`. Remove it.'


def _in_value(value: yaml.Node, is_selector: bool, reads_topics: bool) -> str:
    is_list = isinstance(value, yaml.SequenceNode)
    items: list[Any] = value.value if is_list else [value]
    if not all(isinstance(item, yaml.ScalarNode) for item in items):
        return 'has a list or a mapping within its list. Write one flat list.'
    if any(not item.value and not item.style for item in items):
        return "has no value. Write '' for an empty text, or remove it."
    values = [item.value if item.style else typed(item.value) for item in items]
    kinds = set(map(type, values))
    quoted = [item.value for item in items] if is_list else value.value
    if is_selector:
        is_misread = reads_topics and kinds - {str}
        return f'reads as a number or a flag. Write {quoted!r}.' if is_misread else ''
    if kinds == {int, float}:
        return f'mixes whole numbers and fractions. Write {list(map(float, values))}.'
    return f'mixes types. Write {quoted!r}.' if len(kinds) > 1 else ''
