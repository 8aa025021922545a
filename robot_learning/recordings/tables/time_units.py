"""Tells the unit of a time column from its numbers, where nothing else gives it."""

from collections.abc import Sequence
from itertools import pairwise
from statistics import median_low
from typing import NamedTuple

from robot_learning.recordings.tables.time_names import PER_SECOND

_FINER = {'s': 'ms', 'ms': 'us', 'us': 'ns'}
_LONGEST_USUAL_STEP = 2.0
# The years 2001 to 2106.
_SINCE_1970 = (1e9, 2**32)
# The years 2000 to 2100, in days since 1900.
_SPREADSHEET_DATES = (36_526, 73_050)


class Guess(NamedTuple):
    unit: str
    is_plain: bool


def guess_unit(name: str, values: Sequence[float]) -> Guess:
    """Choose the coarsest unit in which the rows come at a sensor's pace.

    >>> guess_unit('timestamp', [1.7e12, 1.7e12 + 10]), guess_unit('timestamp', [0, 10, 20])
    (Guess(unit='ms', is_plain=True), Guess(unit='ms', is_plain=False))
    """
    middle = median_low(values)
    unit = 's'
    while unit in _FINER and middle / PER_SECOND[unit] >= 1e11:
        unit = _FINER[unit]
    steps = [later - earlier for earlier, later in pairwise(values) if later > earlier]
    ticks = median_low(steps or [0.0])
    step = ticks / PER_SECOND[unit]
    whole_minutes = step <= 3600 and step % 60 == 0
    # A counter of microseconds also passes 1e9, after 17 minutes, but takes larger steps.
    is_date = _SINCE_1970[0] <= middle / PER_SECOND[unit] < _SINCE_1970[1]
    if is_date and (step < 900 or whole_minutes):
        return Guess(unit, True)
    if _SPREADSHEET_DATES[0] < middle < _SPREADSHEET_DATES[1] and 0 < ticks < 1e-4:
        return Guess('days', False)
    # Microcontrollers write `timestamp`, and seldom mean seconds by it.
    is_stamp = 'stamp' in name.lower()
    if step < _LONGEST_USUAL_STEP:
        may_be_kilohertz = is_stamp and ticks == 1
        return Guess(unit, unit == 's' and not may_be_kilohertz)
    if (is_stamp or step > 60) and not whole_minutes:
        while unit in _FINER and ticks / PER_SECOND[unit] >= _LONGEST_USUAL_STEP:
            unit = _FINER[unit]
    return Guess(unit, False)
