"""A simulated IMU and the node processes that listen to it, for the node benchmarks."""

import os
import random
import re
import signal
import struct
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import rclpy
import yaml
from rclpy.executors import SingleThreadedExecutor
from rclpy.serialization import serialize_message
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import Imu, JointState
from std_msgs.msg import String

from benchmarks.data import print_table
from robot_learning.blas_threads import VARIABLES
from robot_learning.nodes.learner.raw_queue import NeverExecuted
from robot_learning.simulation.robot import SimulatedRobot

ROOT = Path(__file__).resolve().parents[1]
IMU = ['imu/data.angular_velocity', 'imu/data.linear_acceleration']
PATIENCE = 60.0
# Work, measured, peer, and the target with whether it is met.
Row = tuple[str, str, str, str]


def verdict(target: str, met: bool) -> str:
    return f'{target}: {"met" if met else "missed"}'


def print_rows(rows: Iterable[Row]) -> None:
    print_table(['work', 'measured', 'peer', 'target'], rows)


def cpu_seconds(process: subprocess.Popen[bytes]) -> float:
    """Return the user and system time of all of a process's threads."""
    fields = Path(f'/proc/{process.pid}/stat').read_text().rpartition(')')[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf('SC_CLK_TCK')


def megabytes(process: subprocess.Popen[bytes], field: str = 'VmRSS') -> float:
    status = Path(f'/proc/{process.pid}/status').read_text()
    return int(status.partition(f'{field}:')[2].split()[0]) * 1024 / 1e6


def kill(process: subprocess.Popen[bytes]) -> None:
    """Kill a node, and remove the shared-memory segment that Fast DDS then leaves behind."""
    held = []
    for descriptor in Path(f'/proc/{process.pid}/fd').iterdir():
        with suppress(FileNotFoundError):
            held.append(os.readlink(descriptor))
    process.kill()
    process.wait()
    for name in held:
        if match := re.fullmatch(r'(/dev/shm/fast[a-z]+_[0-9a-f]+)_el', name):
            Path(name).unlink(missing_ok=True)
            Path(match[1]).unlink(missing_ok=True)


class Tap:
    """Hears a JointState topic without an executor, so listening does not disturb publishing."""

    def __init__(self, node: Any, topic: str) -> None:
        self._subscription = node.create_subscription(
            JointState, topic, lambda message: None, 20_000, callback_group=NeverExecuted()
        )

    def take(self) -> list[tuple[JointState, float]]:
        """Return the new messages that hold values, each with the time of its arrival."""
        handle = self._subscription.handle
        with handle:
            taken = list(iter(lambda: handle.take_message(JointState, False), None))
        return [(m, info['received_timestamp'] / 1e9) for m, info in taken if m.name]

    def delays(self) -> list[float]:
        """Return the milliseconds from each new message's stamp to its arrival."""
        return [
            1000 * (received - message.header.stamp.sec - message.header.stamp.nanosec / 1e9)
            for message, received in self.take()
        ]


class Rig:
    """Publishes a labelled drive. Each row is stamped with the moment of its publishing."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.model_file = folder, folder / 'model.npz'
        self.node = rclpy.create_node('rig', namespace=f'/benchmark_{os.getpid()}')
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(self.node)
        self.imu = self.node.create_publisher(Imu, 'imu/data', 5000)
        self.joints = self.node.create_publisher(JointState, 'joint_states', 5000)
        self.terrain = self.node.create_publisher(String, 'terrain', 10)
        self._metrics = Tap(self.node, 'learner/metrics')
        self.sent = 0
        labels, rows = _drive()
        # For each row, the messages to publish. Those that are bytes get their stamp.
        self.script: list[list[tuple[Any, Any]]] = [[(self.imu, row)] for row in rows]
        for number in range(0, len(rows), 500):
            self.script[number].insert(0, (self.terrain, String(data=labels[number])))

    @contextmanager
    def running(self, *arguments: str, **variables: str) -> Iterator[subprocess.Popen[bytes]]:
        """Run a Python program as a node of this namespace, from the start of the drive."""
        namespace = f'__ns:={self.node.get_namespace()}'
        variables['PYTHONPATH'] = _python_path()
        process = subprocess.Popen(
            [sys.executable, *arguments, '--ros-args', '-r', namespace, '--log-level', 'error'],
            cwd=ROOT,
            env=os.environ | dict.fromkeys(VARIABLES, '1') | variables,
        )
        self.sent = 0
        try:
            yield process
        finally:
            process.send_signal(signal.SIGINT)
            process.wait(PATIENCE)

    def learner(self, settings: dict[str, Any], **variables: str) -> Any:
        config = self.folder / 'learner.yaml'
        given = {'inputs': IMU, 'label': 'terrain.data', 'model_file': str(self.model_file)}
        config.write_text(yaml.safe_dump({'/**': {'ros__parameters': given | settings}}))
        return self.running(
            'scripts/learner', '--ros-args', '--params-file', str(config), **variables
        )

    def publish(self, rate: float, seconds: float) -> None:
        start = time.monotonic()
        for number in range(round(rate * seconds)):
            if (early := start + number / rate - time.monotonic()) > 0:
                time.sleep(early)
            stamp = divmod(time.time_ns(), 10**9)
            for publisher, message in self.script[self.sent % len(self.script)]:
                if isinstance(message, bytearray):
                    struct.pack_into('<iI', message, 4, *stamp)
                    message = bytes(message)
                publisher.publish(message)
            self.sent += 1

    def drive_until_answered(self, answers: Tap) -> float:
        """Return the time at which the first answer since the last look arrived."""

        def answered() -> list[tuple[JointState, float]]:
            self.publish(1000, 0.05)
            return answers.take()

        return self.wait_for(answered)[0][1]

    def reports(self) -> list[dict[str, float]]:
        """Return the learner's metrics since the last look."""
        return [dict(zip(message.name, message.position)) for message, _ in self._metrics.take()]

    def metrics(self) -> dict[str, float]:
        """Wait for the learner's next report."""
        self.reports()
        return self.wait_for(self.reports)[-1]

    def wait_for(self, condition: Callable[[], Any]) -> Any:
        deadline = time.monotonic() + PATIENCE
        while not (result := condition()):
            if time.monotonic() > deadline:
                raise TimeoutError(f'The node did not respond within {PATIENCE:.0f} s.')
            self._executor.spin_once(timeout_sec=0.005)
        return result


def _python_path() -> str:
    return os.pathsep.join(filter(None, [str(ROOT), os.environ.get('PYTHONPATH')]))


@cache
def _drive() -> tuple[list[str], list[bytearray]]:
    readings = SimulatedRobot(rate=1000, tour_seconds=4).drive(40)
    return readings.terrain.tolist(), [imu_bytes(values) for values in readings.imu.tolist()]


def imu_bytes(values: list[float]) -> bytearray:
    imu = Imu()
    imu.header.frame_id = 'imu_link'
    gyro, force = imu.angular_velocity, imu.linear_acceleration
    gyro.x, gyro.y, gyro.z, force.x, force.y, force.z = values
    return bytearray(serialize_message(imu))


@contextmanager
def open_rig() -> Iterator[Rig]:
    """Start ROS on this machine only, in a domain that robots and the tests do not use."""
    os.environ.update(ROS_AUTOMATIC_DISCOVERY_RANGE='LOCALHOST')
    os.environ.update(ROS_DOMAIN_ID=str(random.randrange(215, 233)))
    if os.environ.get('ROS_DISTRO') == 'humble':
        os.environ['ROS_LOCALHOST_ONLY'] = '1'
    os.environ.pop('ROS_STATIC_PEERS', None)
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    try:
        with tempfile.TemporaryDirectory() as folder:
            rig = Rig(Path(folder))
            yield rig
            rig.node.destroy_node()
    finally:
        rclpy.try_shutdown()
