"""Choose rows by their weights, with no more chance in it than is needed."""

import numpy as np


def inclusion(weights: np.ndarray, count: float) -> np.ndarray:
    """Return chances that sum to `count`, in proportion to the weights but at most 1."""
    if count >= len(weights):
        return np.ones(len(weights))
    rising = np.sort(weights)
    # If all after position i are certain, the rest share what is left in proportion.
    left = count - np.arange(len(weights))[::-1]
    scales = left / np.cumsum(rising)
    fitting = np.flatnonzero((left > 0) & (scales * rising <= 1 + 1e-9))
    return np.minimum(weights * scales[fitting[-1]], 1.0)


def evenly(chances: np.ndarray, offset: float = 0.5) -> np.ndarray:
    """Return positions, each taken with its chance and as evenly spaced as can be."""
    return np.flatnonzero(np.diff(np.floor(np.cumsum(chances) + offset), prepend=0.0))


def spread_over(weights: np.ndarray, count: int) -> np.ndarray:
    """Return up to `count` evenly spaced positions, denser where the weights are greater."""
    return evenly(inclusion(weights, count))
