"""The ensemble that answers with numbers."""

import numpy as np

from robot_learning.models.ensemble.blending import NumberBlend
from robot_learning.models.ensemble.expert import Expert
from robot_learning.models.ensemble.fitted import FittedEnsemble
from robot_learning.models.ensemble.nearby import Nearby
from robot_learning.models.ensemble.standard import Standard
from robot_learning.saving.state import fields


def with_era(rows: np.ndarray, births: np.ndarray, era: int | None) -> np.ndarray:
    """After a drift, add a column that marks the rows since, so experts can learn what changed."""
    return rows if era is None else np.column_stack((rows, births >= era))


def variances_of_all(of_nearby: list[np.ndarray], means: np.ndarray) -> np.ndarray:
    """The nearby experts come last. The first tells how hard a row is for the others too."""
    if not of_nearby:
        return np.ones_like(means)
    return np.array([of_nearby[0]] * (len(means) - len(of_nearby)) + of_nearby)


class NumberEnsemble(FittedEnsemble):
    """Its `scores` are each target's mean squared error, over its variance."""

    saved = fields(
        'targets', 'births', 'trusts', 'era', target_standard=Standard, blend=NumberBlend
    )

    def __init__(
        self,
        standard: Standard,
        experts: list[Expert],
        *,
        targets: list[int],
        target_standard: Standard,
        births: np.ndarray,
        trusts: np.ndarray,
        era: int | None,
    ) -> None:
        super().__init__(standard, experts)
        self.targets, self.target_standard, self.era = targets, target_standard, era
        self.blend = NumberBlend(len(experts), len(targets))
        # When each of the rows that it was fitted to arrived, and how far it was trusted.
        self.births, self.trusts = births, trusts / trusts.max()

    @property
    def nearby(self) -> list[Nearby]:
        return [expert for expert in self.experts if isinstance(expert, Nearby)]

    def _standard_rows(self, rows: np.ndarray) -> np.ndarray:
        return self.standard.apply(with_era(rows, np.full(len(rows), np.inf), self.era))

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
        fitted_rows = int(np.count_nonzero(births[known] <= self.births[-1]))
        for expert in self.nearby:
            expert.recall(rows, targets[known], weights, fitted_rows)

    def append(self, row: np.ndarray, targets: np.ndarray) -> None:
        targets = self._standard_targets(targets)
        if np.isfinite(targets).all():
            row = self._standard_rows(row[None])[0]
            for expert in self.nearby:
                expert.append(row, targets)

    def answer(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the values and deviations of its targets."""
        rows = self._standard_rows(rows)
        posteriors = [expert.posterior(rows) for expert in self.nearby]
        others = self.experts[: len(self.experts) - len(posteriors)]
        means = np.array([*(e.answer(rows) for e in others), *(each.means for each in posteriors)])
        variances = variances_of_all([each.variances for each in posteriors], means)
        if posteriors:
            # Where rows have come since the fit, the expert that uses them all knows best.
            variances *= posteriors[0].news ** 2
            variances[len(others)] = posteriors[0].variances
        values, deviations = self.blend.answer(means, variances)
        unit = self.target_standard.deviation
        return self.target_standard.mean + unit * values, unit * deviations
