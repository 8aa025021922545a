"""Starting points for clustering."""

import numpy as np


def nearest_centres(rows: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Return the index of the centre nearest to each of (n, d) rows."""
    return (np.einsum('ki,ki->k', centres, centres) - 2 * rows @ centres.T).argmin(axis=1)


def spread_centres(
    rows: np.ndarray, count: int, random: np.random.Generator, kept: list[np.ndarray]
) -> np.ndarray:
    """Add rows to `kept` by greedy k-means++, up to `count` or until every row is a centre."""
    lengths = np.einsum('ni,ni->n', rows, rows)

    def squared_distances(centres: np.ndarray) -> np.ndarray:
        squares = np.einsum('ki,ki->k', centres, centres)[:, None] + lengths
        distances = squares - 2 * centres @ rows.T
        return np.where(distances > 1e-12 * squares, distances, 0.0)

    centres = kept or [rows[random.integers(len(rows))]]
    nearest = squared_distances(np.array(centres)).min(axis=0)
    while len(centres) < count and nearest.any():
        tried = rows[random.choice(len(rows), size=4, p=nearest / nearest.sum())]
        outcomes = np.minimum(nearest, squared_distances(tried))
        best = outcomes.sum(axis=1).argmin()
        centres, nearest = [*centres, tried[best]], outcomes[best]
    return np.array(centres)
