"""Take a whole episode through a pipeline."""

from typing import Any

import numpy as np

from robot_learning import limits
from robot_learning.answers.sample import Sample
from robot_learning.errors import RobotLearningError
from robot_learning.features.episode import Episode
from robot_learning.pipeline import arguments
from robot_learning.pipeline.blocks import form_samples, stretches
from robot_learning.pipeline.step import Step


def episode_sample(
    step: Step,
    times: np.ndarray,
    rows: np.ndarray,
    *,
    gate_opened: float | None = None,
    to_learn: bool = True,
) -> Sample | None:
    """Return the one sample of the rows. None means that none of them was usable."""
    chain = step.trainer.chain
    stage = next((stage for stage in chain.temporal if isinstance(stage, Episode)), None)
    if stage is None:
        raise RobotLearningError('This model answers rows. For episodes, set options.episode.')
    if not len(rows):
        return None
    # A row with a missing value may be skipped, so it cannot be the one that ends the episode.
    whole = (np.abs(rows) < limits.LARGEST_VALUE).all(axis=1)
    last = len(rows) - 1 - int(whole[::-1].argmax())
    chain.clear()
    stage.begin()
    try:
        form_samples(step, times[:last], rows[:last], None, to_learn=to_learn)
        stage.end_with_next_row()
        sample = step.answer(times.item(last), rows[last].copy(), gate_opened, to_learn)
    finally:
        chain.clear()
    if sample is not None:
        sample.start = times.item(0)
        sample.interval = sample.interval or sample.time - sample.start
    return sample


def answer_given_episode(step: Step, rows: Any, times: Any, *, to_learn: bool) -> Sample | None:
    """The same for a program's arguments."""
    table = arguments.as_rows(rows, len(step.columns))
    given = arguments.as_times(times, len(table))
    if given is not None:
        # Each episode may have a time of its own.
        step.restart_clock()
    seconds = np.concatenate(list(stretches(step, given, len(table)))) if len(table) else table
    return episode_sample(step, seconds, table.copy(), to_learn=to_learn)
