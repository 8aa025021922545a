"""Probabilistic PCA."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.linalg import eigh, solve

from robot_learning.answers.block import Answers
from robot_learning.answers.outputs import VALUES, Output
from robot_learning.models.base import (
    Alarming,
    BlockModel,
    Mergeable,
    Prediction,
    Refittable,
    Rescalable,
)
from robot_learning.numerics.moments import Moments
from robot_learning.numerics.products import by_row
from robot_learning.saving.state import Record, build, fields, migration
from robot_learning.settings import Integer

LEAST_NOISE = 1e-6
# The axes are refitted after this many samples, or an eighth more if that is fewer.
REFIT_SAMPLES = 128


class Ppca(BlockModel, Alarming, Refittable, Rescalable, Mergeable):
    """Explains standardised columns as `W z + noise`, with a few hidden causes z.

    Its answer is its input, with each missing value replaced by the most likely one.

    >>> model = Ppca(['left', 'right'], components=1)
    >>> for speed in range(8):
    ...     model.learn(np.array([speed, 2.0 * speed]), None)
    >>> np.round(model.predict(np.array([3.0, np.nan])).values, 3)
    array([3., 6.])
    """

    components = Integer(
        0,
        'Hidden causes. 0 takes as many as explain 95% of the variance.',
        low=0,
        high=512,
        live=True,
    )
    needs = 'any'
    accepts_missing = True
    saved_fit = fields('centre', 'spread', 'axes', 'variances', 'noise')
    saved = fields('unfitted', moments=Moments)

    @classmethod
    def declare_outputs(cls, task: str, settings: Mapping[str, Any]) -> list[Output]:
        # Its values are its inputs, of which there can be thousands.
        return [replace(VALUES, has_topic=False)]

    def setup(self) -> None:
        width = len(self.inputs)
        self.moments = Moments(width, full=True)
        # The samples that the axes do not know yet.
        self.unfitted = 0
        self.centre, self.spread = np.zeros(width), np.ones(width)
        self.axes = np.zeros((width, 0))
        self.variances = np.zeros(0)
        self.noise = 0.0

    @property
    def answer_names(self) -> list[str]:
        return self.inputs

    def predict(self, x: np.ndarray) -> Prediction | None:
        present = ~np.isnan(x)
        if not self.noise or not present.any():
            return None
        if present.all():
            return Prediction(self.inputs, x.tolist(), surprise=float(self._surprises(x)))
        z, loadings = ((x - self.centre) / self.spread)[present], self._loadings()
        # E[causes | z] = (W'W + noise I)^-1 W'z, over the columns that are present
        seen = loadings[present]
        normal = seen.T @ seen + self.noise * np.eye(seen.shape[1])
        causes = solve(normal, z @ seen, assume_a='pos') if seen.size else seen[0]
        explained = loadings @ causes
        filled = np.where(present, x, self.centre + self.spread * explained)
        surprise = self._distances(z - explained[present], causes)
        return Prediction(self.inputs, filled.tolist(), surprise=float(surprise))

    def answer(self, rows: np.ndarray, times: np.ndarray) -> Answers:
        if not self.noise or np.isnan(rows).any():
            return super().answer(rows, times)
        return Answers.of_values(self.inputs, rows, surprise=self._surprises(rows))

    def _loadings(self) -> np.ndarray:
        return self.axes * np.sqrt(self.variances - self.noise)

    def _surprises(self, x: np.ndarray) -> np.ndarray:
        """Take one complete row or many."""
        z, loadings = (x - self.centre) / self.spread, self._loadings()
        causes = by_row(z, loadings) / self.variances
        return self._distances(z - by_row(causes, loadings.T), causes)

    def _distances(self, residuals: np.ndarray, causes: np.ndarray) -> np.ndarray:
        """Return z' C^-1 z for each column, which orders samples as their likelihood does."""
        squares = np.square(residuals).sum(axis=-1) / self.noise + np.square(causes).sum(axis=-1)
        return squares / residuals.shape[-1]

    def restart(self) -> None:
        self.setup()

    def learn_many(self, rows: np.ndarray, truths: list[Any]) -> None:
        self.moments.fade(self.retention(len(rows)))
        self.moments.add(rows)
        self.unfitted += len(rows)
        if self.unfitted >= min(self.moments.weight / 9, REFIT_SAMPLES):
            self.settle()

    def settle(self) -> bool:
        """Tipping and Bishop's solution: the leading axes, and the rest's mean as the noise."""
        self.unfitted = 0
        if self.moments.weight < 2:
            return True
        deviation = self.moments.deviation
        self.centre = self.moments.mean.copy()
        self.spread = np.where(deviation > 0, deviation, np.maximum(np.abs(self.centre), 1.0))
        variances, axes = eigh(self.moments.covariance / np.outer(self.spread, self.spread))
        variances, axes = variances[::-1], axes[:, ::-1]
        enough = int(np.searchsorted(np.cumsum(variances), 0.95 * variances.sum())) + 1
        count = min(self.components or enough, len(variances) - 1, int(self.moments.weight) // 2)
        self.noise = max(float(variances[count:].mean()), LEAST_NOISE)
        self.axes, self.variances = (
            axes[:, :count].copy(),
            np.maximum(variances[:count], self.noise),
        )
        return True

    def settings_changed(self) -> None:
        self.settle()

    def relearn(self, rows: np.ndarray, truths: list[Any], weights: np.ndarray) -> None:
        self.moments.add(rows, weights)

    def reexpress(self, gain: np.ndarray, offset: np.ndarray) -> None:
        self.moments.reexpress(gain, offset)
        self.settle()

    @property
    def merges_exactly(self) -> bool:
        return True

    def merge(self, other: Any) -> None:
        self.moments.merge(other.moments)
        self.settle()


@migration(Ppca, to=1)
def _from_format_2(state: Record) -> None:
    block, moments = state.pop('block'), build(state['moments'], Moments)
    moments.add(block['rows'][: len(block['truths'])])
    state.update(moments=moments, unfitted=len(block['truths']))
