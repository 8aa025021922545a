"""`robot-learning init`."""

import io
import math
import shlex
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence

from robot_learning.cli import common
from robot_learning.cli.summary import score_lines
from robot_learning.config.config_text import INDENT, as_yaml, comment
from robot_learning.config.naming import ARROW
from robot_learning.offline.labels import short_names
from robot_learning.offline.proposing.proposal import Proposal
from robot_learning.offline.proposing.roles import Roles
from robot_learning.text import listed

NAMES_PER_REASON = 24


def add_arguments(parser: ArgumentParser) -> None:
    common.add_recordings(parser)
    add = parser.add_argument
    add('--label', default='', metavar='SELECTOR', help='the class to learn')
    add('--target', action='append', default=[], metavar='SELECTOR', help='numbers to learn')
    add('--input', action='append', default=[], metavar='SELECTOR', help='read only these')
    add('--episode', default='', metavar='COLUMN', help='the column or topic that marks episodes')
    common.add_rate(parser)


def run(arguments: Namespace) -> None:
    warnings: list[str] = []

    def warn(text: str) -> None:
        if text not in warnings:
            warnings.append(text)
            common.warn(text)

    common.check_labels(arguments, arguments.recordings)
    proposal = Proposal(
        common.open_recordings(arguments.recordings, arguments),
        _given_roles(arguments),
        row_rate=arguments.rate,
        has_labels_file=bool(arguments.labels),
        warn=warn,
    )
    if doubt := proposal.checks[0].doubt():
        warn(doubt)
    verdict = list(_verdict(proposal))
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A config is UTF-8 in any locale.
        sys.stdout.reconfigure(encoding='utf-8', errors='backslashreplace')
    print('\n'.join([*_heading(arguments, verdict, warnings), *_settings(proposal)]), flush=True)
    if not sys.stdout.isatty():
        for line in verdict:
            common.tell(line)


def _given_roles(arguments: Namespace) -> Roles:
    def selectors(items: Sequence[str]) -> list[str]:
        return [item.split(ARROW, 1)[-1].strip() for item in items]

    return Roles(
        inputs=selectors(arguments.input),
        label=arguments.label,
        targets=selectors(arguments.target),
        episode=arguments.episode,
        sources=[item for item in (*arguments.input, *arguments.target) if ARROW in item],
    )


def _verdict(proposal: Proposal) -> Iterator[str]:
    chosen, *others = proposal.checks
    if chosen.outcome.failure:
        return
    sampled = f', on {chosen.share:.0%} of the data' if chosen.share < 1 else ''
    yield f'Held out {proposal.held_out}, and scored it frozen{sampled}:'
    yield from (f'  {line}' for line in score_lines(chosen.outcome.scores, brief=True))
    for check in others:
        if check.error < math.inf:
            mine = f'with {chosen.recipe.title}, {chosen.outcome.headline}'
            yield f'Also tried {check.recipe.title}: {check.outcome.headline}; {mine}.'


def _heading(arguments: Namespace, verdict: Sequence[str], warnings: Sequence[str]) -> list[str]:
    names = listed(short_names(arguments.recordings))
    labels = f' --labels {shlex.quote(str(arguments.labels))}' if arguments.labels else ''
    texts = [
        f'A config for {names}. Save it to a file, then run:',
        f'  robot-learning replay CONFIG RECORDING...{labels} --holdout 0.25 --report r.html',
        *verdict,
        *(f'Warning: {warning}' for warning in warnings),
    ]
    return [line for text in texts for line in comment(text)]


def _settings(proposal: Proposal) -> Iterator[str]:
    yield from ('/**:', '  ros__parameters:')
    for name, value, reason in proposal.lines(proposal.checks[0].recipe):
        yield from comment(reason, INDENT)
        if name in ('inputs', 'targets', 'options.sources'):
            yield f'{INDENT}{name}:'
            yield from (f'{INDENT}  - {as_yaml(item)}' for item in value)
        elif isinstance(value, dict):
            yield f'{INDENT}{name}:'
            yield from (f'{INDENT}  {key}: {as_yaml(item)}' for key, item in value.items())
        else:
            yield f'{INDENT}{name}: {as_yaml(value)}'
    if proposal.choice.left_out:
        yield ''
    for reason, names in proposal.choice.left_out.items():
        yield from comment(f'Left out ({reason}): {listed(names, NAMES_PER_REASON)}')
