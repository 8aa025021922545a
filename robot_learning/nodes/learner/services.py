"""The services and topics through which an operator acts on a running learner's model."""

from collections.abc import Callable
from functools import partial
from typing import Any

from std_msgs.msg import String
from std_srvs.srv import Trigger

from robot_learning.errors import RobotLearningError
from robot_learning.nodes.learner.editing import Editing
from robot_learning.nodes.learner.part import NodePart


class Services(NodePart):
    def setup(self) -> None:
        self._editing = editing = self.learner.part(Editing)
        for action in (self.save, editing.load, editing.reset, editing.undo, editing.accept):
            self.offer(action.__name__, action)
        self.offer_topic('forget', editing.forget)
        self.offer_topic('rename', self.rename)

    def offer(self, name: str, action: Callable[[], str]) -> None:
        """Serve `~/<name>`. The action returns its outcome, or raises RobotLearningError."""

        def respond(request: Any, response: Any) -> Any:
            response.success, response.message = self.learner.attempt(action)
            return response

        self.node.create_service(Trigger, f'~/{name}', respond)

    def offer_topic(self, name: str, action: Callable[[str], str]) -> None:
        """No standard service takes a text, so such an action is a topic."""

        def take(request: String) -> None:
            self.learner.attempt(partial(action, request.data))

        self.node.create_subscription(String, f'~/{name}', take, 10)

    def save(self) -> str:
        # The answer must wait for the disk, but predictions must not.
        return self.learner.autosave.save(meanwhile=self.learner.work)

    def rename(self, request: str) -> str:
        pipeline = self.learner.pipeline
        known = {name for classes in pipeline.classes for name in classes}
        # A name may hold a `=` itself.
        signs = [place for place, character in enumerate(request) if character == '=']
        if not signs:
            raise RobotLearningError(f'Write ~/rename as OLD=NEW, not {request!r}.')
        fitting = (at for at in signs if pipeline.class_named(request[:at].strip()) in known)
        sign = next(fitting, signs[0])
        return self._editing.rename(request[:sign].strip(), request[sign + 1 :].strip())
