"""Names and labels as users read them."""

import math
from collections.abc import Sequence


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
