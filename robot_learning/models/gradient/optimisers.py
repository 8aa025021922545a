"""Optimisers for a batch of rows, which can be paused between samples."""

import warnings
from collections.abc import Callable
from contextlib import suppress
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from robot_learning.numerics.jobs import Sliced

Cost = Callable[[np.ndarray], tuple[float, np.ndarray]]

SCIPY_METHODS = {'cg': 'CG', 'bfgs': 'BFGS', 'lbfgs': 'L-BFGS-B', 'newton_cg': 'Newton-CG'}
# BFGS multiplies square matrices of this order at every step. Beyond it, L-BFGS stands in.
MOST_BFGS_WEIGHTS = 128
ROUND_EVALUATIONS = 40


class Outcome(NamedTuple):
    weights: np.ndarray
    # Whether the weights, or the cost, changed too little to go on.
    converged: bool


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


def run_round(
    cost: Cost, start: np.ndarray, solver: str, tolerance: float, evaluations: int
) -> Sliced[Outcome]:
    """Run an optimiser for a bounded time, with at most `evaluations` of the cost in a slice.

    scipy's optimisers cannot be suspended, and a thread could not repeat its timing. So each slice
    starts the optimiser again, answers what it asked before from a record, and then stops it.
    """
    record: list[tuple[float, np.ndarray, np.ndarray]] = []
    asked = allowed = 0

    def recorded(weights: np.ndarray) -> tuple[float, np.ndarray]:
        nonlocal asked
        if asked == allowed:
            raise _Pause
        if asked == len(record):
            value, gradient = cost(weights)
            if not np.isfinite(value + gradient.sum()):
                value, gradient = 1e300, np.zeros_like(weights)
            record.append((value, gradient, weights.copy()))
        value, gradient, _ = record[asked]
        asked += 1
        return value, gradient.copy()

    while True:
        asked, allowed = 0, min(len(record) + evaluations, ROUND_EVALUATIONS)
        with suppress(_Pause):
            _minimise(recorded, start, solver, tolerance)
            break
        if len(record) == ROUND_EVALUATIONS:
            break
        yield None
    first, (least, _, best) = record[0][0], min(record, key=itemgetter(0))
    converged = first - least <= tolerance * abs(first) or np.abs(best - start).max() <= tolerance
    return Outcome(best, bool(converged))


def _minimise(cost: Cost, start: np.ndarray, solver: str, tolerance: float) -> None:
    # A failed line search only ends the round, which is nothing to warn a user about.
    with warnings.catch_warnings():
        warnings.simplefilter('ignore')
        if solver == 'batch':
            batch_gradient_descent(cost, start, tolerance)
            return
        from scipy.optimize import minimize

        too_wide = solver == 'bfgs' and len(start) > MOST_BFGS_WEIGHTS
        method = SCIPY_METHODS['lbfgs' if too_wide else solver]
        minimize(cost, start.copy(), jac=True, method=method, tol=tolerance**2)
