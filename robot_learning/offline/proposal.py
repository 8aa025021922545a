"""Chooses a first config for a recording, from its survey."""

import math
import re
from dataclasses import dataclass, field
from typing import Any

from robot_learning import limits
from robot_learning.config.options import Options
from robot_learning.errors import RobotLearningError
from robot_learning.recordings.bags.survey import SCAN_SECTORS
from robot_learning.recordings.survey import MOST_CLASSES, Column, Selection, Stream, Survey

_PLUMBING = re.compile(
    r'(rcl_interfaces|rosgraph_msgs|rosbag2_interfaces|tf2?_msgs|diagnostic_msgs)/'
)
_BOOKKEEPING = re.compile(r'header[./]|covariance|stamp$|(^|[./_])seq$', re.IGNORECASE)
_WHEREABOUTS = re.compile(r'pose[./]position|[./]orientation|(latitude|longitude|altitude)$')
_LABEL_NAME = re.compile(
    r'label|class|terrain|surface|output|target|state|mode|fault', re.IGNORECASE
)
_TARGET_NAME = re.compile(r'effort|torque|target', re.IGNORECASE)
_LONGEST_HOLD = 60.0
_MOST_INPUTS = 256
_MOST_WINDOWED = 48
_MOST_SPELLED_OUT = 32

Choice = tuple[Stream, Selection, list[Column]]


@dataclass
class Proposal:
    """Settings in the order to write them, each with its reason, and what was left out and why."""

    settings: list[tuple[str, Any, str]] = field(default_factory=list)
    left_out: dict[str, list[str]] = field(default_factory=dict)

    def add(self, name: str, value: Any, reason: str) -> None:
        self.settings.append((name, value, reason))

    def leave_out(self, name: str, reason: str) -> None:
        self.left_out.setdefault(reason, []).append(name)


def propose(survey: Survey) -> Proposal:
    proposal = Proposal()
    streams = [s for s in survey.streams if s.timing.count and not _PLUMBING.match(s.type)]
    labels = _label_candidates(streams, survey.is_table)
    choices = _live_numbers(streams, labels[:1], proposal)
    if not choices and labels:
        labels, proposal = [], Proposal()
        choices = _live_numbers(streams, [], proposal)
    if not choices:
        raise RobotLearningError(_why_nothing(survey))
    choices = _without_whereabouts(choices, proposal)
    targets = [] if labels else _targets(choices)
    inputs = _inputs([choice for choice in choices if choice not in targets], proposal)

    proposal.add('inputs', _selectors(inputs), 'Each message or line of the first makes a row.')
    if survey.time_column:
        proposal.add('time_column', survey.time_column, 'The time of each line.')
    silence = max((_silence(s) for s, _, _ in inputs if s is not inputs[0][0]), default=0.0)
    if silence > Options().max_age / 1.5:
        proposal.add('max_age', float(math.ceil(1.5 * silence)), 'Seconds to hold a slow input.')
    if labels:
        others = ''.join(f' Or: {column.name}.' for column in labels[1:4])
        proposal.add('label', labels[0].name, f'The class to learn.{others}')
    if targets:
        proposal.add('targets', _selectors(targets), 'The numbers to learn from the inputs.')
    _add_features(proposal, survey, inputs, labels[0] if labels else None, bool(targets))
    if labels:
        proposal.add('models', ['bayes', 'logistic'], 'Two classifiers, side by side.')
    elif targets:
        proposal.add('models', ['linear'], 'A regressor. Add gmm to notice unusual inputs.')
        proposal.add('linear', {'solver': 'rls'}, 'Keeps poses that gradient steps would forget.')
    else:
        reason = 'Finds clusters and novelty. With a label add bayes; with targets add linear.'
        proposal.add('models', ['gmm'], reason)
    return proposal


def _label_candidates(streams: list[Stream], is_table: bool) -> list[Column]:
    """Return the columns that hold a few classes, the likeliest first."""
    found: list[tuple[bool, bool, int, Column]] = []
    for stream in streams:
        for selection in stream.selections:
            if selection.problem or len(selection.columns) != 1:
                continue
            column = selection.columns[0]
            named = bool(_LABEL_NAME.search(column.name))
            if column.is_text:
                short = all(len(text) < limits.LABEL_CHARACTERS for text in column.values)
                # One run of a robot often has one class, so a label's own topic need not change.
                fits = short and (column.live or named or stream.type == 'std_msgs/String')
            else:
                fits = column.whole and column.live and (named or column.values == {0, 1})
            in_place = is_table or stream.type.startswith('std_msgs/')
            few = 0 < len(column.values) <= MOST_CLASSES
            if fits and in_place and few and not _BOOKKEEPING.search(column.name):
                found.append((not named, not column.is_text, len(found), column))
    return [entry[-1] for entry in sorted(found)]


def _live_numbers(streams: list[Stream], taken: list[Column], proposal: Proposal) -> list[Choice]:
    choices = []
    for stream in streams:
        if stream.problem:
            proposal.leave_out(stream.name, 'cannot be read; see `robot-learning inspect`')
            continue
        fullest = max((c.count for s in stream.selections for c in s.columns), default=0)
        for selection in stream.selections:
            if selection.problem:
                proposal.leave_out(
                    selection.selector, 'cannot be read; see `robot-learning inspect`'
                )
                continue
            if stream.type == 'sensor_msgs/LaserScan' and not selection.selector.endswith(
                '.ranges'
            ):
                continue
            numbers = [c for c in selection.columns if not c.is_text and c not in taken]
            flaws = {column.name: _flaw(column, fullest) for column in numbers}
            kept = [column for column in numbers if not flaws[column.name]]
            if kept and (selection.is_scan or not _can_spell_out(selection, kept)):
                kept, flaws = numbers, {}
            for name, flaw in flaws.items():
                if flaw:
                    proposal.leave_out(name, flaw)
            if kept:
                choices.append((stream, selection, kept))
    return choices


def _flaw(column: Column, fullest: int) -> str:
    if 2 * column.count < fullest:
        return 'mostly empty'
    if not column.live:
        return 'never changes'
    return 'a counter or a stamp' if column.is_counter or _BOOKKEEPING.search(column.name) else ''


def _can_spell_out(selection: Selection, columns: list[Column]) -> bool:
    """Whether the columns are few, and their names are selectors as they stand."""
    plain = re.compile(r'(\.\w+|\[[\w/. -]+\])*')
    tails = (column.name.removeprefix(selection.selector) for column in columns)
    return len(columns) <= _MOST_SPELLED_OUT and all(map(plain.fullmatch, tails))


def _without_whereabouts(choices: list[Choice], proposal: Proposal) -> list[Choice]:
    """Drop poses if there is anything else: a model of them holds only where it was learned."""
    kept = [choice for choice in choices if not _WHEREABOUTS.search(choice[1].selector)]
    for choice in choices if kept else ():
        if choice not in kept:
            proposal.leave_out(choice[1].selector, 'tells where the robot is, not how it feels')
    return kept or choices


def _targets(choices: list[Choice]) -> list[Choice]:
    """Return the efforts of an arm. Beside an IMU or a scan, efforts are one more input."""
    targets = [choice for choice in choices if _TARGET_NAME.search(choice[1].selector)]
    one_stream = all(stream is choices[0][0] for stream, _, _ in choices)
    return targets if one_stream and len(targets) < len(choices) else []


def _inputs(choices: list[Choice], proposal: Proposal) -> list[Choice]:
    """Put the busiest stream first, and keep those that have a value through most of its rows."""
    leader = max((stream for stream, _, _ in choices), key=lambda stream: stream.timing.count)
    first, last = leader.timing.first, leader.timing.last
    kept: list[Choice] = []
    room = _MOST_INPUTS
    for choice in sorted(choices, key=lambda choice: choice[0] is not leader):
        stream, selection, columns = choice
        overlap = min(stream.timing.last, last) - max(stream.timing.first, first)
        if stream is not leader and (
            2 * overlap < last - first or _silence(stream) > _LONGEST_HOLD
        ):
            proposal.leave_out(selection.selector, 'silent for much of the recording')
        elif kept and len(columns) > room:
            proposal.leave_out(selection.selector, 'too many columns for a first try')
        else:
            kept.append(choice)
            room -= len(columns)
    return kept


def _silence(stream: Stream) -> float:
    """Return the usual time between messages, or the longest gap that is still short."""
    gaps = [gap for gap in stream.timing.gaps if gap < _LONGEST_HOLD]
    return max([1 / stream.timing.rate if stream.timing.rate else 0.0, *gaps])


def _selectors(choices: list[Choice]) -> list[str]:
    selectors = []
    for _, selection, columns in choices:
        tails = [column.name.removeprefix(selection.selector) for column in columns]
        if len(columns) == len(selection.columns):
            selectors.append(selection.selector)
        elif all(re.fullmatch(r'\[[^][]+\]', tail) for tail in tails):
            selectors.append(f'{selection.selector}[{",".join(tail[1:-1] for tail in tails)}]')
        else:
            selectors += [column.name for column in columns]
    return selectors


def _add_features(
    proposal: Proposal, survey: Survey, inputs: list[Choice], label: Column | None, targets: bool
) -> None:
    timing = inputs[0][0].timing
    rate = timing.rate if survey.has_time else 0.0
    seconds = 1.0 if rate >= 45 else 2.0
    # A window teaches only if one label covers it, and a few windows teach little.
    room = rate and timing.count / rate / max(3 * label.runs if label else 0, 5)
    width = sum(len(columns) for _, _, columns in inputs)
    stages: dict[str, tuple[Any, str]] = {}
    if scans := [f'{selection.selector}[*]' for _, selection, _ in inputs if selection.is_scan]:
        reason = 'The nearest return in each part of a scan, whatever its number of beams.'
        stages['sectors'] = {'columns': scans, 'count': SCAN_SECTORS}, reason
    if rate >= 20 and room >= seconds and width <= _MOST_WINDOWED and not targets:
        reason = f'At {rate:,.0f} Hz, level and vibration over a window say more than one row does.'
        stages['window'] = {'seconds': seconds, 'every': seconds / 5}, reason
    proposal.add('features', [*stages, 'scale'], 'The stages that rows pass through, in order.')
    for name, (settings, reason) in stages.items():
        proposal.add(name, settings, reason)


def _why_nothing(survey: Survey) -> str:
    used = [stream for stream in survey.streams if stream.timing.count]
    if not used:
        return f'{survey.path} has no messages. Check that the topics were being published.'
    problems = [s.problem for s in used if s.problem and not _PLUMBING.match(s.type)]
    held = ', '.join(f'{s.name} ({s.type})' for s in used[:5] if s.type)
    cause = f'It holds {held}{" and more" * (len(used) > 5)}.' if held else ''
    remedy = problems[0] if problems else '`robot-learning inspect` shows what it holds.'
    parts = [f'{survey.path} has no sensor values that change.', cause, remedy]
    return ' '.join(filter(None, parts))
