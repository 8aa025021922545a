"""The `lifecycle_learner` node: the learner, managed."""

import traceback
from collections.abc import Callable
from typing import Any

from lifecycle_msgs.srv import ChangeState
from rclpy.lifecycle import LifecycleNodeMixin, TransitionCallbackReturn

from robot_learning.errors import RobotLearningError
from robot_learning.nodes.entities import wrap_service
from robot_learning.nodes.learner.node import LearnerHost
from robot_learning.nodes.running import run


class LifecycleLearner(LifecycleNodeMixin, LearnerHost):
    def __init__(self) -> None:
        LearnerHost.__init__(self)
        LifecycleNodeMixin.__init__(self)
        wrap_service(self, ChangeState, self._change_state)
        if self.handover.loaded:
            self.trigger_configure()
        if self.handover.active and self.learner is not None:
            self.trigger_activate()

    def on_configure(self, state: Any) -> Any:
        return self._transition(self.load)

    def on_activate(self, state: Any) -> Any:
        return self._transition(self.loaded.start)

    def on_deactivate(self, state: Any) -> Any:
        outcome = self._transition(self.loaded.stop)
        # It falls silent even if the disk is full. Cleaning up tries again, and fails if that does.
        self._transition(self.loaded.autosave.save_if_changed)
        return outcome

    def on_cleanup(self, state: Any) -> Any:
        return self._transition(self.close)

    def on_shutdown(self, state: Any) -> Any:
        return self._transition(self.close)

    def on_error(self, state: Any) -> Any:
        self._transition(self.close)
        return self._transition(self.unload)

    def _transition(self, action: Callable[[], object]) -> Any:
        try:
            action()
        except RobotLearningError as error:
            self.get_logger().error(str(error))
            return TransitionCallbackReturn.FAILURE
        # rclpy would swallow it without a word.
        except Exception:
            self.get_logger().error(traceback.format_exc())
            return TransitionCallbackReturn.ERROR
        return TransitionCallbackReturn.SUCCESS

    def _change_state(self, change: Callable[[Any, Any], Any], request: Any, response: Any) -> Any:
        """Up to Jazzy, asking for a transition that is not open would end the process."""
        try:
            return change(request, response)
        except RuntimeError as error:
            self.get_logger().error(f'That transition is not possible now: {error}')
            response.success = False
            return response


def main() -> int:
    return run(LifecycleLearner)
