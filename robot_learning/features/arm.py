"""The terms that an arm's torques are made of."""

import math

import numpy as np

from robot_learning import limits
from robot_learning.features.base import Pushed, TemporalStage
from robot_learning.numerics.dynamics import CREEP, dry_friction, links_of, look_like_degrees
from robot_learning.numerics.history import History
from robot_learning.numerics.joints import Joint, arms_of, find_joints
from robot_learning.saving.state import fields
from robot_learning.settings import Flag, Number


def _with_rates(history: History, time: float, x: np.ndarray, of: np.ndarray) -> np.ndarray | None:
    """Append the change per second of the columns numbered `of`, once it is known."""
    if not len(of):
        return x
    rates = history.rate(time, x[of])
    return None if rates is None else np.concatenate((x, rates))


class Arm(TemporalStage):
    """Sines of joint and link angles, velocities, friction and accelerations.

    >>> Arm(['q1', 'qd1', 'payload']).outputs
    ['q1:sin', 'q1:cos', 'qd1:friction', 'qd1', 'payload', 'qd1:rate']
    """

    seconds = Number(
        0.05,
        'Span to measure accelerations over, where no column has them. 0 is one row.',
        low=0,
        high=limits.WINDOW_SECONDS,
    )
    creep = Number(CREEP, 'The speed in rad/s at which dry friction has built up.', above=0)
    degrees = Flag(False, 'The angles are in degrees, though their names do not say so.')
    # Column numbers count on past the inputs: first the derived velocities, then accelerations.
    saved_fit = fields(
        *('positions', 'velocities', 'without_velocity', 'without_acceleration', 'kept'),
        *('to_angles', 'creeps', 'unnamed'),
    )

    def setup(self) -> None:
        joints = find_joints(self.inputs)
        self.unnamed = not joints
        if self.unnamed:
            joints = [Joint('', str(n), {'position': n}) for n in range(len(self.inputs))]
        remedy = 'Limit its `columns`.'
        limits.require_within(5 * len(joints), limits.COLUMNS, 'Columns of joints', remedy)
        names = list(self.inputs)
        self.without_velocity = self._derive(joints, names, 'position', 'velocity')
        self.without_acceleration = self._derive(joints, names, 'velocity', 'acceleration')
        placed = [joint for joint in joints if 'position' in joint.columns]
        self.positions = np.array([joint.columns['position'] for joint in placed], dtype=int)
        self.velocities = np.array([joint.columns['velocity'] for joint in joints], dtype=int)
        self.kept = np.setdiff1d(np.arange(len(names)), self.positions)
        self.creeps = np.array([self.creep / self._radians(joint) for joint in joints])
        angles = self._choose_angles(placed)
        self.outputs = [f'{name}{part}' for part in ('sin', 'cos') for name in angles]
        self.outputs += [f'{names[index]}:friction' for index in self.velocities]
        self.outputs += [names[index] for index in self.kept]

    def _radians(self, joint: Joint) -> float:
        return math.pi / 180 if self.degrees or joint.in_degrees else 1.0

    def _derive(self, joints: list[Joint], names: list[str], given: str, rate: str) -> np.ndarray:
        """Give a new column to each joint that lacks a rate. Return the columns they come from."""
        lacking = [joint for joint in joints if rate not in joint.columns]
        for joint in lacking:
            joint.columns[rate] = len(names)
            names.append(f'{names[joint.columns[given]]}:rate')
        return np.array([joint.columns[given] for joint in lacking], dtype=int)

    def _choose_angles(self, placed: list[Joint]) -> list[str]:
        """Set `to_angles`, from positions to joint and link angles, and return their names."""
        own = dict(zip(self.positions.tolist(), np.diag([self._radians(j) for j in placed])))
        angles = {f'{self.inputs[column]}:': weights for column, weights in own.items()}
        for arm in arms_of(placed):
            for name, signs in links_of(len(arm)).items():
                columns = [joint.columns['position'] for joint in arm[: len(signs)]]
                weights = np.dot(signs, [own[column] for column in columns])
                angles[f'{self.inputs[columns[-1]]}:{name}_'] = weights
        self.to_angles = np.array(list(angles.values())).reshape(len(angles), len(placed))
        return list(angles)

    def clear_stream(self) -> None:
        self._position_history = History(self.seconds)
        self._velocity_history = History(self.seconds)
        self._angles = np.zeros(0)

    @property
    def needs_seconds(self) -> bool:
        return bool(len(self.without_velocity) or len(self.without_acceleration))

    def echoes(self, period: float) -> int:
        return 1 + 2 * max(math.ceil(self.seconds / period), 1) if self.needs_seconds else 1

    def trouble(self) -> str:
        if self.unnamed and not self.columns:
            return (
                'No column is named like position1, q1 or velocity[elbow], so all count as joint '
                'angles. Rename them, or list the angles in `columns`.'
            )
        if look_like_degrees(self._angles[None, : len(self.positions)]):
            return 'Most joints are past two turns. If the angles are in degrees, set `degrees`.'
        return ''

    def push(self, time: float, x: np.ndarray) -> np.ndarray | None:
        moving = _with_rates(self._position_history, time, x, self.without_velocity)
        if moving is None:
            return None
        state = _with_rates(self._velocity_history, time, moving, self.without_acceleration)
        if state is None:
            return None
        return self._terms(state[None])[0]

    def push_many(self, times: np.ndarray, rows: np.ndarray, learning: bool) -> Pushed:
        for history, of in (
            (self._position_history, self.without_velocity),
            (self._velocity_history, self.without_acceleration),
        ):
            if len(of):
                rates = history.rates(times[len(times) - len(rows) :], rows[:, of])
                rows = np.hstack((rows[len(rows) - len(rates) :], rates))
        return Pushed.for_last_rows(times, self._terms(rows))

    def _terms(self, states: np.ndarray) -> np.ndarray:
        # A product for each row rounds the same however many rows there are.
        angles = (self.to_angles @ states.take(self.positions, 1)[..., None])[..., 0]
        if len(angles):
            self._angles = angles[-1]
        friction = dry_friction(states.take(self.velocities, 1), self.creeps)
        kept = states.take(self.kept, 1)
        return np.concatenate((np.sin(angles), np.cos(angles), friction, kept), 1)
