"""Multi-class logistic regression."""

from typing import Any

from robot_learning.models.affine import AffineModel
from robot_learning.models.base import Classifier
from robot_learning.models.gradient import BATCH_SOLVERS, SOLVER_HELP
from robot_learning.numerics.losses import softmax
from robot_learning.settings import Choice


class Logistic(AffineModel, Classifier):
    """Softmax regression. Rehearsal keeps the classes that the robot met earlier.

    >>> import numpy as np
    >>> model = Logistic(['roughness'])
    >>> for value, surface in [(-1.0, 'tile')] * 50 + [(1.0, 'gravel')] * 50:
    ...     model.learn(np.array([value]), surface)
    >>> model.predict(np.array([-1.0])).label
    'tile'
    """

    solver = Choice('sgd', SOLVER_HELP, options=('sgd', 'rls', *BATCH_SOLVERS))

    def slopes(self, scores: list[float], truth: Any) -> list[float]:
        # The slope of the cross-entropy in the scores is p - onehot(y).
        slopes = softmax(scores)
        slopes[self.classes.index(truth)] -= 1.0
        return slopes
