"""Cut recordings into stretches, for when no whole one can be spared for a test."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence

from robot_learning.offline.contents import Contents, Part

# The number of a recording, a first unit, and the one after the last.
Stretch = tuple[int, int, int]
# Stretches that are cut as if they followed one another.
Series = list[Stretch]


def parts_of(stretches: Iterable[Stretch]) -> list[Part]:
    """Join those that touch, and leave out the empty ones."""
    ranges: dict[int, list[tuple[float, float]]] = {}
    for recording, first, last in sorted(each for each in stretches if each[1] < each[2]):
        own = ranges.setdefault(recording, [])
        own.append((own.pop()[0] if own and own[-1][1] == first else first, last))
    return [Part(*each) for each in ranges.items()]


def stretches_of(parts: Iterable[Part]) -> list[Stretch]:
    return [
        (each.recording, int(first), int(last)) for each in parts for first, last in each.ranges
    ]


def runs_in(
    recordings: Sequence[Contents], stretches: Sequence[Stretch]
) -> Iterator[list[tuple[int, int, str]]]:
    """Give, for each stretch, its runs of one truth as (first, last, kind)."""
    runs = {number: list(recordings[number].runs()) for number in {each[0] for each in stretches}}
    ends = {number: [last for _, last, _ in own] for number, own in runs.items()}
    for number, first, last in stretches:
        met = runs[number][bisect_right(ends[number], first) : bisect_right(ends[number], last) + 1]
        yield [(max(a, first), min(b, last), kind) for a, b, kind in met if a < last]


def by_class(recordings: Sequence[Contents], stretches: Sequence[Stretch]) -> dict[str, Series]:
    found: dict[str, Series] = {}
    for (number, _, _), runs in zip(stretches, runs_in(recordings, stretches)):
        for first, last, kind in runs:
            found.setdefault(kind, []).append((number, first, last))
    return found


def cut(series: Iterable[Series], begin: float, end: float) -> tuple[list[Part], list[Part]]:
    """Return what lies outside two shares of each series, and what lies between them.

    >>> cut([[(0, 0, 10), (1, 0, 30)]], 0.5, 0.75)[1]
    [Part(recording=1, ranges=[(10, 20)])]
    """
    outside, between = [], []
    for stretches in series:
        total, before = sum(last - first for _, first, last in stretches), 0
        edges = [round(share * total) for share in (begin, end)]
        for number, first, last in stretches:
            low, high = (min(max(first + edge - before, first), last) for edge in edges)
            outside += [(number, first, low), (number, high, last)]
            between.append((number, low, high))
            before += last - first
    return parts_of(outside), parts_of(between)
