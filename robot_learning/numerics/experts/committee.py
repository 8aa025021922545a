"""Experts that are fitted to one snapshot of the memory, one after another, and then pooled."""

from typing import Any

import numpy as np

from robot_learning.numerics.experts.ensembles import Boosting, Ensemble, Forest
from robot_learning.numerics.experts.lesson import Expert, Lesson, Standard
from robot_learning.numerics.experts.nearby import Nearby, typical_error
from robot_learning.numerics.experts.pools import ClassPool, NumberPool
from robot_learning.numerics.experts.quadratic import Quadratic
from robot_learning.numerics.experts.solved import Ridge, SparseProcess
from robot_learning.saving.state import Saved

EXPERTS = {kind.name: kind for kind in (Boosting, Forest, Ridge, SparseProcess, Quadratic, Nearby)}
LEAST_PART = 0.03
NEWS_POWER = 2


class Committee(Saved):
    """Call `step` until `ready`. The lesson is dropped then, and the held-out scores remain.

    `waiting` names the experts. Trees go first, as they find which columns matter to the others.
    A list of columns in place of a name stands for a `Nearby` that reads only those.
    """

    saved = ('standard', 'lesson', 'waiting', 'experts', 'shares', 'checks', 'scores')

    def __init__(self, standard: Standard, lesson: Lesson, waiting: list[Any]) -> None:
        self.standard, self.waiting = standard, waiting
        self.lesson: Lesson | None = lesson
        self.experts: list[Expert] = []
        # Each expert's part in the answers, the number of checked rows, and the scores on those.
        self.shares = np.zeros(0)
        self.checks = 0
        self.scores = np.zeros(0)

    @property
    def ready(self) -> bool:
        return self.lesson is None

    def step(self, random: np.random.Generator) -> float:
        """Do a little work; return about how many milliseconds it takes."""
        lesson = self.lesson
        assert lesson is not None
        if self.experts and not self.experts[-1].done:
            cost = self.experts[-1].step(lesson, random)
            if self.experts[-1].done and isinstance(self.experts[-1], Ensemble):
                self._weigh_columns(lesson)
            return cost
        if self.waiting:
            name = self.waiting.pop(0)
            expert = Nearby(lesson, name) if isinstance(name, list) else EXPERTS[name](lesson)
            self.experts.append(expert)
            return 0.1
        cost = 0.2 + len(self.experts) * self.experts[0].held_out.size * 6e-5
        if self.pool_experts(lesson):
            self.lesson = None
            for expert in self.experts:
                expert.held_out = np.zeros(0)
        return cost

    def pool_experts(self, lesson: Lesson) -> bool:
        """Improve the experts' weights; return True when they are final."""
        raise NotImplementedError

    def _weigh_columns(self, lesson: Lesson) -> None:
        gains = [e.gains.sum(axis=0) + 1e-12 for e in self.experts if isinstance(e, Ensemble)]
        relevance = np.sqrt(sum(gain / gain.sum() for gain in gains))
        # With few rows for each column the gains are chance, and would flatter the checks.
        rows, width = lesson.rows.shape
        belief = 0.85 * rows / (rows + 3 * width)
        relevance = np.square(1 - belief + belief * relevance / relevance.mean())
        lesson.relevance = relevance / relevance.mean()


class ClassCommittee(Committee):
    """Its `scores` are the accuracy, and then each class's recall, or -1 if it was not checked."""

    saved = ('classes', 'pool')

    def __init__(self, standard: Standard, lesson: Lesson, names: list[str]) -> None:
        super().__init__(standard, lesson, names)
        # For each of its own classes, the number that the class has now, or -1 if forgotten.
        self.classes = np.arange(lesson.targets.shape[1])
        self.pool = ClassPool(len(names))

    def pool_experts(self, lesson: Lesson) -> bool:
        if lesson.fold_count:
            scores = np.array([expert.held_out for expert in self.experts])
            truths, shares = lesson.targets[lesson.checked], lesson.checked_weights
            if not self.pool.improve(scores, truths, shares):
                return False
            right = shares * (self.pool.probabilities(scores).argmax(1) == truths.argmax(1))
            masses = shares @ truths
            recalls = right @ truths / (masses + 1e-30)
            recalls[masses == 0] = -1.0
            self.checks, self.scores = len(shares), np.array([right.sum(), *recalls])
        weights = self.pool.weights + 1e-12
        self.shares = weights / weights.sum()
        return True

    def answer(self, row: np.ndarray, classes: int) -> np.ndarray:
        """Return a probability for each of the present classes: 0 for one that it never met."""
        row = self.standard.apply(row)
        scores = np.zeros((len(self.experts), len(self.classes)))
        for number in np.flatnonzero(self.pool.weights):
            scores[number] = self.experts[number].answer(row)
        answers = self.pool.probabilities(scores)
        answers = np.bincount(self.classes + 1, answers + 1e-12, classes + 1)[1:]
        return answers / (answers.sum() or 1.0)

    def recalls(self, classes: int) -> np.ndarray:
        """Return the held-out recall of each of the present classes, or NaN."""
        recalls = np.full(classes + 1, np.nan)
        if self.checks:
            recalls[self.classes] = self.scores[1:]
        return np.where(recalls < 0, np.nan, recalls)[:-1]

    def drop_class(self, number: int, heir: int | None) -> None:
        self.classes[self.classes == number] = -1 if heir is None else heir
        self.classes[self.classes > number] -= 1


def with_era(rows: np.ndarray, births: np.ndarray, era: int | None) -> np.ndarray:
    """After a drift, add a column that marks the rows since, so experts can learn what changed."""
    return rows if era is None else np.column_stack((rows, births >= era))


class NumberCommittee(Committee):
    """Its `scores` are each target's mean squared error, over its variance."""

    saved = ('targets', 'target_standard', 'pool', 'births', 'trusts', 'era')

    def __init__(
        self,
        standard: Standard,
        lesson: Lesson,
        names: list[Any],
        targets: list[int],
        target_standard: Standard,
        births: np.ndarray,
        era: int | None,
    ) -> None:
        super().__init__(standard, lesson, names)
        self.targets, self.target_standard = targets, target_standard
        self.pool: NumberPool | None = None
        self.era = era
        # When each of the lesson's rows arrived, and how far it was trusted.
        self.births, self.trusts = births, lesson.weights / lesson.weights.max()

    @property
    def nearby(self) -> list[Nearby]:
        return [expert for expert in self.experts if isinstance(expert, Nearby)]

    def _keep_best_field(self, lesson: Lesson) -> None:
        """Each costs time in every answer."""
        fields = sorted(self.nearby[1:], key=lambda field: typical_error(lesson, field.held_out))
        self.experts = [expert for expert in self.experts if expert not in fields[1:]]

    def pool_experts(self, lesson: Lesson) -> bool:
        if self.pool is None:
            self._keep_best_field(lesson)
            self.pool = NumberPool(len(self.experts), len(self.targets))
        self.shares = np.full(len(self.experts), 1 / len(self.experts))
        if not lesson.fold_count:
            return True
        means = np.array([expert.held_out for expert in self.experts])
        variances = self._variances([expert.held_out_variances for expert in self.nearby], means)
        truths, shares = lesson.targets[lesson.checked], lesson.checked_weights
        if not self.pool.improve(means, variances, truths, shares):
            return False
        parts = shares @ self.pool.weights(variances)
        self.shares = parts.mean(axis=1)
        heeded = self._heeded(lesson, parts)
        self.experts = [expert for expert, kept in zip(self.experts, heeded) if kept]
        self.shares = self.shares[heeded] / self.shares[heeded].sum()
        self.pool.keep(heeded)
        means, variances = means[heeded], variances[heeded]
        self.pool.calibrate(means, variances, truths, shares)
        self.checks = len(shares)
        self.scores = shares @ np.square(self.pool.blend(means, variances)[0] - truths)
        return True

    def _heeded(self, lesson: Lesson, parts: np.ndarray) -> np.ndarray:
        """Mark the experts that are worth their time, by their part in each target."""
        heeded = parts.max(axis=1) >= LEAST_PART
        if lesson.hurried:
            heeded &= parts.mean(axis=1) >= np.sort(parts.mean(axis=1))[-2:][0]
        needed = [*self.nearby[:1], *(each for each in self.experts if isinstance(each, Ridge))]
        return heeded | [expert in needed for expert in self.experts]

    @staticmethod
    def _variances(of_nearby: list[np.ndarray], means: np.ndarray) -> np.ndarray:
        """The nearby experts come last. The first tells how hard a row is for the others too."""
        variances = np.ones_like(means)
        for number, variance in enumerate(of_nearby, len(means) - len(of_nearby)):
            variances[number] = variance
        if of_nearby:
            variances[: -len(of_nearby)] = of_nearby[0]
        return variances

    def _standard_row(self, row: np.ndarray) -> np.ndarray:
        return self.standard.apply(row if self.era is None else np.append(row, np.float32(1)))

    def _standard_targets(self, targets: np.ndarray) -> np.ndarray:
        return self.target_standard.unbounded(targets[..., self.targets])

    def recall(self, rows: np.ndarray, targets: np.ndarray, births: np.ndarray) -> None:
        """Give the memory to the experts that answer straight from it."""
        if not self.nearby:
            return
        targets = self._standard_targets(targets)
        known = np.isfinite(targets).all(axis=1)
        rows = self.standard.apply(with_era(rows, births, self.era)[known])
        weights = np.interp(births[known], self.births, self.trusts, right=1.0)
        in_lesson = np.count_nonzero(births[known] <= self.births[-1])
        for expert in self.nearby:
            expert.recall(rows, targets[known], weights, in_lesson)

    def append(self, row: np.ndarray, targets: np.ndarray) -> None:
        targets = self._standard_targets(targets)
        if np.isfinite(targets).all():
            row = self._standard_row(row)
            for expert in self.nearby:
                expert.append(row, targets)

    def answer(self, row: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the values and deviations of its targets."""
        assert self.pool is not None
        row = self._standard_row(row)
        posteriors = [expert.posterior(row) for expert in self.nearby]
        others = self.experts[: len(self.experts) - len(posteriors)]
        means = np.array([*(e.answer(row) for e in others), *(each.means for each in posteriors)])
        means = means[:, None]
        variances = self._variances([each.variances for each in posteriors], means)
        if posteriors:
            # Where rows have come since the lesson, the expert that uses them all knows best.
            variances *= posteriors[0].news ** NEWS_POWER
            variances[len(others)] = posteriors[0].variances
        values, deviations = self.pool.blend(means, variances)
        unit = self.target_standard.deviation
        return self.target_standard.mean + unit * values[0], unit * deviations[0]
