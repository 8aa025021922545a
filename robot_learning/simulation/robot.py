"""A differential-drive robot whose vibration and current depend on ground, speed and load."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from robot_learning.errors import RobotLearningError
from robot_learning.settings import Choice, Configurable, Integer, Names, Number
from robot_learning.simulation.bumps import bumps_at
from robot_learning.simulation.camera import view
from robot_learning.simulation.readings import Readings, joined
from robot_learning.simulation.signals import Meander, Resonance
from robot_learning.simulation.surfaces import SURFACES, Surface

FAULTS = ('none', 'loose_wheel', 'drag', 'stuck_sensor')

GRAVITY = 9.81
EMPTY_MASS = 20.0  # kg
WHEEL_RADIUS = 0.1  # m
HALF_TRACK = 0.2  # m
SIDES = np.array([-1.0, 1.0])  # Turning left slows the left wheel and speeds up the right.
SHARPEST_CURVE = 0.8  # 1/m, at full wander
SPEED_LAG = 0.5  # s, to follow a new `speed`
LEAST_BUMP_SPEED = 0.05  # m/s
GEAR_FRICTION = 0.02  # Nm per rad/s
BRAKE_DRAG = 1.2  # Nm: a rubbing brake, or grass wound around an axle
OPEN_VOLTAGE = 25.2  # V
BATTERY_RESISTANCE = 0.12  # ohm
IDLE_POWER = 15.0  # W
PAYLOAD_POWER = 0.5  # W per kg: what the robot carries is equipment that it also powers
DRIVE_EFFICIENCY = 0.7
WINDING_LOSS = 1.5  # W per Nm²
# Gyroscope, accelerometer, wheel velocities, wheel efforts, voltage, current.
SENSOR_NOISE = np.repeat([0.004, 0.04, 0.02, 0.03, 0.01, 0.02], [3, 3, 2, 2, 1, 1])
# Keeps a row that falls exactly on a boundary on one side of it, despite rounding.
SLACK = 1e-6


class Motion(NamedTuple):
    speed: np.ndarray  # (rows,)
    acceleration: np.ndarray  # (rows,)
    turn_rate: np.ndarray  # (rows,)
    wheel_velocity: np.ndarray  # (rows, 2)
    wheel_position: np.ndarray  # (rows, 2)


class SimulatedRobot(Configurable):
    """The same seed gives the same readings, however a drive is cut into calls.

    >>> robot = SimulatedRobot(surface='grass', rate=50)
    >>> robot.drive(2.0).imu.shape
    (100, 6)
    >>> robot.configure(surface='sand', payload=5)
    >>> robot.drive(0.04).terrain.tolist()
    ['sand', 'sand']
    """

    surface = Choice(
        'tour',
        'The ground under the robot; `tour` visits the surfaces in turn.',
        options=['tour', *SURFACES],
        live=True,
    )
    tour = Names(list(SURFACES), 'The surfaces of the tour.', options=list(SURFACES), live=True)
    tour_seconds = Number(10, 'Time on each surface of the tour.', low=0.1, live=True)
    rate = Number(100, 'Readings per simulated second.', low=1, high=20_000, live=True)
    speed = Number(1, 'Mean speed in m/s; 0 parks the robot.', low=0, high=5, live=True)
    wander = Number(
        0.4,
        'How far speed strays from its mean, as a share; 0 drives straight and steadily.',
        low=0,
        high=1,
        live=True,
    )
    payload = Number(0, 'Load in kg, on a robot of 20 kg.', low=0, high=100, live=True)
    fault = Choice('none', 'What is wrong with the robot.', options=FAULTS, live=True)
    bumps = Number(0, 'Bumps a minute, while the robot moves.', low=0, high=60, live=True)
    seed = Integer(0, 'Seed of the route and of all noise.', low=0, high=2**32 - 1)

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        # One stream each, or the block length would decide which signal gets which number.
        route, vibration, patches, rattle, self._noise = (
            np.random.default_rng([self.seed, stream]) for stream in range(5)
        )
        self._pace = Meander((4.7, 8.3, 14.9), route)
        self._steering = Meander((6.1, 10.7), route)
        self._vibration = Resonance(6, vibration)
        self._patches = Resonance(2, patches)
        self._rattle = Resonance(6, rattle)
        self._epoch = 0.0  # Time is counted in rows since the last change of rate.
        self._rows = 0
        self._owed_rows = 0.0
        self._cruise = self.speed
        # The share of `speed` that a controller allows.
        self.throttle = 1.0
        self._wheel_position = np.zeros(2)
        self._last_imu = np.array([0, 0, 0, 0, 0, GRAVITY])

    @classmethod
    def check_together(cls, values: Mapping[str, Any], prefix: str) -> None:
        if values['surface'] == 'tour' and not values['tour']:
            raise RobotLearningError(
                f'{prefix}tour is empty. List some surfaces, or set {prefix}surface to one.'
            )

    @property
    def time(self) -> float:
        """Return the time of the next row."""
        return self._epoch + self._rows / self.rate

    def surface_at(self, time: float) -> str:
        if self.surface != 'tour':
            return self.surface
        return self.tour[int(time / self.tour_seconds + SLACK) % len(self.tour)]

    def picture(self, readings: Readings, row: int) -> np.ndarray:
        """Return what the camera sees at one row of a drive, as (120, 160, 3) bytes of RGB."""
        metres = WHEEL_RADIUS * float(readings.wheel_position[row].mean())
        return view(readings.time.item(row), metres, self.surface_at)

    def configure(self, **changes: Any) -> None:
        """Change live settings from the next row on."""
        present = {name: getattr(self, name) for name in self.declared()}
        values = self.checked(present | changes)
        if values['seed'] != self.seed:
            raise RobotLearningError('seed is fixed. Make a new robot to change it.')
        if values['rate'] != self.rate:
            self._epoch, self._rows, self._owed_rows = self.time, 0, 0.0
        vars(self).update(values)

    def drive(self, seconds: float) -> Readings:
        """Return the next `seconds` of readings. A fraction of a row carries over."""
        if not 0 <= seconds < math.inf:
            raise RobotLearningError(f'Cannot drive for {seconds} s. Give a time of 0 or more.')
        self._owed_rows += seconds * self.rate
        rows = int(self._owed_rows + SLACK)
        if not rows:
            return joined([])
        time = self._epoch + np.arange(self._rows, self._rows + rows) / self.rate
        self._owed_rows -= rows
        self._rows += rows
        if self.surface != 'tour':
            return self._cross(self.surface, time)
        legs = (time / self.tour_seconds + SLACK).astype(int)
        starts = [0, *(np.flatnonzero(np.diff(legs)) + 1)]
        return joined(
            [
                self._cross(self.tour[legs[start] % len(self.tour)], time[start:end])
                for start, end in zip(starts, [*starts[1:], rows])
            ]
        )

    def _cross(self, terrain: str, time: np.ndarray) -> Readings:
        rows, surface = len(time), SURFACES[terrain]
        motion = self._move(time)
        # No ground is uniform: it has rougher and softer patches, about a second long.
        rough, soft = np.exp(self._patches.sample(rows, self.rate, 0, 0.3) * [0.15, 0.1]).T
        effort = self._effort(motion, surface.rolling_resistance * soft)
        current = self._current(motion, effort)
        noise = self._noise.standard_normal((rows, len(SENSOR_NOISE))) * SENSOR_NOISE
        imu = self._imu(motion, surface, rough) + noise[:, :6]
        bump, jolts = bumps_at(time, self.bumps, self.seed)
        imu += jolts * motion.speed[:, None]
        if self.fault == 'stuck_sensor':
            imu[:] = self._last_imu
        self._last_imu = imu[-1].copy()
        return Readings(
            time=time,
            angular_velocity=imu[:, :3],
            linear_acceleration=imu[:, 3:],
            wheel_position=motion.wheel_position,
            wheel_velocity=motion.wheel_velocity + noise[:, 6:8],
            wheel_effort=effort + noise[:, 8:10],
            voltage=OPEN_VOLTAGE - BATTERY_RESISTANCE * current + noise[:, 10],
            current=noise[:, 11] - current,
            terrain=np.full(rows, terrain),
            bump=bump & (motion.speed > LEAST_BUMP_SPEED),
        )

    def _move(self, time: np.ndarray) -> Motion:
        settling = np.exp(-np.arange(1, len(time) + 1) / (SPEED_LAG * self.rate))
        wanted = self.speed * self.throttle
        excess = (self._cruise - wanted) * settling
        cruise = wanted + excess
        pace, pace_slope = self._pace.at(time)
        share = 1 + self.wander * pace
        speed = cruise * share
        acceleration = cruise * self.wander * pace_slope - excess / SPEED_LAG * share
        turn_rate = speed * SHARPEST_CURVE * self.wander * self._steering.at(time)[0]
        velocity = (speed[:, None] + HALF_TRACK * turn_rate[:, None] * SIDES) / WHEEL_RADIUS
        position = self._wheel_position + np.cumsum(velocity, axis=0) / self.rate
        self._cruise, self._wheel_position = cruise[-1], position[-1].copy()
        return Motion(speed, acceleration, turn_rate, velocity, position)

    def _effort(self, motion: Motion, rolling_resistance: np.ndarray) -> np.ndarray:
        rolling = np.tanh(motion.wheel_velocity)  # Friction fades as a wheel stops.
        pull = GRAVITY * rolling_resistance[:, None] * rolling + motion.acceleration[:, None]
        effort = (EMPTY_MASS + self.payload) * pull * WHEEL_RADIUS / 2
        effort += GEAR_FRICTION * motion.wheel_velocity
        if self.fault == 'drag':
            effort[:, 0] += BRAKE_DRAG * rolling[:, 0]
        if self.fault == 'loose_wheel':
            effort[:, 0] += 0.25 * rolling[:, 0] * np.sin(motion.wheel_position[:, 0])
        return effort

    def _current(self, motion: Motion, effort: np.ndarray) -> np.ndarray:
        motors = effort * motion.wheel_velocity / DRIVE_EFFICIENCY + WINDING_LOSS * effort**2
        return (IDLE_POWER + PAYLOAD_POWER * self.payload + motors.sum(axis=1)) / OPEN_VOLTAGE

    def _imu(self, motion: Motion, surface: Surface, rough: np.ndarray) -> np.ndarray:
        rows = len(rough)
        # A mass on springs: more of it shakes less, and more slowly.
        lightness = math.sqrt(EMPTY_MASS / (EMPTY_MASS + self.payload))
        axes = np.array([surface.rocking, surface.rocking, surface.rocking / 3, 0.5, 0.4, 1])
        imu = self._vibration.sample(
            rows, self.rate, surface.frequency * lightness, surface.bandwidth
        ) * np.outer(surface.roughness * lightness * rough * motion.speed, axes)
        imu[:, 2] += motion.turn_rate
        imu[:, 3] += motion.acceleration
        imu[:, 4] += motion.speed * motion.turn_rate
        imu[:, 5] += GRAVITY
        if self.fault == 'loose_wheel':
            # The left wheel wobbles by about a centimetre once a turn, and rattles on its hub.
            angle = motion.wheel_position[:, 0]
            shake = self._rattle.sample(rows, self.rate, 38, 10) * [0.05, 0.01, 0.03, 0.2, 0.8, 0.3]
            shake[:, 0] += 0.15 * np.cos(angle)
            shake[:, 4] += 0.9 * np.sin(angle)
            imu += shake * motion.speed[:, None]
        return imu
