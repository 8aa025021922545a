"""The job that fits ensembles for numbers."""

from dataclasses import dataclass

import numpy as np

from robot_learning.models.ensemble.expert import Fit
from robot_learning.models.ensemble.fitted import ExpertName, fit_experts
from robot_learning.models.ensemble.folded import FoldedData
from robot_learning.models.ensemble.nearby import Nearby, typical_error
from robot_learning.models.ensemble.number_ensemble import (
    NumberEnsemble,
    variances_of_all,
    with_era,
)
from robot_learning.models.ensemble.solved import Ridge
from robot_learning.models.ensemble.standard import Standard
from robot_learning.numerics.jobs import Job, Sliced
from robot_learning.saving.state import GAPS, fields

# Targets share an ensemble if that leaves each of them this share of its rows.
TOGETHER_SHARE = 0.6
# At shorter intervals between samples, in seconds, only the best experts are asked.
HURRIED_PERIOD = 0.006
# An expert with less than this part in every target is not worth asking.
LEAST_PART = 0.03


def target_groups(known: np.ndarray) -> list[list[int]]:
    """Group the targets that are mostly known in the same rows, leaving out those never known.

    >>> target_groups(np.array([[True, True, False], [True, True, False], [False, True, True]]))
    [[1, 0], [2]]
    """
    counts = known.sum(axis=0)
    groups: list[list[int]] = []
    for target in np.argsort(-counts, kind='stable')[: np.count_nonzero(counts)].tolist():
        for group in groups:
            if known[:, [*group, target]].all(axis=1).sum() >= TOGETHER_SHARE * counts[group[0]]:
                group.append(target)
                break
        else:
            groups.append([target])
    return groups


@dataclass(eq=False)
class NumberRefit(Job[list[NumberEnsemble]]):
    """Fits an ensemble for each group of targets. Without `experts`, nothing is held out."""

    saved = fields(
        'rows', 'trusts', 'births', 'era', 'experts', 'budget', 'period', 'seed', truths=GAPS
    )
    rows: np.ndarray
    truths: np.ndarray
    trusts: np.ndarray
    births: np.ndarray
    era: int | None
    experts: list[ExpertName]
    budget: float
    period: float
    seed: int

    def work(self) -> Sliced[list[NumberEnsemble]]:
        random, ensembles = np.random.default_rng(self.seed), []
        groups = target_groups(np.isfinite(self.truths))
        for targets in groups:
            ensembles.append((yield from self._fit(targets, self.budget / len(groups), random)))
        return ensembles

    def _fit(
        self, targets: list[int], budget: float, random: np.random.Generator
    ) -> Sliced[NumberEnsemble]:
        mine = np.isfinite(self.truths[:, targets]).all(axis=1)
        rows, trusts = with_era(self.rows, self.births, self.era)[mine], self.trusts[mine]
        truths = self.truths[mine][:, targets]
        standard, target_standard = Standard(rows, trusts), Standard(truths, trusts)
        data = FoldedData(
            standard.apply(rows),
            target_standard.unbounded(truths),
            trusts,
            classifies=False,
            budget=budget,
            hurried=self.period < HURRIED_PERIOD / budget,
        )
        if self.experts:
            data.hold_out()
        yield 0.5 + rows.size * 1.5e-5
        names: list[ExpertName] = self.experts if data.fold_count else [Nearby.name]
        fits = _with_best_field((yield from fit_experts(data, names, random)), data)
        ensemble = NumberEnsemble(
            standard,
            [fit.expert for fit in fits],
            targets=targets,
            target_standard=target_standard,
            births=self.births[mine],
            trusts=trusts,
            era=self.era,
        )
        if data.fold_count:
            yield from _weigh_experts(ensemble, fits, data)
        return ensemble


def _with_best_field(fits: list[Fit], data: FoldedData) -> list[Fit]:
    """Keep one of the nearby experts that read a single field, as each costs time in an answer."""
    of_fields = [fit for fit in fits if isinstance(fit.expert, Nearby)][1:]
    of_fields.sort(key=lambda fit: typical_error(data, fit.held_out))
    return fits[: len(fits) - len(of_fields)] + of_fields[:1]


def _weigh_experts(ensemble: NumberEnsemble, fits: list[Fit], data: FoldedData) -> Sliced[None]:
    """Fit the blend, and keep only the experts that are worth their time."""
    blend, means = ensemble.blend, np.array([fit.held_out for fit in fits])
    variances = variances_of_all(
        [fit.variances for fit in fits if fit.variances is not None], means
    )
    truths, shares = data.targets[data.checked], data.checked_weights
    yield from blend.fit(means, variances, truths, shares)

    parts = shares @ blend.weights(variances)
    mean_parts, heeded = parts.mean(axis=1), parts.max(axis=1) >= LEAST_PART
    if data.hurried:
        heeded &= mean_parts >= np.sort(mean_parts)[-2:][0]
    heeded |= [isinstance(each, Ridge) or each in ensemble.nearby[:1] for each in ensemble.experts]
    ensemble.experts = [expert for expert, kept in zip(ensemble.experts, heeded) if kept]
    ensemble.shares = mean_parts[heeded] / mean_parts[heeded].sum()
    blend.keep(heeded)

    means, variances = means[heeded], variances[heeded]
    blend.calibrate(means, variances, truths, shares)
    ensemble.checks = len(shares)
    ensemble.scores = shares @ np.square(blend.answer(means, variances)[0] - truths)
