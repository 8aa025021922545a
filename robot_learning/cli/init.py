"""Print a commented config that replays a recording as it stands."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from robot_learning.config.config_text import INDENT, as_yaml, comment
from robot_learning.offline.proposal import Proposal, propose
from robot_learning.recordings import open_recording
from robot_learning.recordings.survey import Survey
from robot_learning.text import listed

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
    lines = comment(f'A first config for {survey.path.name}. Save it to a file, then run:')
    lines.append('#   robot-learning replay CONFIG RECORDING')
    for warning in survey.warnings:
        lines += comment(f'Warning: {warning}')
    lines += ['/**:', '  ros__parameters:']
    for name, value, reason in proposal.settings:
        lines += comment(reason, INDENT)
        if name in ('inputs', 'targets'):
            lines += [f'{INDENT}{name}:', *(f'{INDENT}  - {as_yaml(item)}' for item in value)]
        else:
            lines.append(f'{INDENT}{name}: {as_yaml(value)}')
    if proposal.left_out:
        lines.append('')
    for reason, names in proposal.left_out.items():
        lines += comment(f'Left out ({reason}): {listed(names, _NAMES_PER_REASON)}')
    return '\n'.join(lines)
