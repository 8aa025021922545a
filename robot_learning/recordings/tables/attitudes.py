"""Finds the quaternions in a table, which get the sign that they would get on a topic."""

import re
from collections.abc import Sequence

import numpy as np

from robot_learning.recordings.tables.file import TableFile

# As in `orientation.w`, `qw` or `Quaternion W`; and as in PX4's `q[0]`, where w comes first.
_W = re.compile(r'(.*)w(\W*|\W*\(.*\))', re.IGNORECASE)
_ZEROTH = re.compile(r'(.*\b(?:q|q_d|quat\w*?)[_\[ ]?)0(\]?)', re.IGNORECASE)


def quaternions_in(file: TableFile, read: set[int]) -> list[list[int]]:
    """Return the columns x, y, z and w of each of which some are read."""
    positions = {name.lower(): i for i, name in enumerate(file.names)}
    found = []
    for name in positions:
        for pattern, parts in ((_W, 'xyzw'), (_ZEROTH, '1230')):
            if match := pattern.fullmatch(name):
                names = [match[1] + part + match[2] for part in parts]
                is_joints = pattern is _ZEROTH and f'{match[1]}4{match[2]}' in positions
                if all(each in positions for each in names) and not is_joints:
                    found.append([positions[each] for each in names])
    return [columns for columns in found if read & set(columns) and _has_unit_length(file, columns)]


def _has_unit_length(file: TableFile, columns: Sequence[int]) -> bool:
    lengths = np.hypot.reduce([file.numbers(file.first, i)[0] for i in columns])
    # A filter that is still starting sends zeros.
    return not ((lengths > 0) & (np.abs(lengths - 1) > 0.05)).any()
