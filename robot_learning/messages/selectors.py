"""The grammar of selectors: a topic, then from its first dot a path of fields.

>>> selector = parse('joint_states.effort[left, right]')
>>> selector.topic, selector.steps
('joint_states', (Step(field='effort', keys=('left', 'right'), span=None),))
"""

import re
from dataclasses import dataclass
from typing import NoReturn

from robot_learning.errors import RobotLearningError

_TOPIC = re.compile(r'[^\s.\[\],*?]+')
_FIELD = re.compile(r'\.([A-Za-z_]\w*)')
_DEPTHS = {'[': 1, ']': -1}
_INDEX = re.compile(r'-?[0-9]{1,18}')
_SLICE = re.compile(rf'({_INDEX.pattern})?:({_INDEX.pattern})?(?::({_INDEX.pattern})?)?')


@dataclass(frozen=True)
class Step:
    """One field of a path, with the names or indices (`keys`) or the slice in its brackets."""

    field: str
    keys: tuple[str, ...] = ()
    span: slice | None = None


@dataclass(frozen=True)
class Selector:
    text: str
    topic: str
    steps: tuple[Step, ...]
    # The frame in brackets after the topic. Messages of other frames are passed over.
    frame: str = ''

    def refuse(self, reason: str) -> NoReturn:
        _refuse(self.text, reason)


def parse(text: str) -> Selector:
    """Split a selector into its topic and steps, or say what is wrong with it."""
    rest = text.strip()
    topic = _TOPIC.match(rest)
    if not topic:
        _refuse(text, "it must start with a topic, as in 'imu/data.angular_velocity'.")
    rest = rest[topic.end() :]
    frame = ''
    if rest.startswith('['):
        frame, rest = _bracketed(text, rest)
        if len(_subscripted(text, '', frame).keys) != 1 or (is_index(frame) and not rest):
            _refuse(
                text,
                "brackets after the topic take one frame, as in 'sonar[left].range'. "
                "An index follows a field, as in 'scan.ranges[0]'.",
            )
    steps = []
    while rest:
        field = _FIELD.match(rest)
        if not field:
            _refuse(
                text,
                f'expected a dot and a field name at {rest!r}. Write it like '
                "'imu/data.angular_velocity.x', 'scan.ranges[0:90]' or 'joint_states.effort[a,b]'.",
            )
        rest = rest[field.end() :]
        if not rest.startswith('['):
            steps.append(Step(field[1]))
            continue
        inside, rest = _bracketed(text, rest)
        steps.append(_subscripted(text, field[1], inside))
    return Selector(text, topic[0], tuple(steps), frame.strip())


def is_index(key: str) -> bool:
    return _INDEX.fullmatch(key) is not None


def closing_bracket(text: str, opening: int) -> int:
    """Return the position of the bracket that closes the one at `opening`, or -1."""
    depth = 0
    for position in range(opening, len(text)):
        depth += _DEPTHS.get(text[position], 0)
        if depth == 0:
            return position
    return -1


def _bracketed(text: str, rest: str) -> tuple[str, str]:
    """Return what is in the brackets at the start of `rest`, and what follows them."""
    end = closing_bracket(rest, 0)
    if end < 0:
        _refuse(
            text, "a '[' is never closed. In a YAML list, put quotes around a selector with commas."
        )
    return rest[1:end], rest[end + 1 :]


def _subscripted(text: str, field: str, inside: str) -> Step:
    if bounds := _SLICE.fullmatch(inside.replace(' ', '')):
        span = slice(*(int(bound) if bound else None for bound in bounds.groups()))
        if span.step == 0:
            _refuse(text, 'the step of a slice cannot be 0.')
        return Step(field, span=span)
    keys, depth = [''], 0
    for character in inside:
        depth += _DEPTHS.get(character, 0)
        if character == ',' and depth == 0:
            keys.append('')
        else:
            keys[-1] += character
    keys = [key.strip() for key in keys]
    if not all(keys):
        _refuse(text, 'brackets take an index, a slice, or names with commas between them.')
    if len(set(keys)) < len(keys):
        _refuse(text, 'a name or index is given twice. Remove one.')
    return Step(field, tuple(keys))


def _refuse(text: str, reason: str) -> NoReturn:
    raise RobotLearningError(f'Selector {text!r}: {reason}')
