"""Folds for holding out rows whose neighbours in time are near copies."""

import numpy as np


def time_folds(
    groups: np.ndarray, folds: int, *, weights: np.ndarray | None = None, stretches: int = 1
) -> np.ndarray:
    """Return the fold of each row, given the rows' group numbers in order of time.

    Each group is cut into unbroken stretches of equal weight, `stretches` of them for each fold,
    which are dealt in turn. Group n begins with fold n, so small groups do not share a fold.

    >>> time_folds(np.array([0, 0, 1, 0, 0, 1]), 2).tolist()
    [0, 0, 1, 1, 1, 0]
    >>> time_folds(np.zeros(8, dtype=int), 2, stretches=2).tolist()
    [0, 0, 1, 1, 0, 0, 1, 1]
    """
    weights = np.ones(len(groups)) if weights is None else weights
    count, numbers = folds * stretches, np.zeros(len(groups), dtype=np.int64)
    for group in np.unique(groups):
        mine = groups == group
        middles = np.cumsum(weights[mine]) - weights[mine] / 2
        numbers[mine] = np.minimum(count * middles / weights[mine].sum(), count - 1)
    return (numbers + groups) % folds


def region_folds(points: np.ndarray, folds: int, halvings: int) -> np.ndarray:
    """Return the fold of each point, such that a place is in one fold however often it is met.

    The points are halved again and again across their longest axis, and the parts dealt in turn.

    >>> region_folds(np.array([[0.0], [5], [1], [4], [0.1], [5], [1], [4]]), 2, 2).tolist()
    [1, 0, 0, 1, 1, 0, 0, 1]
    """
    parts = [np.arange(len(points))]
    for _ in range(halvings):
        halves = []
        for part in filter(len, parts):
            centred = points[part] - points[part].mean(axis=0)
            axis = np.linalg.eigh(centred.T @ centred)[1][:, -1]
            along = centred @ (axis * -np.sign(axis[np.abs(axis).argmax()]))
            halves += np.array_split(part[np.argsort(along, kind='stable')], 2)
        parts = halves
    numbers = np.zeros(len(points), dtype=np.int64)
    for number, part in enumerate(parts):
        numbers[part] = number % folds
    return numbers
