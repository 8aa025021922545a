"""Linear regression with many outputs."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from robot_learning.answers.block import Answers
from robot_learning.answers.outputs import DEVIATIONS, VALUES, Output
from robot_learning.models.base import Mergeable, Prediction, Regressor
from robot_learning.models.calibrated import Calibrated
from robot_learning.models.gradient.affine import LONGEST_BLOCK, AffineModel
from robot_learning.models.gradient.least_squares import LeastSquares
from robot_learning.models.gradient.model import BATCH_SOLVERS, SOLVER_HELP
from robot_learning.models.gradient.patience import Patience
from robot_learning.numerics.calibration import fit_leverage_gain
from robot_learning.saving.state import Record, fields, migration
from robot_learning.settings import Choice, Integer


class Linear(AffineModel, Regressor, Mergeable, Calibrated):
    """Ridge regression, by gradient steps or by the normal equation.

    >>> model = Linear(['speed'], solver='rls', l2=0)
    >>> model.add_outputs(['current'])
    >>> for speed in (0.0, 1.0, 2.0):
    ...     model.learn(np.array([speed]), [2 * speed + 1])
    >>> round(model.predict(np.array([3.0])).values[0], 6)
    7.0
    """

    solver = Choice('sgd', SOLVER_HELP, options=('sgd', 'rls', *BATCH_SOLVERS))
    rehearsal = Integer(
        0, 'Remembered samples to learn again at each step.', low=0, high=64, live=True
    )
    longest_step = 0.5
    folds = 5
    saved_fit = fields('leverage_gains', equations=LeastSquares)
    saved = fields(patience=Patience)

    @classmethod
    def declare_outputs(cls, task: str, settings: Mapping[str, Any]) -> list[Output]:
        return [VALUES, DEVIATIONS.used_if(settings['solver'] == 'rls')]

    def setup(self) -> None:
        super().setup()
        self.patience = Patience(LONGEST_BLOCK)
        # For each target, how many samples are worth one whose error is independent.
        self.leverage_gains: list[float] = []

    def add_outputs(self, names: Sequence[str]) -> None:
        super().add_outputs(names)
        self.leverage_gains += [1.0] * len(names)

    def restart(self) -> None:
        super().restart()
        # Targets that have always come together share one normal equation.
        self.equations: list[LeastSquares] = []

    def predict(self, x: np.ndarray) -> Prediction | None:
        if self.solver != 'rls':
            if not self.steps or not self.outputs:
                return None
            # For a few targets, plain arithmetic beats NumPy's.
            answers = x.dot(self._columns).tolist()
            for n, bias in enumerate(self._biases.tolist()):
                answers[n] = (answers[n] + bias) * self.spreads[n] + self.origins[n]
            return Prediction(self.outputs, answers)
        if not self.equations:
            return None
        values, deviations = [math.nan] * len(self.outputs), [math.nan] * len(self.outputs)
        for equation in self.equations:
            means, leverage = equation.predict(x)
            for n, mean, noise in zip(equation.targets, means.tolist(), equation.noise.tolist()):
                values[n] = mean
                deviations[n] = math.sqrt(noise * (1 + self.leverage_gains[n] * leverage))
        return Prediction(self.outputs, values, deviations=deviations)

    def answer(self, rows: np.ndarray, times: np.ndarray) -> Answers:
        if self.solver == 'rls':
            return Answers.of(map(self.predict, rows))
        return super().answer(rows, times)

    @property
    def calibrates(self) -> bool:
        return self.solver == 'rls'

    def blank(self) -> Calibrated:
        blank: Any = super().blank()
        blank.add_outputs(self.outputs)
        return blank

    def examine(self, rows: np.ndarray, truths: list[Any]) -> np.ndarray:
        """Return (n, targets, 2): the error in units of the noise, or NaN, and the leverage."""
        evidence = np.full((len(rows), len(self.outputs), 2), np.nan)
        for equation in self.equations:
            means, leverages = equation.predict_many(rows)
            errors = means - np.array(truths)[:, equation.targets]
            noise = np.where(equation.noise > 0, equation.noise, np.nan)
            evidence[:, equation.targets, 0] = errors / np.sqrt(noise)
            evidence[:, equation.targets, 1] = leverages[:, None]
        return evidence

    def calibrate(self, evidence: np.ndarray) -> None:
        for equation in self.equations:
            for target in equation.targets:
                errors, leverages = evidence[~np.isnan(evidence[:, target, 0]), target].T
                if len(errors):
                    # At the worst, all the samples together are worth one.
                    most = max(equation.total_weight / equation.sample_weight, 1.0)
                    self.leverage_gains[target] = min(fit_leverage_gain(errors, leverages), most)

    def learn_many(self, rows: np.ndarray, truths: list[Any]) -> None:
        if self.solver != 'rls':
            super().learn_many(rows, truths)
            return
        for truth, x in zip(truths, rows):
            present = [n for n, value in enumerate(truth) if not math.isnan(value)]
            for equation in self._equations_for(present):
                y = np.array([truth[n] for n in equation.targets])
                equation.learn(x, y, l2=self.l2, retention=self.retention())

    @property
    def longest_block(self) -> int:
        return self.patience.rows if self.solver == 'sgd' else 1

    def _descend_by_chunks(
        self, rows: np.ndarray, truths: np.ndarray, steps: np.ndarray
    ) -> np.ndarray:
        waited = self.loss(rows.dot(self._columns) + self._biases, truths)[0]
        fresh = super()._descend_by_chunks(rows, truths, steps)
        if self.learning_rate:
            self.patience.note(
                rows=len(rows),
                waited=float(np.vdot(waited, waited)),
                fresh=float(np.vdot(fresh, fresh)),
                size=float(np.fmax(np.square(truths - truths[0]), 0).sum()) / 2,
            )
        return fresh

    def advance(self) -> bool:
        return self.solver != 'rls' and super().advance()

    def bends(self, slopes: np.ndarray) -> float:
        return 1.0

    def rescale_targets(self) -> None:
        # A linear model's gradient steps do not depend on the size of its targets.
        if self.solver != 'sgd':
            super().rescale_targets()

    def _equations_for(self, present: list[int]) -> list[LeastSquares]:
        """Return equations that cover just these targets, splitting or adding some if need be."""
        if len(self.equations) == 1 and self.equations[0].targets == present:
            return self.equations
        matching, others, new = [], [], set(present)
        for equation in self.equations:
            here = [target for target in equation.targets if target in new]
            absent = [target for target in equation.targets if target not in new]
            new -= set(here)
            if here and absent:
                matching.append(equation.only(here, self.l2))
                others.append(equation.only(absent, self.l2))
            else:
                (matching if here else others).append(equation)
        if new:
            matching.append(LeastSquares(len(self.inputs), sorted(new)))
        self.equations = matching + others
        return matching

    def relearn(self, rows: np.ndarray, truths: list[Any], weights: np.ndarray) -> None:
        if self.solver != 'rls':
            super().relearn(rows, truths, weights)
            return
        y = np.array(truths)
        known = ~np.isnan(y)
        for pattern in np.unique(known, axis=0):
            mine = (known == pattern).all(axis=1)
            for equation in self._equations_for(np.flatnonzero(pattern).tolist()):
                joined = np.hstack((rows[mine], y[mine][:, equation.targets]))
                equation.moments.add(joined, weights[mine])

    def settle(self) -> bool:
        for equation in self.equations:
            equation.solve(self.l2)
        return super().settle()

    def settings_changed(self) -> None:
        super().settings_changed()
        if self.solver == 'rls':
            self.settle()

    def reexpress(self, gain: np.ndarray, offset: np.ndarray) -> None:
        for equation in self.equations:
            equation.reexpress(gain, offset, self.l2)
        super().reexpress(gain, offset)

    @property
    def merges_exactly(self) -> bool:
        return self.solver == 'rls'

    def merge(self, other: Any) -> None:
        for theirs in other.equations:
            numbers = {self.outputs.index(other.outputs[t]): t for t in theirs.targets}
            for ours in self._equations_for(sorted(numbers)):
                ours.flush()
                ours.moments.merge(theirs.only([numbers[t] for t in ours.targets], self.l2).moments)
        self.settle()


@migration(Linear, to=1)
def _from_format_2(state: Record) -> None:
    state.setdefault('patience', Patience(LONGEST_BLOCK))
    state['leverage_gains'] = [1.0] * len(state['outputs'])
