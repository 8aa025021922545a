"""The ways in which firmware prints numbers on one line."""

import math
import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from robot_learning import cells

NUMBER = r'(?:[-+]?(?:(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?|(?:nan|inf|ovf)\b))'
NUMBERS = rf'{NUMBER}(?:[,;|\s]+{NUMBER})*'
SEPARATOR = re.compile(r'\s*[,;|]\s*|\s+')
HAS_NUMBER = re.compile(NUMBER, re.IGNORECASE)
DELIMITER = re.compile(r'\s*[,;|\t]\s*')
ANY_UNIT = r'[^\s\d,;:=.+-][^\s,;:=]*'
KNOWN_UNIT = (
    r'(?:[kmuµchdM]?(?:[mgsVAWNTCFK]|Nm|Pa|Hz|bar|rad)|[*°][CF]?|%'
    r'|(?i:deg(?: ?[CF])?|degrees|celsius|fahrenheit|percent|volts|amps|gauss|dps|rpm|lux|ppm))'
    r'(?:/[^\s,;|]+)?'
)
BRACKETED_UNIT = re.compile(r'(?<=\w) ?[(\[][^()\[\]]*[)\]]')

TYPOGRAPHY = str.maketrans('\xa0\u2212', ' -')
COLOUR = re.compile(r'\x1b\[[\d;]*[A-Za-z]')
CHECKSUM = re.compile(r'^\$(.*?)(?:\*[\dA-F]{2})?$')
# As ESP-IDF, Zephyr, the ESP32's Arduino core and plainer loggers begin a line.
LOG_PREFIX = re.compile(
    r'(?:[IDV] \([\d:.]+\)|\[[\d:.,]+\] <(?:inf|dbg)>) (?P<tag>[\w.-]+): '
    r'|\[ *\d+\]\[[IDV]\]\[[^]]*\] \w+\(\): '
    r'|(?:\[ *\d[\d:.]* ?m?s?\] |\[(?:INFO|DEBUG)\] ?)+(?![\s\[(])'
)
# Teleplot's `>name:stamp:value§unit|flags`, or `>name:x:y|xy`.
TELEPLOT = re.compile(r'^(>[^:]+:)(?:[\d.]+:(?!.*\|xy))?([^;§|]+)(?:[§|].*)?$')
QUOTED_PAIR = re.compile(r"""(["'])(?P<key>\w+)\1\s*:\s*(["'])(?P<text>(?:(?!\3).)*)\3""")
SOURCE_KEYS = ('sensor', 'id', 'name', 'type', 'topic')
FLAG = re.compile(
    rf'(?<=[:=,\[(])\s*({"|".join(map(re.escape, cells.WORDS))}|(?=,))(?![^\s,;\])}}]| \d)', re.I
)
# A lone number in brackets is an index or a unit, unless it is a value or the whole line.
BRACKETED_NUMBERS = re.compile(
    rf'[(\[<]\s*({NUMBER}[,;\s]+{NUMBERS})[,\s]*[)\]>]|(?:^|(?<=[:=]))\s*[(\[<]({NUMBER}),?[)\]>]',
    re.IGNORECASE,
)
DEEPEST_BRACKETS = 3

# These are no part of a time, an address or a version.
VALUES = rf'({NUMBERS})(?![\d.:=]|x[\da-f])'
AFTER_MARK = re.compile(rf'[:=]\s*{VALUES}', re.IGNORECASE)
AFTER_WORD = re.compile(rf'(?<=\w)[,;|\s]+{VALUES}', re.IGNORECASE)
CLOCK_TIME = re.compile(r'.*\d:\d\d')
# A unit, closing brackets, and fields of text such as `state=idle`.
LINE_TAIL = re.compile(rf'(?: *{ANY_UNIT})?(?:[,;|\s]+\w+ ?[:=] ?[^\W\d]\w*)*[\]}},\s]*')
SENTENCE = re.compile(rf'[^\W\d]+(?: [^\W\d]+)*[,\s]+{NUMBER}(?: ?{ANY_UNIT})?', re.IGNORECASE)
# In `V 12 A 2` each word is a name, though it could be a unit.
PAIRS = re.compile(rf'(?:[^\W\d]\w* +{NUMBER}(?: +|$))+', re.IGNORECASE)
WORD = re.compile(r'[,;|\s]*[^\W\d][\w/]*')
PHRASE = re.compile(r'[^\W\d][\w/-]*(?: [^\W\d]+)*')
# A whole percentage that stands alone tells of progress.
UNITS_AFTER_NUMBER = re.compile(rf'^(\d+ ?%)$|(?<=\d) ?{KNOWN_UNIT}(?![^\s,;|]| *[:=])')
# Words that make a line a greeting or a status, though it has the shape of a header or a reading.
STATUS = re.compile(
    r'\b(?:ready|ok|done|hello|welcome|found|failed|warning|version|firmware|baud|retry|setup|0x\w+'
    r'|init|initiali[sz]\w+|boot(?:ing)?|start(?:ed|ing)?|calibrating|connect(?:ed|ing)|waiting)\b',
    re.IGNORECASE,
)


class Line(NamedTuple):
    """Values, with their names if it gives any. `tag` says whose they are, as in `Force X: 1`."""

    names: tuple[str, ...]
    values: tuple[float, ...]
    tag: str = ''
    is_sentence: bool = False


def without_dressing(text: str) -> str:
    """Remove colours, and the marks that open and close a line."""
    text = CHECKSUM.sub(r'\1', COLOUR.sub('', text).translate(TYPOGRAPHY).strip().strip('\0'))
    text = cells.MONITOR_STAMP.sub('', text)
    text = TELEPLOT.sub(lambda plot: plot[1] + plot[2].replace(':', ','), text)
    return text.removeprefix('#').strip(' \t{}').rstrip(',; \t')


def parse(text: str) -> Line | None:
    """Return the values of a line that is no `row`, or None if it is only text.

    >>> parse('I (812) imu: "acc": [1, 2], "on": true')
    Line(names=('acc0', 'acc1', 'on'), values=(1.0, 2.0, 1.0), tag='imu', is_sentence=False)
    """
    while len(parts := SEPARATOR.split(text, 1)) > 1 and cells.time_parts(parts[0]):
        text = parts[1]
    tag = ''
    if prefix := LOG_PREFIX.match(text):
        text, tag = text[prefix.end() :], prefix['tag'] or ''
    for pair in QUOTED_PAIR.finditer(text):
        if pair['key'] in SOURCE_KEYS:
            tag = pair['text']
    if not PAIRS.fullmatch(text := _flattened(text)):
        text = UNITS_AFTER_NUMBER.sub(r'\1', text)
    if values := _numbers(text):
        return Line(_numbered(_name(tag), len(values)) if tag else (), values, _name(tag))
    line = _named(text)
    return line._replace(tag=_name(f'{tag} {line.tag}')) if line and tag else line


def header(text: str, delimiter: str | None) -> tuple[str, ...]:
    # `Sensor online` and `Careful, hot` are prose; `Roll Pitch` and `X, y` are not.
    if STATUS.search(text) or re.fullmatch(r'[A-Z][a-z]+(?:,? [a-z]+)+|.*[:=!].*|.*[.?]', text):
        return ()
    fields = BRACKETED_UNIT.sub('', text).split(delimiter)
    names = [_name(field) for field in fields if not cells.looks_numeric(field)]
    return distinct(names) if len(names) == len(fields) and all(names) else ()


def is_units(text: str) -> bool:
    return all(re.fullmatch(KNOWN_UNIT, field.strip('()[]')) for field in SEPARATOR.split(text))


def distinct(names: Sequence[str]) -> tuple[str, ...]:
    found: dict[str, None] = {}
    for index, name in enumerate(names):
        while name in found:
            name = f'{name}_{index}'
        found[name] = None
    return tuple(found)


def _flattened(text: str) -> str:
    """Rewrite the texts, flags and lists of JSON and Python as plain numbers after names."""
    # Without a number or a quote, `Calibrated: true` is a status.
    if re.search('[\\d"\']', text):
        text = QUOTED_PAIR.sub(_unquoted, FLAG.sub(lambda flag: f'{_value(flag[1]):g}', text))
    for _ in range(DEEPEST_BRACKETS):
        text = BRACKETED_NUMBERS.sub(lambda inside: f' {inside[1] or inside[2]}', text)
    return text.strip(' \t,')


def _unquoted(pair: re.Match[str]) -> str:
    is_number = pair['key'] not in SOURCE_KEYS and len(_numbers(pair['text'])) == 1
    return f'{pair["key"]}:{pair["text"]}' if is_number else ','


def _numbers(text: str) -> tuple[float, ...]:
    values = row(text)
    numbers = tuple(value for value in values if isinstance(value, float))
    return numbers if len(numbers) == len(values) else ()


def row(text: str) -> tuple[float | str, ...]:
    """Read a line that could be a table's. Its times, and words at its end, stay texts."""
    values: list[float | str] = []
    numbers = words = 0
    for field in DELIMITER.split(text):
        is_phrase = numbers and PHRASE.fullmatch(field)
        if words and not is_phrase:  # A word before numbers may say whose they are.
            return ()
        is_whole = is_phrase or (':' in field and cells.time_parts(field))
        for cell in [field] if is_whole else field.split() or ['']:
            values.append(value := _value(cell))
            if isinstance(value, float):
                numbers += 1
            elif is_phrase:
                words += len(cell.split())
            elif not cells.time_parts(cell):
                return ()
    return tuple(values) if numbers >= max(words, 1) and HAS_NUMBER.search(text) else ()


def _value(cell: str) -> float | str:
    if cell[:1] == '(':  # A spreadsheet's negative number, but a sketch's tuple.
        return cell
    try:
        return math.nan if (number := cells.number(cell, '.')) is None else number
    except ValueError:
        return cell


def _named(text: str) -> Line | None:
    """Read `a: 1.5, b = 2`, `rpy 1 2 3`, `x,1,y,2` or `Level is, 0.6`."""
    is_marked, is_sentence = AFTER_MARK.search(text), bool(SENTENCE.fullmatch(text))
    *parts, tail = (AFTER_MARK if is_marked else AFTER_WORD).split(text)
    if not parts or not LINE_TAIL.fullmatch(tail) or CLOCK_TIME.fullmatch(parts[-2]):
        return None
    # Prose has numbers too, so without marks only single words name several values.
    is_list = not (is_marked or tail) and all(map(WORD.fullmatch, parts[::2]))
    is_status = not (is_marked and parts[2:]) and STATUS.search(parts[0] if is_marked else text)
    labels = _labels(tuple(parts[::2]))
    if is_status or not (is_marked or is_sentence or is_list):
        return None
    if not all(label and not label[0][0].isdigit() for label in labels):
        return None
    groups = list(zip(map('_'.join, labels), map(_numbers, parts[1::2])))
    names = [name for label, own in groups for name in _numbered(label, len(own))]
    has_short_names = not is_sentence and any(len(label) == 1 for label in labels)
    tag = '_'.join(labels[0][:-1] if is_marked else labels[0]) if has_short_names else ''
    return Line(distinct(names), sum((own for _, own in groups), ()), tag, is_sentence)


@lru_cache(maxsize=256)
def _labels(texts: tuple[str, ...]) -> list[list[str]]:
    """Return the words of each name, given the text before each value."""
    labels: list[list[str]] = []
    for text in texts:
        *before, label = re.split(r'[,;|\t]', BRACKETED_UNIT.sub('', text).rstrip())
        if labels and not before:
            label = _after_unit(label, len(labels[0]))
        labels.append(re.findall(r'\w+', label))
    return labels


def _after_unit(text: str, usual_words: int) -> str:
    """Return the name in a text that may begin with the unit of the value before it."""
    words = re.split(rf'^\S+ |^ +(?:{KNOWN_UNIT} +)+|(?<!\S)[^\s:=]*[:=]\S* ', text)[-1].split()
    if len(words) > usual_words and not words[0].istitle() and not words[-1].isdigit():
        words = words[-max(usual_words, 1) :]
    return ' '.join(words)


def _numbered(name: str, count: int) -> tuple[str, ...]:
    return (name,) if count == 1 else tuple(f'{name}{index}' for index in range(count))


def _name(label: str) -> str:
    """Return a name that a selector can hold."""
    return '_'.join(re.findall(r'\w+', label))
