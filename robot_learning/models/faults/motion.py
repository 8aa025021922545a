"""Tell from single frames whether a machine moves, and pass on those that show its work."""

import math
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from robot_learning.models.faults.frames import EARLIER, LEVEL, ROUGHNESS, Frame, FrameTiming
from robot_learning.models.faults.names import INERTIAL, POSITION, SPEED, named

# In metres or radians a second: noise never reads more than the first, and the second is no speed.
MOST_SPEED_NOISE, LEAST_SPEED = 0.1, 0.005
# Between those, a speed is real if it is this many times the noise of one row, or of a frame.
ROW_NOISES, FRAME_NOISES = 10.0, 3.0
# A position that changes by less in a second only shows its noise.
MOST_CREEP = 0.02
# Gravity in m/s² and in g. An accelerometer that lies still reads it to within the first share,
# and varies by less than the second.
GRAVITIES = 9.81, 1.0
GRAVITY_ERROR, STILL_SHAKING = 0.07, 0.009
# A machine is idle once it has stood still for so long, and until it moves in so many frames.
# Fewer still frames than that are no stop.
PAUSE_SECONDS, PAUSE_FRAMES, MOVING_FRAMES = 3.0, 5, 3
# In frames of fewer rows, an accelerometer's noise can look like motion, so more must show it.
STEADY_ROWS, RAGGED_MOVING_FRAMES = 8, 8
# An inertial sensor always shows noise or motion, so it is dead if its axes keep their values.
LEAST_AXES = 3


class Movers(NamedTuple):
    """The columns that show motion: speeds, or failing those, positions."""

    speeds: np.ndarray
    positions: np.ndarray

    @classmethod
    def among(cls, columns: Sequence[str]) -> 'Movers':
        """A gyroscope is left out, since it has a bias, and reads 0 on a straight drive."""
        speeds = np.flatnonzero(named(SPEED, columns) & ~named(INERTIAL, columns))
        positions = np.flatnonzero(named(POSITION, columns))
        unused = len(speeds) or len(positions) < LEAST_AXES
        return cls(speeds, positions[:0] if unused else positions)

    @property
    def columns(self) -> np.ndarray:
        return np.concatenate(self)


def pause_frames(timing: FrameTiming) -> int:
    return max(timing.frames_in(PAUSE_SECONDS), PAUSE_FRAMES)


def stands_still(parts: np.ndarray, movers: Movers, timing: FrameTiming) -> bool:
    """Whether nothing moves in a frame. With no movers, whether an accelerometer lies still.

    Nothing else tells rest from steady work, as of a pump.
    """
    speeds, positions = movers
    if len(positions):
        levels = parts[: EARLIER + 1].take(positions, axis=1)
        return bool(np.abs(levels[1:] - levels[:-1]).max() <= MOST_CREEP * timing.seconds)
    if not len(speeds):
        return _lies_still(parts)
    if max(map(abs, parts[LEVEL].take(speeds).tolist())) > MOST_SPEED_NOISE:
        return False
    own = parts[:, speeds]
    noises = max(ROW_NOISES / math.sqrt(timing.rows), FRAME_NOISES)
    return bool(
        (np.abs(own[: EARLIER + 1]).min(axis=0) <= LEAST_SPEED + noises * _noise(own)).all()
    )


def can_show_rest(parts: np.ndarray, movers: Movers) -> bool:
    """Whether some frames have movers, or a column that may be an upright accelerometer's."""
    sizes = np.abs(np.median(parts[:, LEVEL], axis=0))
    upright = np.abs(sizes[:, None] / GRAVITIES - 1) < 2 * GRAVITY_ERROR
    return bool(len(movers.columns) or upright.any())


def _lies_still(parts: np.ndarray) -> bool:
    """One axis quietly reads gravity, two others quietly read nothing, and so do most columns."""
    sizes = np.abs(parts[LEVEL])
    if not np.count_nonzero(parts[ROUGHNESS] < STILL_SHAKING / (1 - GRAVITY_ERROR) * sizes):
        return False
    levels = sizes.tolist()
    for gravity in GRAVITIES:
        low, high = (1 - GRAVITY_ERROR) * gravity, (1 + GRAVITY_ERROR) * gravity
        upright = [column for column, level in enumerate(levels) if low < level < high]
        if not upright or parts[ROUGHNESS, upright[0]] > STILL_SHAKING * gravity:
            continue
        noise = _noise(parts)
        live, quiet = noise > 0, noise < STILL_SHAKING * gravity
        zero = live & (sizes < np.maximum(2 * GRAVITY_ERROR * gravity, ROW_NOISES * noise))
        level_axes = np.count_nonzero(zero & quiet) >= 2 and 2 * zero.sum() >= live.sum()
        if level_axes and (live & quiet)[upright].all():
            return True
    return False


def _noise(parts: np.ndarray) -> np.ndarray:
    return np.maximum(
        parts[ROUGHNESS], np.abs(parts[:EARLIER] - parts[1 : EARLIER + 1]).max(axis=0)
    )


class WorkFilter:
    """Passes on the frames of work and of its pauses, but none of idle time or of a dead sensor."""

    def __init__(self, columns: Sequence[str], timing: FrameTiming) -> None:
        self._columns, self._timing = columns, timing
        self._movers, self._pause = Movers.among(columns), pause_frames(timing)
        inertial = np.flatnonzero(named(INERTIAL, columns))
        # Without such a sensor, it takes all the columns, from the very start, to be sure.
        self._inertial = len(inertial) >= LEAST_AXES
        self._lively = inertial if self._inertial else np.arange(len(columns))
        # A stream that begins at rest has been idle before.
        self._still, self._moving, self._frozen = self._pause, 0, self._pause
        ragged = timing.rows < STEADY_ROWS and not len(self._movers.columns)
        self._waking = RAGGED_MOVING_FRAMES if ragged else MOVING_FRAMES
        self._waiting: deque[Frame] = deque(maxlen=self._waking + MOVING_FRAMES)
        # Why the latest frame was not passed on.
        self.idle, self.dead = False, False

    @property
    def dead_columns(self) -> list[str]:
        return [self._columns[column] for column in self._lively.tolist()] if self.dead else []

    @property
    def still_columns(self) -> list[str]:
        return [self._columns[column] for column in self._movers.columns.tolist()]

    def begin_pause(self) -> None:
        """Pass on the next frames of rest, however long it has lasted."""
        self._still = 0

    def passed(self, frame: Frame, rests: bool) -> list[Frame]:
        """The first frames after idle time come with a few of it, to show that they are a start."""
        still = rests and stands_still(frame.parts, self._movers, self._timing)
        self._moving = 0 if still else self._moving + 1
        # A stream that begins in motion has not been idle.
        needed = self._waking if self.idle else MOVING_FRAMES if frame.age else 1
        if self._moving >= needed:
            self._still = 0
        self._still += still
        self.idle = self._still > self._pause
        frozen = not (still or np.count_nonzero(frame.parts[ROUGHNESS].take(self._lively)))
        self._frozen = self._frozen + 1 if frozen and (self._inertial or self._frozen) else 0
        self.dead = self._frozen > self._pause and not self.idle
        self._waiting.append(frame)
        if self.idle:
            return []
        frames = [] if self.dead else list(self._waiting)
        self._waiting.clear()
        return frames
