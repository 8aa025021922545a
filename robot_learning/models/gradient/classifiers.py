"""The linear classifiers: softmax regression and a support vector machine."""

import numpy as np

from robot_learning.models.base import Classifier
from robot_learning.models.gradient import losses
from robot_learning.models.gradient.affine import AffineModel
from robot_learning.models.gradient.model import BATCH_SOLVERS, SOLVER_HELP
from robot_learning.numerics.gaussians import normalise
from robot_learning.saving.state import fields
from robot_learning.settings import Choice

CALIBRATION_ROWS = 16
WIDE = 256


class Logistic(AffineModel, Classifier):
    """Softmax regression. Rehearsal keeps the classes that the robot met earlier.

    >>> model = Logistic(['roughness'])
    >>> for value, surface in [(-1.0, 'tile')] * 50 + [(1.0, 'gravel')] * 50:
    ...     model.learn(np.array([value]), surface)
    >>> model.predict(np.array([-1.0])).label
    'tile'
    """

    solver = Choice('sgd', SOLVER_HELP, options=('sgd', 'rls', *BATCH_SOLVERS))

    @property
    def refits_in_batches(self) -> bool:
        """Descent alone needs many samples for each of many correlated inputs, as a picture's."""
        is_young = len(self.inputs) >= WIDE and self.samples.arrivals <= self.memory
        return self.solver != 'sgd' or self.job is not None or (is_young and self.rehearsal > 0)

    def batch_solver(self) -> str:
        # No recursion solves for classes. The setting is named as for `linear`, whose normal
        # equation is one step of Newton's method.
        return {'rls': 'newton_cg', 'sgd': 'lbfgs'}.get(self.solver, self.solver)

    def bends(self, slopes: np.ndarray) -> np.ndarray:
        # The slopes are p - onehot(y), so the lowest is minus the probability that is misplaced.
        return np.minimum(-2 * slopes.min(axis=1, keepdims=True), 0.5)


class Svm(AffineModel, Classifier):
    """Hinge loss, with probabilities from a softmax whose sharpness is fitted as it goes."""

    solver = Choice('sgd', 'The hinge has corners, so only `sgd` fits it.', options=('sgd',))
    class_loss = staticmethod(losses.hinge)
    longest_step = 1.0
    saved_fit = fields('sharpness')
    saved = fields('curvature')

    def setup(self) -> None:
        super().setup()
        self.sharpness = 1.0
        self.curvature = 1.0

    def scores(self, x: np.ndarray) -> np.ndarray:
        return self.sharpness * super().scores(x)

    def bends(self, slopes: np.ndarray) -> np.ndarray:
        # The hinge has a corner, not a bend. This lets a row ease off as its margin is made good.
        return 0.5 * slopes.max(axis=1, keepdims=True)

    def descend(self, rows: np.ndarray, truths: np.ndarray, shares: np.ndarray | float) -> None:
        scores = self.network.forward(rows, self.network.arrays)[0]
        for start in range(0, len(rows), CALIBRATION_ROWS):
            part = slice(start, start + CALIBRATION_ROWS)
            self._calibrate(scores[part], truths[part])
        super().descend(rows, truths, shares)

    def _calibrate(self, scores: np.ndarray, truths: np.ndarray) -> None:
        """Platt scaling: an online Newton step on the cross-entropy, in the sharpness."""
        shares, _ = normalise(self.sharpness * scores)
        expected = np.einsum('nk,nk->n', shares, scores)
        slope = float((expected - scores[np.arange(len(scores)), truths]).mean())
        bend = float((shares * (scores - expected[:, None]) ** 2).sum()) / len(scores)
        self.curvature = 0.998 * self.curvature + bend + 0.01
        change = min(max(slope / self.curvature, -0.1), 0.1)
        self.sharpness = min(max(self.sharpness - change, 0.05), 20.0)
