"""Batch EM over remembered rows, from several starts, a slice at a time."""

from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np

from robot_learning.models.gaussian.densities import Gaussians
from robot_learning.models.gaussian.em import FAMILIES, GaussianFamily, accumulate
from robot_learning.numerics.jobs import Job, Sliced
from robot_learning.numerics.moments import Moments
from robot_learning.numerics.seeding import nearest_centres, spread_centres
from robot_learning.saving.state import fields

MOST_PASSES = 25
SLICE_OPERATIONS = 2e6
SMALL_GAIN = 2e-3
# Log likelihood per row by which a fresh start must win, so that ids do not churn over ties.
WINNING_MARGIN = 0.01


class Found(NamedTuple):
    parts: list[Moments]
    # Whether a fresh start beat the present components.
    fresh: bool


@dataclass(eq=False)
class MixtureSearch(Job[Found]):
    """Online EM cannot leave a poor optimum, such as every component on the first terrain met.

    The search refines the present components, then tries fresh starts of the given sizes. All
    are fitted to the same rows and compared by the Bayesian information criterion.
    """

    saved = fields('rows', 'sizes', 'penalty', 'seed', family=FAMILIES, present=Gaussians)
    family: GaussianFamily
    rows: np.ndarray
    present: Gaussians
    sizes: list[int]
    penalty: float
    seed: int

    def work(self) -> Sliced[Found]:
        random, fresh = np.random.default_rng(self.seed), False
        best, best_score = yield from self._converge(self.present)
        for number, size in reversed(list(enumerate(self.sizes))):
            # While components are missing, such as dead ones, one start keeps those that work.
            kept = [part.mean for part in best] if not number and len(best) < size else []
            if self.family.resolution and size < len(best):
                kept = _merged_means(best, size)
            parts, score = yield from self._converge(self._seeded(size, kept, random))
            if score > best_score + (0 if fresh else WINNING_MARGIN):
                best, best_score, fresh = parts, score, True
        return Found(best, fresh)

    def _converge(self, densities: Gaussians) -> Sliced[tuple[list[Moments], float]]:
        """Return the components that EM leads to, and their score."""
        family, last_likelihood = self.family, -np.inf
        for _ in range(MOST_PASSES):
            parts, likelihood = family.empty(len(densities.means)), 0.0
            count = max(int(SLICE_OPERATIONS / (family.parameters * len(parts))), 32)
            for start in range(0, len(self.rows), count):
                yield None
                rows = self.rows[start : start + count]
                shares, likelihoods = family.expect(densities, rows)
                accumulate(parts, rows, shares, None)
                likelihood += float(likelihoods.sum()) / len(self.rows)
            parts = [part for part in parts if part.weight > 0.5] or parts
            if likelihood - last_likelihood <= SMALL_GAIN:
                break
            densities, last_likelihood = family.densities(parts), likelihood
        return parts, likelihood - self.penalty * len(parts)

    def _seeded(self, size: int, kept: list[np.ndarray], random: np.random.Generator) -> Gaussians:
        rows = self.rows[random.permutation(len(self.rows))[:512]]
        centres = spread_centres(rows, size, random, kept)
        parts = self.family.empty(len(centres))
        accumulate(parts, rows, np.eye(len(centres))[nearest_centres(rows, centres)], None)
        return self.family.densities([part for part in parts if part.weight])


def _merged_means(parts: list[Moments], size: int) -> list[np.ndarray]:
    """Join the nearest pairs by Ward's rule, until so many are left."""
    left = [(part.weight, part.mean) for part in parts]

    def cost(pair: tuple[int, int]) -> float:
        (one, mean), (other, other_mean) = left[pair[0]], left[pair[1]]
        return float(np.square(mean - other_mean).sum()) * one * other / (one + other)

    while len(left) > size:
        first, second = min(combinations(range(len(left)), 2), key=cost)
        (one, mean), (other, other_mean) = left[first], left.pop(second)
        left[first] = one + other, (one * mean + other * other_mean) / (one + other)
    return [mean for _, mean in left]
