"""The same samples of an arm in other orders: `python -m benchmarks.teaching_order`."""

from collections.abc import Callable

import numpy as np

from benchmarks import untuned
from benchmarks.data import print_table
from benchmarks.untuned import Split

# The least and most samples that one teacher gives before another has its turn.
TURNS = {'short stretches': (10, 50), 'as a fleet': (1, 3)}
TEACHERS = 3


def in_turns(split: Split, least: int, most: int) -> Split:
    """Each teacher has one part of the recording, and keeps the order of its own samples."""
    random = np.random.default_rng(0)
    waiting = np.array_split(np.arange(len(split.taught_rows)), TEACHERS)
    order: list[int] = []
    while waiting:
        speaker = random.integers(len(waiting))
        taught, waiting[speaker] = np.split(waiting[speaker], [random.integers(least, most + 1)])
        order += taught.tolist()
        waiting = [own for own in waiting if len(own)]
    return split._replace(
        taught_rows=split.taught_rows[order], taught_truths=split.taught_truths[order]
    )


def errors(split: Split, measure: Callable[..., float]) -> list[str]:
    orders = [split, *(in_turns(split, *turn) for turn in TURNS.values())]
    answers = ([one.values for one in untuned.frozen_answers(order)] for order in orders)
    return [f'{measure(split.truths, each):.3f}' for each in answers]


def main() -> None:
    arms = {'Panda, Nm': untuned.panda, 'UR3 currents': untuned.ur3}
    rows = ([title, *errors(*arm())] for title, arm in arms.items())
    print_table(['', 'as recorded', *TURNS], rows)


if __name__ == '__main__':
    main()
