"""A stretch in which the stream stays within its noise."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from robot_learning.pipeline.queue import Labels
from robot_learning.saving.state import GAPS, Saved, fields

# A column's jitter is its mean step from one sample to the next. That of white noise is this share
# of its spread. A column's fill is its jitter over that: 1 if its noise is all that it ever shows.
WHITE_JITTER, LEAST_FILL = 0.34, 0.02
# A rest begins below the first of these geometric means of the inputs' fills, and ends above the
# second.
RESTING_FILL, RESTLESS_FILL = 0.15, 0.25
# One that may be a steady drive is owed a sample at this fill, and more by its fourth power.
OWED_FILL, OWED_LABELLED_FILL = 0.04, 0.013
# A column with this fill is noisy. That may be what is being taught: a labelled rest with n such
# inputs is owed this many times n squared samples.
NOISY_FILL, OWED_FOR_NOISE = 0.5, 12
# In spreads: how far a resting input may creep during a check, and how far most may jump.
CREEP, JUMP = 0.001, 0.15
# A rest reaches this many jitters from its centre, and this many spreads further for slow noise.
REACH, SLACK = 6.0, 0.01
# The mean of a check's targets may be off by this many jitters, and the slack.
MEAN_REACH = 2.0


def jitter_of(values: np.ndarray) -> np.ndarray:
    return np.fmax(np.abs(values[1:] - values[:-1]), 0.0).sum(axis=0) / (len(values) - 1)


def known_mean(values: np.ndarray) -> np.ndarray:
    """Return each column's mean, which is NaN only if all of its values are."""
    known = values == values
    counts = known.sum(axis=0)
    return np.where(known, values, 0.0).sum(axis=0) / np.where(counts, counts, np.nan)


def may_rest(first: np.ndarray, last: np.ndarray, limits: np.ndarray, most: float) -> bool:
    """A quick first test of a check's raw rows, by their ends."""
    return int(np.count_nonzero(np.abs(last - first) > limits)) <= most


def quick_limits(spread: np.ndarray) -> tuple[np.ndarray, float]:
    """Return the `limits` and `most` of `may_rest`, given the spreads of the inputs."""
    return np.where(spread, JUMP * spread, np.inf), 0.4 * np.count_nonzero(spread)


def fills_of(jitter: np.ndarray, spread: np.ndarray) -> np.ndarray:
    """Return those of the columns that ever vary."""
    varies = spread > 0
    return (jitter[varies] / (WHITE_JITTER * spread[varies])).clip(LEAST_FILL, 1.0)


def mean_fill(fills: np.ndarray) -> float:
    return math.exp(np.log(fills).sum() / len(fills)) if len(fills) else 1.0


class Rest(Saved):
    """Where the stream is resting. Its arrays have the raw inputs, and then the targets."""

    saved = fields(
        *('labels', 'inputs', 'spread', 'jitter', 'checks', 'owed', 'followed', 'following'),
        'left_at',
        centre=GAPS,
    )

    def __init__(self, values: np.ndarray, inputs: int, labels: Labels, spread: np.ndarray) -> None:
        self.labels, self.inputs, self.spread = labels, inputs, spread
        self.centre, self.jitter, self.checks = known_mean(values), jitter_of(values), 1
        # Its checks when the stream last left it.
        self.left_at = 0
        # How many more samples are to be learned, though they stay within it.
        self.owed = 0
        # Whether the models are catching up with a change of the targets, and for how many checks.
        self.following, self.followed = False, 0
        self.reset_caches()

    @classmethod
    def shown_by(
        cls,
        raws: np.ndarray,
        targets: Sequence[Any],
        labels: Labels,
        spread: np.ndarray,
        *,
        timed: bool,
    ) -> 'Rest | None':
        """Return the rest that some consecutive samples show, if no input is going anywhere."""
        inputs = raws.shape[1]
        own, jitter = spread[:inputs], jitter_of(raws)
        # Noise turns back on itself, so that it ends up far short of the way that it went.
        if (np.abs(raws[-1] - raws[0]) > CREEP * own + (0.75 * (len(raws) - 1)) * jitter).any():
            return None
        fills = fills_of(jitter, own)
        if (fill := mean_fill(fills)) >= RESTING_FILL:
            return None
        values = np.hstack((raws, np.array(targets)))
        rest = cls(values, inputs, labels, np.pad(spread, (0, values.shape[1] - len(spread))))
        noisy = int(np.count_nonzero(fills > NOISY_FILL))
        lively = fills_of(rest.jitter[inputs:], rest.spread[inputs:]) > NOISY_FILL / 2
        if noisy and 2 * lively.sum() > len(lively):
            # What looks like noise in those inputs may well drive the targets.
            return None
        repeats = not timed and np.median(jitter[own > 0]) == 0
        if repeats and any(labels) and fills.max() > RESTING_FILL:
            # A sorted table: most columns describe a group of rows, and the others tell its class.
            return None
        if not rest._stands(fills):
            rest.owed = int((fill / (OWED_LABELLED_FILL if any(labels) else OWED_FILL)) ** 4)
        rest.owed += any(labels) * OWED_FOR_NOISE * noisy**2
        return rest

    def _stands(self, fills: np.ndarray) -> bool:
        """Whether most of its stillest inputs are zero. A steady drive holds them at a speed."""
        near = MEAN_REACH * self.jitter + SLACK * self.spread
        zero = (np.abs(self.centre) <= near)[: self.inputs][self.spread[: self.inputs] > 0]
        return bool(zero[fills <= 2 * fills.min()].mean() > 0.5)

    def reset_caches(self) -> None:
        self._fill = mean_fill(fills_of(self.jitter[: self.inputs], self.spread[: self.inputs]))
        reach = REACH * self.jitter
        # The stiller inputs will tell of a move. The others' noise may be far wider than its steps.
        loose = self.jitter > 3 * self._fill * WHITE_JITTER * self.spread
        loose[self.inputs :] = False
        reach[loose] *= 3
        reach += SLACK * self.spread + 1e-12 * np.abs(self.centre)
        # A value where there has been none is news.
        unseen = np.isnan(self.centre)
        self._low = np.where(unseen, np.inf, self.centre - reach)
        self._high = np.where(unseen, np.inf, self.centre + reach)

    @property
    def restless(self) -> bool:
        """Whether its noise has proved too large for a rest."""
        return self._fill > RESTLESS_FILL

    def beyond(self, values: np.ndarray) -> np.ndarray:
        """Return which values, of one sample or many, lie outside it. Missing ones do not."""
        return (values < self._low) | (values > self._high)

    def refine(self, values: np.ndarray) -> None:
        """Measure the noise again, on the samples of a check."""
        self.checks += 1
        # A step or a push is no noise, and must not widen it.
        jitter = np.minimum(jitter_of(values), 3 * self.jitter + SLACK * self.spread)
        self.jitter += (jitter - self.jitter) / self.checks
        if (unseen := np.isnan(self.centre)).any():
            self.centre[unseen] = known_mean(values)[unseen]
            self.jitter[unseen] = SLACK * self.spread[unseen]
        self.reset_caches()

    @property
    def tolerance(self) -> np.ndarray:
        """For each target, how far the mean of a check's samples may be off by noise."""
        return (MEAN_REACH * self.jitter + SLACK * self.spread)[self.inputs :]

    def shifted(self, targets: np.ndarray) -> np.ndarray:
        """Return which of a check's mean targets are no longer where they were."""
        return np.abs(targets - self.centre[self.inputs :]) > 2 * self.tolerance

    def settle(self, targets: np.ndarray, which: np.ndarray) -> None:
        """Some targets now rest at these means."""
        self.centre[self.inputs :][which] = targets[which]
        self.reset_caches()
