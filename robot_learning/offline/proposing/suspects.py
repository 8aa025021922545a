"""Find the inputs that would score well for the wrong reason."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from robot_learning.offline.proposing import names
from robot_learning.offline.proposing.inputs import CLOCK
from robot_learning.offline.rows import Rows

LEAST_ROWS = 40
LEAST_IN_CLASS = 10
MOST_ROWS = 20_000


class Suspect(NamedTuple):
    column: str
    doubt: str
    # Why it is to be left out, where that is sure.
    flaw: str = ''


def suspects_in(recordings: Sequence[Rows]) -> list[Suspect]:
    found = [Suspect(name, 'counts up like a clock', CLOCK) for name in _clocks(recordings)]
    # Only some recordings may have the targets.
    pooled = Rows.joined([replace(rows, targets=rows.targets[:, :0]) for rows in recordings])
    for name, is_code in _giveaways(pooled).items():
        doubt = 'gives the label away: alone, it tells the classes apart'
        found.append(Suspect(name, doubt, 'the label in another form' if is_code else ''))
    for name, target in _copies_of_targets(max(recordings, key=len)).items():
        found.append(Suspect(name, f'gives the target away: it is {target} in other units'))
    first_of_each = {each.column: each for each in reversed(found)}
    return [each for each in found if first_of_each[each.column] is each]


def _clocks(recordings: Sequence[Rows]) -> list[str]:
    """Return the columns that count up, even if they start over now and then."""
    rows = max(recordings, key=len).take(slice(MOST_ROWS))
    if len(rows) < LEAST_ROWS:
        return []
    return [name for name, x in zip(rows.columns, rows.values.T) if _counts_up(name, x, rows)]


def _counts_up(name: str, values: np.ndarray, rows: Rows) -> bool:
    known = np.isfinite(values)
    values, seconds = values[known], rows.seconds[known]
    steps = np.diff(values)
    if len(steps) < LEAST_ROWS or names.says(names.POSITION, name):
        return False
    if names.says(names.CLOCK, name):
        return bool((steps > 0).sum() > 4 * (steps < 0).sum())
    usual = np.median(steps)
    if usual > 0 and np.mean(np.abs(steps - usual) < 0.01 * usual) > 0.9:
        return True
    return bool(steps.min() >= 0 and _correlation(values, seconds) > 0.9999)


def _correlation(one: np.ndarray, other: np.ndarray) -> float:
    known = np.isfinite(one + other)
    if known.sum() < LEAST_ROWS or not (np.ptp(one[known]) and np.ptp(other[known])):
        return 0.0
    return float(np.corrcoef(one[known], other[known])[0, 1])


def _shuffled(rows: Rows) -> Rows:
    return rows.take(np.random.default_rng(0).permutation(len(rows))[:MOST_ROWS])


def _giveaways(rows: Rows) -> dict[str, bool]:
    """Return the columns that alone tell the label, and whether each is a mere code for it."""
    rows = _shuffled(rows.take(rows.labels != ''))
    sizes = Counter(rows.labels)
    rows = rows.take(np.array([sizes[label] >= LEAST_IN_CLASS for label in rows.labels], bool))
    classes, numbers = np.unique(rows.labels.astype(str), return_inverse=True)
    if len(classes) < 2 or len(rows) < LEAST_ROWS:
        return {}
    found = {}
    for name, values in zip(rows.columns, rows.values.T):
        # Each row is given the class of the row with the next value.
        ordered = numbers[np.argsort(values, kind='stable')]
        # Even a perfect order errs where it passes from one class to the next.
        errors = np.bincount(ordered[:-1][ordered[:-1] != ordered[1:]], minlength=len(classes))
        counts = np.bincount(numbers)
        if np.all(errors <= 1 + 0.01 * counts):
            found[name] = len(np.unique(values)) <= len(classes)
    return found


def _copies_of_targets(rows: Rows) -> dict[str, str]:
    """Return the columns that are a target in other units, each with that target."""
    rows = _shuffled(rows).take(slice(2000))
    return {
        name: target
        for target, truths in zip(rows.target_columns, rows.targets.T)
        for name, values in zip(rows.columns, rows.values.T)
        if abs(_correlation(values, truths)) > 0.99999
    }
