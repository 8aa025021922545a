"""Whatever changes a running learner's model, with the version that is kept before it."""

import time
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import TypeVar

from robot_learning.answers.sample import Sample
from robot_learning.decisions.base import Severity
from robot_learning.errors import RobotLearningError
from robot_learning.fleet.rewinding import Rewind
from robot_learning.nodes.learner.part import NodePart
from robot_learning.nodes.learner.status import Status
from robot_learning.pipeline import Pipeline
from robot_learning.saving import model_file
from robot_learning.text import listed
from robot_learning.upkeep import restore_requests
from robot_learning.upkeep.model_keeper import State
from robot_learning.upkeep.stretches import Stretches
from robot_learning.upkeep.versions import Action, Cause, Version, restored

POLL_SECONDS = 0.002
# Each write that waits holds a copy of the model. Past this many, stretches run together.
MOST_WAITING = 4

Result = TypeVar('Result')


def _undoing(cause: Cause) -> Rewind:
    """What peers have forgotten or renamed meanwhile is no part of the action."""
    if cause.action in (Action.LOAD, Action.RESTORE, Action.SAVE, Action.MERGE):
        return Rewind()
    if cause.action in (Action.FORGET, Action.RENAME):
        return Rewind(classes=[cause.subject])
    is_about_a_peer = cause.action in (Action.DROP_PEER, Action.ADMIT_PEER)
    return Rewind(classes=[], keeps_dropped=not is_about_a_peer)


class Editing(NodePart):
    """Each action returns its outcome, or raises RobotLearningError and changes nothing."""

    def setup(self) -> None:
        self._autosave, self._keeper = self.learner.autosave, self.learner.autosave.keeper
        self._stretches, self._learning = Stretches(), self.engine.options.learning
        restore_requests.discard(self._keeper.history)

    # What nobody waits for

    def concluding(self, sample: Sample) -> None:
        cause = self._stretches.begun_by(sample) if self._learning else None
        if cause and (cause.action is Action.TEACHING or self.learner.pipeline.samples_learned):
            self.keep_present(cause)

    def keep_present(self, cause: Cause) -> None:
        """Keep the model before something that cannot be refused."""
        if self._keeper.waiting < MOST_WAITING:
            self._keeper.keep(State.of(self.learner.pipeline), cause)

    def settings_changed(self) -> None:
        if self._learning != self.engine.options.learning:
            self._learning = self.engine.options.learning
            self._stretches.pause()

    def attend(self) -> None:
        restore_requests.serve(
            self._keeper.history, lambda n: self.learner.attempt(partial(self.restore, n))
        )

    def statuses(self) -> list[Status]:
        problem = self._keeper.history_problem
        return [Status('learning', [(Severity.ERROR, problem)])] if problem else []

    # What an operator does

    def edit(
        self, cause: Cause, change: Callable[[], object], target: Version | None = None
    ) -> int | None:
        """Change the model, and return the version that holds it as it was, if there was one.

        The change comes first, so that a refused one makes no version, and so that no sample falls
        between the two. It is taken back if the version cannot be written.
        """
        present = State.of(self.engine.pipeline) if self.engine.pipeline else None
        change()
        self._stretches.interrupt()
        self._autosave.note_edit(urgent=True)
        if present is None:
            if target and cause.action is Action.UNDO:
                self._keeper.note_undone(target)
            return None
        try:
            return self._result(self._keeper.keep(present, cause, target))
        except RobotLearningError as error:
            self.learner.replace(model_file.restore(present.snapshot, Pipeline))
            raise RobotLearningError(f'{error} So the model stays as it was.') from error

    def _result(self, write: Future[Result]) -> Result:
        # The answer must wait for the disk, but predictions must not.
        while not write.done():
            self.learner.work()
            time.sleep(POLL_SECONDS)
        return write.result()

    def reset(self) -> str:
        self._autosave.require_removable()
        number = self.edit(Cause(Action.RESET), partial(self.learner.replace, None))
        self._autosave.remove_file(meanwhile=self.learner.work)
        return f'Started an empty model.{self._whereabouts(number)}'

    def load(self) -> str:
        self._autosave.wait(meanwhile=self.learner.work)
        loaded = self._keeper.load()
        self._autosave.require_same_labels(loaded, self.engine.config)
        number = self.edit(Cause(Action.LOAD), partial(self.learner.replace, loaded))
        self._autosave.adopt_file()
        self._tell_rewound(Rewind(if_kin=True))
        return f'Loaded {self._keeper.path}.{self._whereabouts(number)}'

    def restore(self, number: int) -> str:
        version = self._keeper.history.version(number)
        former = self._return_to(version, Cause(Action.RESTORE, str(number)), Rewind())
        try:
            if self._autosave.has_file:
                self._autosave.save(meanwhile=self.learner.work)
        except RobotLearningError as error:
            return f'{restored(version, former)} It is in use, but not saved. {error}'
        return restored(version, former)

    def undo(self) -> str:
        self._autosave.wait(meanwhile=self.learner.work)
        version = self._keeper.version_to_undo_to()
        self._return_to(
            version, Cause(Action.UNDO, version.cause.action.value), _undoing(version.cause)
        )
        return f'Undid the {version.cause}. No label holds now.'

    def _return_to(self, version: Version, cause: Cause, rewind: Rewind) -> int | None:
        earlier = self._result(self._keeper.open_version(version))
        self._autosave.require_same_labels(earlier, self.engine.config)
        number = self.edit(cause, partial(self.learner.replace, earlier, keep_inputs=True), version)
        self._tell_rewound(rewind)
        return number

    def _tell_rewound(self, rewind: Rewind) -> None:
        for part in self.learner.parts:
            part.rewound(rewind)

    def _whereabouts(self, number: int | None) -> str:
        if number is None:
            return ''
        path = self._keeper.history.path_of(number)
        return f' The one before is in {path}, and ~/undo returns to it.'

    def accept(self) -> str:
        self.edit(Cause(Action.ACCEPT), self.learner.pipeline.accept)
        return 'Learning the present state as normal.'

    def forget(self, name: str) -> str:
        name = self.learner.pipeline.class_named(name)
        self._retire(Cause(Action.FORGET, name), partial(self.learner.pipeline.forget, name))
        return f'Forgot the class {name!r}.'

    def rename(self, old: str, new: str) -> str:
        pipeline = self.learner.pipeline
        old, namesake = pipeline.class_named(old), pipeline.class_named(new)
        merges = namesake != old and any(namesake in classes for classes in pipeline.classes)
        new = namesake if merges else new
        self._retire(Cause(Action.RENAME, old), partial(pipeline.rename, old, new))
        done = f'Merged {old!r} into {new!r}.' if merges else f'Renamed {old!r} to {new!r}.'
        stale = [
            name
            for name, entries in self.engine.config.values().items()
            if name.endswith(('.map', '.joy_buttons'))
            and any(
                self.engine.is_same_class(old, each.rpartition('=')[0].strip()) for each in entries
            )
        ]
        return f'{done} Change the old name in {listed(stale)} too.' if stale else done

    def _retire(self, cause: Cause, change: Callable[[], None]) -> None:
        def retire() -> None:
            change()
            # A label that still holds would bring the class back.
            self.engine.end_label(cause.subject)
            for part in self.learner.parts:
                part.class_retired(cause.subject)

        self.edit(cause, retire)
