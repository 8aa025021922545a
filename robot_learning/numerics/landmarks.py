"""Kernel features from a bounded set of rows that cover the data."""

import numpy as np

from robot_learning.numerics.alignment import match
from robot_learning.numerics.kernels import (
    KernelSpace,
    neighbour_graph,
    similarity,
    squared_distances,
)
from robot_learning.numerics.matrix_functions import Diffusion, InverseRoot, MatrixFunction
from robot_learning.saving.state import Saved

MOST_LANDMARKS = 512
NEIGHBOURS = 6
# Keeps the Nystroem map from magnifying rounding error between near-identical landmarks.
RIDGE = 1e-5


class LandmarkMap(Saved):
    """Similarities to landmarks, optionally mixed. With `reach`, heat spreads from the nearest."""

    saved = ('space', 'landmarks', 'mixing', 'reach')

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


class LandmarkChoice(Saved):
    """Draws each landmark in proportion to its squared distance from those drawn before.

    That covers rare regimes as well as common ones. A previous landmark that can stand in for the
    drawn row is taken instead, so that most features keep their meaning.
    """

    saved = ('candidates', 'points', 'lengths', 'previous_count', 'count', 'gaps', 'drawn')

    def __init__(
        self, space: KernelSpace, rows: np.ndarray, previous: np.ndarray, count: int
    ) -> None:
        self.candidates = np.concatenate((previous, rows))
        self.points = space.place(self.candidates)
        self.lengths = np.einsum('ij,ij->i', self.points, self.points)
        self.previous_count = len(previous)
        self.count = count
        self.gaps = np.full(len(self.points), 1e100)
        # A previous landmark far outside the present data can stand in for nothing.
        self.gaps[self.lengths > 1.5 * self.lengths[len(previous) :].max()] = 0.0
        self.drawn: list[int] = []

    def _squared_distances(self, at: int, among: slice) -> np.ndarray:
        return self.lengths[among] + self.lengths[at] - 2 * (self.points[among] @ self.points[at])

    def advance(self, random: np.random.Generator) -> bool:
        old = self.previous_count
        for _ in range(1 + 2_000_000 // (self.points.size + 100_000)):
            cumulative = self.gaps[old:].cumsum()
            if len(self.drawn) == self.count or not cumulative[-1]:
                return True
            at = old + int(cumulative.searchsorted(random.random() * cumulative[-1], 'right'))
            if old:
                squared = self._squared_distances(at, slice(old))
                squared[self.gaps[:old] == 0] = np.inf
                # Where landmarks are already dense, one a little further off serves as well.
                if squared.min() < min(2 * self.gaps[at], self.gaps[at] + self.gaps[old:].mean()):
                    at = int(squared.argmin())
            self.drawn.append(at)
            self.gaps = np.minimum(self.gaps, self._squared_distances(at, slice(None)))
            self.gaps[self.gaps < 1e-12 * (1 + self.lengths)] = self.gaps[at] = 0.0
        return False

    def landmarks(self) -> np.ndarray:
        """Return the drawn rows, each in the place of the previous landmark nearest to it."""
        previous = self.points[: self.previous_count]
        order = match(-squared_distances(previous, self.points[self.drawn]))
        return self.candidates[self.drawn][order]


class LandmarkFit(Saved):
    """Builds a `LandmarkMap`, a slice at a time.

    With `whiten`, inner products of the features are the kernel (Nystroem's method); without,
    the features themselves are. `diffusion` above 0 makes it the heat kernel of the graph.
    """

    saved = ('whiten', 'diffusion', 'choice', 'result', 'function', 'chosen')

    def __init__(
        self,
        space: KernelSpace,
        rows: np.ndarray,
        previous: LandmarkMap | None,
        *,
        count: int,
        whiten: bool,
        diffusion: float = 0.0,
    ) -> None:
        self.whiten, self.diffusion = whiten, diffusion
        self.choice = LandmarkChoice(
            space, rows, previous.landmarks if previous else rows[:0], count
        )
        self.result = LandmarkMap(space, rows[:0].copy())
        self.function: MatrixFunction | None = None
        self.chosen = False

    def advance(self, random: np.random.Generator) -> bool:
        if not self.chosen:
            self.chosen = self.choice.advance(random)
            return False
        if not len(self.result.landmarks):
            self.result = LandmarkMap(self.result.space, self.choice.landmarks())
            return not self.whiten and not self.diffusion
        if self.function is None:
            self.function = self._begin_function()
            return False
        if not self.function.advance():
            return False
        self.result.mixing = self._normalised(self.function.result)
        return True

    def _begin_function(self) -> MatrixFunction:
        squared = self.result.squared_distances(self.result.landmarks)
        np.fill_diagonal(squared, 0.0)
        if not self.diffusion:
            return InverseRoot(similarity(squared), RIDGE)
        affinity, self.result.reach = neighbour_graph(squared, NEIGHBOURS)
        # The square root of a heat kernel is the heat kernel of half the time.
        return Diffusion(affinity, self.diffusion / 2 if self.whiten else self.diffusion)

    def _normalised(self, matrix: np.ndarray) -> np.ndarray:
        """Give every landmark a similarity of 1 to itself, as under the RBF kernel."""
        if not self.diffusion:
            return matrix.copy()
        if self.whiten:
            return matrix / np.linalg.norm(matrix, axis=1, keepdims=True)
        root = np.sqrt(matrix.diagonal())
        return matrix / np.outer(root, root)
