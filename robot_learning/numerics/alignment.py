"""Line new axes up with old ones, so that a column keeps its meaning across refits."""

import numpy as np


def match(likeness: np.ndarray) -> np.ndarray:
    """Return an order of the new things that puts each in the place of the old one most like it.

    `likeness` has shape (old, new). The best pairs go first; new things left over follow in order.

    >>> match(np.array([[0.1, 0.0, 0.9], [0.8, 0.1, 0.2]]))
    array([2, 0, 1])
    """
    old, new = np.arange(likeness.shape[0]), np.arange(likeness.shape[1])
    partner = np.full(len(old), -1)
    while len(old) and len(new):
        choice = likeness.argmax(axis=1)
        mutual = likeness.argmax(axis=0)[choice] == np.arange(len(old))
        partner[old[mutual]] = new[choice[mutual]]
        free = np.ones(len(new), bool)
        free[choice[mutual]] = False
        old, new, likeness = old[~mutual], new[free], likeness[~mutual][:, free]
    return np.concatenate((partner[partner >= 0], new))


def signed_order(overlap: np.ndarray) -> np.ndarray:
    """Return the signed permutation, (k, k), that makes `new @ result` most like the old axes.

    `overlap` holds the cosines between old and new axes, with shape (k, k).
    """
    places = np.arange(len(overlap))
    order = match(np.abs(overlap))
    permutation = np.zeros(overlap.shape)
    permutation[order, places] = np.where(overlap[places, order] < 0, -1.0, 1.0)
    return permutation


def nearest_orthonormal(matrix: np.ndarray) -> np.ndarray:
    left, _, right = np.linalg.svd(matrix, full_matrices=False)
    return left @ right


def steady_mixing(overlap: np.ndarray, variances: np.ndarray, samples: float) -> np.ndarray:
    """Return orthonormal mixes, (n, k), of n eigenvectors that stay close to k old axes.

    `overlap` (k, n) holds the cosines between the two, and `variances` (n,) is in falling order.
    Eigenvectors of about equal variance turn freely with the noise in the data. So each old axis
    is projected on all those that `samples` rows cannot tell from its partner.
    """
    count = len(overlap)
    logs = np.log(np.maximum(variances, 1e-14 * variances[0] + 1e-300))
    # The log ratio of two equal variances has a noise of about 2 / sqrt(n); allow five times it.
    tolerance = np.clip(10 / np.sqrt(max(samples, 1.0)), 0.2, 1.0)
    alike = np.abs(logs[:, None] - logs[:count]) < tolerance
    order = match(overlap**2 @ alike + 0.01 * overlap[:, :count] ** 2)
    mixing = overlap.T * alike[:, order]
    # An axis with no likeness to anything becomes its partner.
    partners = order, np.arange(count)
    mixing[partners] += np.where(mixing[partners] < 0, -1e-3, 1e-3)
    return nearest_orthonormal(mixing / np.linalg.norm(mixing, axis=0))
