"""Bring a model in line with courses that have been withdrawn or renamed."""

from collections.abc import Sequence

import numpy as np

from robot_learning.numerics.row_store import COURSE, NUMBER, RowStore
from robot_learning.pipeline.ledger import Course
from robot_learning.pipeline.pipeline import Pipeline
from robot_learning.pipeline.taught import Labels


def slots_of(memory: RowStore, key: int) -> np.ndarray:
    return np.flatnonzero(memory.origins[: memory.size, COURSE] == key)


def withdraw(pipeline: Pipeline, courses: Sequence[Course], *, stages_too: bool = False) -> None:
    """Unlearn each course from its `end` on.

    A whole class is simply forgotten, so the models keep what they know beyond the memory, unless
    the stages must unlearn it too. Anything less takes a refit.
    """
    memory = pipeline.memory
    pipeline.flush()
    slots: list[int] = []
    for course in courses:
        own = slots_of(memory, course.id)
        slots += own[memory.origins[own, NUMBER] >= course.end].tolist()
    gone = _names_in(memory, slots) - _names_in(memory, np.delete(np.arange(memory.size), slots))
    if stages_too or any(gone.isdisjoint(pipeline.spelled(each.labels)) for each in courses):
        pipeline.trainer.unlearn(slots, describers_too=False)
    for name in sorted(gone):
        pipeline.retire_class(name, uncount=True)


def relabel(pipeline: Pipeline, courses: Sequence[Course]) -> None:
    """Give each course's samples the labels that it has now."""
    memory = pipeline.memory
    pipeline.flush()
    while renaming := _whole_class(memory, _misfiled(pipeline, courses)):
        pipeline.retire_class(*renaming)
    if not (misfiled := _misfiled(pipeline, courses)):
        return
    slots = np.array(sorted(misfiled, key=lambda slot: memory.births[slot, 0]))
    labels, before = [misfiled[slot] for slot in slots], _names_in(memory, slots)
    rows, targets, origins = memory.rows[slots], memory.targets[slots], memory.origins[slots]
    weights = memory.weights()[slots]
    memory.drop(slots.tolist())
    memory.add(rows, labels, targets, weights, origins=origins.tolist())
    pipeline.trainer.unlearn([], describers_too=False)
    for name in sorted(before - _names_in(memory, np.arange(memory.size))):
        pipeline.retire_class(name)
    for own in dict.fromkeys(labels):
        pipeline.admit_classes(own)


def _names_in(memory: RowStore, slots: Sequence[int] | np.ndarray) -> set[str]:
    keys = set(memory.keys_of(np.array(slots, dtype=np.int64)))
    return {name for labels in keys for name in labels if name is not None}


def _misfiled(pipeline: Pipeline, courses: Sequence[Course]) -> dict[int, Labels]:
    """Return the right labels of each slot that has others."""
    keys = pipeline.memory.keys_of(slice(None))
    return {
        slot: labels
        for course in courses
        for slot in slots_of(pipeline.memory, course.id).tolist()
        if keys[slot] != (labels := pipeline.spelled(course.labels))
    }


def _whole_class(memory: RowStore, misfiled: dict[int, Labels]) -> tuple[str, str] | None:
    """Return a class of which every sample is to have one other name, and that name."""
    successors: dict[str, set[str | None]] = {}
    for labels, group in memory.groups.items():
        for right in {misfiled.get(slot, labels) for slot in group.slots}:
            for old, new in zip(labels, right):
                if old is not None:
                    successors.setdefault(old, set()).add(new)
    for old, (new, *others) in successors.items():
        # Joining a class that is itself to be renamed would mix the two.
        if new and new != old and not others and successors.get(new, {new}) == {new}:
            return old, new
    return None
