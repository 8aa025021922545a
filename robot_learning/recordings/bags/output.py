"""Writes results as a rosbag2, to open beside the original in PlotJuggler or Foxglove."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from robot_learning.errors import RobotLearningError


class BagOutput:
    """A new bag folder in MCAP format. Times are in seconds."""

    def __init__(self, path: Path | str) -> None:
        self.path = Path(path)
        self._connections: dict[str, Any] = {}
        self._closing = ExitStack()

    def __enter__(self) -> 'BagOutput':
        from rosbags.rosbag2 import StoragePlugin, Writer
        from rosbags.typesys import Stores, get_typestore

        if self.path.exists():
            raise RobotLearningError(f'{self.path} already exists. Remove it or choose a new name.')
        self._store = get_typestore(Stores.ROS2_HUMBLE)
        try:
            writer = Writer(self.path, version=8, storage_plugin=StoragePlugin.MCAP)
            self._writer = self._closing.enter_context(writer)
        except OSError as error:
            raise self._failure(error) from error
        return self

    def __exit__(self, *raised: object) -> None:
        # Closed in good order whatever was raised, so that an interrupted replay leaves a bag.
        try:
            self._closing.close()
        except OSError as error:
            raise self._failure(error) from error

    def values(self, topic: str, time: float, names: Sequence[str], numbers: Any) -> None:
        """Write a JointState with the numbers as its positions."""
        stamp = self._store.types['builtin_interfaces/msg/Time'](*divmod(_ticks(time), 10**9))
        header = self._store.types['std_msgs/msg/Header'](stamp, '')
        positions, nothing = np.ascontiguousarray(numbers, dtype=float), np.empty(0)
        fields = header, list(names), positions, nothing, nothing
        self._write(topic, time, 'sensor_msgs/msg/JointState', *fields)

    def text(self, topic: str, time: float, text: str) -> None:
        self._write(topic, time, 'std_msgs/msg/String', str(text))

    def integer(self, topic: str, time: float, number: int) -> None:
        self._write(topic, time, 'std_msgs/msg/Int32', int(number))

    def flag(self, topic: str, time: float, flag: bool) -> None:
        self._write(topic, time, 'std_msgs/msg/Bool', bool(flag))

    def _write(self, topic: str, time: float, kind: str, *fields: Any) -> None:
        raw = self._store.serialize_cdr(self._store.types[kind](*fields), kind)
        try:
            if topic not in self._connections:
                self._connections[topic] = self._writer.add_connection(
                    topic, kind, typestore=self._store
                )
            self._writer.write(self._connections[topic], _ticks(time), raw)
        except OSError as error:
            raise self._failure(error) from error

    def _failure(self, error: OSError) -> RobotLearningError:
        return RobotLearningError(f'Cannot write {self.path}: {error.strerror}.')


def _ticks(time: float) -> int:
    if not 0 <= time < 2**31:
        raise RobotLearningError(
            f'A bag cannot hold the time {time:g} s: ROS times run from 1970 to 2038. '
            'Write a .csv file instead.'
        )
    # Whole seconds apart, since a double has too few digits for nanoseconds since 1970.
    return int(time) * 10**9 + round(time % 1 * 1e9)
