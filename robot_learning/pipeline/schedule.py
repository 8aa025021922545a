"""How long lessons may wait in the block."""

from collections.abc import Sequence
from typing import NamedTuple

from robot_learning.pipeline.head import Head

# A sample waits for the models while its class grows by an eighth, so a new class is known at
# once. It waits at most these seconds, or this many samples if those take longer.
CLASS_GROWTH, WAIT_SECONDS, LEAST_WAIT = 8, 1.0, 8
# The stages and the memory wait while everything learned grows by a quarter. Slow streams,
# which cost little anyway, have short blocks.
GROWTH, SHORT_BLOCK = 4, 128
LONGEST_BLOCK, BLOCK_VALUES = 1024, 2**17


class Schedule(NamedTuple):
    """The lengths of the block at which it is full, and at which each model learns from it."""

    full: int
    turns: list[int]


def plan(
    heads: Sequence[Head], cursors: Sequence[int], *, period: float, width: int, settled: int
) -> Schedule:
    """`cursors` are how much of the block each head has learned. `settled` samples came before."""
    # Rows without time count as exactly one second each, which says nothing of real time.
    timed = period not in (0.0, 1.0)
    longest = max(round(WAIT_SECONDS / period), LEAST_WAIT) if timed else LONGEST_BLOCK
    room = min(BLOCK_VALUES // width, LONGEST_BLOCK)
    return Schedule(
        min(settled // GROWTH, max(longest, SHORT_BLOCK), room),
        [cursor + min(head.longest_block, longest) for head, cursor in zip(heads, cursors)],
    )
