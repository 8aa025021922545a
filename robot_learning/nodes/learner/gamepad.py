"""Buttons that teach a class for as long as they are held, or that mark an event."""

from collections.abc import Sequence

from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import Joy

from robot_learning.errors import RobotLearningError
from robot_learning.nodes.entities import checked_topic
from robot_learning.nodes.learner.part import NodePart
from robot_learning.nodes.learner.teaching import Teaching


def classes_by_button(entries: Sequence[str]) -> dict[int, str]:
    """Read `options.joy_buttons`.

    >>> classes_by_button(['gravel=0', 'wet grass = 3'])
    {0: 'gravel', 3: 'wet grass'}
    """
    found: dict[int, str] = {}
    for entry in entries:
        name, _, button = (part.strip() for part in entry.rpartition('='))
        if not name or not button.isdecimal() or int(button) in found:
            raise RobotLearningError(
                f'options.joy_buttons cannot hold {entry!r}. Write a class and the number of its '
                "button, each button once, as in ['gravel=0', 'tile=1']."
            )
        found[int(button)] = name
    return found


class Gamepad(NodePart):
    def setup(self) -> None:
        options = self.engine.options
        self._classes, self._held = classes_by_button(options.joy_buttons), ''
        self._marking: set[str] = set()
        if not self._classes:
            return
        if not self.engine.config.labels:
            raise RobotLearningError('options.joy_buttons has nothing to teach. Set `label`.')
        self._teaching = self.learner.part(Teaching)
        topic = checked_topic(self.node, options.joy_topic)
        self.node.create_subscription(Joy, topic, self._on_joy, qos_profile_sensor_data)

    def _on_joy(self, joy: Joy) -> None:
        if max(self._classes) >= len(joy.buttons):
            self.engine.warn(
                f'options.joy_buttons names button {max(self._classes)}, but the gamepad has '
                f'{len(joy.buttons)}, counted from 0.'
            )
        held = {self._classes.get(number) for number, down in enumerate(joy.buttons) if down}
        marking = set(filter(self._teaching.is_marked, filter(None, held)))
        for pressed in marking - self._marking:
            self._teaching.mark(pressed)
        self._marking = marking
        names = [name for name in held - marking if name]
        # Two at once is a slip of the thumb.
        name = names[0] if len(names) == 1 else ''
        # A gamepad at rest leaves the label to others.
        if name or self._held:
            self._teaching.lease(name)
        self._held = name
