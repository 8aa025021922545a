"""When a running learner's model is loaded and saved."""

import time
from collections.abc import Callable, Collection

from rclpy.node import Node

from robot_learning.config import Config
from robot_learning.config.options import Options
from robot_learning.engine import Engine, Listener
from robot_learning.errors import RobotLearningError
from robot_learning.pipeline import Pipeline
from robot_learning.upkeep.label_check import require_same_labels
from robot_learning.upkeep.model_keeper import ModelKeeper, model_path

POLL_SECONDS = 0.002


class Autosave:
    """Holds `model_file`, if there is one, and starts an engine on what it finds there.

    `by_operator` names the settings of the config that were set while the node ran.
    """

    def __init__(
        self, node: Node, config: Config, by_operator: Collection[str], listener: Listener
    ) -> None:
        self._log, template = node.get_logger(), config.options.model_file
        self.keeper = ModelKeeper(model_path(template, node.get_fully_qualified_name()))
        self._edited, self._saved_samples, self._saved_at = False, 0, time.monotonic()
        self._frozen_by_operator = self._urgent = False
        try:
            self._start_engine(config, listener)
        except BaseException:
            self.release()
            raise
        self.note_settings(by_operator)

    def _start_engine(self, config: Config, listener: Listener) -> None:
        keeper = self.keeper
        saved = keeper.load() if keeper.exists else None
        if saved:
            self.require_same_labels(saved, config)
        if saved and saved.frozen_by_operator and 'learning' not in config.given:
            self._frozen_by_operator, config = True, config.changed({'learning': False})
        self.engine = Engine(config, listener, saved)
        if saved:
            keeper.adopt()
            self._log.info(f'Loaded {keeper.path}: {saved.samples_learned} samples learned.')
            self._edited = saved.frozen_by_operator and config.options.learning
        if self._frozen_by_operator:
            self._log.info('Learning is off, as it was left. Set `learning` to turn it on.')
        if self.has_file and not keeper.writable and config.options.learning:
            listener.warn(f'{keeper.path} cannot be written, so what is learned will not be kept.')

    @property
    def has_file(self) -> bool:
        return self.keeper.path is not None

    @property
    def problem(self) -> str:
        """Why the latest save failed, or ''."""
        return self.keeper.problem

    def note_edit(self, *, urgent: bool = False) -> None:
        """The model has changed in another way than by learning, so it is to be saved."""
        self._edited = True
        self._urgent |= urgent

    def hasten(self) -> None:
        """Save what has been learned at the next chance."""
        self._urgent |= self._unsaved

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
        learned = self.engine.tally.learned != self._saved_samples
        changed = learned or self._edited or bool(self.problem)
        return changed and self.has_file and self.engine.pipeline is not None

    def _mark_saved(self) -> None:
        self._edited = self._urgent = False
        self._saved_samples, self._saved_at = self.engine.tally.learned, time.monotonic()

    def _start_save(self) -> None:
        pipeline = self.engine.pipeline
        if not self.has_file:
            raise RobotLearningError('model_file is empty, so there is no file to use.')
        if pipeline is None:
            raise RobotLearningError('There is no model yet: not every input has spoken.')
        pipeline.frozen_by_operator = self._frozen_by_operator
        self.keeper.save(pipeline)
        self._mark_saved()

    def save_if_due(self, now: float) -> None:
        every = self.engine.options.save_every
        due = every and (self._urgent or now - self._saved_at >= every)
        if due and self._unsaved and not self.keeper.waiting:
            self._start_save()

    def wait(self, meanwhile: Callable[[], object]) -> None:
        """Return once nothing is being written."""
        while self.keeper.waiting:
            meanwhile()
            time.sleep(POLL_SECONDS)

    def save(self, meanwhile: Callable[[], object] = lambda: None) -> str:
        """Return once the model is on the disk."""
        self._start_save()
        self.wait(meanwhile)
        if self.problem:
            raise RobotLearningError(self.problem)
        return f'Saved {self.keeper.path}.'

    def save_if_changed(self) -> None:
        self.keeper.finish()
        if self._unsaved:
            self._log.info(self.save())

    def require_same_labels(self, saved: Pipeline, config: Config) -> None:
        named = config.options.model_file != Options.declared()['model_file'].default
        title = f'The model {self.keeper.path}' if self.has_file else 'The model'
        require_same_labels(saved.config, config, title, named=named)

    def adopt_file(self) -> None:
        """The model has been loaded. A fleet's account of that is part of it, and is saved."""
        self.keeper.adopt()
        pipeline = self.engine.pipeline
        is_shared = bool(self.engine.options.share)
        thawed = bool(pipeline and pipeline.frozen_by_operator) != self._frozen_by_operator
        self._edited = self._urgent = thawed or is_shared

    def require_removable(self) -> None:
        if self.keeper.exists and not self.keeper.writable:
            raise RobotLearningError(f'Cannot remove {self.keeper.path}: its folder is read-only.')

    def remove_file(self, meanwhile: Callable[[], object]) -> None:
        """The model has been emptied."""
        self._mark_saved()
        removal = self.keeper.remove(self.engine.options.history_megabytes)
        self.wait(meanwhile)
        removal.result()

    def release(self) -> None:
        self.keeper.release()
