"""Read a ROS 2 parameter file the way ROS does, so that one file serves launch and replay."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import Any

import yaml

from robot_learning import limits
from robot_learning.config.config import Config, flatten
from robot_learning.config.rcl_rules import PARAMETERS, holds_selectors, objections, typed
from robot_learning.errors import RobotLearningError


def _plain(node: yaml.Node, setting: str) -> Any:
    if isinstance(node, yaml.MappingNode):
        merged: dict[str, Any] = {}
        for key, child in node.value:
            name = str(key.value)
            value = _plain(child, name)
            both_nested = isinstance(value, dict) and isinstance(merged.get(name), dict)
            merged[name] = {**merged[name], **value} if both_nested else value
        return merged
    if isinstance(node, yaml.SequenceNode):
        return [_plain(item, setting) for item in node.value]
    assert isinstance(node, yaml.ScalarNode)
    return node.value if node.style or holds_selectors(setting) else typed(node.value)


def parse(text: str, where: str, setting: str = '') -> Any:
    try:
        if any(isinstance(event, yaml.AliasEvent) for event in yaml.parse(text)):
            raise RobotLearningError(
                f'{where} uses a YAML alias (*name), which ROS does not support. '
                "Write the value out, or quote it if it is a glob: '*name'."
            )
        document = yaml.compose(text, yaml.BaseLoader)
        return '' if document is None else _plain(document, setting)
    except (yaml.YAMLError, RecursionError) as error:
        problem = ' '.join(str(error).replace('in "<unicode string>", ', 'at ').split())
        raise RobotLearningError(
            f'{where} is not valid YAML: {problem} Indent with spaces, and quote selectors.'
        ) from error


def sections_of(tree: Any, path: str = '') -> Iterator[tuple[str, Any]]:
    for key, value in tree.items() if isinstance(tree, dict) else ():
        if key == PARAMETERS:
            yield path, value
        else:
            yield from sections_of(value, f'{path}/{key.strip("/")}')


def applies_to(section: str, node: str) -> bool:
    wildcards = {'*': '/[^/]+', '**': '(/[^/]+)*'}
    pattern = ''.join(wildcards.get(part, f'/{re.escape(part)}') for part in section.split('/')[1:])
    return re.fullmatch(pattern, '/' + node.strip('/')) is not None


def _text_of(path: Path) -> str:
    try:
        limits.require_within(
            path.stat().st_size, limits.CONFIG_BYTES, f'Bytes in {path}', 'Is it the config?'
        )
        return path.read_text(encoding='utf-8-sig')
    except OSError as error:
        raise RobotLearningError(f'Cannot read the config {path}: {error.strerror}.') from error
    except UnicodeError as error:
        raise RobotLearningError(
            f'The config {path} is not UTF-8 text. Save it as such.'
        ) from error


def read_settings(path: Path, node: str = '/learner') -> dict[str, Any]:
    """Return the settings that the file gives to a node, by dotted name."""
    return _settings_in(_text_of(path), path, node)


def _settings_in(text: str, path: Path, node: str) -> dict[str, Any]:
    sections = list(sections_of(parse(text, str(path))))
    if not sections:
        raise RobotLearningError(
            f'{path} is not a ROS 2 parameter file. Put the settings under `/**:` and, '
            f'indented below that, `{PARAMETERS}:` (with two underscores).'
        )
    mine = [values for section, values in sections if applies_to(section, node)]
    if not mine:
        names = ', '.join(section for section, _ in sections)
        raise RobotLearningError(
            f'{path} has settings for {names}, but none for {node}. Use `/**:`, or pass --node.'
        )
    if not all(isinstance(values, dict) for values in mine):
        raise RobotLearningError(f'{path}: indent the settings below `{PARAMETERS}:`.')
    return {name: value for values in mine for name, value in flatten(values).items()}


def parse_assignment(text: str) -> tuple[str, Any]:
    """Read `NAME=VALUE`, or ROS's `NAME:=VALUE`.

    >>> parse_assignment('logistic.l2=1e-3'), parse_assignment('models=[bayes, gmm]')
    (('logistic.l2', 0.001), ('models', ['bayes', 'gmm']))
    """
    name, equals, value = text.partition('=')
    if not equals:
        raise RobotLearningError(f'{text!r} is not NAME=VALUE, as in logistic.learning_rate=0.1.')
    name = name.removesuffix(':').strip()
    return name, parse(value, f'The value of {name}', name)


def read_config(
    path: Path,
    node: str = '/learner',
    assignments: Sequence[str] = (),
    defaults: Mapping[str, Any] = MappingProxyType({}),
) -> Config:
    """Return the file's config, with a warning for each line that would stop a node."""
    text = _text_of(path)
    changes = flatten(dict(map(parse_assignment, assignments)))
    config = Config({**defaults, **_settings_in(text, path, node), **changes})
    # Bare names are a table's columns, which no node will be asked for.
    reads_topics = any('.' in name or '/' in name for name in config.options.inputs)
    document = yaml.compose(text, yaml.BaseLoader)
    assert document is not None
    config.warnings += [
        f'The node will refuse {path}: on line {key.start_mark.line + 1}, `{key.value}` {problem}'
        for key, problem in objections(document, reads_topics=reads_topics)
    ]
    return config
