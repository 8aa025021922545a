"""The table that says which label holds over which stretch of which recording."""

import csv
import io
import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import pairwise, starmap
from pathlib import Path
from typing import NamedTuple

from robot_learning import cells, limits
from robot_learning.errors import RobotLearningError
from robot_learning.recordings.tables import dates
from robot_learning.recordings.tables.file import TableFile
from robot_learning.recordings.tables.formats import open_table
from robot_learning.text import listed

HEADER = ('recording', 'start', 'end', 'label')
LARGEST_BYTES = 16 * 2**20
# No recording lasts this many seconds, so a later time is a date.
EARLIEST_DATE = 1e8
_ALSO_CALLED = {
    'recording': {'file', 'filename', 'fname', 'path', 'name', 'bag', 'clip', 'image'},
    'start': {'begin', 'from', 'onset'},
    'end': {'stop', 'to', 'offset', 'finish'},
    'label': {'class', 'category', 'event', 'activity', 'annotation'},
}
_PER_SECOND = {'ms': 1e3, 'msec': 1e3, 'milliseconds': 1e3, 'us': 1e6, 'ns': 1e9, 'min': 1 / 60}
_SECONDS = {'s', 'ss', 'sec', 'secs', 'seconds'}
_CLOCK_TIME = re.compile(r'(?:(\d+):)?(\d+):([0-5]\d(?:[.,]\d+)?)')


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
    try:
        limits.require_within(
            path.stat().st_size, LARGEST_BYTES, f'Bytes in {path}', 'Is it the table of labels?'
        )
        table, skipped = open_table(path), Counter[str]()
        places = _places(table)
        rows = [
            (int(line), dict(zip(places, map(str.strip, row))))
            for lines in table.chunks((), places.values(), skipped)
            for line, *row in zip(lines.numbers, *map(lines.texts, places.values()))
        ]
    except OSError as error:
        raise RobotLearningError(f'Cannot read the labels {path}: {error.strerror}.') from error
    if any('cells' in reason for reason in skipped):
        raise RobotLearningError(
            f'{path} has a line with more cells than its header. Use decimal points, and put '
            'quotes around a label with a comma.'
        )
    units = {role: _ticks(table, place) for role, place in places.items()}
    mark = cells.decimal_mark(row.get(role, '') for _, row in rows for role in ('start', 'end'))
    stretches = []
    for line, row in rows:
        try:
            if not next(iter(row.values())).startswith('#'):
                stretches.append(LabelledSpan(*_stretch(row, mark, units), line, str(path)))
        except RobotLearningError as error:
            raise RobotLearningError(f'{path}, line {line}: {error}') from None
    if not any(stretch.label for stretch in stretches):
        raise RobotLearningError(f'{path} has no line with a label. Add one for each stretch.')
    return stretches


def _words(name: str) -> list[str]:
    return re.findall('[a-z]+', re.sub('(?<=[a-z])(?=[A-Z])', ' ', name).lower())


def _by_name(names: Sequence[str]) -> dict[str, int]:
    """Return the column of each role that just one column is named for."""
    filler = {'time', 'name', *_SECONDS, *_PER_SECOND}
    words = [[w for w in own if w not in filler] or own for own in map(_words, names)]
    words = [own[1:] if own[1:] and own[0] in ('label', 'event') else own for own in words]
    places = {}
    for role, others in _ALSO_CALLED.items():
        found = [i for i, own in enumerate(words) if own == [role]]
        found = found or [i for i, own in enumerate(words) if len(own) == 1 and own[0] in others]
        if len(found) == 1:
            places[role] = found[0]
    return places


def _places(table: TableFile) -> dict[str, int]:
    """Without known names, only a start, an end and a label leave no doubt."""
    places, names = _by_name(table.names), table.names
    times = [i for i, own in enumerate(table.sample) if all(map(_is_time, own))]
    if places.keys() >= set(HEADER[1:]):
        return places
    # Stretches under unknown names must not pass for labels of whole recordings.
    others = [table.sample[i] for i in times if i not in places.values()]
    if places.keys() == {'recording', 'label'} and not any(starmap(_precedes, pairwise(others))):
        return places
    used = [i for i, own in enumerate(table.sample) if any(own)]
    # A first line with a mistyped time would pass for a header.
    if len(used) == 3 and len(times) == 2 and not any(map(_is_time, names)):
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
    return cells.looks_numeric(cell) or bool(_CLOCK_TIME.fullmatch(cell.strip()))


def _precedes(one: Sequence[str], other: Sequence[str]) -> bool:
    with suppress(RobotLearningError):
        return all(_seconds(a.strip(), '') < _seconds(b.strip(), '') for a, b in zip(one, other))
    return False


def _ticks(table: TableFile, place: int) -> float:
    """Return how many of the column's units make a second."""
    words = _words(f'{table.names[place]} {table.units.get(place, "")}')
    unit = next((word for word in words if word in _PER_SECOND or word in _SECONDS), 's')
    return _PER_SECOND.get(unit, 1.0)


def _stretch(
    row: dict[str, str], mark: str, ticks: dict[str, float]
) -> tuple[str, float, float, str]:
    if any('\n' in cell for cell in row.values()):
        raise RobotLearningError('a cell runs over several lines. Close its quote.')
    if row.get('recording') == '':
        raise RobotLearningError("the recording is empty. Give a file's or a folder's name.")
    label = cells.label(row['label'])
    limits.require_within(len(label), limits.LABEL_CHARACTERS, 'Letters in the label', '')
    first, last = (
        _seconds(row[role], mark, ticks[role]) if row.get(role) else edge
        for role, edge in (('start', 0.0), ('end', math.inf))
    )
    if last <= first:
        raise RobotLearningError(f'the end, {last:g} s, is not after the start, {first:g} s.')
    return row.get('recording', ''), first, last, label


def _seconds(cell: str, mark: str, ticks: float = 1.0) -> float:
    """Read a number of ticks, a date, or the minutes and seconds that a video player shows.

    >>> _seconds('12,5', ','), _seconds('1:02.5', '.'), _seconds('500', '.', 1000)
    (12.5, 62.5, 0.5)
    """
    if clock := _CLOCK_TIME.fullmatch(cell):
        return 3600 * int(clock[1] or 0) + 60 * int(clock[2]) + float(clock[3].replace(',', '.'))
    if re.match(r'\d{4}-', cell) and (date := dates.seconds(cell, False)) > EARLIEST_DATE:
        return date
    try:
        number = cells.number(cell.removesuffix('s'), mark)
    except cells.AmbiguousNumberError:
        raise RobotLearningError(
            f'the comma in {cell!r} may mark decimals or thousands. Use a decimal point.'
        ) from None
    except ValueError:
        number = None
    if number is None or not number >= 0:
        raise RobotLearningError(
            f"{cell[:40]!r} is not a time. Give seconds from the recording's start, or nothing."
        )
    seconds = number / ticks
    # Times since 1970 show their own unit.
    while 1000 * EARLIEST_DATE < seconds < math.inf:
        seconds /= 1000
    return seconds
