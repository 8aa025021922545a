"""Take a whole episode through a pipeline."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from robot_learning import limits
from robot_learning.answers.sample import Sample
from robot_learning.errors import RobotLearningError
from robot_learning.features.episode import Episode
from robot_learning.pipeline import arguments
from robot_learning.pipeline.chain import Chain
from robot_learning.pipeline.step import Step


def answer_episode(
    chain: Chain,
    answer: Callable[[float, Any], Sample | None],
    times: Sequence[float],
    rows: Sequence[Any],
) -> Sample | None:
    """Give each row to `answer`, and return the one sample. None means that no row was usable."""
    stage = next((stage for stage in chain.temporal if isinstance(stage, Episode)), None)
    if stage is None:
        raise RobotLearningError('This model answers rows. For episodes, set options.episode.')
    if not len(rows):
        return None
    # A row with a missing value may be skipped, so it cannot be the one that ends the episode.
    whole = (n for n in reversed(range(len(rows))) if _is_whole(rows[n]))
    last = next(whole, len(rows) - 1)
    chain.clear()
    stage.begin()
    try:
        for time, row in zip(times[:last], rows):
            answer(time, row)
        stage.end_with_next_row()
        sample = answer(times[last], rows[last])
    finally:
        chain.clear()
    if sample is not None:
        sample.start = times[0]
        sample.interval = sample.interval or sample.time - sample.start
    return sample


def answer_given_episode(step: Step, rows: Any, times: Any, *, to_learn: bool) -> Sample | None:
    """The same for a program's arguments."""
    table = arguments.as_rows(rows, len(step.columns))
    given = arguments.as_times(times, len(table))
    if given is not None:
        # Each episode may have a time of its own.
        step.restart_clock()
    seconds = list(map(step.keep_time, given)) if given else [step.keep_time(None) for _ in table]
    answer = partial(step.answer, to_learn=to_learn)
    return answer_episode(step.trainer.chain, answer, seconds, list(table.copy()))


def _is_whole(row: Any) -> bool:
    return bool(np.all(np.abs(np.array(row, dtype=float)) < limits.LARGEST_VALUE))
