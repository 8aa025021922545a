"""When a running learner's model is loaded and saved."""

import os
import time
from collections.abc import Callable, Collection
from pathlib import Path

from rclpy.node import Node

from robot_learning.config import Config
from robot_learning.engine import Engine, Listener
from robot_learning.errors import RobotLearningError
from robot_learning.pipeline import Pipeline
from robot_learning.upkeep.model_keeper import ModelKeeper

POLL_SECONDS = 0.002


def model_path(node: Node, template: str) -> Path:
    namespace = node.get_namespace().strip('/') or '.'
    path = template.replace('{namespace}', namespace).replace('{node}', node.get_name())
    return Path(os.path.expanduser(path))


class Storage:
    """Holds `model_file`, if there is one, and starts an engine on what it finds there.

    `by_operator` names the settings of the config that were set while the node ran.
    """

    def __init__(
        self, node: Node, config: Config, by_operator: Collection[str], listener: Listener
    ) -> None:
        self._log, template = node.get_logger(), config.options.model_file
        self._keeper = ModelKeeper(model_path(node, template)) if template else None
        self._edited, self._saved_samples, self._saved_at = False, 0, time.monotonic()
        self._frozen_by_operator = self._urgent = False
        try:
            self._start_engine(config, listener)
        except BaseException:
            self.release()
            raise
        self.note_settings(by_operator)

    def _start_engine(self, config: Config, listener: Listener) -> None:
        keeper = self._keeper
        saved = keeper.load() if keeper and keeper.exists else None
        if saved and saved.frozen_by_operator and 'learning' not in config.given:
            self._frozen_by_operator, config = True, config.changed({'learning': False})
        self.engine = Engine(config, listener, saved)
        if keeper and saved:
            keeper.adopt()
            self._log.info(f'Loaded {keeper.path}: {saved.samples_learned} samples learned.')
            self._edited = saved.frozen_by_operator and config.options.learning
        if self._frozen_by_operator:
            self._log.info('Learning is off, as it was left. Set `learning` to turn it on.')
        if keeper and not keeper.writable and config.options.learning:
            listener.warn(f'{keeper.path} cannot be written, so what is learned will not be kept.')

    @property
    def has_file(self) -> bool:
        return self._keeper is not None

    @property
    def keeper(self) -> ModelKeeper:
        if self._keeper is None:
            raise RobotLearningError('model_file is empty, so there is no file to use.')
        return self._keeper

    @property
    def problem(self) -> str:
        """Why the latest save failed, or ''."""
        return self._keeper.problem if self._keeper else ''

    def note_edit(self) -> None:
        """The model has changed in another way than by learning, so it is to be saved."""
        self._edited = True

    def note_settings(self, names: Collection[str]) -> None:
        """An operator has changed these. The file holds a freeze, and those of its entries."""
        if 'learning' in names:
            self._frozen_by_operator = not self.engine.options.learning
            # A robot is often switched off just after it is frozen.
            self._edited = self._urgent = True
        if any('.' in name and not name.startswith('options.') for name in names):
            self._edited = True

    @property
    def _unsaved(self) -> bool:
        learned = self.engine.tally.learned > self._saved_samples
        changed = learned or self._edited or bool(self.problem)
        return changed and self.has_file and self.engine.pipeline is not None

    def _mark_saved(self) -> None:
        self._edited = self._urgent = False
        self._saved_samples, self._saved_at = self.engine.tally.learned, time.monotonic()

    def _start_save(self) -> None:
        keeper, pipeline = self.keeper, self.engine.pipeline
        if pipeline is None:
            raise RobotLearningError('There is no model yet: not every input has spoken.')
        pipeline.frozen_by_operator = self._frozen_by_operator
        keeper.save(pipeline)
        self._mark_saved()

    def save_if_due(self, now: float) -> None:
        every = self.engine.options.save_every
        due = every and (self._urgent or now - self._saved_at >= every)
        if due and self._unsaved and not self.keeper.busy:
            self._start_save()

    def save(self, meanwhile: Callable[[], object] = lambda: None) -> str:
        """Return once the model is on the disk."""
        self._start_save()
        while self.keeper.busy:
            meanwhile()
            time.sleep(POLL_SECONDS)
        if self.problem:
            raise RobotLearningError(self.problem)
        return f'Saved {self.keeper.path}.'

    def save_if_changed(self) -> None:
        if self._keeper is not None:
            self._keeper.finish()
        if self._unsaved:
            self._log.info(self.save())

    def load(self, replace: Callable[[Pipeline], None]) -> str:
        replace(self.keeper.load())
        self.keeper.adopt()
        self._start_afresh()
        return f'Loaded {self.keeper.path}.'

    def reset(self, replace: Callable[[None], None]) -> str:
        outcome = 'Started an empty model.'
        if self._keeper is not None:
            if self._unsaved and not self._keeper.exists:
                self._start_save()
            self._keeper.finish()
            if self._keeper.exists:
                outcome += f' The old one is in {self._keeper.set_aside()}.'
        replace(None)
        self._start_afresh()
        return outcome

    def _start_afresh(self) -> None:
        self._mark_saved()
        pipeline = self.engine.pipeline
        self._edited = bool(pipeline and pipeline.frozen_by_operator) != self._frozen_by_operator

    def release(self) -> None:
        if self._keeper is not None:
            self._keeper.release()
