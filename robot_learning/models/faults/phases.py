"""Follow a machine from work to rest and back."""

import math
from collections import deque
from enum import Enum

import numpy as np

from robot_learning.limits import LARGEST_VALUE
from robot_learning.models.faults.frames import EARLIER, LEVEL, ROUGHNESS, FrameTiming
from robot_learning.models.faults.motion import (
    LEAST_AXES,
    MOVING_FRAMES,
    STILL_SHAKING,
    Movers,
    pause_frames,
    stands_still,
)
from robot_learning.models.faults.rest import (
    STOPPED_SHAKING,
    Rest,
    near_stops,
    spread,
    spread_frames,
)

# Braking goes on while the speed, or else the vibration, falls to this share of its lowest within
# so many seconds.
SPEED_FALL, SHAKING_FALL, FALL_SECONDS = 0.97, 0.85, 1.0
# Vibration is averaged over so long. Above this many times the usual one, it is no stop.
SHAKING_SECONDS, CALM_SHAKING = 0.2, 1.1
# No braking and no start lasts longer.
LONGEST_SECONDS = 10.0
# Where stops are part of the work, taught faults are looked for in so much of each.
STOP_SECONDS = 30.0
# No slope and no brake moves an accelerometer by this share of gravity. A fall or a crash does, and
# so does a board that sends only zeros.
UPSET = 0.6


class Phase(Enum):
    WORKING = 0
    # It may be coming to rest. What is unusual counts only if it does not.
    BRAKING = 1
    RESTING = 2
    STARTING = 3


class PhaseTracker:
    def __init__(self, rest: Rest, timing: FrameTiming) -> None:
        self._rest, self._timing, self._speeds = rest, timing, rest.speeds.tolist()
        self._pause, self._longest = pause_frames(timing), timing.frames_in(LONGEST_SECONDS)
        self._movers = Movers(rest.speeds, rest.positions)
        self._patience = timing.frames_in(FALL_SECONDS)
        self._levels: deque[np.ndarray] = deque(maxlen=spread_frames(timing))
        self._upright = rest.gravity.tolist()
        self._gravity, self._warmest = math.hypot(*self._upright), rest.warmest
        self._phase, self._jerked = Phase.WORKING, False
        # Whether the speeds fell to zero at once, as they do when their sensor drops out.
        self._dropped = False
        # The frames in this phase and at rest, and since it was last still or changing pace.
        self._frames = self._still = self._moving = self._steady = 0
        self._lowest = self._shaking = self._latest = 0.0

    @property
    def may_be_stopped(self) -> bool:
        """Whether this rest may be one of the stops that were taught as faults."""
        return self._rest.judges_stops and self._still <= self._timing.frames_in(STOP_SECONDS)

    def add(self, parts: np.ndarray, first: bool, alarm_waits: bool) -> Phase:
        still = stands_still(parts, self._movers, self._timing)
        gravity = parts[LEVEL].take(self._rest.gravity_axes).tolist()
        upset = math.dist(gravity, self._upright) > UPSET * self._gravity
        if not still:
            self._dropped = False
        elif self._speeds and gravity:
            still = not self._shakes_on(parts)
        still &= not upset
        self._moving = 0 if still else self._moving + 1
        if still:
            if not self._still:
                self._warmest = np.maximum(self._rest.warmest, parts[LEVEL])
            self._still += 1 + first * self._pause
            self._levels.append(parts[LEVEL])
        elif self._still and (self._moving >= MOVING_FRAMES or self._still < MOVING_FRAMES):
            self._still = 0
            self._levels.clear()

        if upset:
            self._phase, self._frames, self._jerked = Phase.WORKING, 0, False
            return Phase.WORKING
        if self._rest.judges_stops:
            phase = Phase.WORKING if self._still <= self._pause else Phase.RESTING
        elif self._still:
            slow = Phase.STARTING if self._phase is Phase.STARTING else Phase.BRAKING
            phase = Phase.RESTING if self._still >= MOVING_FRAMES else slow
            self._steady = 0
        elif self._speeds:
            phase = self._by_speed(parts)
        else:
            phase = self._by_shaking(parts, alarm_waits)
        self._frames = self._frames + 1 if phase is self._phase else 0
        self._phase = phase
        jerked, self._jerked = self._jerked, phase is Phase.WORKING and self._jerks(parts)
        return Phase.BRAKING if self._jerked and not (jerked and alarm_waits) else phase

    def _shakes_on(self, parts: np.ndarray) -> bool:
        """Whether the accelerometer belies speeds that have dropped to zero without braking."""
        rest = self._rest
        if self._still >= MOVING_FRAMES:
            return False
        before = np.abs(parts[EARLIER, rest.speeds]).sum()
        self._dropped |= bool(before > max(rest.least_speed, 2 * rest.usual_fall))
        calm = max(STOPPED_SHAKING * rest.usual_shaking, LEAST_AXES * STILL_SHAKING * self._gravity)
        return self._dropped and bool(parts[ROUGHNESS, rest.shakers].sum() > calm)

    def _jerks(self, parts: np.ndarray) -> bool:
        """Whether braking may have begun in a frame's last rows. The next frame will tell."""
        rest = self._rest
        if rest.judges_stops or self._timing.rows == 1:
            return False
        return sum(parts[ROUGHNESS].take(rest.speeds).tolist()) > rest.usual_jerk

    def _by_speed(self, parts: np.ndarray) -> Phase:
        rest, phase = self._rest, self._phase
        now, previous, earlier = (
            sum([abs(levels[column]) for column in self._speeds])
            for levels in parts[: EARLIER + 1].tolist()
        )
        slow = now < rest.least_speed
        if phase is Phase.WORKING:
            self._steady, self._lowest = 0, now
            sharply = previous - now > (0.0 if slow else rest.usual_fall)
            # An arm stops no more sharply than it reverses.
            fall = min(previous - now, earlier - previous)
            heads_for_zero = rest.reverses and fall * self._pause > previous
            return Phase.BRAKING if sharply or heads_for_zero else phase
        if self._frames >= self._longest and phase is not Phase.RESTING:
            return Phase.WORKING
        if phase is Phase.BRAKING:
            falling = self._keeps_falling(now, SPEED_FALL)
            return phase if now < earlier or (slow and falling) else Phase.WORKING
        self._steady = 0 if slow else self._steady + 1
        return Phase.STARTING if 2 * self._steady < self._pause else Phase.WORKING

    def _by_shaking(self, parts: np.ndarray, alarm_waits: bool) -> Phase:
        """Vibration is too ragged to show where braking begins, so an alarm waits a moment."""
        rest, phase = self._rest, self._phase
        if phase is Phase.RESTING or (phase is Phase.STARTING and self._frames < self._pause):
            return Phase.STARTING
        if not len(rest.shakers):
            return Phase.WORKING
        axes = parts[ROUGHNESS].take(rest.shakers).tolist()
        before, self._latest = self._latest, sum(axes)
        # The calmer of two frames counts, because braking begins with a jolt.
        now = min(before, self._latest) / rest.usual_shaking
        self._shaking += self._timing.rate(SHAKING_SECONDS) * (now - self._shaking)
        if not alarm_waits:
            self._steady, self._lowest = 0, self._shaking
        fades = self._keeps_falling(self._shaking, SHAKING_FALL) or not alarm_waits
        stuck = 2 * axes.count(0.0) > len(axes)
        calm = not stuck and self._shaking < CALM_SHAKING
        return Phase.BRAKING if calm and fades else Phase.WORKING

    def _keeps_falling(self, value: float, share: float) -> bool:
        if value < share * self._lowest:
            self._steady, self._lowest = 0, value
        else:
            self._steady += 1
        return self._steady <= self._patience

    def shares(self, alarmed: bool) -> np.ndarray:
        """Return each column's share of its limit at rest: as an effort, a warming or a motion."""
        rest, span = self._rest, max(self._patience, MOVING_FRAMES)
        if len(self._levels) < span:
            return np.zeros(len(rest.most_held))
        levels = np.array(self._levels)
        # It takes a whole span to begin an alarm, and a whole span to end one.
        sizes = np.abs(levels[-span:])
        shares = (sizes.max(axis=0) if alarmed else sizes.min(axis=0)) / rest.most_held
        shares = np.maximum(
            shares, (levels[-span:].min(axis=0) - self._warmest) / rest.most_warming
        )
        if len(levels) == self._levels.maxlen:
            moving = spread(levels) / rest.most_spread
            # One column may move for reasons of its own, as a temperature does.
            if 2 * (moving > 1).sum() > (rest.most_spread < LARGEST_VALUE).sum():
                shares = np.maximum(shares, moving)
        return shares


def unjudged(parts: np.ndarray, still: np.ndarray, rest: Rest, timing: FrameTiming) -> np.ndarray:
    """Mark the taught frames that would not be judged, and so must not widen the limits."""
    marks = np.zeros(len(parts), dtype=bool)
    if rest.judges_stops:
        return marks
    near = np.flatnonzero(near_stops(still, timing))
    for stop in np.split(near, np.flatnonzero(np.diff(near) > 1) + 1):
        tracker = PhaseTracker(rest, timing)
        braking: list[int] = []
        for number in stop.tolist():
            phase = tracker.add(parts[number], False, False)
            braking = [] if phase is Phase.WORKING else [*braking, number]
            if phase is Phase.RESTING or phase is Phase.STARTING:
                marks[braking], braking = True, []
    return marks
