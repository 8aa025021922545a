"""Tell events from states that last."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain

import numpy as np

from robot_learning.offline.rows import Rows

# The background has this share of the labelled rows, and follows this share of the events.
LEAST_SHARE = 0.8
LEAST_EVENTS, LONGEST_SECONDS = 4, 5.0
# Rows that are not in order of time give a rare class runs that are shorter.
LEAST_ROWS = 3


def background_in(recordings: Sequence[Rows], rate: float) -> str:
    """Return the class that all others briefly interrupt, or ''."""
    counts = Counter(filter(None, chain.from_iterable(rows.labels for rows in recordings)))
    if not counts or max(counts.values()) < LEAST_SHARE * counts.total():
        return ''
    ((usual, _),) = counts.most_common(1)
    lengths: dict[str, list[int]] = {}
    returns = []
    for rows in recordings:
        starts = np.flatnonzero(np.append(True, rows.labels[1:] != rows.labels[:-1]))
        names = rows.labels[starts].tolist()
        for name, after, length in zip(names, [*names[1:], ''], np.diff(starts, append=len(rows))):
            if name and name != usual:
                lengths.setdefault(name, []).append(length)
                returns.append(after == usual)
    are_brief = all(
        LEAST_ROWS <= np.median(own) <= LONGEST_SECONDS * rate for own in lengths.values()
    )
    are_events = are_brief and len(returns) >= LEAST_EVENTS and np.mean(returns) >= LEAST_SHARE
    return usual if are_events else ''
