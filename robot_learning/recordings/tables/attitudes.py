"""Finds the quaternions in a table, and gives them the sign that they would get on a topic."""

import math
import re
from collections.abc import Sequence

from robot_learning.recordings.tables import cells
from robot_learning.recordings.tables.file import TableFile
from robot_learning.recordings.tables.times import TimedRows
from robot_learning.stream.quaternions import is_reversed

# As in `orientation.w`, `qw` or `Quaternion W`; and as in PX4's `q[0]`, where w comes first.
_W = re.compile(r'(.*)w(\W*|\W*\(.*\))', re.IGNORECASE)
_ZEROTH = re.compile(r'(.*\b(?:q|q_d|quat\w*?)[_\[ ]?)0(\]?)', re.IGNORECASE)


def quaternions_in(file: TableFile) -> list[list[int]]:
    """Return the columns x, y, z and w of each."""
    positions = {name.lower(): i for i, name in enumerate(file.names)}
    found = []
    for name in positions:
        for pattern, parts in ((_W, 'xyzw'), (_ZEROTH, '1230')):
            if match := pattern.fullmatch(name):
                names = [match[1] + part + match[2] for part in parts]
                is_joints = pattern is _ZEROTH and f'{match[1]}4{match[2]}' in positions
                if all(each in positions for each in names) and not is_joints:
                    found.append([positions[each] for each in names])
    return [columns for columns in found if _has_unit_length(file, columns)]


def aligned(rows: TimedRows, file: TableFile, quaternions: Sequence[Sequence[int]]) -> TimedRows:
    """Rewrite the cells of the quaternions that are reversed."""
    for time, row in rows:
        for columns in quaternions:
            parts = _parts(file, row, columns)
            if parts and is_reversed(*parts):
                for column, part in zip(columns, parts):
                    row[column] = repr(-part).replace('.', file.mark or '.')
        yield time, row


def _parts(file: TableFile, row: list[str], columns: Sequence[int]) -> list[float]:
    read = cells.plain_reader(file.mark)
    try:
        return [read(row[column]) for column in columns]
    except ValueError:
        return []


def _has_unit_length(file: TableFile, columns: Sequence[int]) -> bool:
    lengths = [math.hypot(*_parts(file, row, columns)) for row in file.sample]
    # A filter that is still starting sends zeros.
    return not any(length > 0 and abs(length - 1) > 0.05 for length in lengths)
