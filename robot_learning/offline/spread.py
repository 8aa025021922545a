"""How much worse the score on new recordings can be than that on the held-out ones."""

import math
from collections.abc import Sequence

import numpy as np

from robot_learning.scores.headline import Headline

# The bound is said to hold 9 times in 10. Its tail is half of that, since the errors of real
# recordings have longer tails than Student's distribution.
TAIL = 0.05
# Two groups allow any score. More than the most are dealt into that many, which is enough.
LEAST_GROUPS, MOST_GROUPS = 3, 24


def worst_expected(groups: Sequence[Sequence[Headline]], share: float) -> float | None:
    """Return the worst score to expect of `share` times as many new groups, if it is known.

    Samples of one recording err together, so the deviation is the jackknife's, over groups. There
    is no best score: a model that is taught all the recordings can do far better than each turn's.
    """
    from scipy.special import stdtrit

    if (count := min(len(groups), MOST_GROUPS)) < LEAST_GROUPS:
        return None
    dealt = [Headline.pooled([h for own in groups[n::count] for h in own]) for n in range(count)]
    errors = [Headline.pooled(dealt[:n] + dealt[n + 1 :]).error for n in range(count)]
    if math.inf in errors:
        return None
    # Both this score and the new one stray from the truth.
    deviation = math.sqrt((count - 1) * np.var(errors) * (1 + 1 / share))
    whole = Headline.pooled(dealt)
    # Errors have a long tail upwards, and their roots much less so.
    root = math.sqrt(whole.error)
    worst = (root + float(stdtrit(count - 1, 1 - TAIL)) * deviation / (2 * root or 1)) ** 2
    if not whole.measure.perfect:
        return worst
    # Groups that all did well show no deviation. But this share may be no better than guessing,
    # and have been missed by luck.
    unseen = 1 - TAIL ** (1 / len(groups))
    return max(1 - max(worst, unseen * whole.baseline_error), 0.0)
