"""The committee that answers with numbers."""

from typing import Any

import numpy as np

from robot_learning.models.ensemble.committee import Committee
from robot_learning.models.ensemble.lesson import Lesson
from robot_learning.models.ensemble.nearby import Nearby, typical_error
from robot_learning.models.ensemble.pools import NumberPool
from robot_learning.models.ensemble.solved import Ridge
from robot_learning.models.ensemble.standard import Standard

# An expert with less than this part in every target is not worth asking.
LEAST_PART = 0.03
SINCE_THE_DRIFT = np.ones(1, np.float32)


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
        return self.standard.apply(
            row if self.era is None else np.concatenate((row, SINCE_THE_DRIFT))
        )

    def _standard_targets(self, targets: np.ndarray) -> np.ndarray:
        return self.target_standard.unbounded(targets.take(self.targets, axis=-1))

    def recall(self, rows: np.ndarray, targets: np.ndarray, births: np.ndarray) -> None:
        """Give the memory to the experts that answer straight from it."""
        if not self.nearby:
            return
        targets = self._standard_targets(targets)
        known = np.isfinite(targets).all(axis=1)
        rows = self.standard.apply(with_era(rows, births, self.era)[known])
        weights = np.interp(births[known], self.births, self.trusts, right=1.0)
        in_lesson = int(np.count_nonzero(births[known] <= self.births[-1]))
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
            variances *= posteriors[0].news ** 2
            variances[len(others)] = posteriors[0].variances
        values, deviations = self.pool.blend(means, variances)
        unit = self.target_standard.deviation
        return self.target_standard.mean + unit * values[0], unit * deviations[0]
