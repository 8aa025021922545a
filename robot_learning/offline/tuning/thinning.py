"""Take a part of long recordings that still has every class."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from robot_learning.offline.contents import Contents
from robot_learning.offline.splitting import Part, Split, kinds_in, size_of
from robot_learning.offline.stretches import parts_of, runs_in, stretches_of

# Steps of this size spread evenly, and fall in step with no period of the data.
GOLDEN_RATIO = 0.6180339887
# However rare a class is, it keeps this much of an equal share, or all that it has.
RARE_CLASS_SHARE = 0.25


def thinned(recordings: Sequence[Contents], split: Split, share: float, piece: int) -> Split:
    """Keep about that share of each side, in evenly spread pieces of that many units."""
    if share >= 1:
        return split
    taught, held = (_thinned(recordings, side, share, piece) for side in (split.taught, split.held))
    return replace(split, taught=taught, held=held)


def _thinned(
    recordings: Sequence[Contents], parts: Sequence[Part], share: float, piece: int
) -> list[Part]:
    pieces = [
        (recording, start, min(start + piece, last))
        for recording, first, last in stretches_of(parts)
        for start in range(first, last, piece)
    ]
    sizes = kinds_in(recordings, parts)
    # A piece counts for the rarest class in it.
    kinds = [
        min((kind for _, _, kind in runs if kind), key=sizes.__getitem__, default='')
        for runs in runs_in(recordings, pieces)
    ]
    counts, met = Counter(kinds), Counter[str]()
    least = RARE_CLASS_SHARE * share * size_of(parts) / piece / max(len(sizes), 1)
    kept = []
    for each, kind in zip(pieces, kinds):
        if met[kind] * GOLDEN_RATIO % 1 < max(share, least / counts[kind] if kind else 0):
            kept.append(each)
        met[kind] += 1
    return parts_of(kept)
