"""Print the settings reference: `python docs/make_settings.py > docs/settings.md`."""

import re
from collections.abc import Iterator

from robot_learning.config.config_text import as_yaml
from robot_learning.config.entry import declared_by
from robot_learning.config.options import Options
from robot_learning.features import STAGES
from robot_learning.features.episode import Episode
from robot_learning.models import MODELS
from robot_learning.nodes.serial.node import SerialSettings
from robot_learning.nodes.simulated_sensor import PublishedRobot
from robot_learning.settings import Configurable, Setting, Text

INTRODUCTION = """\
# Settings

Generated from the declarations by `python docs/make_settings.py > docs/settings.md`.

A stage's or model's settings go under its entry's name, as in `logistic.learning_rate`. An entry
with a name of its own gives its type as `<name>.type`. A setting with \\* is live: it can change
while the node runs. [Configuration](configuration.md) has the rules.
"""


# A setting's `expected` is worded for an error message. In a table the default shows the kind.
SHORTER = [
    (rf'^((a list of )?{re.escape(Text.expected)}|true or false|a number)$', ''),
    (r'a number, at least (\S+), at most', r'\1 to'),
    (r'a number, at least ', '≥'),
    (r'a number, |a whole number from |one of |a list, each |a list out of ', ''),
    (r'(\d) to (\d)', r'\1..\2'),
    (r'above ', '>'),
    (r'at most ', '≤'),
]


def table(title: str, settings: dict[str, Setting]) -> Iterator[str]:
    yield f'\n{title}\n'
    yield '| setting | default (values) | meaning |\n|---|---|---|'
    for name, setting in settings.items():
        values = setting.expected
        for pattern, shorter in SHORTER:
            values = re.sub(pattern, shorter, values)
        default = list(setting.default) if isinstance(setting.default, tuple) else setting.default
        live, values = '\\*' * setting.live, values and f' ({values})'
        yield f'| `{name}`{live} | `{as_yaml(default)}`{values} | {setting.help} |'


def family(title: str, kinds: dict[str, type[Configurable]]) -> Iterator[str]:
    """A declaration that several types share is listed once, with the types that have it."""
    owners: dict[tuple[str, Setting], list[str]] = {}
    for type_name, kind in kinds.items():
        for declaration in declared_by(kind).items():
            owners.setdefault(declaration, []).append(type_name)
    groups: dict[tuple[str, ...], dict[str, Setting]] = {}
    for (name, setting), types in owners.items():
        groups.setdefault(tuple(types), {})[name] = setting
    yield f'\n## {title}'
    for types in sorted(groups, key=len, reverse=True):
        heading, others = ', '.join(types), [name for name in kinds if name not in types]
        if len(others) < 2:
            heading = ' but '.join([f'All {title.lower()}', *others])
        yield from table(f'### {heading}', groups[types])


def reference() -> str:
    lines = [
        *table('## Top level', Options.by_dotted_name()),
        *family('Stages', {**STAGES, 'episode': Episode}),
        *family('Models', dict(MODELS)),
        *table('## serial_sensor', SerialSettings.declared()),
        *table('## simulated_sensor', PublishedRobot.declared()),
    ]
    return INTRODUCTION + '\n'.join(lines) + '\n'


if __name__ == '__main__':
    print(reference(), end='')
