"""The ensemble that answers with numbers."""

import numpy as np

from robot_learning.models.ensemble.blending import NumberBlend
from robot_learning.models.ensemble.expert import Expert
from robot_learning.models.ensemble.extension import Extension
from robot_learning.models.ensemble.fading import Fading
from robot_learning.models.ensemble.fitted import FittedEnsemble
from robot_learning.models.ensemble.nearby import Nearby
from robot_learning.models.ensemble.standard import Standard
from robot_learning.models.ensemble.trend import Trend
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
    """The experts learn what an arm's trend leaves. Others' are extended past the taught range.

    Its `scores` are each target's mean squared error, over the square of its spread.
    """

    saved = fields(
        *('targets', 'births', 'trusts', 'era', 'spreads'),
        target_standard=Standard,
        blend=NumberBlend,
        trend=Trend,
        fading=Fading,
        extension=Extension,
    )

    def __init__(
        self,
        standard: Standard,
        experts: list[Expert],
        *,
        targets: list[int],
        target_standard: Standard,
        spreads: np.ndarray,
        trend: Trend | None,
        fading: Fading | None,
        extension: Extension | None,
        births: np.ndarray,
        trusts: np.ndarray,
        era: int | None,
    ) -> None:
        super().__init__(standard, experts)
        self.targets, self.target_standard, self.era = targets, target_standard, era
        self.spreads, self.trend, self.fading, self.extension = spreads, trend, fading, extension
        self.blend = NumberBlend(len(experts), len(targets))
        # When each of the rows that it was fitted to arrived, and how far it was trusted.
        self.births, self.trusts = births, trusts / trusts.max()

    @property
    def nearby(self) -> list[Nearby]:
        return [expert for expert in self.experts if isinstance(expert, Nearby)]

    @property
    def parts(self) -> list[tuple[str, float]]:
        """The trend's part is its share of the variance that is explained."""
        if self.trend is None:
            return super().parts
        left = np.mean(np.square(self.target_standard.deviation / (self.spreads + 1e-100)))
        explained = max(1 - float(self.scores.mean()) if self.checks else 0.0, 1 - left, 1e-9)
        own = max(float(1 - left), 0.0) / explained
        return [('physical', own), *((name, (1 - own) * part) for name, part in super().parts)]

    def _present(self, rows: np.ndarray) -> np.ndarray:
        return with_era(rows, np.full(len(rows), np.inf), self.era)

    def _standard_targets(self, rows: np.ndarray, targets: np.ndarray) -> np.ndarray:
        targets = targets.take(self.targets, axis=-1)
        left = targets - self.trend.values(self.trend.terms.of(rows)) if self.trend else targets
        return self.target_standard.unbounded(left)

    def recall(self, rows: np.ndarray, targets: np.ndarray, births: np.ndarray) -> None:
        """Give the memory to the experts that answer straight from it."""
        rows = with_era(rows, births, self.era)
        targets = self._standard_targets(rows, targets)
        known = np.isfinite(targets).all(axis=1)
        rows = rows[known]
        self._low, self._high = rows.min(axis=0, initial=np.inf), rows.max(axis=0, initial=-np.inf)
        rows = self.standard.apply(rows)
        weights = np.interp(births[known], self.births, self.trusts, right=1.0)
        fitted_rows = int(np.count_nonzero(births[known] <= self.births[-1]))
        for expert in self.nearby:
            expert.recall(rows, targets[known], weights, fitted_rows)

    def append(self, row: np.ndarray, targets: np.ndarray) -> None:
        rows = self._present(row[None])
        targets = self._standard_targets(rows, targets[None])[0]
        if np.isfinite(targets).all():
            self._low, self._high = np.minimum(self._low, rows[0]), np.maximum(self._high, rows[0])
            row = self.standard.apply(rows)[0]
            for expert in self.nearby:
                expert.append(row, targets)

    def answer(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the values and deviations of its targets."""
        given = self._present(rows)
        inside = given.clip(self._low, self._high) if self.extension else given
        rows = self.standard.apply(inside)
        posteriors = [expert.posterior(rows) for expert in self.nearby]
        others = self.experts[: len(self.experts) - len(posteriors)]
        means = np.array([*(e.answer(rows) for e in others), *(each.means for each in posteriors)])
        variances = variances_of_all([each.variances for each in posteriors], means)
        if posteriors:
            # Where rows have come since the fit, the expert that uses them all knows best.
            variances *= posteriors[0].news ** 2
            variances[len(others)] = posteriors[0].variances
        values, deviations = self.blend.answer(means, variances)
        mean, unit = self.target_standard.mean, self.target_standard.deviation
        if self.extension:
            further, doubts = self.extension.answer(given - inside)
            return mean + unit * values + further, np.hypot(unit * deviations, np.sqrt(doubts))
        if self.trend is None or self.fading is None:
            return mean + unit * values, unit * deviations
        design, distances = self.trend.terms.of(given), posteriors[0].distances
        outside = self.trend.terms.outside(design)
        deviations = np.sqrt(np.square(deviations) + self.fading.variances(distances, outside))
        values = self.fading.values(values, distances)
        return self.trend.values(design) + mean + unit * values, unit * deviations
