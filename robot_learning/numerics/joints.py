"""Find an arm's joints among columns, by the names that messages and tables usually have."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

_QUANTITIES = {
    'acceleration': 'accelerations?|accel|acc|qacc|qdd|ddq|qddot|ddtheta|thetaddot',
    'velocity': 'velocity|velocities|vel|speeds?|omega|qvel|qd|dq|qdot|dtheta|thetadot',
    'position': 'positions?|pos|angles?|theta|qpos|q',
}
_EFFORT = 'efforts?|eff|torques?|trq|tau|currents?|curr?|amps?'
_UNITS = 'rad|radians|deg|degrees|°|s|sec'
_EFFORT_UNITS = r'[ _(\[]+(m?A|m?N[ .*·]?m|%)[)\]]?$'
_NO_JOINT = 'x|y|z|w|tcp|pose|twist|temperatures?|covariance'
_COMMAND = r'\b(target|desired|des|cmd|command(ed)?|ref|reference|goal|setpoint)\b'
_NO_LINK = 'finger|gripper|knuckle|jaw|wheel|caster|head|torso'
# The words in joints' names, from an arm's base to its tip.
_BASE_TO_TIP = (
    r'\b(base|waist|pan)\b',
    r'\b(shoulder|s)\b',
    r'\bupper ?arm\b',
    r'\b(elbow|e)\b',
    r'\bforearm\b',
    r'\b(wrist|w)\b',
)


@dataclass(eq=False)
class Joint:
    # The topic, if any, and the rest of its name, as lower-case words.
    source: str
    name: str
    # The index of the column of its 'position', 'velocity' and 'acceleration', where there is one.
    columns: dict[str, int] = field(default_factory=dict)
    in_degrees: bool = False


def _words(text: str) -> list[str]:
    text = re.sub(r'(?i)(q|theta)[ _](d?dot)', r'\1\2', text)
    return re.findall(r'[^\W\d_]+|\d+|°', re.sub('(?<=[a-z])(?=[A-Z][a-z])', ' ', text).lower())


def _named(text: str, quantity: str) -> Joint | None:
    """Return the joint that a column is of, if a word in its name matches `quantity`."""
    keyed = re.fullmatch(r'(.*)\[(.*)\]', text)
    words, key = (_words(keyed[1]), _words(keyed[2])) if keyed else (_words(text), [])
    found = [at for at, word in enumerate(words) if re.fullmatch(quantity, word)]
    if not found:
        return None
    # The last one, since a joint may itself be named `wrist_angle`.
    del words[found[-1]]
    barred = _NO_JOINT if quantity == _EFFORT else f'{_NO_JOINT}|{_EFFORT}'
    if any(re.fullmatch(barred, word) for word in words):
        return None
    source, name = (words, key) if keyed else ([], words)
    return Joint(' '.join(source), ' '.join(name))


def parse(column: str) -> tuple[str, Joint] | None:
    """Return whether a column holds a position, velocity or acceleration, and of which joint."""
    with_unit = re.fullmatch(
        rf'(?i)(.*?)[ _(\[]+((?:{_UNITS})(?:[ _/^²2]|{_UNITS})*)[)\]]?', column
    )
    text, unit = with_unit.groups() if with_unit else (column, '')
    for quantity, pattern in _QUANTITIES.items():
        if joint := _named(text, pattern):
            joint.in_degrees = unit.lower().startswith(('deg', '°'))
            return quantity, joint
    return None


def find_joints(columns: Sequence[str]) -> list[Joint]:
    """Return the joints that have a position or a velocity, in the order of the columns.

    >>> [(joint.name, joint.columns) for joint in find_joints(['q1', 'load', 'qd1'])]
    [('1', {'position': 0, 'velocity': 2})]
    """
    joints: dict[tuple[str, str], Joint] = {}
    for index, column in enumerate(columns):
        if parsed := parse(column):
            quantity, new = parsed
            joint = joints.setdefault((new.source, new.name), new)
            joint.columns.setdefault(quantity, index)
            joint.in_degrees = joint.in_degrees or new.in_degrees
    return [joint for joint in joints.values() if joint.columns.keys() != {'acceleration'}]


def _place(joint: Joint) -> int | None:
    places = (at for at, words in enumerate(_BASE_TO_TIP) if re.search(words, joint.name))
    return next(places, None)


def _numbers(joint: Joint) -> list[int]:
    return [int(word) for word in joint.name.split() if word.isdecimal()]


def arms_of(joints: Sequence[Joint]) -> list[list[Joint]]:
    """Return the joints of each arm, from base to tip. Drivers publish them in any order."""
    arms: dict[tuple[str, ...], list[Joint]] = {}
    for joint in joints:
        if 'position' in joint.columns and not re.search(_NO_LINK, joint.name):
            sides = re.findall(r'\b(?:left|right|actual|target|desired)\b|^[lr]\b', joint.name)
            arms.setdefault((joint.source, *sides), []).append(joint)
    for arm in arms.values():
        if all(_place(joint) is not None for joint in arm):
            arm.sort(key=lambda joint: (_place(joint), _numbers(joint)))
        elif all(map(_numbers, arm)):
            arm.sort(key=_numbers)
    return list(arms.values())


def joints_driven_by(columns: Sequence[str], joints: Sequence[Joint]) -> list[Joint | None]:
    """Return for each column the joint whose torque or current it is named as, if any.

    >>> driven = joints_driven_by(['tau_J2', 'Current 1 (mA)', 'load1'], find_joints(['q1', 'q2']))
    >>> [joint and joint.name for joint in driven]
    ['2', '1', None]
    """
    return [_driven_by(column, joints) for column in columns]


def _driven_by(column: str, joints: Sequence[Joint]) -> Joint | None:
    effort = _named(re.sub(_EFFORT_UNITS, '', column), _EFFORT)
    if effort is None:
        return None
    namesakes = [joint for joint in joints if joint.name == effort.name]
    if not namesakes and _numbers(effort):
        namesakes = [joint for joint in joints if _numbers(joint) == _numbers(effort)]
    # Of several, the measured one on the same topic.
    namesakes.sort(key=lambda joint: (_is_command(joint), joint.source != effort.source))
    return next(iter(namesakes), None)


def _is_command(joint: Joint) -> bool:
    return bool(re.search(_COMMAND, f'{joint.source} {joint.name}'))


class ArmColumns(NamedTuple):
    """The numbers of an arm's columns, for each joint from base to tip. None: it has no such."""

    names: list[str]
    positions: list[int]
    velocities: list[int] | None
    accelerations: list[int] | None
    efforts: list[int]
    # What turns each joint's angle into radians, going by its name.
    radians: np.ndarray

    @classmethod
    def find_all(cls, columns: Sequence[str]) -> list['ArmColumns']:
        """Return the arms of those joints that have a measured position and effort.

        >>> (arm,) = ArmColumns.find_all(['q2', 'q1', 'tau1', 'tau2', 'voltage'])
        >>> arm.names, arm.positions, arm.velocities, arm.efforts
        (['1', '2'], [1, 0], None, [2, 3])
        """
        joints = [joint for joint in find_joints(columns) if not _is_command(joint)]
        for index, joint in enumerate(joints_driven_by(columns, joints)):
            if joint and not re.search(_COMMAND, ' '.join(_words(columns[index]))):
                joint.columns.setdefault('effort', index)
        return list(map(cls._of, arms_of([each for each in joints if 'effort' in each.columns])))

    @classmethod
    def find(cls, columns: Sequence[str]) -> 'ArmColumns | None':
        """Return the arm with the most joints."""
        return max(cls.find_all(columns), key=lambda arm: len(arm.names), default=None)

    @classmethod
    def _of(cls, arm: list[Joint]) -> 'ArmColumns':
        def of_all(quantity: str) -> list[int] | None:
            found = [joint.columns[quantity] for joint in arm if quantity in joint.columns]
            return found if len(found) == len(arm) else None

        return cls(
            [joint.name for joint in arm],
            [joint.columns['position'] for joint in arm],
            of_all('velocity'),
            of_all('acceleration'),
            [joint.columns['effort'] for joint in arm],
            np.array([math.pi / 180 if joint.in_degrees else 1.0 for joint in arm]),
        )
