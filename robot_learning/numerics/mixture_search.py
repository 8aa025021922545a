"""Batch EM over remembered rows, from several starts, a slice at a time."""

import numpy as np

from robot_learning.numerics.em import GaussianFamily, accumulate
from robot_learning.numerics.gaussians import Gaussians
from robot_learning.numerics.moments import Moments
from robot_learning.numerics.seeding import nearest_centres, spread_centres
from robot_learning.saving.state import Saved

MOST_PASSES = 25
SLICE_OPERATIONS = 2e6
SMALL_GAIN = 2e-3
# Log likelihood per row by which a fresh start must win, so that ids do not churn over ties.
WINNING_MARGIN = 0.01


class MixtureSearch(Saved):
    """Online EM cannot leave a poor optimum, such as every component on the first terrain met.

    The search refines the present components, then tries fresh starts of the given sizes. All
    are fitted to the same rows and compared by the Bayesian information criterion.
    """

    saved = (
        'family',
        'rows',
        'sizes',
        'penalty',
        'best',
        'best_score',
        'fresh_start_won',
        'densities',
        'passes',
        'last_likelihood',
        'parts',
        'cursor',
        'log_likelihood',
    )

    def __init__(
        self,
        family: GaussianFamily,
        rows: np.ndarray,
        present: Gaussians,
        sizes: list[int],
        *,
        penalty: float,
    ) -> None:
        self.family, self.rows, self.sizes, self.penalty = family, rows, sizes, penalty
        self.best: list[Moments] = []
        self.best_score = -np.inf
        self.fresh_start_won = False
        self._begin(present)

    def _begin(self, densities: Gaussians) -> None:
        self.densities = densities
        self.passes = 0
        self.last_likelihood = -np.inf
        self._begin_pass()

    def _begin_pass(self) -> None:
        self.parts = self.family.empty(len(self.densities.means))
        self.cursor = 0
        self.log_likelihood = 0.0

    def advance(self, random: np.random.Generator) -> bool:
        """Do one slice; return True when `best` is final."""
        count = max(int(SLICE_OPERATIONS / (self.family.parameters * len(self.parts))), 32)
        rows = self.rows[self.cursor : self.cursor + count]
        shares, likelihoods = self.family.expect(self.densities, rows)
        accumulate(self.parts, rows, shares, None)
        self.log_likelihood += float(likelihoods.sum()) / len(self.rows)
        self.cursor += count
        if self.cursor < len(self.rows):
            return False

        alive = [part for part in self.parts if part.weight > 0.5] or self.parts
        gain, self.last_likelihood = self.log_likelihood - self.last_likelihood, self.log_likelihood
        self.passes += 1
        if gain > SMALL_GAIN and self.passes < MOST_PASSES:
            self.densities = self.family.densities(alive)
            self._begin_pass()
            return False
        score = self.log_likelihood - self.penalty * len(alive)
        if score > self.best_score + (0 if self.fresh_start_won else WINNING_MARGIN):
            self.fresh_start_won = bool(self.best)
            self.best, self.best_score = alive, score
        if not self.sizes:
            return True
        self._begin(self._seeded(self.sizes.pop(), random))
        return False

    def _seeded(self, size: int, random: np.random.Generator) -> Gaussians:
        rows = self.rows[random.permutation(len(self.rows))[:512]]
        # While components are missing, such as dead ones, one start keeps those that work.
        kept = [part.mean for part in self.best] if not self.sizes and len(self.best) < size else []
        centres = spread_centres(rows, size, random, kept)
        parts = self.family.empty(len(centres))
        accumulate(parts, rows, np.eye(len(centres))[nearest_centres(rows, centres)], None)
        return self.family.densities([part for part in parts if part.weight])
