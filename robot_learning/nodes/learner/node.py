"""The `learner` node, and all that it has in common with `lifecycle_learner`."""

import gc
import sys
import threading
import time
from importlib import import_module

from robot_learning.config import Config
from robot_learning.errors import RobotLearningError
from robot_learning.models.ensemble.model import EnsembleModel
from robot_learning.models.gaussian.bayes import Bayes
from robot_learning.nodes.learner.handover import Handover
from robot_learning.nodes.learner.latched_labels import LatchedLabels
from robot_learning.nodes.learner.learner import Learner
from robot_learning.nodes.learner.parts import PARTS
from robot_learning.nodes.learner.teaching import Teaching
from robot_learning.nodes.middleware import Hearing
from robot_learning.nodes.parameters import Parameters, overrides
from robot_learning.nodes.running import SERVING_PERIOD, SteppedNode, run

ADDRESS_CHECK_SECONDS, RESTART_RETRY_SECONDS = 1.0, 30.0
STAYING = (
    'The learner stays with its inputs for as long as they have publishers. Nodes that start from '
    'now on cannot reach it until it and its sensors are restarted.'
)


class LearnerHost(SteppedNode):
    """A node with a learner's parameters, which steps its learner while it has one."""

    def __init__(self) -> None:
        super().__init__('learner')
        self._next_address_check = 0.0
        given = overrides(self)
        if not given:
            raise RobotLearningError(
                f'{self.get_fully_qualified_name()} was given no settings. Start it with a config '
                'whose first line is `/**:`, or has that name.'
            )
        self.handover = Handover.received()
        self._config = Config(given).changed(self.handover.changes)
        self._settings = Parameters(self, self._config.declared(), self._config.values(), Config)
        self._settings.changed.update(self.handover.changes)
        self.learner: Learner | None = None
        # By default the thread that saves may keep Python for 5 ms, several times a prediction.
        sys.setswitchinterval(0.0005)

    @property
    def loaded(self) -> Learner:
        if self.learner is None:
            raise RobotLearningError('The learner is not configured.')
        return self.learner

    def load(self) -> Learner:
        self._settings.take_changes()
        config = self._config.changed(self._settings.changed)
        self.learner = Learner(self, config, self._settings, PARTS)
        if (handed := self.handover.take_model()) is not None:
            self.learner.replace(handed)
            self.get_logger().info(f'Carrying on with {handed.samples_learned} samples learned.')
        self.learner.part(LatchedLabels).pass_over(self.handover.heard)
        self.learner.part(Teaching).carry_on(self.handover)
        threading.Thread(target=_warm_up, args=[config]).start()
        return self.learner

    def unload(self) -> None:
        if self.learner is not None:
            self.handover.heard = self.learner.part(LatchedLabels).heard
            self.learner.close()
            self.learner = None
            gc.unfreeze()

    def step(self) -> None:
        self.period = SERVING_PERIOD if self.learner is None else self.learner.step()
        if (now := time.monotonic()) >= self._next_address_check:
            self._next_address_check = now + ADDRESS_CHECK_SECONDS
            self._follow_addresses()

    def _follow_addresses(self) -> None:
        wanted = self.get_parameter('options.restart_on_new_address').value
        if self.restart_with is not None or not wanted:
            return
        if not (reason := self.network.reason_to_restart(self._hearing())):
            if self.learner and (news := self.network.reason_to_restart(Hearing.NO_LONGER)):
                self.learner.engine.warn(f'{news} {STAYING}')
            return
        try:
            self._prepare_handover()
        except RobotLearningError as error:
            self._next_address_check += RESTART_RETRY_SECONDS
            self.get_logger().error(f'{reason} Starting afresh would lose the model. {error}')
        else:
            self.restart_with = self.handover.variables()
            self.get_logger().warning(f'{reason} Starting afresh.')

    def _hearing(self) -> Hearing:
        if self.learner is not None:
            return self.learner.inputs.hearing()
        # Any other node may be the one that is to configure it.
        return Hearing.SOME if len(self.get_node_names()) > 1 else Hearing.NO_LONGER

    def _prepare_handover(self) -> None:
        handover, learner = self.handover, self.learner
        handover.changes, handover.loaded = self._settings.changed, learner is not None
        if learner is None:
            self._settings.take_changes()
            return
        learner.work()
        handover.active = learner.active
        if learner.autosave.has_file:
            learner.autosave.save_if_changed()
        elif learner.engine.pipeline is not None:
            handover.keep_model(learner.engine.pipeline)

    def close(self) -> None:
        if (learner := self.learner) is None:
            return
        is_restarting = self.restart_with is not None
        try:
            if is_restarting:
                learner.catch_up()
                learner.part(Teaching).hand_over(self.handover)
            learner.stop()
        finally:
            learner.autosave.save_if_changed()
        self.unload()
        if is_restarting:
            self.restart_with = self.handover.variables()


class LearnerNode(LearnerHost):
    def __init__(self) -> None:
        super().__init__()
        self.load().start()


def _warm_up(config: Config) -> None:
    """While the first window fills, do what would otherwise hold up a later prediction."""
    # It takes 20 MB, and the largest models never use it: the pooled ones, and a camera's.
    if not all(
        issubclass(entry.kind, EnsembleModel)
        or (entry.kind is Bayes and entry.settings['components'] == 1)
        for entry in config.models
    ):
        import_module('scipy.optimize')
    import_module('scipy.sparse')
    # A full collection takes as long as it has the imports to visit.
    gc.freeze()


def main() -> int:
    return run(LearnerNode)
