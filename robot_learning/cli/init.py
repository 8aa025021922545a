"""Print a commented config that replays a recording as it stands."""

import textwrap
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from robot_learning.recordings import open_recording
from robot_learning.recordings.proposal import Proposal, propose
from robot_learning.recordings.survey import Survey, printable

_INDENT = ' ' * 4
_NAMES_PER_REASON = 12


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument('recording', type=Path, metavar='RECORDING', help='a bag or a table')
    parser.add_argument(
        '--msg-dir', type=Path, metavar='FOLDER', help='.msg files of types that the bag lacks'
    )


def run(arguments: Namespace) -> None:
    survey = open_recording(arguments.recording, definitions=arguments.msg_dir).survey()
    print(_config(survey, propose(survey)))


def _config(survey: Survey, proposal: Proposal) -> str:
    lines = _comment(f'A first config for {survey.path.name}. Save it to a file, then run:')
    lines.append('#   robot-learning replay CONFIG RECORDING')
    for warning in survey.warnings:
        lines += _comment(f'Warning: {warning}')
    lines += ['/**:', '  ros__parameters:']
    for name, value, reason in proposal.settings:
        lines += _comment(reason, _INDENT)
        if name in ('inputs', 'targets'):
            lines += [f'{_INDENT}{name}:', *(f'{_INDENT}  - {_yaml(item)}' for item in value)]
        else:
            lines.append(f'{_INDENT}{name}: {_yaml(value)}')
    if proposal.left_out:
        lines.append('')
    for reason, names in proposal.left_out.items():
        rest = len(names) - _NAMES_PER_REASON
        listed = ', '.join(names[:_NAMES_PER_REASON]) + (f' and {rest} more' if rest > 0 else '')
        lines += _comment(f'Left out ({reason}): {listed}')
    return '\n'.join(lines)


def _comment(text: str, indent: str = '') -> list[str]:
    lines = textwrap.wrap(
        printable(text), 98 - len(indent), break_long_words=False, break_on_hyphens=False
    )
    return [f'{indent}# {line}' for line in lines]


def _yaml(value: Any) -> str:
    """Write a value on one line. Texts are always quoted, so that no name reads as YAML."""
    if isinstance(value, dict):
        return '{' + ', '.join(f'{key}: {_yaml(item)}' for key, item in value.items()) + '}'
    if isinstance(value, list):
        return '[' + ', '.join(map(_yaml, value)) + ']'
    if not isinstance(value, str):
        return str(value)
    if value.isprintable():
        return "'" + value.replace("'", "''") + "'"
    return '"' + printable(value.replace('\\', '\\\\').replace('"', '\\"')) + '"'
