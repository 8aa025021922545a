"""The table that says which label holds over which stretch of which recording."""

import csv
import io
import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from robot_learning import cells, limits
from robot_learning.errors import RobotLearningError
from robot_learning.recordings.opening import readable
from robot_learning.recordings.tables import dates
from robot_learning.recordings.tables.file import TableFile
from robot_learning.recordings.tables.formats import open_table
from robot_learning.recordings.tables.text import WRONG_WIDTH
from robot_learning.recordings.tables.time_names import PER_SECOND, stem, unit_in
from robot_learning.text import listed

HEADER = ('recording', 'start', 'end', 'label')
LARGEST_BYTES = 16 * 2**20
# No recording lasts this many seconds, so a later time is a date.
EARLIEST_DATE = 1e8
_ALSO_CALLED = {
    'recording': 'file filename fname path name bag clip image',
    'start': 'begin from onset',
    'end': 'stop to offset finish',
    'label': 'class category event activity annotation',
}
_FILLERS = ('t', 'time', 'timestamp', 'name')
# Such a column is no start or end in seconds, wherever it stands.
_NO_SECONDS = re.compile(r'(?i)dur|len|frame|sample|index|idx|row|hour|[_( ]h\b|hh:mm\W*$')


class LabelledSpan(NamedTuple):
    """Seconds from the start of a recording, until but not including `end`."""

    recording: str
    start: float
    end: float
    label: str
    line: int = 0
    file: str = ''


def as_table(stretches: Iterable[LabelledSpan]) -> str:
    file = io.StringIO()
    writer = csv.writer(file, lineterminator='\n')
    writer.writerow(HEADER)
    for recording, start, end, label, *_ in stretches:
        # A spreadsheet runs no cell that starts with a dot, and the file is the same.
        name = f'./{recording}' if recording.startswith(tuple('=+-@#')) else recording
        writer.writerow([name, f'{start:.10g}', f'{end:.10g}', label])
    return file.getvalue()


def is_labels_file(names: Sequence[str]) -> bool:
    """Go by a table's header, which has a label, and a stretch or nothing but a recording."""
    roles = _by_name(names).keys()
    return roles >= set(HEADER[1:]) or (roles == {'recording', 'label'} and len(names) == 2)


def read_stretches(path: Path) -> list[LabelledSpan]:
    """In a file without a column for it, `recording` is empty."""
    with readable(path):
        size = path.stat().st_size
        limits.require_within(size, LARGEST_BYTES, f'Bytes in {path}', 'Is it the table of labels?')
        table, skipped, stretches = open_table(path), Counter[str](), []
        places = _places(table)
        # People type these, and may well end on `ice` below `ice_wet`.
        table.may_be_cut = False
        for lines in table.chunks((), places.values(), skipped):
            for line, *own in zip(lines.numbers.tolist(), *map(lines.texts, places.values())):
                row = dict(zip(places, map(str.strip, own)))
                try:
                    if not own[0].startswith('#'):
                        stretches.append(LabelledSpan(*_read(row, table, places), line, str(path)))
                except RobotLearningError as error:
                    raise RobotLearningError(f'{path}, line {line}: {error}') from None
    if first := table.units.get(places['label'], '').strip('-'):
        raise RobotLearningError(f'{path}: the first line, for {first!r}, has a word for a time.')
    if skipped[WRONG_WIDTH]:
        raise RobotLearningError(
            f'{path} has a line with more cells than its header. Use decimal points, and put '
            'quotes around a label with a comma.'
        )
    if not any(stretch.label for stretch in stretches):
        raise RobotLearningError(f'{path} has no line with a label. Add one for each stretch.')
    return stretches


def _by_name(names: Sequence[str]) -> dict[str, int]:
    """Return the column of each role that just one column is named for."""
    words = [[w for w in own if w not in _FILLERS] or own for own in map(stem, names)]
    stems = [re.sub('^(label|event) ', '', ' '.join(own)) for own in words]
    places = {}
    for role, others in _ALSO_CALLED.items():
        known = [role] if role in stems else others.split()
        if len(found := [i for i, own in enumerate(stems) if own in known]) == 1:
            places[role] = found[0]
    return places


def _places(table: TableFile) -> dict[str, int]:
    """Without known names, only a start, an end and a label leave no doubt."""
    places, names = _by_name(table.names), table.names
    times = [i for i, own in enumerate(table.sample) if all(map(_is_time, own))]
    # Stretches under unknown names must not pass for labels of whole recordings.
    unnamed = (table.sample[i] for i in times if i not in places.values())
    others = [[_seconds(cell, '.') for cell in column] for column in unnamed]
    has_stretches = any(np.less(*pair).all() for pair in pairwise(others))
    is_whole = places.keys() == {'recording', 'label'} and not has_stretches
    if is_whole or places.keys() >= set(HEADER[1:]):
        return places
    used = [i for i, own in enumerate(table.sample) if any(own)]
    # A first line with a mistyped time would pass for a header.
    is_doubtful = any(map(_is_time, names)) or any(_NO_SECONDS.search(names[i]) for i in times)
    if len(used) == 3 and len(times) == 2 and not is_doubtful:
        return {'start': times[0], 'end': times[1], 'label': sum(used) - sum(times)}
    if len(used) in (3, 4) and not table.has_header:
        return dict(zip(HEADER[-len(used) :], used))
    cause = f'has the columns {listed(names)}'
    if any('"start"' in own[0] for own in table.sample):
        cause = 'keeps its stretches as JSON inside a cell, as Label Studio does'
    raise RobotLearningError(
        f'{table.path} {cause}. Labels need a line for each stretch, under a header with the '
        f'columns {",".join(HEADER)}.'
    )


def _is_time(cell: str) -> bool:
    return all(map(cells.looks_numeric, cell.split(':')))


def _read(
    row: dict[str, str], table: TableFile, places: dict[str, int]
) -> tuple[str, float, float, str]:
    if any('\n' in cell for cell in row.values()):
        raise RobotLearningError('a cell runs over several lines. Close its quote.')
    if row.get('recording') == '':
        raise RobotLearningError("the recording is empty. Give a file's or a folder's name.")
    label, ends = cells.label(row['label']), {'start': 0.0, 'end': math.inf}
    limits.require_within(len(label), limits.LABEL_CHARACTERS, 'Letters in the label', '')
    for role in filter(row.get, ends):
        ends[role] = _seconds(row[role], table.mark, unit_in(table.title(places[role])))
        if not ends[role] >= 0:
            raise RobotLearningError(
                f"{row[role][:40]!r} is not a time. Give seconds from the recording's start, or "
                'nothing.'
            )
    first, last = ends.values()
    if last <= first:
        raise RobotLearningError(f'the end, {last:g} s, is not after the start, {first:g} s.')
    return row.get('recording', ''), first, last, label


def _seconds(cell: str, mark: str, unit: str = '') -> float:
    """Read a number, a date, or the minutes and seconds that a video player shows. Else give NaN.

    >>> _seconds('12,5', ','), _seconds('1:02.5', '.'), _seconds('500', '.', 'ms')
    (12.5, 62.5, 0.5)
    """
    if re.fullmatch(r'(\d+:){1,2}[0-5]\d([.,]\d+)?', cell):
        parts = reversed(cell.replace(',', '.').split(':'))
        return sum(float(part) * 60**n for n, part in enumerate(parts))
    try:
        ticks = cells.number(re.sub(r'(?<=\d) ?s$', '', cell), mark) or 0
    except ValueError:
        date = dates.seconds(cell, dates.day_comes_first('start or end', [cell]))
        return date if date > EARLIEST_DATE else math.nan
    seconds = ticks / PER_SECOND[unit or 's']
    # Times since 1970 show their own unit.
    while 1000 * EARLIEST_DATE < seconds < math.inf:
        seconds /= 1000
    return seconds
