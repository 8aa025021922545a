"""Counting lost messages. ROS reports no event when a subscription's queue overflows."""

from collections.abc import Sequence

REMEMBERED_PUBLISHERS = 32


class SequenceGaps:
    """Counts the gaps in the numbers that each publisher of a topic gives its messages.

    Not every rclpy names a message's publisher, so a number is taken to continue the nearest
    sequence below it. That is exact for one publisher, and an estimate for several.

    >>> gaps = SequenceGaps()
    >>> gaps.count([7, 8, 11, 1, 2, 12])
    >>> gaps.lost
    2
    """

    def __init__(self) -> None:
        self.lost = 0
        self.publishers = 0  # How many the graph has shown so far.
        self._sequences = 0
        self._latest: list[int] = []  # Of each sequence; the most recently heard is last.

    def count(self, numbers: Sequence[int]) -> None:
        latest = self._latest
        for number in numbers:
            if latest and number == latest[-1] + 1:
                latest[-1] = number
                continue
            before = max((seen for seen in latest if seen < number), default=None)
            all_heard = self._sequences >= self.publishers
            if before is not None and (before == number - 1 or all_heard):
                self.lost += number - before - 1
                latest.remove(before)
            else:
                self._sequences += 1
            latest.append(number)
            del latest[:-REMEMBERED_PUBLISHERS]
