"""The table that says which label holds over which stretch of which recording."""

import csv
import io
import math
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from robot_learning import cells, limits
from robot_learning.errors import RobotLearningError

HEADER = ('recording', 'start', 'end', 'label')
LARGEST_BYTES = 16 * 2**20
_DELIMITERS = ',;\t|'
_LINES_ABOVE_HEADER = 20
_CLOCK_TIME = re.compile(r'(?:(\d+):)?(\d+):([0-5]\d(?:[.,]\d+)?)')
_UNIT = re.compile(r'[ _]*[(\[]?\bs(ec|econds)?[)\]]?$|_s$')


class LabelledSpan(NamedTuple):
    """Seconds from the start of a recording, until but not including `end`."""

    recording: str
    start: float
    end: float
    label: str
    line: int = 0


def as_table(stretches: Iterable[LabelledSpan]) -> str:
    file = io.StringIO()
    writer = csv.writer(file, lineterminator='\n')
    writer.writerow(HEADER)
    for recording, start, end, label, _ in stretches:
        # A spreadsheet runs no cell that starts with a dot, and the file is the same.
        name = f'./{recording}' if recording.startswith(tuple('=+-@#')) else recording
        writer.writerow([name, f'{start:.10g}', f'{end:.10g}', label])
    return file.getvalue()


def read_stretches(path: Path) -> list[LabelledSpan]:
    rows = _rows(path)
    mark = cells.decimal_mark(cell for _, (_, start, end, _) in rows for cell in (start, end))
    stretches = []
    for line, (recording, start, end, label) in rows:
        try:
            stretches.append(_stretch(recording, start, end, cells.label(label), line, mark))
        except RobotLearningError as error:
            raise RobotLearningError(f'{path}, line {line}: {error}') from None
    if not any(stretch.label for stretch in stretches):
        raise RobotLearningError(f'{path} has no line with a label. Add one for each stretch.')
    return stretches


def _stretch(
    recording: str, start: str, end: str, label: str, line: int, mark: str
) -> LabelledSpan:
    if not recording:
        raise RobotLearningError("the recording is empty. Give a file's or a folder's name.")
    limits.require_within(len(label), limits.LABEL_CHARACTERS, 'Letters in the label', '')
    first = _seconds(start, mark) if start else 0.0
    last = _seconds(end, mark) if end else math.inf
    if last <= first:
        raise RobotLearningError(f'the end, {last:g} s, is not after the start, {first:g} s.')
    return LabelledSpan(recording, first, last, label, line)


def _seconds(cell: str, mark: str) -> float:
    """Read seconds, or the minutes and seconds that a video player shows.

    >>> _seconds('12,5', ','), _seconds('1:02.5', '.')
    (12.5, 62.5)
    """
    if clock := _CLOCK_TIME.fullmatch(cell):
        return 3600 * int(clock[1] or 0) + 60 * int(clock[2]) + float(clock[3].replace(',', '.'))
    try:
        seconds = cells.number(cell.removesuffix('s'), mark)
    except cells.AmbiguousNumberError:
        raise RobotLearningError(
            f'the comma in {cell!r} may mark decimals or thousands. Use a decimal point.'
        ) from None
    except ValueError:
        seconds = None
    if seconds is None or not seconds >= 0:
        raise RobotLearningError(
            f"{cell[:40]!r} is not a time. Give seconds from the recording's start, or nothing."
        )
    return seconds


def _rows(path: Path) -> list[tuple[int, list[str]]]:
    """Return the number of each line below the header, and its cells in the order of HEADER."""
    try:
        limits.require_within(
            path.stat().st_size, LARGEST_BYTES, f'Bytes in {path}', 'Is it the table of labels?'
        )
        text = path.read_text(encoding='utf-8-sig')
        for delimiter in _DELIMITERS:
            lines = _lines(text, delimiter)
            for _, (_, header) in zip(range(_LINES_ABOVE_HEADER), lines):
                names = [_UNIT.sub('', name.lower().lstrip('# ')) for name in header]
                if all(names.count(name) == 1 for name in HEADER):
                    return [
                        (line, _in_order(row, names, f'{path}, line {line}'))
                        for line, row in lines
                        if row != header and not row[0].startswith('#')
                    ]
    except OSError as error:
        raise RobotLearningError(f'Cannot read the labels {path}: {error.strerror}.') from error
    except UnicodeError as error:
        raise RobotLearningError(f'{path} is not UTF-8 text. Save it as "CSV UTF-8".') from error
    except csv.Error as error:
        raise RobotLearningError(f'{path} cannot be read as a table: {error}.') from error
    raise RobotLearningError(f'{path} needs a header with the columns {",".join(HEADER)}.')


def _lines(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    for row in reader:
        if any(stripped := [cell.strip(' \t\xa0\x1a') for cell in row]):
            yield reader.line_num, stripped


def _in_order(row: list[str], names: list[str], where: str) -> list[str]:
    places = [names.index(name) for name in HEADER]
    if any(row[len(names) :]) or len(row) <= max(places):
        raise RobotLearningError(
            f'{where} has {len(row)} cells, and the header has {len(names)}. Keep the commas of '
            'empty cells, use decimal points, and put quotes around a label with a comma.'
        )
    ordered = [row[place] for place in places]
    if any('\n' in cell for cell in ordered):
        raise RobotLearningError(f'{where}: a cell runs over several lines. Close its quote.')
    return ordered


def is_labels_file(start: str) -> bool:
    """Go by the start of its text."""
    return set(HEADER[1:]) <= set(re.findall('[a-z]+', start.partition('\n')[0].lower()))
