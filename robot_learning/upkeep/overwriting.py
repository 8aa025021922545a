"""Replacing a model file from a command, while no learner has it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from robot_learning.pipeline import Pipeline
from robot_learning.saving import model_lock
from robot_learning.upkeep.history import History, copy_model
from robot_learning.upkeep.model_keeper import FLEET_NOTE, UNDO_NOTE, keep_file
from robot_learning.upkeep.versions import Action, Cause, Contents


def save_over(
    path: Path, pipeline: Pipeline, action: Action, megabytes: float | None = None
) -> int | None:
    """Save a model. Return the version in which the file's former one is, if it had one."""
    history = History.of(path)
    if not _holds_something(path) and not history.folder.exists():
        pipeline.save(path)
        return None
    with _locked(path):
        former = _keep_former(path, Cause(action), megabytes=megabytes)
        history.with_room(partial(pipeline.save, path), Contents.of(pipeline), former or 0)
    return former


def restore_over(path: Path, number: int) -> int | None:
    """Bring a version back. Return the one in which the file's former model is, if it had one."""
    history = History.of(path)
    with _locked(path):
        version = history.version(number)
        # A version that does not open must not take the place of a model that does.
        Pipeline.load(history.path_of(number))
        former = _keep_former(path, Cause(Action.RESTORE, str(number)), spared=number)
        copy = partial(copy_model, history.path_of(number), path)
        history.with_room(copy, version.contents, number, former or 0)
        if fleet := history.note(FLEET_NOTE):
            history.set_note(FLEET_NOTE, {**fleet, 'restored': True})
    return former


def _keep_former(
    path: Path, cause: Cause, megabytes: float | None = None, spared: int = 0
) -> int | None:
    if _holds_something(path):
        return keep_file(path, cause, megabytes, spared)
    # With no version of its own, an undo would take this action back under the name of another.
    History.of(path).set_note(UNDO_NOTE, None)
    return None


def _holds_something(path: Path) -> bool:
    return path.exists() and path.stat().st_size > 0


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    lock = model_lock.claim(path)
    try:
        History.of(path).sweep()
        yield
    finally:
        if lock is not None:
            os.close(lock)
