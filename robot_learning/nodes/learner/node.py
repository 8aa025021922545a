"""The `learner` node, and all that it has in common with `lifecycle_learner`."""

import gc
import sys
import threading
import time
from importlib import import_module

from robot_learning.config import Config
from robot_learning.errors import RobotLearningError
from robot_learning.models.ensemble.model import EnsembleModel
from robot_learning.nodes.addresses import AddressWatch
from robot_learning.nodes.learner.handover import Handover
from robot_learning.nodes.learner.learner import Learner
from robot_learning.nodes.learner.parts import PARTS
from robot_learning.nodes.parameters import Parameters, overrides
from robot_learning.nodes.running import SERVING_PERIOD, SteppedNode, run
from robot_learning.text import listed

ADDRESS_CHECK_SECONDS, RESTART_RETRY_SECONDS = 1.0, 30.0


class LearnerHost(SteppedNode):
    """A node with a learner's parameters, which steps its learner while it has one."""

    def __init__(self) -> None:
        # Before the node, whose making is when DDS looks at the network.
        self._addresses, self._next_address_check = AddressWatch(), 0.0
        super().__init__('learner')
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
        threading.Thread(target=_warm_up, args=[config]).start()
        return self.learner

    def unload(self) -> None:
        if self.learner is not None:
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
        if self.restart_with or not wanted or not (gained := self._addresses.gained()):
            return
        news = f'The machine has a new address, {listed(sorted(gained))}, which DDS does not use.'
        try:
            self.restart_with = self._hand_over().variables()
        except RobotLearningError as error:
            self._next_address_check += RESTART_RETRY_SECONDS
            self.get_logger().error(f'{news} Starting afresh would lose the model. {error}')
        else:
            self.get_logger().warning(f'{news} Starting afresh; publish the label again.')

    def _hand_over(self) -> Handover:
        handover, learner = Handover(self._settings.changed), self.learner
        if learner is None:
            self._settings.take_changes()
            return handover
        learner.work()
        handover.loaded, handover.active = True, learner.active
        if learner.autosave.has_file:
            learner.autosave.save_if_changed()
        elif learner.engine.pipeline is not None:
            handover.keep_model(learner.engine.pipeline)
        return handover

    def close(self) -> None:
        if (learner := self.learner) is None:
            return
        try:
            learner.stop()
        finally:
            learner.autosave.save_if_changed()
        self.unload()


class LearnerNode(LearnerHost):
    def __init__(self) -> None:
        super().__init__()
        self.load().start()


def _warm_up(config: Config) -> None:
    """While the first window fills, do what would otherwise hold up a later prediction."""
    # It takes 20 MB, and the pooled models, which are the largest, never use it.
    if not all(issubclass(entry.kind, EnsembleModel) for entry in config.models):
        import_module('scipy.optimize')
    import_module('scipy.sparse')
    # A full collection takes as long as it has the imports to visit.
    gc.freeze()


def main() -> int:
    return run(LearnerNode)
