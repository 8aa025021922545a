"""`~/marker`: the answer and any alarm at the robot, and a trail in the colours of the classes."""

import colorsys
import math
from typing import Any

from geometry_msgs.msg import Point, Vector3
from nav_msgs.msg import Odometry
from rclpy.serialization import deserialize_message
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker

from robot_learning.engine import GOLDEN_RATIO
from robot_learning.nodes.entities import checked_topic
from robot_learning.nodes.learner.outlets import Outlet
from robot_learning.nodes.learner.part import NodePart
from robot_learning.nodes.learner.raw_queue import Quality, RawQueue
from robot_learning.nodes.learner.teaching import Teaching
from robot_learning.text import listed, printable

# In metres.
TEXT_HEIGHT, TEXT_ABOVE, DOT_SIZE, DOT_SPACING = 0.2, 0.6, 0.1, 0.05
# The trail goes out in pieces that fit a packet, and the oldest piece makes way for the newest.
DOTS_PER_PIECE, PIECES = 25, 400
TEXT_SECONDS = 2
GREY, RED = ColorRGBA(r=0.6, g=0.6, b=0.6, a=1.0), ColorRGBA(r=1.0, a=1.0)


def class_colour(number: int) -> ColorRGBA:
    """Hues that lie far apart, and leave red to the alarm."""
    red, green, blue = colorsys.hsv_to_rgb(
        0.1 + 0.75 * ((0.3 + number * GOLDEN_RATIO) % 1), 0.8, 1.0
    )
    return ColorRGBA(r=red, g=green, b=blue, a=1.0)


class Markers(NodePart):
    def setup(self) -> None:
        self._topic = Outlet(self.node, Marker, '~/marker', 20)
        self._odometry = None
        if topic := self.engine.options.odometry:
            topic = checked_topic(self.node, topic)
            self._odometry = RawQueue(self.node, Odometry, topic, Quality(reliable=False), 1)
        self._piece: Any = None
        self._pieces = 0

    def tick(self, now: float) -> None:
        if not self._topic.wanted():
            return
        lines, colour = self._answer(now)
        if self._odometry is not None:
            for _, raw, _ in self._odometry.take(1):
                self._extend_trail(deserialize_message(raw, Odometry), colour)
        if taught := self.learner.part(Teaching).taught:
            lines.append(f'teaching {taught}')
        if alarms := self._alarms():
            lines, colour = [*alarms, *lines], RED
        text = self._marker('label', Marker.TEXT_VIEW_FACING, self.learner.header[2] or 'base_link')
        text.text, text.color = '\n'.join(map(printable, lines)), colour
        text.pose.position.z, text.scale.z = TEXT_ABOVE, TEXT_HEIGHT
        # RViz takes this for the width of a space.
        text.scale.x = TEXT_HEIGHT / 3
        text.frame_locked, text.lifetime.sec = True, TEXT_SECONDS
        self._topic.publish(text)

    def _answer(self, now: float) -> tuple[list[str], ColorRGBA]:
        """The first classifier speaks, or else the first model."""
        answers = [answer for answer in self.learner.answers(now) if answer is not None]
        if not answers:
            return ['no answer'], GREY
        for answer in answers:
            if label := answer.steady_label or answer.label:
                names = list(answer.names)
                return [label], class_colour(names.index(label)) if label in names else GREY
        if self._alarms():
            return [], RED
        if (cluster := answers[0].cluster) is not None:
            return [f'cluster {cluster}'], class_colour(cluster)
        return ['running'], class_colour(0)

    def _alarms(self) -> list[str]:
        heads = self.engine.pipeline.heads if self.engine.pipeline else []
        return [
            f'ALARM {head.name} {listed(list(alarm.causes), 1)}'.strip()
            for head in heads
            if (alarm := head.alarm) is not None and alarm.on
        ]

    def _extend_trail(self, odometry: Odometry, colour: ColorRGBA) -> None:
        here, frame, piece = odometry.pose.pose.position, odometry.header.frame_id, self._piece
        if not math.isfinite(here.x + here.y + here.z):
            return
        if piece is not None and _distance(here, piece.points[-1]) < DOT_SPACING:
            return
        if piece is None or len(piece.points) == DOTS_PER_PIECE or piece.header.frame_id != frame:
            piece = self._piece = self._marker('trail', Marker.SPHERE_LIST, frame)
            piece.id, self._pieces = self._pieces % PIECES, self._pieces + 1
            piece.scale, piece.color = Vector3(x=DOT_SIZE, y=DOT_SIZE, z=DOT_SIZE), GREY
        piece.points.append(here)
        piece.colors.append(colour)
        self._topic.publish(piece)

    def _marker(self, part: str, shape: int, frame: str) -> Marker:
        """Its stamp stays zero, which means the latest transform."""
        marker = Marker(ns=f'{self.node.get_fully_qualified_name()}/{part}', type=shape)
        marker.header.frame_id = frame
        return marker


def _distance(one: Point, other: Point) -> float:
    return math.dist((one.x, one.y, one.z), (other.x, other.y, other.z))
