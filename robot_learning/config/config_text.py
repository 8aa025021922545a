"""Write parameter files that rcl, PyYAML and `replay` all read alike."""

import re
import textwrap
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from robot_learning.config.config import Config, flatten
from robot_learning.config.config_file import applies_to, parse, sections_of
from robot_learning.config.rcl_rules import PARAMETERS
from robot_learning.text import printable

INDENT = ' ' * 4


def comment(text: str, indent: str = '') -> list[str]:
    lines = textwrap.wrap(
        printable(text),
        98 - len(indent),
        subsequent_indent='    ' if text.startswith(' ') else '',
        break_long_words=False,
        break_on_hyphens=False,
    )
    return [f'{indent}# {line}' for line in lines]


def as_yaml(value: Any) -> str:
    """Write a value on one line. Texts are always quoted, so that no name reads as YAML.

    >>> print(as_yaml(1e-05), as_yaml([1, 2.5]), as_yaml('y'), as_yaml([]))
    1.0e-05 [1.0, 2.5] 'y' ['']
    """
    if isinstance(value, dict):
        return '{' + ', '.join(f'{key}: {as_yaml(item)}' for key, item in value.items()) + '}'
    if isinstance(value, (list, tuple)):
        # A ROS list has one type, which an empty one would not show.
        if {type(item) for item in value} == {int, float}:
            value = [float(item) for item in value]
        return '[' + ', '.join(map(as_yaml, value or [''])) + ']'
    if not isinstance(value, str):
        # `ros2 param load` reads with PyYAML, for which a float needs a dot.
        return re.sub(r'^(-?\d+)e', r'\1.0e', str(value).lower())
    if value.isprintable():
        return "'" + value.replace("'", "''") + "'"
    return '"' + printable(value.replace('\\', '\\\\').replace('"', '\\"')) + '"'


def _key(name: str) -> str:
    return name if re.fullmatch(r'[\w/][\w/.*]*', name) else as_yaml(name)


def rewritten(source: Path, node: str, changes: Mapping[str, Any], config: Config) -> list[str]:
    """Return the lines of a file with `changes` made for one node, which result in `config`.

    The sections of other nodes are kept, since a launch file gives the same file to them all.
    """
    sections: dict[str, dict[str, Any]] = {}
    for section, values in sections_of(parse(source.read_text(encoding='utf-8-sig'), str(source))):
        sections.setdefault(section, {}).update(flatten(values or {}))
    mine = [values for section, values in sections.items() if applies_to(section, node)]
    mine[-1].update(changes)
    declared = config.declared()
    for values in mine:
        for name, value in values.items():
            value = changes.get(name, value)
            typed = declared[name].convert(value) if name in declared else None
            values[name] = value if typed is None else typed
    lines = []
    for section, values in sections.items():
        if values:
            lines += [f'{_key(section)}:', f'  {PARAMETERS}:']
            lines += [f'{INDENT}{_key(name)}: {as_yaml(value)}' for name, value in values.items()]
    return lines
