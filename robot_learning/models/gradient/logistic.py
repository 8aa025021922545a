"""Multi-class logistic regression."""

import numpy as np

from robot_learning.models.base import Classifier, Prediction, from_scores
from robot_learning.models.gradient.affine import AffineModel
from robot_learning.models.gradient.model import BATCH_SOLVERS, SOLVER_HELP
from robot_learning.settings import Choice


class Logistic(AffineModel, Classifier):
    """Softmax regression. Rehearsal keeps the classes that the robot met earlier.

    >>> model = Logistic(['roughness'])
    >>> for value, surface in [(-1.0, 'tile')] * 50 + [(1.0, 'gravel')] * 50:
    ...     model.learn(np.array([value]), surface)
    >>> model.predict(np.array([-1.0])).label
    'tile'
    """

    solver = Choice('sgd', SOLVER_HELP, options=('sgd', 'rls', *BATCH_SOLVERS))

    def predict(self, x: np.ndarray) -> Prediction | None:
        if not self.classes:
            return None
        return from_scores(self.classes, (x.dot(self._columns) + self._biases).tolist())

    def batch_solver(self) -> str:
        # No recursion solves for classes. The setting is named as for `linear`, whose normal
        # equation is one step of Newton's method.
        return 'newton_cg' if self.solver == 'rls' else self.solver

    def bends(self, slopes: np.ndarray) -> np.ndarray:
        # The slopes are p - onehot(y), so the lowest is minus the probability that is misplaced.
        return np.minimum(-2 * slopes.min(axis=1, keepdims=True), 0.5)
