"""Follow a stream of frames, and say how near it is to the limits of a reference."""

from collections import deque

import numpy as np

from robot_learning.models.faults.arm import Joints, seem_stuck
from robot_learning.models.faults.classifier import FaultTracker
from robot_learning.models.faults.cycles import CycleReference
from robot_learning.models.faults.frames import CYCLES, LEVEL, ROUGHNESS, Frame, FrameTiming
from robot_learning.models.faults.limits import OVERSHOOT, Averages, signals_of
from robot_learning.models.faults.phases import Phase, PhaseTracker
from robot_learning.models.faults.reference import Reference
from robot_learning.models.faults.unwatched import Screen

# Evidence that has passed its limit counts until it is back at this share of it, at work or rest.
RELEASE, REST_RELEASE = 0.5, 0.9
# A column that drifts is compared with the median of so many cycles before.
RECENT_CYCLES = 5


class Tracker:
    """Health is the greatest share of its limit that any evidence has reached."""

    # Whether any evidence has passed its limit, and not yet fallen back.
    over = False
    # The input column that is nearest to its limit, and the taught fault that fits, if any.
    suspect, fault = 0, ''
    resting = False
    screen: Screen | None = None

    def add(self, frame: Frame, sensitivity: float, in_doubt: bool) -> float:
        """Return the health after one more frame. No alarm starts while frames are `in_doubt`."""
        raise NotImplementedError

    def column_shares(self) -> np.ndarray:
        """Return the greatest share of a limit that each input column has reached."""
        raise NotImplementedError


def trackers_of(reference: Reference | CycleReference, timing: FrameTiming) -> list[Tracker]:
    if isinstance(reference, CycleReference):
        return [CycleTracker(reference)]
    arms = [JointTracker(arm, reference.features.width, timing) for arm in reference.arms]
    return [MachineTracker(reference, timing), *arms]


class MachineTracker(Tracker):
    def __init__(self, reference: Reference, timing: FrameTiming) -> None:
        self._reference, self._averages = reference, Averages(reference.limits, timing)
        self._taught = FaultTracker(reference.classifier, timing)
        if (unwatched := reference.unwatched) and (unwatched.clocks | unwatched.dead).any():
            self.screen = Screen(unwatched, timing)
        self._phases = reference.rest and PhaseTracker(reference.rest, timing)
        self._restart()

    def _restart(self) -> None:
        self._averages.restart()
        self._taught.restart()
        self._shares = self._averages.shares
        self._unchanged: np.ndarray | None = None
        # The health, shares and suspect of the worst frame whose alarm is being held back.
        self._withheld: tuple[float, np.ndarray, int] | None = None
        self._passed = np.zeros(self._shares.size + 2, dtype=bool)
        self.over = self.resting = False

    def add(self, frame: Frame, sensitivity: float, in_doubt: bool) -> float:
        parts = self.screen(frame.parts) if self.screen else frame.parts
        if self._phases:
            phase = self._phases.add(parts, frame.age == 0, self._withheld is not None)
            if phase is Phase.RESTING or phase is Phase.STARTING:
                return self._follow_rest(self._phases, parts, sensitivity)
            in_doubt |= phase is Phase.BRAKING
        if frame.age == 0 or self.resting:
            self._restart()
        values = self._reference.features(parts)
        settled = frame.age >= self._reference.limits.settling_frames
        unusual = self._follow_signals(values, settled, sensitivity)
        stuck = min(self._follow_stuck(parts, unusual), OVERSHOOT / sensitivity)
        taught, self.fault = self._taught.add(values, settled, sensitivity)
        health = sensitivity * max(unusual, stuck, taught)
        if in_doubt and not self.over:
            if health > (self._withheld[0] if self._withheld else 1):
                self._withheld = health, self._shares, self.suspect
            return min(health, 1.0)
        if self._withheld and health <= 1:
            (health, self._shares, self.suspect), self.over = self._withheld, True
        elif health > 1 or self.over:
            shares = sensitivity * np.append(self._shares, (stuck, taught))
            self._passed = shares > np.where(self._passed, RELEASE, 1.0)
            self.over = bool(self._passed.any())
        self._withheld = None
        return health

    def _follow_rest(self, phases: PhaseTracker, parts: np.ndarray, sensitivity: float) -> float:
        alarmed = self.over and self.resting
        self._at_rest = shares = sensitivity * phases.shares(alarmed)
        self.suspect, self.fault, self._withheld = int(shares.argmax()), '', None
        health = shares.item(self.suspect)
        if phases.may_be_stopped and self._reference.classifier:
            taught, self.fault = self._taught.add(
                self._reference.features(parts), True, sensitivity
            )
            health = max(health, sensitivity * taught)
        self.over, self.resting = health > (REST_RELEASE if alarmed else 1.0), True
        return health

    def _follow_signals(self, values: np.ndarray, settled: bool, sensitivity: float) -> float:
        reference, features = self._reference, self._reference.features
        signals = signals_of(values, features.present, reference.regimes, reference.relations)
        greatest, signal = self._averages.add(signals, settled, sensitivity)
        self._shares = self._averages.shares
        if signal == len(signals) - 1:
            # The distance belongs to no column.
            signal = int(self._shares[:, :-1].argmax()) % signal
        self.suspect = signal % features.width
        return greatest

    def _follow_stuck(self, parts: np.ndarray, unusual: float) -> float:
        """Count for how long each column has kept one value."""
        if np.count_nonzero(parts[ROUGHNESS]) == parts.shape[1]:
            self._unchanged = None
            return 0.0
        before = 0 if self._unchanged is None else self._unchanged
        self._unchanged = np.where(seem_stuck(parts, self._reference.arms), before + 1, 0)
        shares = self._unchanged / self._reference.stuck_frames
        column = int(shares.argmax())
        if min(shares[column], OVERSHOOT) > unusual:
            self.suspect = column
        return shares.item(column)

    def column_shares(self) -> np.ndarray:
        if self.resting:
            return self._at_rest
        signals = self._shares.max(axis=0)[:-1]
        shares = signals.reshape(-1, self._reference.features.width).max(axis=0)
        if self._unchanged is None:
            return shares
        # A stuck column puts those that depend on it far out, but it is the cause.
        stuck = self._unchanged / self._reference.stuck_frames
        return np.where(stuck >= 1, max(shares.max(), 1.0), np.maximum(shares, stuck))


class JointTracker(Tracker):
    """An arm's relations hold at rest and while it brakes too, so a push is felt at any time."""

    def __init__(self, arm: Joints, width: int, timing: FrameTiming) -> None:
        self._arm, self._width, self._averages = arm, width, Averages(arm.limits, timing)

    def add(self, frame: Frame, sensitivity: float, in_doubt: bool) -> float:
        arm = self._arm
        if frame.age == 0:
            self._averages.restart()
            self.over = False
        signals = (arm.signals(frame.parts[None]) / arm.deviations).ravel()
        settled = frame.age >= arm.limits.settling_frames
        greatest, signal = self._averages.add(signals, settled, sensitivity)
        health, self.suspect = sensitivity * greatest, arm.efforts[signal % len(arm.efforts)]
        if in_doubt and not self.over:
            return min(health, 1.0)
        self.over = health > (RELEASE if self.over else 1.0)
        return health

    def column_shares(self) -> np.ndarray:
        efforts = self._arm.efforts
        shares = self._averages.shares.reshape(-1, len(efforts)).max(axis=0)
        return np.bincount(efforts, shares, self._width)


class CycleTracker(Tracker):
    """Each cycle is judged by itself, but for the level of a column that drifts."""

    def __init__(self, reference: CycleReference) -> None:
        self._reference, self._taught = reference, FaultTracker(reference.classifier, CYCLES)
        self._recent: deque[np.ndarray] = deque(maxlen=RECENT_CYCLES)

    def add(self, frame: Frame, sensitivity: float, in_doubt: bool) -> float:
        cycle = frame.parts[LEVEL]
        before = np.median(self._recent, axis=0) if self._recent else cycle
        self._shares = self._reference.shares(cycle, before)
        self._recent.append(cycle)
        self._taught.restart()
        values = self._reference.shapes[0].scaled(cycle)
        taught, self.fault = self._taught.add(values, True, sensitivity)
        self.suspect = int(self._shares.argmax())
        health = sensitivity * max(self._shares.item(self.suspect), taught)
        self.over = health > 1
        return health

    def column_shares(self) -> np.ndarray:
        return self._shares
