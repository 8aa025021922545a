"""What an operator can do to a running learner's model."""

import os
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from rclpy.node import Node
from std_msgs.msg import String
from std_srvs.srv import Trigger

from robot_learning.engine import Engine
from robot_learning.errors import RobotLearningError
from robot_learning.pipeline import Pipeline
from robot_learning.upkeep.model_keeper import ModelKeeper
from robot_learning.upkeep.undo import TeachingHistory


def keeper_for(node: Node, template: str) -> ModelKeeper | None:
    if not template:
        return None
    namespace = node.get_namespace().strip('/') or '.'
    path = template.replace('{namespace}', namespace).replace('{node}', node.get_name())
    return ModelKeeper(Path(os.path.expanduser(path)))


class LearnerServices:
    """`work` handles waiting messages, so that each request acts on all that came before it."""

    def __init__(
        self, node: Node, engine: Engine, keeper: ModelKeeper | None, work: Callable[[], object]
    ) -> None:
        self._log, self._engine, self._keeper, self._work = node.get_logger(), engine, keeper, work
        self.history = TeachingHistory()
        self._edited = False
        self._saved_samples = 0
        self._saved_at = time.monotonic()
        for action in (self.save, self.load, self.reset, self.undo, self.accept):
            node.create_service(Trigger, f'~/{action.__name__}', partial(self._respond, action))
        # No standard service takes a text, so this one is a topic.
        node.create_subscription(String, '~/forget', lambda name: self._forget(name.data), 10)

    def _respond(self, action: Callable[[], str], request: Any, response: Any) -> Any:
        response.success, response.message = self._attempt(action)
        return response

    def _attempt(self, action: Callable[[], str]) -> tuple[bool, str]:
        self._work()
        try:
            outcome = action()
        except RobotLearningError as error:
            self._log.error(str(error))
            return False, str(error)
        self._log.info(outcome)
        return True, outcome

    @property
    def keeper(self) -> ModelKeeper:
        if self._keeper is None:
            raise RobotLearningError('model_file is empty, so there is no file to use.')
        return self._keeper

    @property
    def pipeline(self) -> Pipeline:
        if self._engine.pipeline is None:
            raise RobotLearningError('There is no model yet: not every input has spoken.')
        return self._engine.pipeline

    @property
    def save_problem(self) -> str:
        return self._keeper.problem if self._keeper else ''

    def note_edit(self) -> None:
        self._edited = True

    @property
    def _unsaved(self) -> bool:
        learned = self._engine.tally.learned > self._saved_samples
        changed = learned or self._edited or bool(self.save_problem)
        return changed and self._keeper is not None and self._engine.pipeline is not None

    def _mark_saved(self) -> None:
        self._edited, self._saved_samples = False, self._engine.tally.learned
        self._saved_at = time.monotonic()

    def _start_save(self) -> None:
        self.keeper.save(self.pipeline)
        self._mark_saved()

    def save_if_due(self) -> None:
        every = self._engine.options.save_every
        due = every and time.monotonic() - self._saved_at >= every
        if due and self._unsaved and not self.keeper.busy:
            self._start_save()

    def save_at_exit(self) -> None:
        if self._keeper is not None:
            self._keeper.finish()
        if self._unsaved:
            self._start_save()
            self.keeper.finish()
            if self.save_problem:
                raise RobotLearningError(self.save_problem)
            self._log.info(f'Saved {self.keeper.path}.')

    def save(self) -> str:
        self._start_save()
        # The answer must wait for the disk, but predictions must not.
        while self.keeper.busy:
            self._work()
            time.sleep(0.002)
        if self.save_problem:
            raise RobotLearningError(self.save_problem)
        return f'Saved {self.keeper.path}.'

    def load(self) -> str:
        self._engine.replace(self.keeper.load())
        self.keeper.adopt()
        self.history = TeachingHistory()
        self._mark_saved()
        return f'Loaded {self.keeper.path}.'

    def reset(self) -> str:
        outcome = 'Started an empty model.'
        if self._keeper is not None:
            if self._unsaved and not self._keeper.exists:
                self._start_save()
            self._keeper.finish()
            if self._keeper.exists:
                outcome += f' The old one is in {self._keeper.set_aside()}.'
        self._engine.replace(None)
        self.history = TeachingHistory()
        self._mark_saved()
        return outcome

    def undo(self) -> str:
        label, earlier = self.history.undo()
        self._engine.replace(earlier, keep_inputs=True)
        self.note_edit()
        return f'Undid the teaching of {label!r}. No label holds now.'

    def accept(self) -> str:
        self.pipeline.accept()
        self.note_edit()
        return 'Learning the present state as normal.'

    def _forget(self, name: str) -> None:
        def forget() -> str:
            self.pipeline.forget(name)
            self._engine.end_label(name)
            self.note_edit()
            return f'Forgot the class {name!r}.'

        self._attempt(forget)
