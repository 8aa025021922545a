"""Take a bounded sample of recordings, and part it into what is taught and what is held out."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from robot_learning.config.naming import Naming
from robot_learning.offline.rows import NO_EPISODE, Rows, read_rows
from robot_learning.recordings import Recording
from robot_learning.stream.wiring import Wiring

HELD_SHARE = 0.25
CHUNK_ROWS = 2000
LEAST_ROWS_TO_ARM = 300
# Rows that did not follow each other are put this many seconds apart, which clears any window.
APART = 10_000.0


def sample_of(
    recordings: Sequence[Recording],
    wiring: Wiring,
    share: float,
    naming: Naming,
    warn: Callable[[str], None],
) -> list[Rows]:
    """Return each recording's rows, or that share of them, in evenly spread chunks."""
    kept: list[Rows] = []
    credit = 0.0

    def take(chunk: Rows) -> None:
        nonlocal credit
        credit += share * len(chunk)
        if credit > 0:
            kept.append(chunk)
            credit -= len(chunk)

    samples = []
    for recording in recordings:
        read_rows(recording, wiring, take, chunk=CHUNK_ROWS, naming=naming, warn=warn)
        # A topic that began late is missing from the first chunks.
        if whole := [chunk for chunk in kept if _layout(chunk) == _layout(kept[-1])]:
            samples.append(Rows.joined(whole))
        kept.clear()
    return samples


def _layout(rows: Rows) -> tuple[list[str], list[str]]:
    return rows.columns, rows.target_columns


@dataclass
class Split:
    description: str
    taught: list[Rows]
    held: list[Rows]


def split(recordings: Sequence[Rows]) -> Split:
    """Hold out the end of each recording or, where that would not test the classes, of each."""
    units = [_units(rows) for rows in recordings]
    masks = [own >= math.ceil((1 - HELD_SHARE) * (own[-1] + 1)) for own in units]
    description = f'the last {HELD_SHARE:.0%} of each recording'
    faults = np.concatenate([rows.faults for rows in recordings]) > 0
    normal = int((1 - HELD_SHARE) * faults.argmax())
    if normal >= LEAST_ROWS_TO_ARM and recordings[0].episodes[0] == NO_EPISODE:
        masks = np.split(np.arange(len(faults)) >= normal, np.cumsum([*map(len, recordings)]))
        description = 'all from some time before the first fault'
    elif not _tests_the_classes(recordings, masks):
        masks = _ends_of_classes(recordings, units)
        description = f'the last {HELD_SHARE:.0%} of each class'
    return Split(
        description,
        [apart(rows, ~mask) for rows, mask in zip(recordings, masks) if not mask.all()],
        [apart(rows, mask) for rows, mask in zip(recordings, masks) if mask.any()],
    )


def _units(rows: Rows) -> np.ndarray:
    """Number the episodes from 0 or, without episodes, the rows."""
    if rows.episodes[0] == NO_EPISODE:
        return np.arange(len(rows))
    return np.unique(rows.episodes, return_inverse=True)[1]


def _tests_the_classes(recordings: Sequence[Rows], masks: Sequence[np.ndarray]) -> bool:
    labels, mask = np.concatenate([rows.labels for rows in recordings]), np.concatenate(masks)
    sizes, held = Counter(labels[labels != '']), Counter(labels[mask])
    common = (name for name, size in sizes.items() if size > 0.02 * sizes.total())
    return bool(mask.any()) and all(0.05 < held[name] / sizes[name] < 0.6 for name in common)


def _ends_of_classes(recordings: Sequence[Rows], units: Sequence[np.ndarray]) -> list[np.ndarray]:
    # An episode goes by the label of its last row.
    lasts = [np.flatnonzero(np.diff(own, append=math.inf)) for own in units]
    labels = np.concatenate([rows.labels[last] for rows, last in zip(recordings, lasts)])
    held = np.zeros(len(labels), bool)
    for name in set(labels):
        members = np.flatnonzero(labels == name)
        held[members[math.ceil((1 - HELD_SHARE) * len(members)) :]] = True
    each = np.split(held, np.cumsum([len(last) for last in lasts]))
    return [flags[own] for flags, own in zip(each, units)]


def apart(rows: Rows, mask: np.ndarray) -> Rows:
    """Return the chosen rows, with a gap in time wherever some were left out."""
    chosen = np.flatnonzero(mask)
    shifts = APART * np.cumsum(np.diff(chosen, prepend=chosen[0]) > 1)
    rows = rows.take(chosen)
    return replace(rows, seconds=rows.seconds + shifts, stamps=rows.stamps + shifts)


def thinned(recordings: Sequence[Rows], most: int, block: int) -> list[Rows]:
    """Keep about `most` rows or episodes, in evenly spread blocks of that many."""
    units = [_units(rows) for rows in recordings]
    share = most / sum(own[-1] + 1 for own in units)
    if share >= 1:
        return list(recordings)
    kept, first = [], 0
    for rows, own in zip(recordings, units):
        blocks = first + own // block
        first = blocks[-1] + 1
        # Steps of the golden ratio spread evenly, and fall in step with no period of the data.
        mask = blocks * 0.6180339887 % 1 < share
        if mask.any():
            kept.append(rows.take(mask) if block == 1 else apart(rows, mask))
    return kept
