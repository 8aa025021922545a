"""Names and labels as users read them."""

import math
import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache

STOPS = '.,;:!?。、 '
_TYPOGRAPHY = str.maketrans('\u2010\u2013\u2212\u2018\u2019\u201c\u201d_', '---\'\'"" ')
_QUOTED = re.compile(r"""(["'`])(.+)\1""")
# A hyphen anywhere else may be a sign, and a space between digits parts two numbers.
_GAP = re.compile(r'(?<=[^\W\d])-(?=[^\W\d])|(?<!\d) | (?!\d)')


def listed(names: Sequence[str], most: int = 6) -> str:
    return ', '.join(names[:most]) + (f' and {len(names) - most} more' if len(names) > most else '')


def printable(text: str) -> str:
    """Escape line breaks and terminal codes, which names in a recording may hold."""
    return ''.join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def class_name(value: bytes | bool | int | float) -> str:
    """Return the class that a label's value stands for. NaN stands for none.

    >>> [class_name(value) for value in (b'ice', True, 3, 3.0)]
    ['ice', 'true', '3', '3']
    """
    if isinstance(value, bytes):
        return value.decode(errors='replace')
    if isinstance(value, bool):
        return 'true' if value else 'false'
    if not math.isfinite(value):
        return ''
    return str(int(value) if value == int(value) else value)


def encoder_of(columns: Iterable[str]) -> str:
    """Return the name of the encoder that some of these columns come from, if any do.

    >>> encoder_of(['speed', 'camera/image_raw.encoder_46d2c063[0]'])
    'encoder_46d2c063'
    """
    found = (re.search(r'\.(encoder_[0-9a-f]{8})\[\d+\]$', name) for name in columns)
    return next((each[1] for each in found if each), '')


@lru_cache(maxsize=4096)
def class_key(name: str) -> str:
    """Return what all the ways of typing a name have in common.

    >>> {class_key(name) for name in ('false_alarm', 'False alarm.', 'FALSE-ALARM', 'falseAlarm')}
    {'falsealarm'}
    >>> [class_key(name) for name in ('x+', 'x-', '.5', '5', 'bay 1 2', 'bay 12')]
    ['x+', 'x-', '.5', '5', 'bay1 2', 'bay12']
    """
    text = unicodedata.normalize('NFKC', unicodedata.normalize('NFKC', name).casefold())
    text = ''.join(letter for letter in text if unicodedata.category(letter) != 'Cf')
    text = ' '.join(text.translate(_TYPOGRAPHY).split()).rstrip(STOPS)
    if quoted := _QUOTED.fullmatch(text):
        text = quoted[2].rstrip(STOPS)
    return _GAP.sub('', text) or name


def find_class(name: str, known: Collection[str]) -> str | None:
    """Return the known name that this one stands for: itself, or else the first typed otherwise.

    >>> [find_class(name, ['snow', 'Ice', 'ice']) for name in ('Snow!', 'ice', 'ICE', 'mud')]
    ['snow', 'ice', 'Ice', None]
    """
    if name in known:
        return name
    key = class_key(name)
    return next((each for each in known if class_key(each) == key), None)
