"""Named values from the lines that microcontroller sketches print."""

import math
import re
from collections import Counter
from collections.abc import Hashable, Sequence
from functools import lru_cache
from typing import NamedTuple

from robot_learning import limits

# Arduino prints `ovf` for a float that is too large.
NUMBER = r'(?:[-+]?(?:(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?|(?:nan|inf|ovf)\b))'
SEPARATOR = re.compile(r'\s*[,;|]\s*|\s+')
FIELD = re.compile(f'{NUMBER}?', re.IGNORECASE)
# `: 1.5` or `= 1, 2, 3`, but no part of a time, an address or a version.
ASSIGNMENT = re.compile(rf'[:=]\s*({NUMBER}(?:[,;\s]+{NUMBER})*)(?![\d.:=]|x[\da-f])', re.I)
UNIT = r'(?:[^\s\d,;:=.+-][^\s,;:=]*)?'
BRACKETED_UNIT = re.compile(r'(?<=\w) ?[(\[][^()\[\]]*[)\]]')
CLOCK_TIME = re.compile(r'.*\d:\d\d')
LINE_TAIL = re.compile(rf' ?{UNIT}')
SENTENCE = re.compile(rf'([^\W\d]+(?: [^\W\d]+)*)[,\s]+({NUMBER}) ?{UNIT}', re.IGNORECASE)
HEADING = re.compile(r'"?([^\W\d][\w./ -]*)(?<![. ])"?')
# Words that make a line a greeting or a status, though it has the shape of a header or a reading.
STATUS = re.compile(
    r'\b(?:ready|ok|done|hello|welcome|found|failed|warning|version|firmware|baud|retry|setup'
    r'|init|initiali[sz]\w+|boot(?:ing)?|start(?:ed|ing)?|calibrating|connect(?:ed|ing)|waiting)\b',
    re.IGNORECASE,
)
REMEMBERED_TEXT_LINES = 32
LINES_TO_SETTLE = 2
LINES_TO_CHANGE = 3


class Reading(NamedTuple):
    names: tuple[str, ...]
    values: tuple[float, ...]


class LineParser:
    r"""Turns bytes, cut anywhere, into readings. `names` is for lines that hold only numbers.

    The first line gives no reading, since the port may have been opened in the middle of it.

    >>> LineParser().feed(b'.5\nleft,right\n1.5,2\n')
    [Reading(names=('left', 'right'), values=(1.5, 2.0))]
    """

    def __init__(self, names: Sequence[str] = ()) -> None:
        self.skipped: Counter[str] = Counter()
        self._given_names = tuple(names)
        self._header: tuple[str, ...] = ()
        self._texts: list[str] = []
        self._numbers_seen = False
        self._shape: Hashable = None
        self._last_shape: Hashable = None
        self._run = 0
        self.restart()

    def restart(self) -> None:
        """Forget the unfinished line, because the port was opened again. Names are kept."""
        self._unfinished = b''
        self._first_line = True
        # True while the line being received is past the limit, and is not kept.
        self.overflowing = False

    def feed(self, data: bytes) -> list[Reading]:
        *lines, self._unfinished = (self._unfinished + data).replace(b'\r', b'\n').split(b'\n')
        readings = []
        for line in lines:
            if self.overflowing:
                self.overflowing = False
            elif len(line) > limits.SERIAL_LINE_BYTES:
                self.skipped['too long'] += 1
            elif line.strip() and (reading := self._read(line.decode(errors='replace'))):
                readings.append(reading)
            self._first_line = False
        if len(self._unfinished) > limits.SERIAL_LINE_BYTES:
            if not self.overflowing:
                self.skipped['too long'] += 1
            self._unfinished, self.overflowing = b'', True
        return readings

    def _read(self, line: str) -> Reading | None:
        line = line.strip().removeprefix('#').strip(' \t{}').rstrip(',; \t')
        if '\ufffd' in line or not line.replace('\t', ' ').isprintable():
            return self._skip('garbled')
        numbers = _numbers(line)
        named = None if numbers else _assignments(line)
        reading = named or (None if numbers else _sentence(line))
        if not numbers and not reading:
            self._texts = [*self._texts[1 - REMEMBERED_TEXT_LINES :], line]
            return self._skip('text')
        if self._first_line:
            return self._skip('fragment')
        if reading:
            # Lines that name their values cannot be confused, so they may differ from one another.
            fits = self._fits('named' if named else reading.names)
            return reading if fits else self._skip('other shape')
        if self._given_names and len(numbers) != len(self._given_names):
            return self._skip('other shape')
        if not self._fits(len(numbers)):
            return self._skip('other shape')
        return Reading(self._given_names or self._names_for(line, len(numbers)), numbers)

    def _skip(self, reason: str) -> Reading | None:
        self.skipped[reason] += 1
        return None

    def _fits(self, shape: Hashable) -> bool:
        """Tell readings from damaged lines and from status text that holds a number."""
        self._run = self._run + 1 if shape == self._last_shape else 1
        self._last_shape = shape
        if self._run >= (LINES_TO_SETTLE if self._shape is None else LINES_TO_CHANGE):
            self._shape = shape
        return self._shape in (None, shape)

    def _names_for(self, line: str, count: int) -> tuple[str, ...]:
        # Learners select by name, so a header is kept for as long as it fits.
        if len(self._header) != count and self._texts:
            delimiter = next((mark for mark in ',;|\t' if mark in line), None)
            # Between readings, any few words would pass for a header without delimiters.
            if delimiter or not self._numbers_seen:
                headers = (_header(text, delimiter) for text in reversed(self._texts))
                self._header = next((each for each in headers if len(each) == count), self._header)
        if self._shape == count:
            self._texts, self._numbers_seen = [], True
        if len(self._header) == count:
            return self._header
        return tuple(f'value{index}' for index in range(count))


def _numbers(text: str) -> tuple[float, ...]:
    """Return the values of a line that has nothing else. An empty field is missing."""
    fields = SEPARATOR.split(text)
    if not any(fields) or not all(map(FIELD.fullmatch, fields)):
        return ()
    return tuple(
        float(field) if field and 'ovf' not in field.lower() else math.nan for field in fields
    )


def _assignments(line: str) -> Reading | None:
    """Read `a: 1.5 V, b = 2` or `accel: 1, 2, 3`."""
    *parts, tail = ASSIGNMENT.split(line)
    if not parts or not LINE_TAIL.fullmatch(tail) or CLOCK_TIME.fullmatch(parts[-2]):
        return None
    names: list[str] = []
    values: list[float] = []
    for text, listed in zip(parts[::2], parts[1::2]):
        name, numbers = _assigned_name(text, bool(names)), _numbers(listed)
        if not name or (len(parts) == 2 and STATUS.search(text)):
            return None
        names += [name] if len(numbers) == 1 else [f'{name}{i}' for i in range(len(numbers))]
        values += numbers
    return Reading(_distinct(names), tuple(values))


@lru_cache(maxsize=256)
def _assigned_name(text: str, follows_value: bool) -> str:
    *before, label = re.split(r'[,;|\t]', BRACKETED_UNIT.sub('', text).rstrip())
    if follows_value and not before:
        # What comes before the last word is taken for the unit of the previous value.
        label = label.rpartition(' ')[2]
    name = _name(label)
    return '' if name[:1].isdigit() else name


def _sentence(line: str) -> Reading | None:
    """Read `Level is, 0.6` or `Distance 12 cm`."""
    match = SENTENCE.fullmatch(line)
    if not match or STATUS.search(line):
        return None
    return Reading((_name(match[1]),), _numbers(match[2]))


def _header(line: str, delimiter: str | None) -> tuple[str, ...]:
    # `Sensor online` and `Careful, hot` are prose; `Roll Pitch` and `X, y` are not.
    if STATUS.search(line) or re.fullmatch(r'[A-Z][a-z]+(?:,? [a-z]+)+', line):
        return ()
    fields = BRACKETED_UNIT.sub('', line).split(delimiter)
    headings = [HEADING.fullmatch(field.strip()) for field in fields]
    names = [_name(heading[1]) for heading in headings if heading]
    return _distinct(names) if len(names) == len(headings) else ()


def _name(label: str) -> str:
    """Return a name that a selector can hold."""
    return '_'.join(re.findall(r'\w+', label))


def _distinct(names: Sequence[str]) -> tuple[str, ...]:
    found: dict[str, None] = {}
    for index, name in enumerate(names):
        while name in found:
            name = f'{name}_{index}'
        found[name] = None
    return tuple(found)
