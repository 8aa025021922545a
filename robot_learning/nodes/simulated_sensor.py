"""The `simulated_sensor` node: the simulated robot on ROS topics."""

import math
import time
from array import array
from functools import partial

from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import BatteryState, Image, Imu, JointState
from std_msgs.msg import Float64, String

from robot_learning.nodes.parameters import Parameters
from robot_learning.nodes.running import SteppedNode, run
from robot_learning.settings import Flag, Number, Text
from robot_learning.simulation.readings import WHEELS, Readings
from robot_learning.simulation.robot import SLACK, SimulatedRobot
from robot_learning.simulation.serial_board import SerialBoard

# Past this, simulated time slows down, so that parameters and signals are still answered.
ROWS_PER_STEP = 500
QUEUE_SIZE = 2 * ROWS_PER_STEP
QUEUED_PICTURES = 10


class PublishedRobot(SimulatedRobot):
    """The robot, with the settings that say how it is published."""

    wheel_rate = Number(
        50, 'Wheel and battery messages per simulated second, up to `rate`.', above=0, live=True
    )
    camera_rate = Number(
        0, 'Pictures per simulated second. 0 is no camera.', low=0, high=60, live=True
    )
    speedup = Number(1, 'Simulated seconds per real second.', above=0, high=1000, live=True)
    labelling = Flag(True, 'Publish the truth on `terrain` and `bump`.', live=True)
    serial_link = Text('', 'Path of a link to create, to a pty that prints each reading.')


class LabelTopic:
    def __init__(self, node: SteppedNode, name: str) -> None:
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self._publisher = node.create_publisher(String, name, latched)
        self._label, self._second = '', -1

    def publish(self, label: str, second: int) -> None:
        # A learner forgets the label when it is reset, so it is repeated. The empty label is not,
        # which leaves the topic to a person.
        if label != self._label or (label and second != self._second):
            self._label, self._second = label, second
            self._publisher.publish(String(data=label))


class SimulatedSensor(SteppedNode):
    def __init__(self) -> None:
        super().__init__('simulated_sensor')
        self._settings = Parameters.of(self, PublishedRobot)
        self._robot = PublishedRobot(**self._settings.values)
        self._imu_publisher = self.create_publisher(Imu, 'imu/data', QUEUE_SIZE)
        self._wheels_publisher = self.create_publisher(JointState, 'joint_states', QUEUE_SIZE)
        self._battery_publisher = self.create_publisher(BatteryState, 'battery', QUEUE_SIZE)
        self._terrain, self._bump = LabelTopic(self, 'terrain'), LabelTopic(self, 'bump')
        self._camera_publisher = self.create_publisher(Image, 'camera/image_raw', QUEUED_PICTURES)
        self._throttles = dict.fromkeys(('throttle', 'throttle_ahead'), 1.0)
        for topic in self._throttles:
            self.create_subscription(Float64, topic, partial(self._on_throttle, topic), 1)
        # Building a message costs more than publishing it, so each is filled in again.
        self._imu, self._wheels, self._battery = _blank_messages()
        self._wheel_tick = self._camera_tick = -1
        self._board = SerialBoard(self._robot.serial_link) if self._robot.serial_link else None
        self._start_stamp = self.get_clock().now().nanoseconds
        self._last_step = time.monotonic()

    def step(self) -> None:
        robot = self._robot
        if changes := self._settings.take_changes():
            robot.configure(**changes)
        now = time.monotonic()
        seconds = min((now - self._last_step) * robot.speedup, ROWS_PER_STEP / robot.rate)
        self._last_step = now
        readings = robot.drive(seconds)
        self._publish(readings)
        if self._board:
            self._board.print(readings)

    def _on_throttle(self, topic: str, message: Float64) -> None:
        if math.isfinite(message.data):
            self._throttles[topic] = min(max(message.data, 0.0), 1.0)
            self._robot.throttle = min(self._throttles.values())

    def close(self) -> None:
        if self._board:
            self._board.close()

    def _publish(self, readings: Readings) -> None:
        imu, labelling = self._imu, self._robot.labelling
        gyro, accelerometer, stamp = imu.angular_velocity, imu.linear_acceleration, imu.header.stamp
        rows = zip(readings.time.tolist(), readings.terrain.tolist(), readings.imu.tolist())
        for row, (seconds, terrain, values) in enumerate(rows):
            stamp.sec, stamp.nanosec = divmod(self._start_stamp + round(seconds * 1e9), 10**9)
            # The IMU goes last: a learner that it leads then has the rest of that moment.
            self._terrain.publish(terrain if labelling else '', int(seconds))
            bump = 'bump' if readings.bump[row] else 'normal'
            self._bump.publish(bump if labelling and self._robot.bumps else '', int(seconds))
            tick = int(seconds * min(self._robot.wheel_rate, self._robot.rate) + SLACK)
            if tick != self._wheel_tick:
                self._wheel_tick = tick
                self._publish_wheels_and_battery(readings, row)
            tick = int(seconds * self._robot.camera_rate + SLACK)
            if self._robot.camera_rate and tick != self._camera_tick:
                self._camera_tick = tick
                self._publish_picture(readings, row)
            gyro.x, gyro.y, gyro.z, accelerometer.x, accelerometer.y, accelerometer.z = values
            self._imu_publisher.publish(imu)

    def _publish_picture(self, readings: Readings, row: int) -> None:
        pixels = self._robot.picture(readings, row)
        height, width, _ = pixels.shape
        image = Image(height=height, width=width, encoding='rgb8', step=3 * width)
        image.header.stamp, image.header.frame_id = self._imu.header.stamp, 'camera'
        image.data = array('B', pixels.tobytes())
        self._camera_publisher.publish(image)

    def _publish_wheels_and_battery(self, readings: Readings, row: int) -> None:
        wheels, battery = self._wheels, self._battery
        wheels.header.stamp = battery.header.stamp = self._imu.header.stamp
        wheels.position = readings.wheel_position[row].tolist()
        wheels.velocity = readings.wheel_velocity[row].tolist()
        wheels.effort = readings.wheel_effort[row].tolist()
        battery.voltage = float(readings.voltage[row])
        battery.current = float(readings.current[row])
        self._wheels_publisher.publish(wheels)
        self._battery_publisher.publish(battery)


def _blank_messages() -> tuple[Imu, JointState, BatteryState]:
    imu = Imu()
    imu.header.frame_id = 'imu_link'
    imu.orientation_covariance[0] = -1.0  # The message's way to say that it has no orientation.
    unmeasured = ('temperature', 'charge', 'capacity', 'design_capacity', 'percentage')
    battery = BatteryState(
        present=True,
        power_supply_status=BatteryState.POWER_SUPPLY_STATUS_DISCHARGING,
        **dict.fromkeys(unmeasured, math.nan),
    )
    return imu, JointState(name=list(WHEELS)), battery


def main() -> int:
    return run(SimulatedSensor)
