"""The `serial_sensor` node: lines from a serial port as stamped, named values."""

import os
import time
from collections.abc import Mapping
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from sensor_msgs.msg import JointState

from robot_learning import limits
from robot_learning.errors import RobotLearningError
from robot_learning.nodes.parameters import Parameters
from robot_learning.nodes.running import SteppedNode, run
from robot_learning.nodes.serial.lines import LineParser
from robot_learning.nodes.serial.port import SerialPort
from robot_learning.nodes.serial.tags import Reading
from robot_learning.settings import Configurable, Integer, Names, Number, Text

QUEUE_SIZE = 1000
REPORT_PERIOD = 1.0
# Stamps must stay distinct as float64 seconds, which resolve a quarter of a microsecond.
SMALLEST_STAMP_STEP = 1000


class SerialSettings(Configurable):
    port = Text('', 'Path of the device, best one under /dev/serial/by-id. Required.')
    baud_rate = Integer(115_200, 'Bits per second, as in the sketch.', low=50, high=12_000_000)
    names = Names([], 'Names for lines that hold only numbers, in place of a header line.')
    frame_id = Text('', 'Frame of the published messages.')
    stale_after = Number(5, 'Seconds without a reading before a warning.', above=0, live=True)

    @classmethod
    def check_together(cls, values: Mapping[str, Any], prefix: str) -> None:
        if not values['port']:
            raise RobotLearningError(f'{prefix}port is not set. Give a path such as /dev/ttyACM0.')
        if len(set(values['names'])) < len(values['names']):
            raise RobotLearningError(f'{prefix}names repeats a name. Give each value its own.')


class SerialSensor(SteppedNode):
    period = 0.005

    def __init__(self) -> None:
        super().__init__('serial_sensor')
        self._ros_parameters = Parameters.of(self, SerialSettings)
        self._settings = settings = SerialSettings(**self._ros_parameters.values)
        self._port = SerialPort(os.path.expanduser(settings.port), settings.baud_rate)
        self._parser = LineParser(settings.names)
        self._publisher = self.create_publisher(JointState, 'serial', QUEUE_SIZE)
        self._diagnostics = self.create_publisher(DiagnosticArray, '/diagnostics', 10)
        self._message = JointState()
        self._message.header.frame_id = settings.frame_id
        self._connections = self._readings = self._stamp = 0
        self._last_read = self.get_clock().now().nanoseconds
        self._last_reading = self._last_bytes = self._next_report = 0.0
        self._reported = ''

    def step(self) -> None:
        vars(self._settings).update(self._ros_parameters.take_changes())
        data, now = self._port.read(), time.monotonic()
        if self._port.connections != self._connections:
            self._connections = self._port.connections
            self._parser.restart()
            self._last_reading = now
        if data:
            self._last_bytes = now
        readings = self._parser.feed(data)
        if readings:
            self._last_reading = now
        self._publish(readings)
        level, text = self._health(now)
        if text != self._reported or now >= self._next_report:
            self._next_report = now + REPORT_PERIOD
            self._report(level, text)

    def close(self) -> None:
        self._port.close()

    def _publish(self, readings: list[Reading]) -> None:
        """Spread the stamps over the time since the last read, in which the lines arrived."""
        since, now = self._last_read, self.get_clock().now().nanoseconds
        self._last_read = now
        if now < since:  # The clock was set back.
            since = self._stamp = now
        message, stamp = self._message, self._message.header.stamp
        for index, reading in enumerate(readings, start=1):
            arrival = since + (now - since) * index // len(readings)
            self._stamp = max(arrival, self._stamp + SMALLEST_STAMP_STEP)
            stamp.sec, stamp.nanosec = divmod(self._stamp, 10**9)
            message.name, message.position = list(reading.names), list(reading.values)
            self._publisher.publish(message)
        self._readings += len(readings)

    def _health(self, now: float) -> tuple[bytes, str]:
        settings = self._settings
        if self._port.problem:
            return DiagnosticStatus.ERROR, self._port.problem
        if self._parser.overflowing:
            return DiagnosticStatus.WARN, (
                f'No line end within the limit of {limits.SERIAL_LINE_BYTES:,} bytes. Check that '
                f'the baud rate is {settings.baud_rate} and that the sketch ends its lines.'
            )
        if now - self._last_reading <= settings.stale_after:
            return DiagnosticStatus.OK, f'{settings.port} is open.'
        if now - self._last_bytes > settings.stale_after:
            return DiagnosticStatus.WARN, f'{settings.port} is silent. Check that the sketch runs.'
        return DiagnosticStatus.WARN, (
            f'Bytes arrive, but no readings. Check that the baud rate is {settings.baud_rate} and '
            'that the lines hold numbers, as many as `names` if that is set.'
        )

    def _report(self, level: bytes, text: str) -> None:
        if text != self._reported:
            self._reported = text
            # rclpy ties each line of logging code to one severity.
            if level == DiagnosticStatus.OK:
                self.get_logger().info(text)
            else:
                self.get_logger().warning(text)
        facts = {
            'names': ', '.join(self._message.name),
            'readings': self._readings,
            'connections': self._connections,
            'skipped': sum(self._parser.skipped.values()),
            **{f'skipped: {reason}': count for reason, count in self._parser.skipped.items()},
        }
        status = DiagnosticStatus(
            level=level,
            name=f'{self.get_fully_qualified_name()}: port',
            message=text,
            hardware_id=self._settings.port,
            values=[KeyValue(key=key, value=str(value)) for key, value in facts.items()],
        )
        report = DiagnosticArray(status=[status])
        report.header.stamp = self.get_clock().now().to_msg()
        self._diagnostics.publish(report)


def main() -> int:
    return run(SerialSensor)
