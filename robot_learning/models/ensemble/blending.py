"""How experts' answers are combined, with weights fitted to their answers on held-out rows."""

import numpy as np

from robot_learning.numerics.adam import Adam
from robot_learning.numerics.jobs import Sliced
from robot_learning.saving.state import Saved, fields

CLASS_ROUNDS, NUMBER_ROUNDS = 12, 60
# Weights of all experts sum to about this where the held-out rows say nothing.
USUAL_SHARPNESS = 1.6
PRECISION_POWER = 1.7
CLASS_PULL, FAVOUR_PULL = 0.004, 0.03
# A little over the 95.4% of a normal error, since use strays further than the checks do.
COVERED_SHARE = 0.965


def normalised_exp(scores: np.ndarray, axis: int = -1) -> np.ndarray:
    shares = np.exp(scores - scores.max(axis=axis, keepdims=True))
    return shares / shares.sum(axis=axis, keepdims=True)


def usual_class_weights(experts: int) -> np.ndarray:
    return np.full(experts, USUAL_SHARPNESS / max(experts, 2))


def slice_cost(answers: np.ndarray) -> float:
    return 0.2 + answers.size * 6e-5


def fit_class_weights(
    scores: np.ndarray, truths: np.ndarray, shares: np.ndarray
) -> Sliced[np.ndarray]:
    """Weigh (experts, rows, classes) scores for a softmax of their sum.

    Newton's method on the log loss. The weights are 0 or more and free in size, so they calibrate.
    """
    usual, pull = usual_class_weights(len(scores)), CLASS_PULL + 2 * float(shares @ shares)
    weights = usual.copy()
    for _ in range(CLASS_ROUNDS):
        answers = normalised_exp(np.tensordot(weights, scores, 1))
        flat = (scores - (scores * answers).sum(axis=2, keepdims=True)).reshape(len(scores), -1)
        gradient = pull * (weights - usual) - flat @ (truths * shares[:, None]).ravel()
        hessian = (flat * (answers * shares[:, None]).ravel()) @ flat.T + pull * np.eye(len(flat))
        free = (weights > 0) | (gradient < 0)
        step = np.linalg.solve(hessian[np.ix_(free, free)], gradient[free])
        longest = np.abs(step).max(initial=0.0)
        weights[free] = np.maximum(weights[free] - step / max(longest / 0.3, 1.0), 0.0)
        yield slice_cost(scores)
        if longest < 1e-3:
            break
    return weights


class NumberBlend(Saved):
    """A mean in which each expert counts by its precision for this row, times a fitted favour.

    `means` and `variances` have shape (experts, rows, targets) throughout.
    """

    saved = fields('favours', 'variance_gains', 'deviation_gains')

    def __init__(self, experts: int, targets: int) -> None:
        self.favours = np.zeros((experts, 1, targets))
        self.variance_gains = np.ones((experts, 1, targets))
        self.deviation_gains = np.ones(targets)

    def weights(self, variances: np.ndarray) -> np.ndarray:
        logs = self.favours - PRECISION_POWER * np.log(variances * self.variance_gains)
        return normalised_exp(logs, axis=0)

    def answer(self, means: np.ndarray, variances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return values and deviations. The experts' disagreement widens the deviations."""
        weights = self.weights(variances)
        values = (weights * means).sum(axis=0)
        # An expert that is outvoted may yet be right, so its dissent counts for more than its vote.
        voices = weights**0.3
        dissent = (voices * np.square(means - values)).sum(axis=0) / voices.sum(axis=0)
        doubt = (weights * variances * self.variance_gains).sum(axis=0)
        return values, self.deviation_gains * np.sqrt(doubt + dissent)

    def fit(
        self, means: np.ndarray, variances: np.ndarray, truths: np.ndarray, shares: np.ndarray
    ) -> Sliced[None]:
        """Descend on the squared error."""
        errors = shares @ np.square(means - truths) + 1e-12
        self.variance_gains = (errors / (shares @ variances))[:, None]
        adam = Adam(self.favours.size)
        for steps in range(NUMBER_ROUNDS):
            weights = self.weights(variances)
            values = (weights * means).sum(axis=0)
            errors = values - truths
            # The gradient of log(mean squared error) + pull * favour^2 / 2
            gradient = 2 * shares @ (errors * weights * (means - values))
            gradient /= shares @ np.square(errors) + 1e-12
            gradient += (FAVOUR_PULL + 2 * float(shares @ shares)) * self.favours[:, 0]
            rate = 0.2 * (1 - steps / NUMBER_ROUNDS)
            self.favours -= rate * adam.direction(gradient.ravel()).reshape(self.favours.shape)
            yield slice_cost(means)

    def keep(self, experts: np.ndarray) -> None:
        self.favours, self.variance_gains = self.favours[experts], self.variance_gains[experts]

    def calibrate(self, misses: np.ndarray, shares: np.ndarray) -> None:
        """Given errors in deviations, scale those so that two cover as of a normal error."""
        order = np.argsort(misses, axis=0)
        edges = (np.cumsum(shares[order], axis=0) >= COVERED_SHARE).argmax(axis=0)
        reach = np.take_along_axis(misses, order, axis=0)[edges, np.arange(len(edges))]
        self.deviation_gains = np.maximum(reach / 2, 0.5) * (1 + 2 * float(shares @ shares))
