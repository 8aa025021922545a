"""Plays teaching bags to the learner beside it, and prints what that says of its progress.

Usage: python -m benchmarks.fleet_feeder NAMESPACE SPEED BAG...
"""

import json
import sys
import time
from collections import deque
from collections.abc import Iterator, Sequence
from pathlib import Path

import rclpy
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.signals import SignalHandlerOptions
from rosbags.rosbag2 import Reader
from sensor_msgs.msg import Imu, JointState
from std_msgs.msg import String

from benchmarks.node_rig import Tap
from benchmarks.terrain_bags import IMU, LABEL, WHEELS

LONGEST_PAUSE, LOOK_SECONDS = 0.5, 0.02
# It waits for a learner that is this many messages behind, unless that has fallen silent.
MOST_AHEAD, SILENT_SECONDS = 1000, 20.0


def messages(bags: Sequence[str]) -> Iterator[tuple[float, str, bytes]]:
    for bag in bags:
        with Reader(Path(bag)) as reader:
            for connection, stamp, data in reader.messages():
                yield stamp / 1e9, connection.topic, bytes(data)


class Feeder:
    def __init__(self, namespace: str) -> None:
        self._node = node = rclpy.create_node('feeder', namespace=namespace)
        # A learner that starts again must hear what is being taught.
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        kinds = (IMU, Imu, 5000), (WHEELS, JointState, 5000), (LABEL, String, latched)
        self._publishers = {
            topic: node.create_publisher(kind, topic[1:], qos) for topic, kind, qos in kinds
        }
        self._metrics, self._answers = Tap(node, 'learner/metrics'), Tap(node, 'learner/features')
        self._unanswered: deque[float] = deque()
        self._answered_at = time.monotonic()
        self._played = False

    def listen(self) -> None:
        time.sleep(LOOK_SECONDS)
        for message, _ in self._metrics.take():
            values = dict(zip(message.name, message.position))
            print(json.dumps({**values, 'played': self._played}), flush=True)
        for message, _ in self._answers.take():
            self._answered_at, stamp = time.monotonic(), message.header.stamp
            while self._unanswered and self._unanswered[0] <= stamp.sec + stamp.nanosec / 1e9:
                self._unanswered.popleft()
        if time.monotonic() - self._answered_at > SILENT_SECONDS:
            self._answered_at = time.monotonic()
            self._unanswered.clear()

    def play(self, bags: Sequence[str], speed: float) -> None:
        while not all(each.get_subscription_count() for each in self._publishers.values()):
            self.listen()
        due, previous = time.monotonic(), 0.0
        for stamp, topic, data in messages(bags):
            pause, previous = min(stamp - previous, LONGEST_PAUSE) / speed, stamp
            # After a hold-up it goes on at its pace, and does not race to catch up.
            due = max(due + pause, time.monotonic() - LONGEST_PAUSE)
            while due > time.monotonic() or len(self._unanswered) > MOST_AHEAD:
                self.listen()
            self._publishers[topic].publish(data)
            self._unanswered.append(stamp)
        self._played = True


def main() -> None:
    namespace, speed, *bags = sys.argv[1:]
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    feeder = Feeder(namespace)
    feeder.play(bags, float(speed))
    while True:
        feeder.listen()


if __name__ == '__main__':
    main()
