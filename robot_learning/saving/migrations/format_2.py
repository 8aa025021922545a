"""From format 2 to format 3, in which its objects are parts of version 0."""

import re
from typing import Any

# The other classes' type names are their own in snake case.
TYPE_NAMES = {'SinCos': 'sincos', 'ClassMap': 'mapping'}


def to_format_3(document: Any) -> dict[str, Any]:
    return {'pipeline': _converted(document)}


def _converted(node: Any) -> Any:
    if isinstance(node, list):
        return [_converted(item) for item in node]
    if not isinstance(node, dict):
        return node
    if 'class' not in node:
        return {name: _converted(child) for name, child in node.items()}
    name = node['class']
    part = {'version': 0, 'state': {key: _converted(each) for key, each in node['state'].items()}}
    if name.startswith('type:') or '.' in name:
        return {'users_type': name.removeprefix('type:'), **part}
    snake_case = re.sub('(?<=.)(?=[A-Z])', '_', name).lower()
    return {'type': TYPE_NAMES.get(name, snake_case), **part}
