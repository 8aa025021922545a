"""`robot-learning init`."""

import io
import math
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from typing import Any

from robot_learning.cli import common
from robot_learning.cli.reading import Reading, flags_to_repeat
from robot_learning.cli.summary import score_lines
from robot_learning.config import flatten
from robot_learning.config.config_file import parse_assignment
from robot_learning.config.config_text import INDENT, as_yaml, comment
from robot_learning.config.naming import ARROW, Naming
from robot_learning.config.options import Options
from robot_learning.offline.labels import short_names
from robot_learning.offline.proposing.cameras import propose
from robot_learning.offline.proposing.proposal import Proposal
from robot_learning.offline.proposing.recipes import Recipe
from robot_learning.offline.proposing.roles import Roles
from robot_learning.offline.proposing.search import Search, is_weak
from robot_learning.scores.modes import mode_lines
from robot_learning.text import listed

NAMES_PER_REASON = 24


def add_arguments(parser: ArgumentParser) -> None:
    common.add_recordings(parser)
    add = parser.add_argument
    add('--label', metavar='SELECTOR', help="the class to learn; '' for none")
    add('--target', action='append', default=[], metavar='SELECTOR', help='numbers to learn')
    add('--input', action='append', default=[], metavar='SELECTOR', help='read only these')
    add('--episode', default='', metavar='COLUMN', help="what marks episodes, or 'recording'")
    add('--modes', action='store_true', help="find a machine's modes, with no labels")
    add('--set', action='append', default=[], metavar='NAME=VALUE', help='fix a setting')
    effort = common.number_that(lambda value: 0.01 <= value <= 100, 'from 0.01 to 100')
    add('--effort', type=effort, default=1.0, metavar='TIMES', help='scales the search; default: 1')
    common.add_group(parser)
    common.add_stretch(parser)
    common.add_rate(parser)


def run(arguments: Namespace) -> None:
    warnings: list[str] = []

    def warn(text: str) -> None:
        if text not in warnings:
            warnings.append(text)
            common.warn(text)

    fixed = flatten(dict(map(parse_assignment, arguments.set)))
    if arguments.rate:
        fixed.setdefault('options.row_rate', arguments.rate)
    if arguments.background:
        for model in Options.from_dotted(fixed).models[:1] or ['auto']:
            fixed.setdefault(f'{model}.background', arguments.background)
    roles = _given_roles(arguments, fixed)
    recordings, labelled = Reading(arguments, arguments.recordings).for_roles(roles, fixed)
    proposal, search = propose(
        recordings,
        roles,
        fixed,
        has_labels_file=labelled,
        warn=warn,
        group=arguments.group,
        effort=arguments.effort,
        bar=common.progress_bar,
    )
    recipe = search.checks[0].recipe
    for doubt in filter(None, [_doubt(search), *proposal.config(recipe).warnings]):
        warn(doubt)
    verdict = list(_verdict(search))
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A config is UTF-8 in any locale.
        sys.stdout.reconfigure(encoding='utf-8', errors='backslashreplace')
    lines = [*_heading(arguments, verdict, warnings), *_settings(proposal, recipe)]
    lines += ['', *(line for text in _search_lines(search) for line in comment(text))]
    print('\n'.join(lines).rstrip(), flush=True)
    if not sys.stdout.isatty():
        for line in verdict:
            common.tell(line)


def _given_roles(arguments: Namespace, fixed: dict[str, Any]) -> Roles:
    """A role may be given by its own flag, or as a setting."""
    options = Options.from_dotted(fixed)
    named = [item for item in (*arguments.input, *arguments.target) if ARROW in item]
    naming = Naming(options.sources)

    def selectors(items: Sequence[str], settings: Sequence[str]) -> list[str]:
        given = [item.split(ARROW, 1)[-1].strip() for item in items]
        return list(map(naming.selector, settings)) or given

    return Roles(
        inputs=selectors(arguments.input, options.inputs),
        label=options.label or arguments.label or '',
        targets=selectors(arguments.target, options.targets),
        episode=options.episode or arguments.episode,
        alarm_truth=options.alarm_truth,
        unlabelled='' in (arguments.label, fixed.get('label')),
        modes=arguments.modes,
        sources=list(options.sources) or named,
    )


def _doubt(search: Search) -> str:
    """Say why the config cannot be trusted, if so."""
    outcome, forecast = search.checks[0].outcome, search.forecast
    if 'modes' in outcome.scores:
        return ''
    if forecast is None or outcome.scores.get('scored') == 0:
        return f'The config could not be checked. {outcome.failure or "No answer had a truth."}'
    headline = forecast.headline
    if 'scored' in outcome.scores and is_weak(headline) and headline.error < math.inf:
        return (
            'On held-out data this is hardly better than its baseline. Check the inputs, or '
            'record more, so that what is held out resembles something that was taught.'
        )
    return ''


def _verdict(search: Search) -> Iterator[str]:
    (first, *later), forecast = search.checks, search.forecast
    if forecast is None:
        yield from mode_lines(first.outcome.scores, brief=True)
        return
    scores = first.outcome.scores
    if has_truth := 'scored' in scores or 'auroc' in scores:
        yield from forecast.lines()
    else:
        yield f'Held out {forecast.held_out}, and watched it frozen:'
    # Those are the first turn's alone, and would be taken for a forecast.
    if not later and not (has_truth and forecast.obstacle):
        yield from (f'  {line}' for line in score_lines(scores, brief=True))
    if first.share < 1:
        yield f'The check took {first.share:.0%} of the data; --effort raises that.'


def _search_lines(search: Search) -> Iterator[str]:
    if len(search.compared) > 1:
        yield (
            f'Chosen on {search.compared_on} of the taught part. The best of these scores '
            'flatters, and simpler recipes have a head start:'
        )
        yield from (f'  {title}: {score}' for title, score in search.compared)


def _heading(arguments: Namespace, verdict: Sequence[str], warnings: Sequence[str]) -> list[str]:
    names = listed(short_names(arguments.recordings))
    flags = flags_to_repeat(arguments)
    flags += ' --save model.npz' if arguments.modes else ' --holdout 0.25'
    texts = [
        f'A config for {names}. Save it to a file, then run:',
        f'  robot-learning replay CONFIG RECORDING...{flags} --report r.html',
        *verdict,
        *(f'Warning: {warning}' for warning in warnings),
    ]
    return [line for text in texts for line in comment(text)]


def _settings(proposal: Proposal, recipe: Recipe) -> Iterator[str]:
    yield from ('/**:', '  ros__parameters:')
    for name, value, reason in proposal.lines(recipe):
        yield from comment(reason, INDENT)
        if (
            name in ('inputs', 'targets', 'options.sources', 'options.signals')
            and isinstance(value, list)
            and value
        ):
            yield f'{INDENT}{name}:'
            yield from (f'{INDENT}  - {as_yaml(item)}' for item in value)
        elif isinstance(value, dict):
            yield f'{INDENT}{name}:'
            yield from (f'{INDENT}  {key}: {as_yaml(item)}' for key, item in value.items())
        else:
            yield f'{INDENT}{name}: {as_yaml(value)}'
    if left_out := proposal.choice_for(recipe).left_out:
        yield ''
    for reason, names in left_out.items():
        yield from comment(f'Left out ({reason}): {listed(names, NAMES_PER_REASON)}')
