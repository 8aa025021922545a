"""The job that fits ensembles for numbers."""

from dataclasses import dataclass

import numpy as np

from robot_learning.models.ensemble.expert import Fit
from robot_learning.models.ensemble.extension import Extension
from robot_learning.models.ensemble.fading import Fading
from robot_learning.models.ensemble.fitted import fit_experts
from robot_learning.models.ensemble.folded import FOLDS, LEAST_CHECKED_ROWS, FoldedData
from robot_learning.models.ensemble.nearby import Nearby
from robot_learning.models.ensemble.number_ensemble import (
    NumberEnsemble,
    variances_of_all,
    with_era,
)
from robot_learning.models.ensemble.solved import Ridge
from robot_learning.models.ensemble.standard import Standard
from robot_learning.models.ensemble.terms import Terms
from robot_learning.models.ensemble.trend import MOST_TREND_COLUMNS, Trend, fit_trend
from robot_learning.numerics.folds import region_folds
from robot_learning.numerics.jobs import Job, Sliced
from robot_learning.saving.state import GAPS, fields

# Targets share an ensemble if that leaves each of them this share of its rows.
TOGETHER_SHARE = 0.6
# At shorter intervals between samples, in seconds, only the best experts are asked.
HURRIED_PERIOD = 0.006
# An expert with less than this part in every target is not worth asking.
LEAST_PART = 0.03
# The least deviation of what a trend leaves, as a share of the target's.
LEAST_RESIDUAL = 1e-3
# A stand-in's trend is fitted to at most about so many.
STAND_IN_ROWS = 1000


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
    """Fits an ensemble for each group of targets. For a stand-in, nothing is held out."""

    saved = fields(
        *('rows', 'trusts', 'births', 'era', 'inputs', 'outputs', 'origin', 'experts'),
        *('stand_in', 'budget', 'period', 'seed'),
        truths=GAPS,
    )
    rows: np.ndarray
    truths: np.ndarray
    trusts: np.ndarray
    births: np.ndarray
    era: int | None
    inputs: list[str]
    outputs: list[str]
    origin: np.ndarray
    experts: list[str]
    stand_in: bool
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
        spreads, names = target_standard.deviation, self.experts
        checked = not self.stand_in and len(rows) >= LEAST_CHECKED_ROWS
        if not checked:
            # A stand-in is fitted in one go, while samples wait.
            some = slice(None, None, 1 + len(rows) // STAND_IN_ROWS)
            rows, truths, trusts = rows[some], truths[some], trusts[some]
        trend = fading = extension = poses = None
        if Ridge.name in names and len(self.inputs) <= MOST_TREND_COLUMNS:
            fitted, errors, poses = yield from self._trend(rows, truths, trusts, targets, checked)
            if fitted.terms.physical:
                trend = fitted
            else:
                # Experts that had to undo a line's errors would do worse than they do alone.
                extension = Extension(fitted, errors, rows, truths, trusts)
                yield 0.5 + rows.size * 1e-4
        if trend:
            names = [name for name in names if name != Ridge.name]
            standard.rescale(trend.terms.units(standard.deviation))
            if checked:
                truths = truths - trend.values(trend.terms.of(rows))
                target_standard = Standard(truths, trusts)
                target_standard.rescale(target_standard.deviation.clip(spreads * LEAST_RESIDUAL))
            else:
                # Nothing says yet that its errors will be any smaller than the targets' spread.
                target_standard.mean = np.zeros(len(targets))
            unit = target_standard.deviation + 1e-100
            fading = Fading(errors / np.square(unit), unit / (spreads + 1e-100))
        data = FoldedData(
            standard.apply(rows),
            target_standard.unbounded(truths),
            trusts,
            classifies=False,
            budget=budget,
            hurried=self.period < HURRIED_PERIOD / budget,
        )
        if checked:
            data.hold_out(poses)
        yield 0.5 + rows.size * 3e-5
        fits = yield from fit_experts(data, names if data.fold_count else [Nearby.name], random)
        ensemble = NumberEnsemble(
            standard,
            [fit.expert for fit in fits],
            targets=targets,
            target_standard=target_standard,
            spreads=spreads,
            trend=trend,
            fading=fading,
            extension=extension,
            births=self.births[mine],
            trusts=self.trusts[mine],
            era=self.era,
        )
        if data.fold_count:
            yield from _weigh_experts(ensemble, fits, data)
        return ensemble

    def _trend(
        self,
        rows: np.ndarray,
        truths: np.ndarray,
        trusts: np.ndarray,
        targets: list[int],
        checked: bool,
    ) -> Sliced[tuple[Trend, np.ndarray, np.ndarray | None]]:
        """Return it, its squared errors on regions that are left out, and an arm's poses."""
        eras = rows.shape[1] - len(self.inputs)
        columns, outputs = self.inputs + [''] * eras, [self.outputs[own] for own in targets]
        terms = Terms(rows, trusts, np.pad(self.origin, (0, eras)), columns, outputs)
        yield 2 + rows.size * 1e-5
        design = terms.of(rows)
        poses = design[:, sines] if len(sines := terms.where('gravity')) else None
        folds = np.zeros(len(rows), dtype=np.int64)
        if checked and poses is not None:
            folds = region_folds(poses, FOLDS, halvings=2)
        elif checked:
            # With no physics behind them, slopes have to hold from one half of the range to the
            # other. A milder test passes those that fit a short path by chance.
            folds = region_folds(design, 2, halvings=1)
        yield 0.5 + rows.size * 2e-5
        trend, errors = yield from fit_trend(terms, design, truths, trusts, folds)
        return trend, errors, poses


def _weigh_experts(ensemble: NumberEnsemble, fits: list[Fit], data: FoldedData) -> Sliced[None]:
    """Fit the blend and its fading, and keep only the experts that are worth their time."""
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
    heeded |= [isinstance(each, Ridge) or each in ensemble.nearby for each in ensemble.experts]
    ensemble.experts = [expert for expert, kept in zip(ensemble.experts, heeded) if kept]
    ensemble.shares = mean_parts[heeded] / mean_parts[heeded].sum()
    blend.keep(heeded)

    values, deviations = blend.answer(means[heeded], variances[heeded])
    if ensemble.fading and (distances := fits[-1].distances) is not None:
        ensemble.fading.fit(values, distances, truths, shares)
        values = ensemble.fading.values(values, distances)
        # The trend was fitted to the checked rows too, which matters where they are new poses.
        ensemble.fading.vouched = 0.0 if data.by_pose else float(np.quantile(distances, 0.9))
    blend.calibrate(np.abs(values - truths) / deviations, shares)
    ensemble.checks = len(shares)
    left = ensemble.target_standard.deviation / (ensemble.spreads + 1e-100)
    ensemble.scores = shares @ np.square(values - truths) * np.square(left)
