"""Knows the names that tell when, by whom or what for something was recorded, and not of what."""

import re

_WEEKDAYS = r'(mon|tues|wednes|thurs|fri|satur|sun)day'
_MONTHS = (
    r'jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?'
    r'|oct(ober)?|(nov|dec)(ember)?'
)
# Without their number, `run` and `day` may well be classes.
_COUNTED = (
    r'day|week|run|session|subject|user|person|participant|trial|trip|take|seq(uence)?|fold|robot'
    r'|drive|flight|lap|exp(eriment)?|batch|log|(ros)?bag|rec(ording)?|part'
)
_OCCASION = re.compile(
    rf'{_WEEKDAYS}([ _-]?(\d+|[ap]m|morning|afternoon|evening))?'
    rf'|({_COUNTED})([ _-]?\d+|[ _-][a-z])([ _-]\d+)*|[sp]\d\d+'
    rf'|(\d+[ _-]?({_MONTHS})[ _-]?\d*|({_MONTHS})[ _-]?\d+([ _-]\d+)?)'
    r'|.*\d{4}[._-]?\d\d[._-]?\d\d.*|\d\d?[._:-]\d\d?[._:-]\d\d(\d\d)?'
    r'|20[1-9]\d([_-]\d\d)?|[1-9]\d[01]\d[0-3]\d',
    re.IGNORECASE,
)
_SIDE = re.compile(
    r'((train|teach|test|val|valid|validation|eval|evaluation|dev|hold[ _-]?out)(ing)?'
    r'([ _-]?(set|data))?|backups?|archive|(pre)?processed)([ _-]?\d+)?',
    re.IGNORECASE,
)


def is_occasion(name: str) -> bool:
    """Whether it is a date, a time, or a numbered run or person.

    >>> [is_occasion(name) for name in ('31.01.2025', 'jan31', 'run_b', 'run', 'fault2', '7')]
    [True, True, True, False, False, False]
    """
    return bool(_OCCASION.fullmatch(name))


def is_side(name: str) -> bool:
    """Whether it is a share or a copy of the data, such as `train` or `backup`."""
    return bool(_SIDE.fullmatch(name))
