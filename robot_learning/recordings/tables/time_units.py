"""Tells the unit of a time column from its numbers, where nothing else gives it."""

import numpy as np

from robot_learning.recordings.tables.time_names import PER_SECOND

REMEDY = 'Set options.time_unit to min, s, ms, us or ns, or put the unit in the name.'
GUESSED = 'has no unit. It is read as'
AMBIGUOUS = 'has no unit, and may be in milliseconds, microseconds or nanoseconds'
_FINER = {'s': 'ms', 'ms': 'us', 'us': 'ns'}
_LONGEST_USUAL_STEP = 2.0


def middle(values: np.ndarray) -> float:
    return float(np.sort(values)[(len(values) - 1) // 2]) if len(values) else 0.0


def guess_unit(name: str, values: np.ndarray) -> tuple[str, str]:
    """Return the coarsest unit in which rows come at a sensor's pace, and the doubt about it.

    >>> guess_unit('stamp', np.array([1.7e12, 1.7e12 + 10])), guess_unit('stamp', np.r_[0, 10])
    (('ms', ''), ('ms', 'has no unit. It is read as'))
    """
    value, ticks, unit = middle(values), middle(np.diff(values)[np.diff(values) > 0]), 's'
    while unit in _FINER and value / PER_SECOND[unit] >= 1e11:
        unit = _FINER[unit]
    step = ticks / PER_SECOND[unit]
    whole_minutes = step <= 3600 and step % 60 == 0
    # The years 2001 to 2106. A counter of microseconds gets there too, but takes larger steps.
    if 1e9 <= value / PER_SECOND[unit] < 2**32 and (step < 900 or whole_minutes):
        return unit, ''
    # The years 2000 to 2100, as spreadsheets number the days.
    if 36_526 < value < 73_050 and 0 < ticks < 1e-4:
        return 'days', GUESSED
    # Microcontrollers write `timestamp`, and seldom mean seconds by it.
    is_stamp = 'stamp' in name.lower()
    if step < _LONGEST_USUAL_STEP:
        return unit, '' if unit == 's' and not (is_stamp and ticks == 1) else GUESSED
    if (is_stamp or step > 60) and not whole_minutes:
        while unit in _FINER and ticks / PER_SECOND[unit] >= _LONGEST_USUAL_STEP:
            unit = _FINER[unit]
        # A slow logger hours after its start looks like a fast one seconds after it.
        if unit in _FINER and min(ticks / 0.1, values[0] / 3600) > PER_SECOND[unit]:
            return unit, AMBIGUOUS
    return unit, GUESSED
