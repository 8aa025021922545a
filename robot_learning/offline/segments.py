"""Cut a series of feature vectors where it changes, and group the pieces that look alike."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

SHORTEST = 4
MOST_CUTS = 40
MOST_GROUPS = 12
# Groups closer than this many deviations of the noise look alike, however sure the difference.
ALIKE = 3.0


def alike_groups(series: Sequence[np.ndarray]) -> list[np.ndarray]:
    """Give each row of several series, of shape (n, features), a group that is numbered from 0.

    >>> levels = np.repeat([0.0, 5.0, 0.0], 4)[:, None]
    >>> alike_groups([np.repeat(levels, 3, axis=0)])[0][::12].tolist()
    [0, 1, 0]
    """
    scaled = _in_units_of_noise(series)
    width, count = scaled[0].shape[1], sum(map(len, scaled))
    # Noise alone seldom gains this much by a cut: a tail bound of chi-squared, doubled.
    odds = math.log(count + 1)
    penalty = least = 2 * (width + 2 * math.sqrt(width * odds) + 2 * odds)
    while True:
        edges = [_cuts(rows, penalty) for rows in scaled]
        if sum(len(own) - 2 for own in edges) <= MOST_CUTS:
            break
        penalty *= 2
    pieces = [rows[a:b] for rows, own in zip(scaled, edges) for a, b in pairwise(own)]
    groups = np.repeat(_grouped(pieces, least), [len(piece) for piece in pieces])
    return np.split(groups, np.cumsum([len(rows) for rows in scaled])[:-1])


def _in_units_of_noise(series: Sequence[np.ndarray]) -> list[np.ndarray]:
    rows = np.ma.masked_invalid(np.concatenate(series))
    rows = (rows - rows.mean(axis=0)).filled(0.0)
    # One jolt must not pass for a stretch.
    rows = np.clip(rows, *np.quantile(rows, [0.01, 0.99], axis=0))
    steps = rows[2:] - rows[:-2] if len(rows) > 2 else rows
    # A smooth drift has no noise, and without this floor would be cut into endless slices.
    noise = np.maximum(np.abs(steps).mean(axis=0), 0.3 * rows.std(axis=0))
    rows /= np.where(noise > 1e-9, noise, np.inf)
    return np.split(rows, np.cumsum([len(own) for own in series])[:-1])


def _cuts(rows: np.ndarray, penalty: float) -> list[int]:
    """Return the edges of the pieces with the least squared error, at a penalty for each."""
    sums = np.vstack([np.zeros(rows.shape[1]), rows.cumsum(axis=0)])
    norms = (sums**2).sum(axis=1)
    costs, previous = np.full(len(sums), np.inf), np.zeros(len(sums), int)
    costs[0] = 0.0
    for end in range(SHORTEST, len(sums)):
        starts = np.arange(end - SHORTEST + 1)
        squared = norms[end] + norms[starts] - 2 * sums[: len(starts)] @ sums[end]
        totals = costs[starts] - squared / (end - starts) + penalty
        previous[end], costs[end] = totals.argmin(), totals.min()
    edges = [len(rows)]
    while edges[-1]:
        edges.append(int(previous[edges[-1]]))
    return edges[::-1]


def _grouped(pieces: Sequence[np.ndarray], penalty: float) -> np.ndarray:
    """Merge by Ward's rule. Return each piece's group, numbered in order of appearance."""
    means = np.array([piece.mean(axis=0) for piece in pieces])
    sizes = np.array([float(len(piece)) for piece in pieces])
    groups = np.arange(len(pieces))
    while len(alive := np.unique(groups)) > 1:
        centres, counts = means[alive], sizes[alive]
        norms = (centres**2).sum(axis=1)
        distances = norms + norms[:, None] - 2 * centres @ centres.T
        np.fill_diagonal(distances, np.inf)
        costs = distances / (1 / counts + 1 / counts[:, None])
        if len(alive) <= MOST_GROUPS:
            costs[(costs > penalty) & (distances > ALIKE**2)] = np.inf
        if np.isinf(costs.min()):
            break
        pair = np.sort(alive[list(np.unravel_index(costs.argmin(), costs.shape))])
        means[pair[0]] = np.average(means[pair], axis=0, weights=sizes[pair])
        sizes[pair[0]] = sizes[pair].sum()
        groups[groups == pair[1]] = pair[0]
    return np.unique(groups, return_inverse=True)[1]
