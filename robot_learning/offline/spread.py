"""How far the score on new recordings can lie from that on the held-out ones."""

import math
from collections.abc import Sequence

import numpy as np

from robot_learning.scores.headline import Headline

SURE = 0.9
# Two groups allow any score. More than the most are dealt into that many, which is enough.
LEAST_GROUPS, MOST_GROUPS = 3, 24


def expected_range(groups: Sequence[Sequence[Headline]], share: float) -> list[float]:
    """Return the best and the worst score to expect of `share` times as many new groups, if known.

    Samples of one recording err together, so the deviation is the jackknife's, over groups.
    """
    from scipy.special import stdtrit

    if (count := min(len(groups), MOST_GROUPS)) < LEAST_GROUPS:
        return []
    dealt = [Headline.pooled([h for own in groups[n::count] for h in own]) for n in range(count)]
    errors = [Headline.pooled(dealt[:n] + dealt[n + 1 :]).error for n in range(count)]
    if math.inf in errors:
        return []
    # Both this score and the new one stray from the truth.
    deviation = math.sqrt((count - 1) * np.var(errors) * (1 + 1 / share))
    whole = Headline.pooled(dealt)
    # Errors have a long tail upwards, and their roots much less so.
    root, tail = math.sqrt(whole.error), (1 - SURE) / 2
    margin = float(stdtrit(count - 1, 1 - tail)) * deviation / (2 * root or 1)
    best, worst = max(root - margin, 0) ** 2, (root + margin) ** 2
    if not whole.measure.perfect:
        return [best, worst]
    # Groups that all did well show no deviation. But this share may be no better than guessing,
    # and have been missed by luck.
    unseen = 1 - tail ** (1 / len(groups))
    worst = max(worst, unseen * whole.baseline_error)
    return [1 - best, max(1 - worst, 0)]
