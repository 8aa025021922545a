"""The refitter for numbers."""

from typing import Any

import numpy as np

from robot_learning.models.ensemble.number_ensemble import NumberEnsemble
from robot_learning.models.ensemble.number_refit import NumberRefit
from robot_learning.models.ensemble.refitter import Refitter
from robot_learning.models.ensemble.thinning import births_of
from robot_learning.numerics.row_store import RowStore
from robot_learning.saving.state import fields


class NumberRefitter(Refitter[NumberEnsemble]):
    """Has an ensemble for each group of targets. Its nearby experts answer from the memory."""

    saved_fit = fields(ensembles=NumberEnsemble, stand_ins=NumberEnsemble, memory=RowStore)
    saved = fields('inputs', 'outputs', 'origin', job=NumberRefit)

    def __init__(self, inputs: list[str], experts: list[str], scale: float, seed: int) -> None:
        # An arm's terms need the names of the columns, and what the rows are measured from.
        self.inputs, self.origin = list(inputs), np.zeros(len(inputs))
        self.outputs: list[str] = []
        super().__init__(len(inputs), experts, scale, seed)

    def name_targets(self, outputs: list[str]) -> None:
        self.outputs = list(outputs)
        self.memory.widen_targets(len(outputs))
        self.reset_caches()

    def reset_caches(self) -> None:
        super().reset_caches()
        memory = self.memory
        for ensemble in self.stand_ins or self.ensembles:
            ensemble.recall(memory.rows[: memory.size], self._truths, births_of(memory))
        # The latest question and its answer, which `learn` would otherwise work out again.
        self._asked: tuple[bytes, np.ndarray] | None = None

    @property
    def _truths(self) -> np.ndarray:
        return self.memory.targets[: self.memory.size]

    def refit(self, *, stand_in: bool) -> NumberRefit:
        memory = self.memory
        return NumberRefit(
            memory.rows[: memory.size].copy(),
            self._truths.copy(),
            self.trusts(stand_in=stand_in),
            births_of(memory),
            era=self.eras[-1] if self.eras else None,
            inputs=self.inputs,
            outputs=self.outputs,
            origin=self.origin,
            experts=self.experts,
            stand_in=stand_in,
            budget=self.scale,
            period=self.period,
            seed=int(memory.random.integers(2**32)),
        )

    def review(self) -> None:
        stood_in = bool(self.stand_ins)
        super().review()
        if stood_in or self.stand_ins:
            self.reset_caches()

    def catch_up(self) -> None:
        if self.unreviewed and (self._has_lost_a_target() or self._lacks_a_target(self._truths)):
            self._start_over()
        super().catch_up()

    def answer(self, rows: np.ndarray) -> np.ndarray:
        """Return (rows, 2, targets) values and deviations. A target not yet met has NaN."""
        if self._asked is None or self._asked[0] != rows.tobytes():
            answer = np.full((2, len(rows), self.memory.targets.shape[1]), np.nan)
            for ensemble in self.stand_ins or self.ensembles:
                answer[:, :, ensemble.targets] = ensemble.answer(rows)
            self._asked = rows.tobytes(), answer.swapaxes(0, 1)
        return self._asked[1]

    def learn(self, row: np.ndarray, truths: list[float]) -> None:
        targets = np.array(truths)
        if self.ensembles and not self.stand_ins:
            values, deviations = self.answer(row[None])[0]
            misses = np.abs(values - targets) / (deviations + 1e-100)
            misses = misses[np.isfinite(misses)]
            if len(misses):
                self.notice(bool(np.square(misses).mean() > 4), 0.0)
        thinned, self._asked = self.remember(row, 0, targets), None
        if self._lacks_a_target(targets[None]) or (thinned and self._has_lost_a_target()):
            self._start_over()
        elif thinned:
            self.reset_caches()
        else:
            for ensemble in self.stand_ins or self.ensembles:
                ensemble.append(row, targets)
        self.review_if_due(0)

    def _start_over(self) -> None:
        self.ensembles, self.fitted_to, self.taught, self.reviewed = [], 0, [1], [0]
        self.drop_job()

    def _lacks_a_target(self, truths: np.ndarray) -> bool:
        answered = [target for each in self.stand_ins or self.ensembles for target in each.targets]
        return len(answered) < truths.shape[1] and bool(
            np.isfinite(np.delete(truths, np.array(answered, dtype=int), axis=1)).any()
        )

    def _has_lost_a_target(self) -> bool:
        """Whether the last rows of a target that hardly ever speaks have been dropped."""
        known, ensembles = np.isfinite(self._truths), self.ensembles + self.stand_ins
        return not all(known[:, each.targets].all(axis=1).any() for each in ensembles)

    def held_out(self, names: list[str]) -> dict[str, Any]:
        errors: list[float] = []
        each: dict[str, float] = {}
        for ensemble in (each for each in self.ensembles if each.checks):
            errors += ensemble.scores.tolist()
            sizes = np.sqrt(ensemble.scores) * ensemble.spreads
            each.update(zip((names[target] for target in ensemble.targets), sizes.tolist()))
        return {
            'measure': 'normalised_error',
            'score': float(np.mean(errors)) if errors else None,
            'each': each,
        }
