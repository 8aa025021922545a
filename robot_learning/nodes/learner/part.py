"""How a file adds something to the learner: subclass `NodePart`, and list it in `parts.py`."""

from typing import TYPE_CHECKING

from robot_learning.answers.sample import Sample
from robot_learning.fleet.rewinding import Rewind
from robot_learning.nodes.learner.status import Status

if TYPE_CHECKING:
    from robot_learning.nodes.learner.learner import Learner


class NodePart:
    """Override what you need. All of it runs on the node's one thread, so keep it short.

    Make publishers, subscriptions and services in `setup`; the learner destroys them when it
    closes. Publish only while `learner.active`: none of the hooks from `started` to `tick` is
    called otherwise, but callbacks of your own are.
    """

    def __init__(self, learner: 'Learner') -> None:
        self.learner, self.node, self.engine = learner, learner.node, learner.engine
        self.log = learner.node.get_logger()
        self.setup()

    def setup(self) -> None:
        """Make the initial state."""

    def started(self) -> None:
        """The learner has become active."""

    def answered(self, sample: Sample) -> None:
        """A sample has its predictions. `learner.header` is its stamp and frame."""

    def concluding(self, sample: Sample) -> None:
        """It has its labels and targets, and is about to be scored and learned."""

    def concluded(self, sample: Sample) -> None:
        """It has been scored, and learned if it could be."""

    def stepped(self, idle: bool) -> None:
        """Called after each look at the queue. `idle` says that no message is left waiting."""

    def tick(self, now: float) -> None:
        """Called four times a second, with the monotonic clock."""

    def attend(self) -> None:
        """Called as often as `tick`, but also while the learner is not active."""

    def stopped(self) -> None:
        """The learner is about to fall silent, or to exit. Leave a safe last word."""

    def settings_changed(self) -> None:
        """`engine.config` has new values of live settings."""

    def model_replaced(self) -> None:
        """`engine.pipeline` is another one, or None, after a load, a reset or an undo."""

    def rewound(self, how: Rewind) -> None:
        """The replacement is an earlier state of the model, or may be."""

    def class_retired(self, name: str) -> None:
        """An operator has forgotten or renamed a class."""

    def metrics(self) -> dict[str, float]:
        """Return figures for ~/metrics."""
        return {}

    def statuses(self) -> list[Status]:
        """Return parts of the diagnostics. Called once a second; parts of one name are joined."""
        return []

    def close(self) -> None:
        """Release what the learner does not: threads, files."""
