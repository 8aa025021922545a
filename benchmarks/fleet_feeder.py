"""Plays teaching bags to the learner beside it, and prints what that says of its progress.

Usage: python -m benchmarks.fleet_feeder NAMESPACE SPEED BAG...
"""

import json
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import rclpy
from rclpy.qos import DurabilityPolicy, QoSProfile
from rosbags.rosbag2 import Reader
from sensor_msgs.msg import Imu, JointState
from std_msgs.msg import String

from benchmarks.node_rig import Tap
from benchmarks.terrain_bags import IMU, LABEL, WHEELS

LONGEST_PAUSE, LOOK_SECONDS = 0.5, 0.02


def paced(bags: Sequence[str], speed: float) -> Iterator[tuple[float, str, bytes]]:
    """Give each message with the seconds to wait before it."""
    previous = 0
    for bag in bags:
        with Reader(Path(bag)) as reader:
            for connection, stamp, data in reader.messages():
                yield min((stamp - previous) / 1e9, LONGEST_PAUSE) / speed, connection.topic, data
                previous = stamp


def main() -> None:
    namespace, speed, *bags = sys.argv[1:]
    rclpy.init(args=[])
    node = rclpy.create_node('feeder', namespace=namespace)
    # A learner that starts again must hear what is being taught.
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    kinds = (IMU, Imu, 5000), (WHEELS, JointState, 5000), (LABEL, String, latched)
    publishers = {topic: node.create_publisher(kind, topic[1:], qos) for topic, kind, qos in kinds}
    metrics, played = Tap(node, 'learner/metrics'), False

    def report() -> None:
        for message, _ in metrics.take():
            values = dict(zip(message.name, message.position))
            print(json.dumps({**values, 'played': played}), flush=True)
        time.sleep(LOOK_SECONDS)

    while not all(publisher.get_subscription_count() for publisher in publishers.values()):
        report()
    due = time.monotonic()
    for pause, topic, data in paced(bags, float(speed)):
        # After a hold-up it goes on at its pace, and does not race to catch up.
        due = max(due + pause, time.monotonic() - LONGEST_PAUSE)
        while due > time.monotonic():
            report()
        publishers[topic].publish(bytes(data))
    played = True
    while True:
        report()


if __name__ == '__main__':
    main()
