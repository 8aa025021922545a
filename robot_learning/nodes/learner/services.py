"""What an operator can do to a running learner's model."""

from collections.abc import Callable
from functools import partial
from typing import Any

from std_msgs.msg import String
from std_srvs.srv import Trigger

from robot_learning.answers.sample import Sample
from robot_learning.nodes.learner.ability import Ability
from robot_learning.upkeep.undo import TeachingHistory


class Services(Ability):
    def setup(self) -> None:
        self.history = TeachingHistory()
        self._storage = self.learner.storage
        for action in (self.save, self.load, self.reset, self.undo, self.accept):
            self.offer(action.__name__, action)
        # No standard service takes a text, so this one is a topic.
        self.node.create_subscription(String, '~/forget', self._on_forget, 10)

    def offer(self, name: str, action: Callable[[], str]) -> None:
        """Serve `~/<name>`. The action returns its outcome, or raises RobotLearningError."""

        def respond(request: Any, response: Any) -> Any:
            response.success, response.message = self.learner.attempt(action)
            return response

        self.node.create_service(Trigger, f'~/{name}', respond)

    def concluding(self, sample: Sample) -> None:
        if self.engine.options.learning:
            self.history.before_learning(self.learner.pipeline, sample)

    def save(self) -> str:
        # The answer must wait for the disk, but predictions must not.
        return self._storage.save(meanwhile=self.learner.work)

    def load(self) -> str:
        outcome = self._storage.load(self.learner.replace)
        self.history = TeachingHistory()
        return outcome

    def reset(self) -> str:
        outcome = self._storage.reset(self.learner.replace)
        self.history = TeachingHistory()
        return outcome

    def undo(self) -> str:
        label, earlier = self.history.undo()
        self.learner.replace(earlier, keep_inputs=True)
        for ability in self.learner.abilities:
            ability.undone()
        self._storage.note_edit()
        return f'Undid the teaching of {label!r}. No label holds now.'

    def accept(self) -> str:
        self.learner.pipeline.accept()
        self._storage.note_edit()
        return 'Learning the present state as normal.'

    def forget(self, name: str) -> str:
        self.learner.pipeline.forget(name)
        self.retire(name)
        return f'Forgot the class {name!r}.'

    def retire(self, name: str) -> None:
        """The model has lost a class, which a label that still holds would bring back."""
        self.engine.end_label(name)
        self._storage.note_edit()
        for ability in self.learner.abilities:
            ability.class_retired(name)

    def _on_forget(self, name: String) -> None:
        self.learner.attempt(partial(self.forget, name.data))
