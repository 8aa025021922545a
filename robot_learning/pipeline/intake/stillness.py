"""Tell whether a few consecutive samples stay within their noise, and where."""

import math

import numpy as np

from robot_learning.saving.state import GAPS, Saved, fields

# A rest is shown by this many samples.
CHECKED = 16
# A column's jitter is its mean step from one sample to the next. That of white noise is this share
# of its spread. A column's fill is its jitter over that: 1 if its noise is all that it ever shows.
WHITE_JITTER, LEAST_FILL = 0.34, 0.02
# At rest the geometric mean of the inputs' fills is below this.
RESTING_FILL = 0.15
# One that may be a steady drive is owed a sample at this fill, and more by its fourth power.
OWED_FILL, OWED_LABELLED_FILL = 0.04, 0.013
# A column with this fill is noisy. That may be what is being taught: a labelled rest with n such
# inputs is owed this many times n squared samples.
NOISY_FILL, OWED_FOR_NOISE = 0.5, 12
# Noise turns back on itself, so it ends up short of this share of the way that it went. An input
# may creep this many spreads further.
STRAIGHT, CREEP = 0.6, 0.001
# A rest reaches this many jitters from its centre, and this many spreads further for slow noise.
REACH, SLACK = 6.0, 0.01
# The mean of a few samples may be off by this many jitters, and the slack.
MEAN_REACH = 2.0


def jitter_of(values: np.ndarray) -> np.ndarray:
    return np.fmax(np.abs(values[1:] - values[:-1]), 0.0).sum(axis=0) / (len(values) - 1)


def known_mean(values: np.ndarray) -> np.ndarray:
    """Return each column's mean, which is NaN only if all of its values are."""
    known = values == values
    counts = known.sum(axis=0)
    return np.where(known, values, 0.0).sum(axis=0) / np.where(counts, counts, np.nan)


def fills_of(jitter: np.ndarray, spread: np.ndarray) -> np.ndarray:
    """Return those of the columns that ever vary."""
    varies = spread > 0
    return (jitter[varies] / (WHITE_JITTER * spread[varies])).clip(LEAST_FILL, 1.0)


def mean_fill(fills: np.ndarray) -> float:
    return math.exp(np.log(fills).sum() / len(fills)) if len(fills) else 1.0


class Rest(Saved):
    """Where the stream has rested. Its arrays have the raw inputs, and then the targets."""

    saved = fields(
        *('inputs', 'spread', 'jitter', 'owed', 'shifted', 'following', 'followed'), centre=GAPS
    )

    def __init__(self, values: np.ndarray, inputs: int, spread: np.ndarray) -> None:
        self.inputs, self.spread = inputs, np.pad(spread, (0, values.shape[1] - len(spread)))
        self.centre, self.jitter = known_mean(values), jitter_of(values)
        # How many more samples are to be learned, though they lie within it.
        self.owed = 0
        # The targets that moved while the inputs did not, whether the models may yet have to catch
        # up with its targets, and how many samples they have had for that.
        self.shifted = np.zeros(values.shape[1] - inputs, bool)
        self.following, self.followed = True, 0
        self.reset_caches()

    @classmethod
    def shown_by(
        cls, values: np.ndarray, inputs: int, spread: np.ndarray, labelled: bool, timed: bool
    ) -> 'Rest | None':
        """Return the rest that some consecutive samples show, if no input is going anywhere."""
        raws, own = values[:, :inputs], spread[:inputs]
        jitter = jitter_of(raws)
        if (np.abs(raws[-1] - raws[0]) > CREEP * own + STRAIGHT * (len(raws) - 1) * jitter).any():
            return None
        fills = fills_of(jitter, own)
        if (fill := mean_fill(fills)) >= RESTING_FILL:
            return None
        rest, noisy = cls(values, inputs, spread), int(np.count_nonzero(fills > NOISY_FILL))
        lively = fills_of(rest.jitter[inputs:], rest.spread[inputs:]) > NOISY_FILL / 2
        if noisy and 2 * lively.sum() > len(lively):
            # What looks like noise in those inputs may well drive the targets.
            return None
        repeats = not timed and np.median(jitter[own > 0]) == 0
        if repeats and labelled and fills.max() > RESTING_FILL:
            # A sorted table: most columns describe a group of rows, and the others tell its class.
            return None
        if not rest._stands(fills):
            rest.owed = int((fill / (OWED_LABELLED_FILL if labelled else OWED_FILL)) ** 4)
        rest.owed += labelled * OWED_FOR_NOISE * noisy**2
        return rest

    def _stands(self, fills: np.ndarray) -> bool:
        """Whether most of its stillest inputs are zero. A steady drive holds them at a speed."""
        near = MEAN_REACH * self.jitter + SLACK * self.spread
        zero = (np.abs(self.centre) <= near)[: self.inputs][self.spread[: self.inputs] > 0]
        return bool(zero[fills <= 2 * fills.min()].mean() > 0.5)

    def succeed(self, old: 'Rest', since: np.ndarray) -> None:
        """Take the place of a rest, given the samples that have lately lain outside that."""
        moved = old.beyond(self.centre)
        if not moved.any():
            # Its noise was wider than it first seemed.
            self.jitter, self.owed = np.fmax(self.jitter, old.jitter), old.owed
            self.shifted, self.following, self.followed = old.shifted, old.following, old.followed
            self.reset_caches()
        elif old.beyond(since)[:, : self.inputs].any(axis=1).mean() < 0.5:
            self.shifted = moved[self.inputs :] | (old.shifted & old.following)

    def reset_caches(self) -> None:
        fill = mean_fill(fills_of(self.jitter[: self.inputs], self.spread[: self.inputs]))
        reach = REACH * self.jitter
        # The stiller inputs will tell of a move. The others' noise may be far wider than its steps.
        loose = self.jitter > 3 * fill * WHITE_JITTER * self.spread
        loose[self.inputs :] = False
        reach[loose] *= 3
        reach += SLACK * self.spread + 1e-12 * np.abs(self.centre)
        # A value where there has been none is news.
        unseen = np.isnan(self.centre)
        self._low = np.where(unseen, np.inf, self.centre - reach)
        self._high = np.where(unseen, np.inf, self.centre + reach)

    def beyond(self, values: np.ndarray) -> np.ndarray:
        """Return which values, of one sample or many, lie outside it. Missing ones do not."""
        return (values < self._low) | (values > self._high)

    @property
    def tolerance(self) -> np.ndarray:
        """For each target, how far the mean of a few samples may be off by noise."""
        return (MEAN_REACH * self.jitter + SLACK * self.spread)[self.inputs :]
