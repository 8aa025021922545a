"""Find the event that a person has just noticed, among the samples that wait for their label."""

from collections.abc import Sequence

import numpy as np

from robot_learning.answers.sample import Sample

LEAST_SAMPLES = 5


def mark_event(waiting: Sequence[Sample], name: str) -> bool:
    """Give the class to the most unusual stretch that has no mark yet. False if there is none.

    A press comes late by about as long as a bump lasts, so its time alone would miss.
    """
    free = [sample for sample in waiting if sample.complete and not sample.labels]
    if len(free) < LEAST_SAMPLES:
        return False
    rows = np.array([sample.row for sample in free])
    offsets = np.abs(rows - np.median(rows, axis=0))
    spreads = np.median(offsets, axis=0) + 0.1 * offsets.mean(axis=0)
    distances = np.linalg.norm(offsets / np.where(spreads > 0, spreads, 1.0), axis=1)
    peak, usual = int(distances.argmax()), np.median(distances)
    if distances[peak] <= usual:
        return False
    calm = np.flatnonzero(distances < usual + (distances[peak] - usual) / 3)
    first, end = calm[calm < peak].max(initial=-1) + 1, calm[calm > peak].min(initial=len(free))
    event = free[first:end]
    # Its rise and its fading are neither the event nor the background.
    margin = event[-1].time - event[0].start
    for sample in free:
        if event[0].time - margin / 2 <= sample.time <= event[-1].time + margin:
            sample.labels = (None,)
    for sample in event:
        sample.labels = (name,)
    return True
