"""Kernel features from a bounded set of rows that cover the data."""

import numpy as np

from robot_learning.numerics.alignment import match
from robot_learning.numerics.jobs import Sliced
from robot_learning.numerics.kernels import (
    KernelSpace,
    neighbour_graph,
    similarity,
    squared_distances,
)
from robot_learning.numerics.matrix_functions import heat_kernel, inverse_root
from robot_learning.saving.state import Saved, fields

MOST_LANDMARKS = 512
NEIGHBOURS = 6
# Keeps the Nystroem map from magnifying rounding error between near-identical landmarks.
RIDGE = 1e-5


class LandmarkMap(Saved):
    """Similarities to landmarks, optionally mixed. With `reach`, heat spreads from the nearest."""

    saved = fields('landmarks', 'mixing', 'reach', space=KernelSpace)

    def __init__(self, space: KernelSpace, landmarks: np.ndarray) -> None:
        self.space = space
        self.landmarks = landmarks
        self.mixing: np.ndarray | None = None
        self.reach: float | None = None
        self.reset_caches()

    def reset_caches(self) -> None:
        self._points = self.space.place(self.landmarks)

    def squared_distances(self, x: np.ndarray) -> np.ndarray:
        return squared_distances(self.space.place(x), self._points)

    def features(self, x: np.ndarray) -> np.ndarray:
        squared = self.squared_distances(x)
        if self.reach is None:
            near = similarity(squared)
        else:
            # Share the row among its neighbours, and let it fade far from every landmark.
            nearest = squared.min(axis=-1, keepdims=True)
            near = similarity((squared - nearest) * (8 / self.reach))
            near *= similarity(nearest) / near.sum(axis=-1, keepdims=True)
        return near if self.mixing is None else near @ self.mixing


def choose_landmarks(
    space: KernelSpace,
    rows: np.ndarray,
    previous: LandmarkMap | None,
    count: int,
    random: np.random.Generator,
) -> Sliced[LandmarkMap]:
    """Draw each landmark in proportion to its squared distance from those drawn before.

    That covers rare regimes as well as common ones. A previous landmark that can stand in for the
    drawn row is taken instead, so that most features keep their meaning.
    """
    candidates = np.concatenate((previous.landmarks, rows)) if previous else rows
    old, points = len(candidates) - len(rows), space.place(candidates)
    lengths = np.einsum('ij,ij->i', points, points)
    gaps = np.full(len(points), 1e100)
    # A previous landmark far outside the present data can stand in for nothing.
    gaps[lengths > 1.5 * lengths[old:].max()] = 0.0

    def squared_from(at: int, among: slice) -> np.ndarray:
        return lengths[among] + lengths[at] - 2 * (points[among] @ points[at])

    drawn: list[int] = []
    in_a_slice = 1 + 2_000_000 // (points.size + 100_000)
    while len(drawn) < count and (cumulative := gaps[old:].cumsum())[-1]:
        if len(drawn) % in_a_slice == 0:
            yield None
        at = old + int(cumulative.searchsorted(random.random() * cumulative[-1], 'right'))
        if old:
            squared = squared_from(at, slice(old))
            squared[gaps[:old] == 0] = np.inf
            # Where landmarks are already dense, one a little further off serves as well.
            if squared.min() < min(2 * gaps[at], gaps[at] + gaps[old:].mean()):
                at = int(squared.argmin())
        drawn.append(at)
        gaps = np.minimum(gaps, squared_from(at, slice(None)))
        gaps[gaps < 1e-12 * (1 + lengths)] = gaps[at] = 0.0
    yield None
    # Each takes the place of the previous landmark nearest to it.
    order = match(-squared_distances(points[:old], points[drawn]))
    return LandmarkMap(space, candidates[drawn][order])


def mix_landmarks(found: LandmarkMap, *, whiten: bool, diffusion: float = 0.0) -> Sliced[None]:
    """Give a new map its mixing.

    With `whiten`, inner products of the features are the kernel (Nystroem's method); without,
    the features themselves are. `diffusion` above 0 makes it the heat kernel of the graph.
    """
    if not whiten and not diffusion:
        return
    yield None
    squared = found.squared_distances(found.landmarks)
    np.fill_diagonal(squared, 0.0)
    yield None
    if not diffusion:
        found.mixing = yield from inverse_root(similarity(squared), RIDGE)
        return
    affinity, found.reach = neighbour_graph(squared, NEIGHBOURS)
    # The square root of a heat kernel is the heat kernel of half the time.
    heat = yield from heat_kernel(affinity, diffusion / 2 if whiten else diffusion)
    # Every landmark gets a similarity of 1 to itself, as under the RBF kernel.
    if whiten:
        found.mixing = heat / np.linalg.norm(heat, axis=1, keepdims=True)
    else:
        root = np.sqrt(heat.diagonal())
        found.mixing = heat / np.outer(root, root)
