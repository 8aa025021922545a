"""Find the inputs that would score well for the wrong reason."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from robot_learning.offline.proposing import names
from robot_learning.offline.proposing.inputs import CHECKSUM, CLOCK
from robot_learning.offline.rows import Rows

LEAST_ROWS = 40
LEAST_IN_CLASS = 10
MOST_ROWS = 20_000
CODE = 'the label in another form'
# A code may be wrong in this share of the rows, as where it is written a moment after the label.
SLIPS = 0.02


class Suspect(NamedTuple):
    column: str
    doubt: str
    # Why it is to be left out, where that is sure.
    flaw: str = ''


def suspects_in(recordings: Sequence[Rows]) -> list[Suspect]:
    found = [Suspect(name, 'counts up like a clock', CLOCK) for name in _clocks(recordings)]
    # Only some recordings may have the targets.
    pooled = Rows.joined([replace(rows, targets=rows.targets[:, :0]) for rows in recordings])
    found += [Suspect(name, 'looks like a checksum', CHECKSUM) for name in _checksums(pooled)]
    labelled = pooled.take(pooled.labels != '')
    for name in _codes(labelled):
        found.append(Suspect(name, 'gives the label away, or a part of it', CODE))
    for name in _giveaways(labelled):
        found.append(Suspect(name, 'gives the label away: alone, it tells the classes apart'))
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


def _checksums(rows: Rows) -> list[str]:
    """Return the columns that are spread evenly over all 16 or 32 bits, and jump at every row."""
    found = []
    for name, values in zip(rows.columns, rows.values[:MOST_ROWS].T):
        if len(values) < 5 * LEAST_ROWS or not np.all(values == np.round(values)):
            continue
        deciles = np.quantile(values, np.linspace(0, 1, 11))
        is_even = any(np.abs(np.diff(deciles) / 2**bits - 0.1).max() < 0.06 for bits in (16, 32))
        if is_even and abs(_correlation(values[1:], values[:-1])) < 0.2:
            found.append(name)
    return found


def _decides(cause: np.ndarray, effect: np.ndarray) -> bool:
    """Whether each value of the cause nearly always has one effect. Both are numbers from 0."""
    pairs, counts = np.unique(cause * (effect.max() + 1) + effect, return_counts=True)
    usual = np.zeros(cause.max() + 1)
    np.maximum.at(usual, pairs // (effect.max() + 1), counts)
    sizes = np.bincount(cause)
    return bool(np.all(sizes - usual <= SLIPS * sizes))


def _codes(rows: Rows) -> list[str]:
    """Return the columns that spell out the label, as a flag for each class does.

    Each follows from the label, or else they change only with it and it follows from them.
    """
    classes, labels = np.unique(rows.labels.astype(str), return_inverse=True)
    if len(classes) < 2 or len(rows) < max(LEAST_ROWS, 2 * len(classes)):
        return []
    follow, steady, steps = [], {}, labels[1:] != labels[:-1]
    for name, values in zip(rows.columns, rows.values.T):
        if len(np.unique(values[:: len(values) // 1000 + 1])) > 4 * len(classes):
            continue
        numbers = np.unique(np.nan_to_num(values), return_inverse=True)[1]
        medians = {np.median(numbers[labels == label]) for label in range(len(classes))}
        if len(medians) > 1 and _decides(labels, numbers):
            follow.append(name)
        elif steps.mean() < 0.1 and not np.diff(numbers)[~steps].any():
            steady[name] = numbers
    if steady:
        together = np.unique(list(steady.values()), axis=1, return_inverse=True)[1].ravel()
        follow += list(steady) if _decides(together, labels) else []
    return follow


def _giveaways(rows: Rows) -> list[str]:
    """Return the columns that alone tell the label."""
    rows = _shuffled(rows)
    sizes = Counter(rows.labels)
    rows = rows.take(np.array([sizes[label] >= LEAST_IN_CLASS for label in rows.labels], bool))
    classes, numbers = np.unique(rows.labels.astype(str), return_inverse=True)
    if len(classes) < 2 or len(rows) < LEAST_ROWS:
        return []
    found = []
    for name, values in zip(rows.columns, rows.values.T):
        # Each row is given the class of the row with the next value.
        ordered = numbers[np.argsort(values, kind='stable')]
        # Even a perfect order errs where it passes from one class to the next.
        errors = np.bincount(ordered[:-1][ordered[:-1] != ordered[1:]], minlength=len(classes))
        counts = np.bincount(numbers)
        if np.all(errors <= 1 + 0.01 * counts):
            found.append(name)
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
