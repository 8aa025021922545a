"""Distances, Gaussian similarities and random Fourier directions."""

import numpy as np

from robot_learning.saving.state import Saved, fields


def squared_distances(x: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Shapes (..., d) and (m, d) give (..., m). Centre both first, or precision is lost."""
    lengths = (x * x).sum(axis=-1, keepdims=True) + np.einsum('ij,ij->i', points, points)
    return np.maximum(lengths - 2 * (x @ points.T), 0.0)


def similarity(squared: np.ndarray) -> np.ndarray:
    """Return exp(-d^2 / 2), cut off before its products can become slow denormal numbers."""
    return np.exp(-0.5 * np.minimum(squared, 200.0))


class KernelSpace(Saved):
    """Coordinates in which the kernel is exp(-|a - b|^2 / 2).

    At `width` 1, rows lie at a root mean square distance of 1 from their centre.
    """

    saved = fields('centre', 'gains')

    def __init__(
        self, centre: np.ndarray, deviation: np.ndarray, gains: np.ndarray, width: float
    ) -> None:
        self.centre = centre.copy()
        radius = float(np.linalg.norm(deviation * gains))
        self.gains = gains / (width * (radius or 1.0))

    def place(self, x: np.ndarray) -> np.ndarray:
        return (x - self.centre) * self.gains


def fourier_directions(
    width: int, count: int, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return directions (width, count) and phases (count,) for sqrt(2) cos(x @ directions + phase).

    Each direction is standard normal, but blocks of them are orthogonal, which lowers the error
    of the kernel's estimate.
    """
    blocks = []
    for start in range(0, count, width):
        basis, triangle = np.linalg.qr(random.normal(size=(width, min(width, count - start))))
        blocks.append(basis * np.sign(triangle.diagonal()))
    lengths = np.sqrt(random.chisquare(width, count))
    return np.concatenate(blocks, axis=1) * lengths, random.uniform(0, 2 * np.pi, count)


def neighbour_graph(squared: np.ndarray, neighbours: int) -> tuple[np.ndarray, float]:
    """Join each of m points to its nearest others, given their squared distances (m, m).

    Returns the affinity D^(-1/2) W D^(-1/2), and the typical squared distance to a neighbour.
    """
    rank = min(neighbours, len(squared) - 1)
    reach = np.partition(squared, rank, axis=1)[:, rank] + 1e-12
    joined = (squared <= reach) | (squared <= reach[:, None])
    # Measuring each edge by its ends' own reach treats dense and sparse regions alike.
    weights = joined * similarity(4 * squared / np.sqrt(np.outer(reach, reach)))
    root_degree = np.sqrt(weights.sum(axis=1))
    return weights / np.outer(root_degree, root_degree), float(np.median(reach))
