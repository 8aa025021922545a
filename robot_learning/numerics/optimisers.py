"""Optimisers: batch ones that can be paused between samples, and Adam."""

import warnings
from collections.abc import Callable
from contextlib import suppress

import numpy as np

from robot_learning.saving.state import Saved

Cost = Callable[[np.ndarray], tuple[float, np.ndarray]]

SCIPY_METHODS = {'cg': 'CG', 'bfgs': 'BFGS', 'lbfgs': 'L-BFGS-B', 'rls': 'Newton-CG'}
# BFGS multiplies square matrices of this order at every step. Beyond it, L-BFGS stands in.
MOST_BFGS_WEIGHTS = 128
ROUND_EVALUATIONS = 40


class _Pause(Exception):
    """Unwinds an optimiser that has had its share of evaluations."""


def batch_gradient_descent(cost: Cost, weights: np.ndarray, tolerance: float) -> None:
    """Step down the gradient: the step grows while the cost falls, and halves when it does not."""
    value, gradient = cost(weights)
    step = 1.0
    while np.abs(step * gradient).max() > tolerance * 1e-3:
        trial = weights - step * gradient
        trial_value, trial_gradient = cost(trial)
        # Armijo's condition
        if trial_value <= value - 0.25 * step * (gradient @ gradient):
            weights, value, gradient, step = trial, trial_value, trial_gradient, step * 1.5
        else:
            step *= 0.5


class Round(Saved):
    """A bounded run of a batch optimiser on a fixed cost, spread over many calls.

    scipy's optimisers cannot be suspended, and a thread could neither be saved nor repeat its
    timing. So each call starts the optimiser again, answers what it asked before from a record,
    and stops it after a few new evaluations.
    """

    saved = ('method', 'start', 'tolerance', 'best', 'values', 'gradients')

    def __init__(self, method: str, start: np.ndarray, tolerance: float) -> None:
        too_wide = method == 'bfgs' and len(start) > MOST_BFGS_WEIGHTS
        self.method = 'lbfgs' if too_wide else method
        self.start, self.tolerance = start.copy(), tolerance
        self.best = start.copy()
        self.values: list[float] = []
        self.gradients = np.zeros((ROUND_EVALUATIONS, len(start)))

    @property
    def converged(self) -> bool:
        """Whether the round changed the weights, or the cost, too little to go on."""
        small_gain = self.values[0] - min(self.values) <= self.tolerance * abs(self.values[0])
        return bool(small_gain or np.abs(self.best - self.start).max() <= self.tolerance)

    def advance(self, cost: Cost, evaluations: int) -> bool:
        """Evaluate the cost at most `evaluations` times. Return True when the round is over."""
        allowed = min(len(self.values) + evaluations, ROUND_EVALUATIONS)
        asked = 0

        def recorded(weights: np.ndarray) -> tuple[float, np.ndarray]:
            nonlocal asked
            if asked == allowed:
                raise _Pause
            if asked == len(self.values):
                value, gradient = cost(weights)
                if not np.isfinite(value + gradient.sum()):
                    value, gradient = 1e300, np.zeros_like(weights)
                if value < min(self.values, default=np.inf):
                    self.best = weights.copy()
                self.values.append(value)
                self.gradients[asked] = gradient
            asked += 1
            return self.values[asked - 1], self.gradients[asked - 1].copy()

        # A failed line search only ends the round, which is nothing to warn a user about.
        with suppress(_Pause), warnings.catch_warnings():
            warnings.simplefilter('ignore')
            if self.method == 'batch':
                batch_gradient_descent(recorded, self.start, self.tolerance)
            else:
                from scipy.optimize import minimize

                method = SCIPY_METHODS[self.method]
                minimize(
                    recorded, self.start.copy(), jac=True, method=method, tol=self.tolerance**2
                )
            return True
        return len(self.values) == ROUND_EVALUATIONS


class Adam(Saved):
    """Steps of about equal size in every weight, whatever the size of its gradient."""

    saved = ('momentum', 'power', 'steps')

    def __init__(self, size: int) -> None:
        self.momentum, self.power = np.zeros(size), np.zeros(size)
        self.steps = 0

    def direction(self, gradient: np.ndarray) -> np.ndarray:
        self.steps += 1
        self.momentum += 0.1 * (gradient - self.momentum)
        self.power += 0.005 * (gradient * gradient - self.power)
        unbias = (1 - 0.995**self.steps) ** 0.5 / (1 - 0.9**self.steps)
        return unbias * self.momentum / (np.sqrt(self.power) + 1e-8)
