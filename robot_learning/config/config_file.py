"""Read a ROS 2 parameter file the way ROS does, so that one file serves launch and replay."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from robot_learning import limits
from robot_learning.config.config import Config, flatten
from robot_learning.errors import RobotLearningError

PARAMETERS = 'ros__parameters'
# These can only hold names, so a table's column `y` or `1` needs no quotes.
SELECTOR_SETTINGS = (
    'inputs',
    'label',
    'targets',
    'columns',
    'time_column',
    'learn_when',
    'alarm_truth',
)
BOOLEANS = {
    spelling: value
    for words, value in ((('y', 'yes', 'true', 'on'), True), (('n', 'no', 'false', 'off'), False))
    for word in words
    for spelling in (word, word.title(), word.upper())
}


def _scalar(text: str) -> Any:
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
    is_text = node.style or setting.rpartition('.')[2] in SELECTOR_SETTINGS
    return node.value if is_text else _scalar(node.value)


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


def read_settings(path: Path, node: str = '/learner') -> dict[str, Any]:
    """Return the settings that the file gives to a node, by dotted name."""
    try:
        limits.require_within(
            path.stat().st_size, limits.CONFIG_BYTES, f'Bytes in {path}', 'Is it the config?'
        )
        text = path.read_text(encoding='utf-8-sig')
    except OSError as error:
        raise RobotLearningError(f'Cannot read the config {path}: {error.strerror}.') from error
    except UnicodeError as error:
        raise RobotLearningError(
            f'The config {path} is not UTF-8 text. Save it as such.'
        ) from error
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


def read_config(path: Path, node: str = '/learner', assignments: Sequence[str] = ()) -> Config:
    changes = flatten(dict(map(parse_assignment, assignments)))
    return Config({**read_settings(path, node), **changes})
