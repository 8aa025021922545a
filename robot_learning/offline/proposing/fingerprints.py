"""Find the inputs whose level tells recordings apart, as a temperature or a battery does."""

from collections.abc import Sequence

import numpy as np

from robot_learning.offline.rows import Rows

LEAST_ROWS = 20
# The share of a column's variance that lies between stretches of one class, above which it is
# doubted. Where no class was recorded twice, the classes themselves are compared.
BETWEEN_REPEATS, BETWEEN_ANY = 0.5, 0.9
# A column is spared if the classes explain this share of the differences between stretches.
EXPLAINED = 0.8


def fingerprints_in(recordings: Sequence[Rows]) -> list[str]:
    """Compare the stretches that have one recording and one label. Only a trial can be sure."""
    labels, means, variances = [], [], []
    for rows in recordings:
        starts = np.flatnonzero(rows.labels[1:] != rows.labels[:-1]) + 1
        for first, last in zip([0, *starts], [*starts, len(rows)]):
            if last - first >= LEAST_ROWS:
                values = np.ma.masked_invalid(rows.values[first:last])
                labels.append(rows.labels[first])
                means.append(values.mean(axis=0).filled(np.nan))
                variances.append(values.var(axis=0).filled(np.nan))
    if len(labels) < 2:
        return []
    levels, kinds = np.ma.masked_invalid(means), np.array(labels)
    within, between = np.ma.masked_invalid(variances).mean(axis=0), levels.var(axis=0, ddof=1)
    if repeats := len(labels) - len(set(labels)):
        own = (levels[kinds == kind] for kind in sorted(set(labels)))
        among = sum(len(each) * each.var(axis=0) for each in own) / repeats
        doubted = (among > BETWEEN_REPEATS * (among + within)) & (among > (1 - EXPLAINED) * between)
    else:
        doubted = between > BETWEEN_ANY * (between + within)
    return [name for name, is_so in zip(recordings[0].columns, doubted.filled(False)) if is_so]
