"""The same samples in other orders: `python -m benchmarks.teaching_order [classes] [numbers]`."""

from concurrent.futures import ProcessPoolExecutor
from typing import Any

import numpy as np

from benchmarks import untuned
from benchmarks.data import chosen_parts, print_table
from benchmarks.protocols import mean_recall
from benchmarks.untuned import Split

# The least and most samples that one teacher gives before another has its turn.
TURNS = {'one after another': (10**9, 10**9), 'short stretches': (10, 50), 'as a fleet': (1, 3)}
TEACHERS_OF_NUMBERS = 3


def in_turns(split: Split, teachers: np.ndarray, least: int, most: int) -> Split:
    """Each teacher keeps the order of its own samples."""
    random = np.random.default_rng(0)
    waiting = [np.flatnonzero(teachers == teacher) for teacher in dict.fromkeys(teachers)]
    order: list[int] = []
    while waiting:
        speaker = random.integers(len(waiting)) if most < len(teachers) else 0
        taught, waiting[speaker] = np.split(waiting[speaker], [random.integers(least, most + 1)])
        order += taught.tolist()
        waiting = [own for own in waiting if len(own)]
    return split._replace(
        taught_rows=split.taught_rows[order], taught_truths=split.taught_truths[order]
    )


def answers_of(split: Split) -> list[Any]:
    return [one.label or one.values for one in untuned.frozen_answers(split)]


def classes(pool: ProcessPoolExecutor) -> list[list[str]]:
    splits, row = list(untuned.terrain_splits('runs')), ['terrain, whole runs']
    truths = np.concatenate([split.truths for split in splits])
    for turn in TURNS.values():
        ordered = [in_turns(split, split.taught_truths, *turn) for split in splits]
        answers = [answer for fold in pool.map(answers_of, ordered) for answer in fold]
        row.append(f'{mean_recall(truths, answers):.1%}')
    return [row]


def numbers(pool: ProcessPoolExecutor) -> list[list[str]]:
    rows = []
    for title, (split, measure) in {'Panda, Nm': untuned.panda(), 'UR3': untuned.ur3()}.items():
        count = len(split.taught_rows)
        teachers = np.arange(count) * TEACHERS_OF_NUMBERS // count
        ordered = [in_turns(split, teachers, *turn) for turn in TURNS.values()]
        errors = [measure(split.truths, answers) for answers in pool.map(answers_of, ordered)]
        rows.append([title, *(f'{error:.3f}' for error in errors)])
    return rows


PARTS = {'classes': classes, 'numbers': numbers}

if __name__ == '__main__':
    with ProcessPoolExecutor() as pool:
        rows = (row for part in chosen_parts(PARTS) for row in PARTS[part](pool))
        print_table(['', *TURNS], rows)
