"""What a sound machine does at rest, worked out from its work alone."""

from collections.abc import Sequence

import numpy as np

from robot_learning.limits import LARGEST_VALUE
from robot_learning.models.faults.features import find_drifting
from robot_learning.models.faults.frames import LEVEL, PREVIOUS, ROUGHNESS, FrameTiming
from robot_learning.models.faults.motion import (
    GRAVITIES,
    GRAVITY_ERROR,
    MOVING_FRAMES,
    Movers,
    pause_frames,
)
from robot_learning.models.faults.names import (
    ACCELEROMETER,
    EFFORT,
    HEAT,
    INERTIAL,
    POSITION,
    named,
)
from robot_learning.saving.state import Saved, fields

# With so many stops in its teaching, they are part of its work, and are judged like the rest.
LEAST_STOPS = 5
# At rest an effort may be this many times the greatest that was taught. A machine that only runs
# one way has no load to hold, and must stay under this share of its usual effort.
HOLDING_MARGIN, IDLING_SHARE = 1.25, 0.75
# A machine runs both ways if it does each for this share of the time.
REVERSE_SHARE = 0.1
# A column follows the motion if it varies this many times more than its noise, and it goes on
# moving if it keeps this share of that, which noise alone must not reach.
MOTION_NOISES, MOVING_SHARE, LEAST_SPREAD_FRAMES = 14.0, 0.5, 12
# It brakes when it slows more sharply, or runs more slowly, than in all but this share of its work.
RARE_SHARE = 0.002
# Braking that begins late in a frame hardly lowers its speed, but makes that rougher than this.
JERK_QUANTILE = 0.9
# On the ground, an upright accelerometer's usual second is within this share of gravity.
GROUND_ERROR = 0.03
# A machine that has really stopped shakes by less than this share of what it usually does.
STOPPED_SHAKING = 0.25
# At rest a machine cools. It may warm by this many degrees, or by twice its taught range.
WARMING = 15.0


class Rest(Saved):
    """The limits at rest, and what shows that the machine may be coming to rest."""

    saved = fields(
        *('speeds', 'positions', 'reverses', 'judges_stops', 'most_held', 'most_spread'),
        *('least_speed', 'usual_fall', 'usual_jerk', 'shakers', 'usual_shaking'),
        *('gravity_axes', 'gravity', 'warmest', 'most_warming'),
    )

    def __init__(
        self,
        parts: np.ndarray,
        still: np.ndarray,
        columns: Sequence[str],
        timing: FrameTiming,
        judges_stops: bool,
    ) -> None:
        self.speeds, self.positions = movers = Movers.among(columns)
        # Whether a stop, its first seconds and a start are judged like any other work.
        self.judges_stops = judges_stops
        work = parts[~(still if judges_stops else near_stops(still, timing))]
        self.reverses = _reverses(work, movers)
        held = _most_held(work, parts[still], self.reverses, timing)
        self.most_held = np.where(named(EFFORT, columns), held, LARGEST_VALUE)
        self.most_spread = _most_spread(work[:, LEVEL], timing)
        self.warmest = parts[:, LEVEL].max(axis=0)
        warming = np.maximum(2 * np.ptp(parts[:, LEVEL], axis=0), WARMING)
        self.most_warming = np.where(named(HEAT, columns), warming, LARGEST_VALUE)
        # These stick together, when an encoder does.
        self.most_spread[named(POSITION, columns)] = self.most_spread[self.speeds] = LARGEST_VALUE

        now, before = np.abs(work[:, [LEVEL, PREVIOUS]][..., self.speeds]).sum(axis=2).T
        self.least_speed = float(np.quantile(now, RARE_SHARE))
        self.usual_fall = float(np.quantile(before - now, 1 - RARE_SHARE))
        jerks = work[:, ROUGHNESS, self.speeds].sum(axis=1)
        self.usual_jerk = float(np.quantile(jerks, JERK_QUANTILE))
        # Without speeds, only the fading of an accelerometer's vibration shows a stop.
        # With them it is their witness, and must be named: a steady speed can look like gravity.
        axes = np.flatnonzero(named(INERTIAL, columns) | (not len(self.speeds)))
        seconds = _blocks(work[:, LEVEL], timing.frames_in(1.0)).mean(axis=1)
        self.shakers = axes[_grounded_axes(seconds[:, axes])]
        usual = np.median(work[:, LEVEL, self.shakers], axis=0)
        # An axis that reads nothing may be a gyroscope's, unless its name says otherwise.
        sure = named(ACCELEROMETER, columns)[self.shakers] | (
            2 * abs(usual) > abs(usual).max(initial=0)
        )
        self.gravity_axes, self.gravity = self.shakers[sure], usual[sure]
        shaking = work[:, ROUGHNESS, self.shakers].sum(axis=1)
        self.usual_shaking = float(np.quantile(shaking, 0.9)) or 1.0
        if len(self.speeds) and still.any():
            # An engine may go on shaking it at rest.
            idling = np.quantile(parts[still, ROUGHNESS][:, self.shakers].sum(axis=1), 0.5)
            self.usual_shaking = max(self.usual_shaking, 2 * float(idling) / STOPPED_SHAKING)


def _reverses(work: np.ndarray, movers: Movers) -> bool:
    moves = (work[:, LEVEL] - work[:, PREVIOUS])[:, movers.positions]
    speeds = np.hstack([work[:, LEVEL, movers.speeds], moves])
    if not speeds.size:
        return False
    fastest = speeds[:, np.abs(speeds).mean(axis=0).argmax()]
    return bool(min((fastest > 0).mean(), (fastest < 0).mean()) > REVERSE_SHARE)


def _most_held(
    work: np.ndarray, rest: np.ndarray, reverses: bool, timing: FrameTiming
) -> np.ndarray:
    sizes = np.abs(work[:, LEVEL])
    low, usual = np.quantile(sizes, [0.05, 0.5], axis=0)
    held = HOLDING_MARGIN * sizes.max(axis=0) if reverses else np.maximum(low, IDLING_SHARE * usual)
    held = np.maximum(held, HOLDING_MARGIN * np.abs(rest[:, LEVEL]).max(axis=0, initial=0.0))
    # An effort that work does not lift out of its noise says nothing.
    noise = np.median(work[:, ROUGHNESS], axis=0) / np.sqrt(timing.rows)
    return np.where(held > noise, held, LARGEST_VALUE)


def _blocks(levels: np.ndarray, length: int) -> np.ndarray:
    length = min(length, len(levels))
    return levels[: len(levels) - len(levels) % length].reshape(-1, length, levels.shape[1])


def _most_spread(levels: np.ndarray, timing: FrameTiming) -> np.ndarray:
    blocks, width = _blocks(levels, spread_frames(timing)), levels.shape[1]
    usual = np.median(spread(blocks.swapaxes(0, 1)), axis=0)
    noise = np.median(np.abs(np.diff(levels, 2, axis=0)), axis=0) / 2
    follows = (usual > MOTION_NOISES * noise) & ~find_drifting(levels, np.zeros(width), timing)
    return np.where(follows, MOVING_SHARE * usual, LARGEST_VALUE)


def _grounded_axes(levels: np.ndarray) -> np.ndarray:
    """Return the columns that steadily read gravity, and with them those that read nothing."""
    sizes = np.abs(np.median(levels, axis=0))
    errors = np.median(np.abs(np.abs(levels) - sizes), axis=0)
    for gravity in GRAVITIES:
        upright = np.abs(sizes - gravity) < GRAVITY_ERROR * gravity
        upright &= errors < GROUND_ERROR * gravity
        level = sizes < 2 * GRAVITY_ERROR * gravity
        if upright.any() and level.sum() >= 2:
            return np.flatnonzero(upright | level)
    return np.zeros(0, dtype=int)


def spread_frames(timing: FrameTiming) -> int:
    return max(pause_frames(timing), LEAST_SPREAD_FRAMES)


def spread(levels: np.ndarray) -> np.ndarray:
    """Return the range of the calmest third, so that a knock, a stop or a start does not count."""
    length = len(levels) // 3
    return np.ptp(levels[: 3 * length].reshape(3, length, *levels.shape[1:]), axis=1).min(axis=0)


def lasting(still: np.ndarray) -> np.ndarray:
    """Drop the runs of still frames that are too short for a stop.

    >>> lasting(np.array([1, 0, 1, 1, 1, 0, 1, 1], dtype=bool)).astype(int).tolist()
    [0, 0, 1, 1, 1, 0, 0, 0]
    """
    run = np.ones(MOVING_FRAMES)
    return np.convolve(np.convolve(still, run, 'valid') == MOVING_FRAMES, run) > 0


def stops_often(still: np.ndarray, timing: FrameTiming) -> bool:
    stops = 1 + (np.diff(np.flatnonzero(still)) > MOVING_FRAMES).sum()
    return bool(stops >= LEAST_STOPS or near_stops(still, timing).mean() > 0.5)


def near_stops(still: np.ndarray, timing: FrameTiming) -> np.ndarray:
    """Mark the frames of each stop, with the braking before it and the start after it."""
    reach = pause_frames(timing)
    return np.convolve(still, np.ones(2 * reach + 1))[reach:-reach] > 0
