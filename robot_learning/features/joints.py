"""Find an arm's joints among columns, by the names that messages and tables usually have."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

_QUANTITIES = {
    'acceleration': 'accelerations?|accel|acc|qacc|qdd|ddq|qddot|ddtheta|thetaddot',
    'velocity': 'velocity|velocities|vel|speeds?|omega|qvel|qd|dq|qdot|dtheta|thetadot',
    'position': 'positions?|pos|angles?|theta|qpos|q',
}
_UNITS = 'rad|radians|deg|degrees|°|s|sec'
_NO_JOINT = 'x|y|z|w|tcp|pose|twist|efforts?|torques?|tau|currents?|temperatures?|covariance'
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


@dataclass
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


def _parse(column: str) -> tuple[str, Joint] | None:
    """Return which quantity a column holds, and of which joint."""
    with_unit = re.fullmatch(
        rf'(?i)(.*?)[ _(\[]+((?:{_UNITS})(?:[ _/^²2]|{_UNITS})*)[)\]]?', column
    )
    text, unit = with_unit.groups() if with_unit else (column, '')
    keyed = re.fullmatch(r'(.*)\[(.*)\]', text)
    words, key = (_words(keyed[1]), _words(keyed[2])) if keyed else (_words(text), [])
    if any(re.fullmatch(_NO_JOINT, word) for word in words):
        return None
    for quantity, pattern in _QUANTITIES.items():
        # The last one, since a joint may itself be named `wrist_angle`.
        if found := [at for at, word in enumerate(words) if re.fullmatch(pattern, word)]:
            del words[found[-1]]
            source, name = (words, key) if keyed else ([], words)
            in_degrees = unit.lower().startswith(('deg', '°'))
            return quantity, Joint(' '.join(source), ' '.join(name), in_degrees=in_degrees)
    return None


def find_joints(columns: Sequence[str]) -> list[Joint]:
    """Return the joints that have a position or a velocity, in the order of the columns.

    >>> [(joint.name, joint.columns) for joint in find_joints(['q1', 'load', 'qd1'])]
    [('1', {'position': 0, 'velocity': 2})]
    """
    joints: dict[tuple[str, str], Joint] = {}
    for index, column in enumerate(columns):
        if parsed := _parse(column):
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
