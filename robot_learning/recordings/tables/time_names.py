"""What a column's name says about time: whether it may be a clock, and in which unit."""

import re

PER_SECOND = {'ns': 1e9, 'us': 1e6, 'ms': 1e3, 's': 1.0, 'min': 1 / 60, 'days': 1 / 86_400}
_SPELLINGS = {
    'ns': 'ns|nsecs?|nanos|nanosecs?|nanoseconds?',
    'us': 'us|[\xb5\u03bc]s|usecs?|micros|microsecs?|microseconds?',
    'ms': 'ms|msecs?|millis|millisecs?|milliseconds?',
    's': 's|secs?|seconds?',
    'min': 'min|minutes',
    'days': 'days',
}
IN_WORDS = {unit: spelled.split('|')[-1].rstrip('?') for unit, spelled in _SPELLINGS.items()}
_ANY_UNIT = '|'.join(_SPELLINGS.values())
# A column with such a name is the time, whatever it holds. The surest come first.
_SURE_NAMES = [
    '__time|%time',
    rf'(?i)(time|time[ _]?stamp|stamp|date[ _]?time|elapsed)[ _]*[(\[]?({_ANY_UNIT})?[)\]]?',
    rf't([ _]*[(\[]?({_ANY_UNIT})[)\]]?)?|(?i:date|millis|micros|seconds)',
]
_TIME_WORD = re.compile(
    r'\w*(time|stamps?|zeit)|times|ts|epoch|unix|utc|elapsed|secs?|seconds?|millis|micros|nanos'
    r'|zeitstempel|temps|tiempo|tempo|tijd|tid|aika|czas|\u010das|zaman|время|时间戳?|時間|時刻|시간'
)
_IN_SECONDS = re.compile(r'[(\[][mun]?s[)\]]$')
_COUNTING_WORDS = {'step', 'index', 'count', 'id'}


def sure_times(names: list[str]) -> list[int]:
    return [i for sure in _SURE_NAMES for i, name in enumerate(names) if re.fullmatch(sure, name)]


def suggests_time(name: str, *, is_first: bool) -> bool:
    """Whether a column of this name is the time if its values rise.

    >>> [suggests_time(name, is_first=False) for name in ('#simTime', 'Zeit', 'ms', 'Pulse (ms)')]
    [True, True, True, False]
    """
    words = _words(name)
    if _COUNTING_WORDS.intersection(words):
        return False
    if any(map(_TIME_WORD.fullmatch, words)):
        return True
    # A bare `s` is as often a distance along a path.
    if stem(name) in ((), ('t',)) and unit_in(name) and words not in (['s'], ['min']):
        return True
    # In any language, a first column in seconds is likely the time.
    return is_first and (words == ['t'] or _IN_SECONDS.search(name) is not None)


def unit_in(text: str) -> str:
    """Return the key of PER_SECOND that a name or a cell of units gives, or ''.

    >>> [unit_in(name) for name in ('TimeUS', 't/ms', 'seconds_elapsed', 'times', '%time')]
    ['us', 'ms', 's', '', 'ns']
    """
    if text == '%time':
        return 'ns'
    words = reversed(_words(text))
    return next((u for w in words for u, own in _SPELLINGS.items() if re.fullmatch(own, w)), '')


def stem(name: str) -> tuple[str, ...]:
    """Return the words that are not units, which `stamp.sec` and `stamp.nanosec` share."""
    return tuple(word for word in _words(name) if not re.fullmatch(_ANY_UNIT, word))


def _words(name: str) -> list[str]:
    apart = re.sub(r'(?<=[a-z]{2})(?=[A-Z])', ' ', name).lower().replace('ss.msec', 's')  # ELAN's.
    apart = re.sub(rf'(time|stamp)(?=\w\w)({_ANY_UNIT})\b', r'\1 \2', apart)
    return re.findall(r'[^\W_]+', apart)
