"""A bounded, even sample of a stream of any length."""

from random import Random
from typing import Generic, TypeVar

Item = TypeVar('Item')


class Thinned(Generic[Item]):
    """Keeps a `share` of the items, in order, and halves it whenever they are too many.

    The choice is random, though seeded: every nth item would fall in step with periodic data.

    >>> kept = Thinned(100)
    >>> for number in range(10_000):
    ...     kept.add(number)
    >>> 30 < len(kept.items()) <= 100
    True
    """

    def __init__(self, capacity: int) -> None:
        self.share = 1.0
        self._capacity = capacity
        self._draws = Random(0)
        self._kept: list[tuple[float, Item]] = []

    def add(self, item: Item) -> None:
        if (draw := self._draws.random()) < self.share:
            self._kept.append((draw, item))
            if len(self._kept) > self._capacity:
                self.share /= 2
                self._kept = [pair for pair in self._kept if pair[0] < self.share]

    def items(self, share: float = 1.0) -> list[Item]:
        """Return those kept, or fewer, to match a stream of which a smaller `share` was kept."""
        return [item for draw, item in self._kept if draw < share]
