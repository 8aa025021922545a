"""Probabilities and deviations, fitted to how a model did on rows that it had not seen."""

import numpy as np

from robot_learning.numerics.softmax import MOST_PLAIN_SCORES
from robot_learning.saving.state import Saved, fields

# Only so many of a row's likeliest classes bear on its confidence.
RIVALS = 16
LEAST_SHARPNESS, MOST_DOUBT = 1e-7, 0.9
# Two deviations miss this share of normal errors.
MISSED_SHARE, LEAST_MISSED_SHARE = 0.0455, 0.01


class Tempering(Saved):
    """Turns log likelihoods into probabilities, in the same order.

    p ∝ (1 + sharpness * gap)^-3, for the gap to the best class, and then the share `doubt` is
    spread over all classes. A real class has heavier tails than a Gaussian, so under a softmax of
    any temperature the strangest rows would be the surest.

    >>> tempering = Tempering(sharpness=0.1, doubt=0.1)
    >>> [round(share, 6) for share in tempering.of_row([0.0, -10.0], 0.0)]
    [0.85, 0.15]
    >>> [round(score) for score in tempering.undo([0.85, 0.15])]
    [0, -10]
    """

    saved = fields('sharpness', 'doubt')

    def __init__(self, *, sharpness: float, doubt: float) -> None:
        self.sharpness, self.doubt = sharpness, doubt

    def of_rows(self, scores: np.ndarray) -> np.ndarray:
        """The classes are on the last axis."""
        roots = 1 / (1 + self.sharpness * (scores.max(axis=-1, keepdims=True) - scores))
        weights = roots * roots * roots
        # Unlike `sum`, this adds in the order of a plain loop.
        total = weights.cumsum(axis=-1)[..., -1:]
        return weights * ((1 - self.doubt) / total) + self.doubt / scores.shape[-1]

    def of_row(self, scores: list[float], top: float) -> list[float]:
        """The same for one row, of which `top` is the greatest, with the same rounding."""
        if len(scores) > MOST_PLAIN_SCORES:
            return self.of_rows(np.array(scores)).tolist()
        sharpness, total, weights = self.sharpness, 0.0, []
        for score in scores:
            root = 1 / (1 + sharpness * (top - score))
            weights.append(weight := root * root * root)
            total += weight
        gain, floor = (1 - self.doubt) / total, self.doubt / len(scores)
        return [weight * gain + floor for weight in weights]

    def undo(self, probabilities: list[float]) -> list[float]:
        """Return the log likelihoods, with 0 for the best class."""
        floor = self.doubt / len(probabilities)
        weights = [max(each - floor, 1e-300) for each in probabilities]
        top = max(weights)
        return [(1 - (top / weight) ** (1 / 3)) / self.sharpness for weight in weights]


def class_evidence(scores: np.ndarray, truths: np.ndarray) -> np.ndarray:
    """Return for each row whether its best class was right, then the gaps to its rivals."""
    ranked = np.sort(scores, axis=1)[:, : -RIVALS - 2 : -1]
    evidence = np.full((len(scores), 1 + RIVALS), np.inf)
    evidence[:, : ranked.shape[1]] = ranked[:, :1] - ranked
    evidence[:, 0] = scores.argmax(axis=1) == truths
    return evidence


def fit_tempering(evidence: np.ndarray) -> Tempering:
    """Return the one whose confidence has the least squared error against being right."""
    # Laplace's rule: a few rows without a mistake do not show that there will be none.
    right = (evidence[:, 0] * len(evidence) + 1) / (len(evidence) + 2)
    gaps = evidence.T[1:][np.isfinite(evidence[:, 1:]).any(axis=0)]

    def fit(sharpness: float) -> tuple[float, float, float]:
        roots = 1 / (1 + sharpness * gaps)
        sure = 1 / (1 + (roots * roots * roots).sum(axis=0))
        # The confidence is sure - doubt * lead, so the doubt is a matter of least squares.
        lead, misses = sure - 1 / (1 + len(gaps)), sure - right
        doubt = min(max(float(lead @ misses / (lead @ lead + 1e-12)), 0.0), MOST_DOUBT)
        return float(np.square(misses - doubt * lead).sum()), sharpness, doubt

    _, rough, _ = min(map(fit, np.geomspace(1, LEAST_SHARPNESS, 15).tolist()))
    _, sharpness, doubt = min(map(fit, np.geomspace(rough / 2, rough * 2, 11).tolist()))
    return Tempering(sharpness=sharpness, doubt=doubt)


def fit_leverage_gain(errors: np.ndarray, leverages: np.ndarray) -> float:
    """Return the least g for which two deviations of sqrt(1 + g * leverage) cover the errors.

    The errors are in order of time, and in units of the noise on the rows that were fitted.
    """
    count, power = len(errors), float(errors @ errors)
    likeness = max(float(errors[1:] @ errors[:-1]) / power, 0.0) if power else 0.0
    independent = count * (1 - likeness) / (1 + likeness)
    # Errors that come in long runs are few, and show the share that is missed only roughly.
    margin = 2 * np.sqrt(MISSED_SHARE / max(independent, 1.0))
    missed = max(MISSED_SHARE - margin, LEAST_MISSED_SHARE)
    return max(float(np.quantile((errors * errors / 4 - 1) / leverages, 1 - missed)), 1.0)
