"""The ridge regression that a regressor leans on beyond what was taught."""

import numpy as np

from robot_learning.models.ensemble.standard import LINEAR_DEVIATIONS, drawn_in
from robot_learning.models.ensemble.terms import Terms
from robot_learning.numerics.dynamics import USUAL_PENALTY
from robot_learning.numerics.jobs import Sliced
from robot_learning.numerics.products import by_row
from robot_learning.saving.state import Saved, fields

# For each sample.
PENALTIES = np.geomspace(3e-7, 3, 8)
# Few poses leave some of an arm's slopes open, which held-out poses of the same motion hide.
LEAST_JOINT_PENALTY = 2e-4
# The fits are averaged, each weighted by its held-out error to minus this power. For an arm the
# error rests on a few poses.
CHOOSINESS, JOINT_CHOOSINESS = 8.0, 3.0
# A fit to all the terms has to be this much better than one to a joint's own, to count alike.
HANDICAP = 3.0
# What a term that a first fit hardly used keeps of its prior variance.
LEAST_PRIOR = 0.01
FURTHEST_REACH = 100.0
MOST_TREND_COLUMNS = 160


class Trend(Saved):
    """Linear in the terms. Behind an arm, that is a physical model of each joint."""

    saved = fields('slopes', 'offsets', 'reach', terms=Terms)

    def __init__(self, terms: Terms, slopes: np.ndarray, reach: float) -> None:
        """The last row of the slopes is the offsets. Terms past `reach` are drawn in."""
        self.terms, self.slopes, self.offsets = terms, slopes[:-1].copy(), slopes[-1].copy()
        self.reach = reach

    def values(self, design: np.ndarray) -> np.ndarray:
        """`design` is the `terms` of the rows. Those past the reach are changed in place."""
        return by_row(drawn_in(design, self.reach), self.slopes) + self.offsets


def fit_trend(
    terms: Terms, design: np.ndarray, truths: np.ndarray, weights: np.ndarray, folds: np.ndarray
) -> Sliced[tuple[Trend, np.ndarray]]:
    """Return it, and its squared errors on the folds that are left out, if there are several.

    `design` is the `terms` of the rows.
    """
    shares, width = weights / weights.sum(), design.shape[1] + 1
    mean = shares @ truths
    joined = np.column_stack((design @ terms.to_products, np.ones(len(design)), truths - mean))
    joined *= np.sqrt(shares)[:, None]
    # Each fold's products of terms and truths are all that a fit or its error needs.
    grams = np.zeros((folds.max() + 1, joined.shape[1], joined.shape[1]))
    for fold, gram in enumerate(grams):
        part = joined[folds == fold] if len(grams) > 1 else joined
        gram += part.T @ part
        yield 0.3 + part.size * (width + 100) * 1e-7

    everything, targets = np.ones(width - 1), np.arange(truths.shape[1])
    jointed = [target for target in targets.tolist() if terms.own(target).any()]
    choices = [(terms.own(target), np.array([target]), 1.0) for target in jointed]
    if len(grams) > 1:
        choices.append((everything, targets, HANDICAP))
    elif len(jointed) < len(targets):
        choices.append((everything, np.setdiff1d(targets, jointed), 1.0))
    # With nothing held out, the penalty is that of a prior which is worth one sample.
    penalties = PENALTIES[PENALTIES >= LEAST_JOINT_PENALTY] if jointed else PENALTIES
    power = JOINT_CHOOSINESS if jointed else CHOOSINESS
    if len(grams) == 1:
        penalties = np.array([USUAL_PENALTY / 10 + shares @ shares])
    spreads = grams.sum(axis=0).diagonal()[width:] + 1e-300
    slopes, votes = np.zeros((len(grams) + 1, width, len(targets))), np.zeros(len(targets))
    for sizes, own, handicap in choices:
        # The constant is all but free.
        sizes = np.append(sizes, 1e5)
        columns = np.flatnonzero(sizes)
        both = np.append(columns, width + own)
        sparse = len(grams) > 1 and handicap == 1
        fits, errors = _ridges(grams[:, both][:, :, both], penalties, sizes[columns], sparse=sparse)
        heeded = (handicap * (errors / spreads[own]).clip(1e-12, 1e12)) ** -power
        slopes[:, columns[:, None], own] += np.einsum('fpct,pt->fct', fits, heeded)
        votes[own] += heeded.sum(axis=0)
        yield 0.4 + fits.shape[0] * len(penalties) * len(columns) ** 2 * 4e-5
    slopes /= votes

    errors = _errors(grams, slopes[:-1, None])[0] if len(grams) > 1 else spreads
    slopes[-1, -1] += mean
    slopes[-1, :-1] = terms.to_products @ slopes[-1, :-1]
    # The less it explains, the more of its slopes are chance, and the sooner they are cut short.
    left = float((errors / spreads).max())
    reach = min(LINEAR_DEVIATIONS / min(left + 1e-12, 1.0) ** 0.5, FURTHEST_REACH)
    return Trend(terms, slopes[-1], reach), errors


def _ridges(
    grams: np.ndarray, penalties: np.ndarray, sizes: np.ndarray, *, sparse: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Fit without each fold, if there are several, and then with all, for each of the penalties.

    `sizes` are those that the slopes are likely to have. `sparse` is for a single target.
    Return (fits, penalties, width, targets) slopes, and (penalties, targets) held-out errors.
    """
    whole, width = grams.sum(axis=0), len(sizes)
    taught = np.array([*(whole - grams), whole] if len(grams) > 1 else [whole])[:, None]
    scatter, moments = taught[..., :width, :width], taught[..., :width, width:]
    ridges = penalties[:, None, None] * np.diag(sizes**-2.0)
    slopes = np.linalg.solve(scatter + ridges, moments)
    if sparse:
        # On one path many terms move together. A ridge shares a slope among them all, which fails
        # on any other path. In truth few act, so fit again with a prior that favours the strong.
        priors = np.square(slopes / sizes[:, None])
        priors /= np.sqrt(np.square(priors).mean(axis=2, keepdims=True)) + 1e-100
        slopes = np.linalg.solve(scatter + ridges / (priors + LEAST_PRIOR), moments)
    return slopes, _errors(grams, slopes[: len(grams)])


def _errors(grams: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    # |Xb - y|^2 = b'(X'X b - 2 X'y) + y'y
    width, held = slopes.shape[2], grams[:, None]
    excess = held[..., :width, :width] @ slopes - 2 * held[..., :width, width:]
    return np.fmax((slopes * excess).sum(axis=(0, 2)) + grams.sum(axis=0).diagonal()[width:], 0)
