"""Losses. Each takes (n, k) scores and the truth, and gives its (n, k) slopes and (n,) values."""

from collections.abc import Callable

import numpy as np

Loss = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]


def squared(scores: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Half the squared error. A target that is NaN costs nothing."""
    errors = scores - targets
    errors[np.isnan(targets)] = 0.0
    return errors, 0.5 * np.einsum('nk,nk->n', errors, errors)


def cross_entropy(scores: np.ndarray, classes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    true = np.arange(len(scores)), classes
    # Classes run down the columns here, since NumPy is slow to reduce along short rows.
    logs = scores.T.copy()
    logs -= np.maximum.reduce(logs)
    weights = np.exp(logs)
    totals = np.add.reduce(weights)
    slopes = (weights / totals).T
    slopes[true] -= 1.0
    return slopes, np.log(totals) - logs.T[true]


def hinge(scores: np.ndarray, classes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Crammer and Singer's: the true class must lead its best rival by 1."""
    rows = np.arange(len(scores))
    raised = scores + 1.0
    raised[rows, classes] -= 1.0
    rivals = raised.argmax(axis=1)
    slopes = np.zeros_like(scores)
    slopes[rows, rivals] = 1.0
    slopes[rows, classes] -= 1.0
    return slopes, raised[rows, rivals] - scores[rows, classes]
