"""What the forest and boosting share. Each tree leaves one fold out, and is checked on it."""

import numpy as np

from robot_learning.models.ensemble.expert import Expert
from robot_learning.models.ensemble.grove import Grove
from robot_learning.models.ensemble.growth import Growth
from robot_learning.models.ensemble.lesson import FOLDS, Lesson


class Ensemble(Expert):
    """Grows batches of trees, whose leaves add up to the answer."""

    saved: tuple[str, ...] = ('batches', 'growth', 'gains')
    depth: int

    def __init__(self, lesson: Lesson) -> None:
        super().__init__(lesson)
        self.batches: list[Grove] = []
        self.growth: Growth | None = None
        # What each column has gained so far, in the trees that leave each fold out.
        self.gains = np.zeros((FOLDS, lesson.rows.shape[1]))

    def step(self, lesson: Lesson, random: np.random.Generator) -> float:
        if self.growth is None:
            self.growth = self.plant(lesson, random)
            return 0.6 + lesson.targets.size * 6e-5
        if len(self.growth.open) and self.growth.grove.depth < self.depth:
            cost = self.growth.cost
            self.growth.deepen(lesson.rows, random)
            return cost
        growth, self.growth = self.growth, None
        leaves = growth.grove.leaves(lesson.rows)
        self.harvest(lesson, growth, leaves)
        if self.done:
            self.batches = [Grove.joined(self.batches)]
        return 0.5 + leaves.size * (growth.grove.depth + 2 * lesson.targets.shape[1]) * 1.8e-5

    def plant(self, lesson: Lesson, random: np.random.Generator) -> Growth:
        raise NotImplementedError

    def harvest(self, lesson: Lesson, growth: Growth, leaves: np.ndarray) -> None:
        """Give the grown trees their values, and add them to `batches`."""
        raise NotImplementedError

    def menus(self, folds: np.ndarray, favourites: int, random: np.random.Generator) -> np.ndarray:
        """List every column for each tree, and then more of those that have gained most."""
        width = self.gains.shape[1]
        ladders = np.cumsum(self.gains + 1e-9, axis=1)
        draws = random.random((len(folds), favourites)) * ladders[folds, -1:]
        favoured = [np.searchsorted(ladders[fold], draw) for fold, draw in zip(folds, draws)]
        return np.hstack((np.tile(np.arange(width), (len(folds), 1)), favoured))
