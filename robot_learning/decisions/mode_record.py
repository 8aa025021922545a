"""An even sample of a stream, and what it says about the clusters that its rows fall in."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from robot_learning.numerics.causes import by_input
from robot_learning.numerics.row_store import RowStore
from robot_learning.numerics.sampling import inclusion

KEPT_SHARE = 0.75
# The statistics that are in a sensor's own units, and what each is called.
MEASURES = {'': '', 'mean': '', 'min': 'least', 'max': 'greatest', 'log_deviation': 'deviation'}
MOST_TRAITS, TIMELINE_PARTS = 3, 40
# A gap of this many deviations is as clear as any wider one.
CLEAR_GAP = 4.0
# A window gives a channel that stands still a deviation just under this.
STILL = 1.01e-6


def even_chances(store: RowStore) -> np.ndarray:
    """Thin each class to an equal share of the room, and evenly over all its time."""
    chances, share = np.ones(store.size), KEPT_SHARE * store.capacity / len(store.groups)
    for group in store.groups.values():
        chances[group.slots] = inclusion(store.counts[group.slots], share)
    return chances


def traits_of(
    rows: np.ndarray, clusters: np.ndarray, names: Sequence[str], columns: Sequence[str]
) -> dict[int, list[dict[str, Any]]]:
    """Return for each cluster the inputs that set it apart, with its median and the others'."""
    ids, counts = np.unique(clusters, return_counts=True)
    if len(ids) < 2:
        return {}
    measures = [
        (number, column, names[number][len(column) + 1 :])
        for column, numbers in by_input(names, columns).items()
        for number in numbers
    ]
    measures = [each for each in measures if each[2] in MEASURES] or measures
    rows = rows[:, [number for number, _, _ in measures]]
    low, middle, high = np.stack(
        [np.quantile(rows[clusters == id_], [0.16, 0.5, 0.84], axis=0) for id_ in ids], axis=1
    )
    # A column that stands still in two clusters differs only by as much as it ever varies.
    spreads = (high - low) / 2 + 0.05 * np.ptp(middle, axis=0) + 1e-300
    traits = {}
    for own, id_ in enumerate(ids.tolist()):
        others = np.arange(len(ids)) != own
        gaps = np.abs(middle[others] - middle[own]) / (spreads[others] + spreads[own])
        scores = np.sqrt(counts[others]) @ np.tanh(2 * gaps / CLEAR_GAP)
        # A value that lies between those of the others says less.
        scores *= np.where(np.abs(np.sign(middle[others] - middle[own]).mean(axis=0)) == 1, 1.3, 1)
        by_column: dict[str, dict[str, Any]] = {}
        for at in np.argsort(-scores, kind='stable'):
            if len(by_column) == MOST_TRAITS or scores[at] <= 0.5 * scores.max():
                break
            _, column, measure = measures[at]
            values = middle[:, at]
            if measure == 'log_deviation':
                values = np.where(values > math.log(STILL), np.exp(values), 0.0)
            trait = {'column': column, 'measure': MEASURES.get(measure, measure)}
            elsewhere = [float(values[others].min()), float(values[others].max())]
            by_column.setdefault(
                column, {**trait, 'value': float(values[own]), 'others': elsewhere}
            )
        traits[id_] = list(by_column.values())
    return traits


def occurrence_of(times: np.ndarray, inside: np.ndarray, seconds: float) -> dict[str, Any]:
    """Say when, in `seconds` of time, the rows that are `inside` a cluster came."""
    edges = np.flatnonzero(np.diff(inside, prepend=False, append=False))
    starts, ends = times[edges[::2]], times[edges[1::2] - 1]
    longest = int(np.argmax(ends - starts))
    parts = min(TIMELINE_PARTS, len(times))
    places = np.minimum(times * parts / (seconds or 1.0), parts - 1).astype(int)
    shares = np.bincount(places, inside, parts) / np.maximum(np.bincount(places, None, parts), 1)
    return {
        'share': float(inside.mean()),
        'longest': [float(starts[longest]), float(ends[longest])],
        'last': float(ends[-1]),
        'timeline': shares.round(2).tolist(),
    }
