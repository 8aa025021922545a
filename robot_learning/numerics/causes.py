"""Find the columns behind an alarm."""

from collections.abc import Callable, Sequence

import numpy as np

from robot_learning.numerics.row_store import RowStore

COMPARED_ROWS = 1000
SUSPECTS = 12
FAR_DEVIATIONS = 4.0


def by_input(names: Sequence[str], columns: Sequence[str]) -> dict[str, list[int]]:
    """Group features, named `<input>:<suffix>`, by their input column."""
    known = set(columns)
    groups: dict[str, list[int]] = {}
    for index, name in enumerate(names):
        stem = name
        while stem and stem not in known:
            stem = stem.rpartition(':')[0]
        groups.setdefault(stem or name, []).append(index)
    return groups


def blame_inputs(
    row: np.ndarray,
    names: Sequence[str],
    columns: Sequence[str],
    memory: RowStore,
    surprise: Callable[[np.ndarray], float] | None,
) -> dict[str, float]:
    """Weigh input columns by how they set `row` apart from the most similar normal sample.

    With a model's `surprise`, the weight is how much it rises when just that column is put into
    the normal sample, which works through any stage. Without, it is the squared distance.
    """
    own = np.flatnonzero(~memory.from_peers(slice(memory.size)))
    if not len(own):
        return {}
    normal = memory.rows[own[:: 1 + len(own) // COMPARED_ROWS]]
    spread = normal.std(axis=0) + 1e-9 * np.abs(normal[0]) + 1e-30
    distances = np.nan_to_num(np.abs(normal - row) / spread)
    # Distances are cut off, so that the faulty columns do not choose the neighbour.
    nearest = np.minimum(distances, 2.0).sum(axis=1).argmin()
    groups = by_input(names, columns)
    far = {name: float(distances[nearest, members].max()) for name, members in groups.items()}
    suspects = sorted(far, key=far.__getitem__, reverse=True)[:SUSPECTS]
    if surprise is None:
        return {name: far[name] ** 2 for name in suspects if far[name] > FAR_DEVIATIONS}
    usual, weights = surprise(normal[nearest]), {}
    for name in suspects:
        mixed = normal[nearest].copy()
        mixed[groups[name]] = row[groups[name]]
        weights[name] = max(surprise(mixed) - usual, 0.0)
    return weights


def leading_shares(weights: dict[str, float]) -> dict[str, float]:
    """Return the columns with a real share of the total, largest first."""
    total = sum(weights.values()) or 1.0
    ranked = sorted(weights, key=weights.__getitem__, reverse=True)
    return {name: weights[name] / total for name in ranked if weights[name] > 0.05 * total}
