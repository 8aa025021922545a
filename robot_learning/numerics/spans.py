"""Sets of whole numbers, as the sorted edges of their spans: [0, 3, 7, 8] holds 0, 1, 2 and 7."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence

Span = tuple[int, int]


def holds(edges: Sequence[int], number: int) -> bool:
    return bisect_right(edges, number) % 2 == 1


def pairs(edges: Sequence[int]) -> list[Span]:
    return list(zip(edges[::2], edges[1::2]))


def include(edges: list[int], start: int, end: int) -> None:
    _paint(edges, start, end, inside=True)


def exclude(edges: list[int], start: int, end: int) -> None:
    _paint(edges, start, end, inside=False)


def _paint(edges: list[int], start: int, end: int, *, inside: bool) -> None:
    if start < end:
        low, high = bisect_left(edges, start), bisect_right(edges, end)
        # An odd position lies in a span. A new edge is needed where the surroundings differ.
        ends = (start, low), (end, high)
        edges[low:high] = [edge for edge, position in ends if (position % 2 == 1) != inside]


def within(edges: Sequence[int], start: int, end: int) -> list[int]:
    """Return the part of a set from `start` up to `end`.

    >>> within([0, 3, 7, 12], 2, 10)
    [2, 3, 7, 10]
    """
    if start >= end:
        return []
    low, high = bisect_right(edges, start), bisect_left(edges, end)
    first = [start] if low % 2 else []
    last = [end] if high % 2 else []
    return [*first, *edges[low:high], *last]


def gaps(edges: Sequence[int], end: int) -> list[Span]:
    """Return the spans from 0 up to `end` that a set lacks.

    >>> gaps([0, 3, 7, 8], 10)
    [(3, 7), (8, 10)]
    """
    return [(low, high) for low, high in pairs([0, *within(edges, 0, end), end]) if low < high]
