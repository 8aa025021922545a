"""A random forest and boosted trees. Each tree leaves one fold out, and is checked on it."""

import numpy as np

from robot_learning.numerics.experts.growth import Grove, Growth
from robot_learning.numerics.experts.lesson import FOLDS, Expert, Lesson, inclusion, tempered

FOREST_TREES, FOREST_DEPTH, FOREST_ROWS = 32, 16, 2000
# Bounds the size of the leaves where there are many classes or targets.
FOREST_VALUES = 20_000
BOOSTING_ROUNDS, BOOSTING_DEPTH, BOOSTING_ROWS = 100, 5, 700
BOOSTING_RATE, BOOSTING_PATIENCE = 0.2, 12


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


class Forest(Ensemble):
    """Deep trees on random rows and columns, averaged."""

    name = 'forest'
    saved = ('planted', 'wanted')
    depth = FOREST_DEPTH

    def __init__(self, lesson: Lesson) -> None:
        super().__init__(lesson)
        self.planted = 0
        # Small trees are cheap, and need more company.
        trees = FOREST_TREES * lesson.effort * min(max(1500 / len(lesson.rows), 1), 6)
        self.wanted = FOLDS * max(int(trees / FOLDS), 2)

    def _rows_for_a_tree(self, lesson: Lesson) -> float:
        most = min(FOREST_ROWS * lesson.effort, FOREST_VALUES / lesson.targets.shape[1])
        return min(max(most, 500), len(lesson.rows))

    def _training_weights(self, lesson: Lesson, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the fold that each of the next trees leaves out, and its weights of the rows."""
        folds = (self.planted + np.arange(count)) % FOLDS
        return folds, lesson.training_weights(folds)

    def plant(self, lesson: Lesson, random: np.random.Generator) -> Growth:
        rows, width = self._rows_for_a_tree(lesson), lesson.rows.shape[1]
        count = min(max(int(6000 / len(lesson.rows)), 1), self.wanted - self.planted)
        folds, weights = self._training_weights(lesson, count)
        chances = 0.9 * inclusion(np.sqrt(lesson.weights), rows / 0.75)
        picked = (random.random(weights.shape) < chances) & (weights > 0)
        masses = (weights / chances)[picked]
        slopes = lesson.targets[np.nonzero(picked)[1]] * masses[:, None]
        tries = width**0.5 if self.classifies else min(width / 2, 2 * width**0.5 + 4)
        return Growth(
            picked,
            slopes,
            masses,
            self.menus(folds, width // 3, random),
            random,
            tries=int(min(tries, 40)) + 2,
            least_rows=1 if self.classifies or len(lesson.rows) < 500 else 3,
            damping=1e-3,
        )

    def harvest(self, lesson: Lesson, growth: Growth, leaves: np.ndarray) -> None:
        grove = growth.grove
        folds, weights = self._training_weights(lesson, len(leaves))
        sums = grove.sums(leaves, lesson.targets.T[:, None] * weights)
        means = sums / (grove.sums(leaves, weights[None]) + 1e-12)
        grove.values = (means / self.wanted).astype(np.float32)
        for fold, tree, gains in zip(folds, leaves, growth.gains):
            unseen = lesson.folds[lesson.checked] == fold
            self.held_out[unseen] += FOLDS * grove.values[tree[lesson.checked[unseen]]]
            self.gains[fold] += gains
        self.batches.append(grove)
        self.planted += len(leaves)
        self.done = self.planted == self.wanted
        if self.done:
            self.held_out = self._scores(self.held_out)

    def _scores(self, means: np.ndarray) -> np.ndarray:
        return np.log(means + 0.02) if self.classifies else means

    def answer(self, row: np.ndarray) -> np.ndarray:
        return self._scores(self.batches[0].total(row))


class Boosting(Ensemble):
    """Shallow trees that each mend what those before got wrong: one chain for each fold.

    A tree's leaves hold all classes or targets. The chains end where their held-out loss is least.
    """

    name = 'boosted_trees'
    saved = ('totals', 'best_rounds', 'best_loss')
    depth = BOOSTING_DEPTH

    def __init__(self, lesson: Lesson) -> None:
        super().__init__(lesson)
        # Each chain's answers so far, with shape (targets, chains, rows).
        self.totals: np.ndarray = np.zeros(
            (lesson.targets.shape[1], FOLDS, len(lesson.rows)), np.float32
        )
        self.best_rounds, self.best_loss = 0, 1e30

    def _slopes_and_curvatures(self, lesson: Lesson) -> tuple[np.ndarray, np.ndarray]:
        weights = lesson.training_weights(np.arange(FOLDS)).astype(np.float32)
        truths = np.ascontiguousarray(lesson.targets.T)[:, None]
        if not self.classifies:
            return (truths - self.totals) * weights, weights[None]
        shares = np.exp(self.totals - self.totals.max(axis=0))
        shares /= shares.sum(axis=0)
        return (truths - shares) * weights, shares * (1 - shares) * weights

    def plant(self, lesson: Lesson, random: np.random.Generator) -> Growth:
        slopes, curvatures = self._slopes_and_curvatures(lesson)
        masses = curvatures.mean(axis=0)
        # Splits are sought among a sample that favours the rows which are still wrong.
        needs = np.sqrt(np.einsum('tcn,tcn->cn', slopes, slopes)) + 0.1 * masses
        rows = BOOSTING_ROWS * lesson.effort
        chances = np.minimum(needs * (rows / (needs.sum(axis=1, keepdims=True) + 1e-12)), 0.9)
        picked = random.random(chances.shape) < chances
        width = lesson.rows.shape[1]
        return Growth(
            picked,
            (slopes[:, picked] / chances[picked]).T,
            masses[picked] / chances[picked],
            self.menus(np.arange(FOLDS), width, random),
            random,
            tries=min(2 * width + 2, 32),
            least_rows=2 if self.classifies else 4,
            damping=1.0,
        )

    def harvest(self, lesson: Lesson, growth: Growth, leaves: np.ndarray) -> None:
        grove = growth.grove
        slopes, curvatures = self._slopes_and_curvatures(lesson)
        damping = 0.5 if self.classifies else 3.0
        steps = grove.sums(leaves, slopes) / (grove.sums(leaves, curvatures) + damping)
        steps = (BOOSTING_RATE * steps.clip(-10, 10)).astype(np.float32)
        self.totals += steps.T.take(leaves, axis=1)
        grove.values = steps / FOLDS
        self.batches.append(grove)
        self.gains += growth.gains
        unseen = self.totals[:, lesson.folds[lesson.checked], lesson.checked].T.astype(float)
        loss = self._loss(lesson, unseen)
        if loss < 0.998 * self.best_loss - 1e-4:
            self.best_rounds, self.best_loss = len(self.batches), loss
            self.held_out = self._scores(unseen)
        rounds = len(self.batches)
        if rounds >= min(BOOSTING_ROUNDS * lesson.effort, self.best_rounds + BOOSTING_PATIENCE):
            self.done, self.totals = True, np.zeros(0)
            del self.batches[self.best_rounds :]

    def _loss(self, lesson: Lesson, unseen: np.ndarray) -> float:
        if not lesson.fold_count:
            return 0.0
        if self.classifies:
            unseen = np.exp(unseen - unseen.max(axis=1, keepdims=True))
            unseen /= unseen.sum(axis=1, keepdims=True)
        errors = np.square(unseen - lesson.targets[lesson.checked]).mean(axis=1)
        return float(lesson.checked_weights @ errors)

    def _scores(self, totals: np.ndarray) -> np.ndarray:
        return 2 * tempered(totals) if self.classifies else totals

    def answer(self, row: np.ndarray) -> np.ndarray:
        return self._scores(self.batches[0].total(row))
