"""What is normal for a machine, fitted once from its frames and then left alone."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from robot_learning.limits import LARGEST_VALUE
from robot_learning.models.faults.arm import Joints, learn_arms, seem_stuck
from robot_learning.models.faults.classifier import FaultClassifier, NormalValues, learn_faults
from robot_learning.models.faults.cycles import CycleReference, learn_cycles
from robot_learning.models.faults.features import FrameFeatures
from robot_learning.models.faults.frames import LEVEL, FrameTiming, timing_of
from robot_learning.models.faults.limits import Limits, rules_of, signals_of
from robot_learning.models.faults.motion import Movers, can_show_rest, stands_still
from robot_learning.models.faults.names import HEAT, PLAN, named
from robot_learning.models.faults.phases import unjudged
from robot_learning.models.faults.regimes import MOST_REGIMES, Regimes, find_regimes
from robot_learning.models.faults.relations import Relations
from robot_learning.models.faults.rest import Rest, lasting, stops_often
from robot_learning.models.faults.store import glitched, usual_range
from robot_learning.models.faults.taught_frames import LEAST_FRAMES, TaughtFrames
from robot_learning.models.faults.unwatched import LIVELY_SHARE, Unwatched
from robot_learning.numerics.folds import time_folds
from robot_learning.numerics.jobs import Job, Sliced
from robot_learning.saving.state import Record, Saved, fields, migration

# The frames are cut into stretches, which are dealt to the folds in turn. So a regime that was
# taught once, for a while, is still known when one of its stretches is held out.
FOLDS, STRETCHES_A_FOLD = 4, 2
EXCUSED_STRETCH_FRAMES = 8
# How many spans outside the usual range a value is a glitch. An excused one is trusted further.
GLITCH_REACH, EXCUSED_GLITCH_REACH = 2.0, 30.0
LEAST_FAULT_FRAMES = 3
# A lively column is stuck when it keeps one value for this many times as long as it ever did, and
# for at least so many seconds and rows.
STUCK_MARGIN, STUCK_SECONDS, STUCK_ROWS = 4, 0.5, 12
# A taught fault is a kind of stop if the machine stands still in this share of it.
STOPPED_SHARE = 0.25
FRAMES_A_SLICE = 512


@dataclass(eq=False)
class Reference(Saved):
    """All that a stream is judged against. It never changes; a new fit replaces it."""

    saved = fields(
        'stuck_frames',
        'glitches',
        features=FrameFeatures,
        regimes=Regimes,
        limits=Limits,
        classifier=FaultClassifier,
        unwatched=Unwatched,
        rest=Rest,
        relations=Relations,
        arms=Joints,
    )

    features: FrameFeatures
    regimes: Regimes
    relations: Relations | None
    arms: list[Joints]
    limits: Limits
    # For how many frames each column may keep one value.
    stuck_frames: np.ndarray
    classifier: FaultClassifier | None
    # How many of the normal frames were left out.
    glitches: int
    unwatched: Unwatched | None
    rest: Rest | None


@migration(Reference, to=1)
def _from_format_2(state: Record) -> None:
    state.update(features=state.pop('description'), classifier=state.pop('taught'))
    state.update(unwatched=None, rest=None, relations=None, arms=[])


class ReferenceFit(Job[Reference | CycleReference]):
    """A reference in the making, from copies of the frames."""

    saved = fields(
        'parts', 'ages', 'excused', 'bordering', 'faults', 'timing', 'seed', 'columns', 'rests'
    )

    def __init__(
        self,
        frames: TaughtFrames,
        timing: FrameTiming,
        seed: int,
        columns: Sequence[str],
        rests: bool,
    ) -> None:
        normal, excused = frames.normal, frames.excused
        self.parts = np.concatenate([normal.parts, excused.parts])
        self.ages = np.concatenate([normal.ages, excused.ages])
        self.excused = np.arange(len(self.ages)) >= normal.size
        self.bordering = frames.bordering.parts.copy()
        self.faults = {
            name: store.parts.copy()
            for name, store in frames.faults.items()
            if store.size >= LEAST_FAULT_FRAMES
        }
        self.timing = timing.rows, timing.period
        self.seed, self.columns, self.rests = seed, list(columns), rests
        super().__init__()

    def work(self) -> Sliced[Reference | CycleReference]:
        timing, random = timing_of(*self.timing), np.random.default_rng(self.seed)
        if not timing.of_cycles:
            return self._learn_stream(timing, random)
        faults = {name: own[:, LEVEL] for name, own in self.faults.items()}
        return learn_cycles(self.columns, self.parts[:, LEVEL], self.excused, faults, random)

    def _learn_stream(self, timing: FrameTiming, random: np.random.Generator) -> Sliced[Reference]:
        unwatched = Unwatched(self.parts, self.columns, timing)
        parts = unwatched.cleaned(self.parts)
        yield None
        sound = ~_glitches(parts, self.excused)
        parts, ages, excused = parts[sound], self.ages[sound], self.excused[sound]
        folds = _deal_folds(excused)
        arms = yield from learn_arms(self.columns, self.parts[sound], ages, excused, folds, timing)
        rest, working = yield from self._find_rest(parts, excused, timing)
        parts, ages, excused = parts[working], ages[working], excused[working]
        yield None
        features = FrameFeatures(parts, timing)
        values, rounding, width = features(parts), features.rounding, features.width

        # What an operator excused gets regimes of its own, however little there is of it.
        members = np.zeros(len(values), dtype=int)
        for first, own in ((0, ~excused), (MOST_REGIMES, excused)):
            found = yield from find_regimes(values[own], features.present, rounding, random)
            members[own] = first + found

        folds, limits = _deal_folds(excused), Limits(rules_of(width, features.present))
        heat = named(HEAT, self.columns)
        held_out = np.zeros((len(values), len(limits.two_sided)))
        for fold in range(FOLDS):
            yield None
            seen = values[folds != fold], members[folds != fold]
            regimes = Regimes(*seen, rounding, width)
            yield None
            relations = Relations(*seen, features, heat)
            for piece in regimes.pieces(np.flatnonzero(folds == fold)):
                yield None
                held_out[piece] = signals_of(values[piece], features.present, regimes, relations)
        distance_peak = yield from limits.calibrate(held_out, ages, excused, timing)
        limits.widen_for(held_out[:, :width], distance_peak)

        classifier = None
        if self.faults:
            shown = ~unwatched.clocks
            faults = {name: features(own * shown) for name, own in self.faults.items()}
            settling = ages < limits.settling_frames
            bordering = features(self.bordering * shown)
            normal = NormalValues(values, folds, excused, settling, bordering)
            classifier = yield from learn_faults(normal, faults, timing, random)
        yield None
        regimes = Regimes(values, members, rounding, width)
        yield None
        relations = Relations(values, members, features, heat)
        stuck = _stuck_frames(seem_stuck(parts, arms), excused, timing)
        for arm in arms:
            # Any pose and speed is healthy, as is a set point that waits.
            plans = named(PLAN, self.columns)
            own = plans | np.isin(np.arange(width), [*arm.motion_columns, *arm.efforts])
            limits.lift(own)
            stuck[plans] = LARGEST_VALUE
            if rest:
                rest.most_held[own] = LARGEST_VALUE
        glitches = int((~sound).sum())
        return Reference(
            features, regimes, relations, arms, limits, stuck, classifier, glitches, unwatched, rest
        )

    def _find_rest(
        self, parts: np.ndarray, excused: np.ndarray, timing: FrameTiming
    ) -> Sliced[tuple[Rest | None, np.ndarray]]:
        """Also mark the frames of work. Stops that are not judged would only widen its limits."""
        everything = np.ones(len(parts), dtype=bool)
        if not (self.rests and can_show_rest(parts, Movers.among(self.columns))):
            return None, everything
        still = yield from self._still(parts, timing)
        if 2 * (~still & ~excused).sum() < LEAST_FRAMES:
            return None, everything
        judges_stops = stops_often(still, timing)
        for own in self.faults.values():
            stopped = yield from self._still(own, timing)
            judges_stops |= stopped.mean() >= STOPPED_SHARE
        rest = Rest(parts, still, self.columns, timing, bool(judges_stops))
        return rest, ~unjudged(parts, still, rest, timing)

    def _still(self, parts: np.ndarray, timing: FrameTiming) -> Sliced[np.ndarray]:
        movers, marks = Movers.among(self.columns), []
        for number, frame in enumerate(parts, 1):
            marks.append(stands_still(frame, movers, timing))
            if number % FRAMES_A_SLICE == 0:
                yield None
        return lasting(np.array(marks))


def _glitches(parts: np.ndarray, excused: np.ndarray) -> np.ndarray:
    low, high = usual_range(parts[~excused])
    marks = glitched(parts[~excused], low, high, GLITCH_REACH)
    if not excused.any():
        return marks
    own_low, own_high = usual_range(parts[excused])
    low, high = np.minimum(low, own_low), np.maximum(high, own_high)
    return np.concatenate([marks, glitched(parts[excused], low, high, EXCUSED_GLITCH_REACH)])


def _deal_folds(excused: np.ndarray) -> np.ndarray:
    """Excused frames come last. They are few, and of many kinds, so their stretches are short."""
    ordinary = time_folds(np.zeros((~excused).sum(), dtype=int), FOLDS, stretches=STRETCHES_A_FOLD)
    return np.append(ordinary, np.flatnonzero(excused) // EXCUSED_STRETCH_FRAMES % FOLDS)


def _stuck_frames(still: np.ndarray, excused: np.ndarray, timing: FrameTiming) -> np.ndarray:
    """Return for how long each column may stand still, given the frames in which it did."""
    places = np.arange(1, len(still) + 1)[:, None]
    rests = places - np.maximum.accumulate(np.where(still, 0, places), axis=0)
    least = max(timing.frames_in(STUCK_SECONDS), STUCK_ROWS / timing.rows)
    lively = still.mean(axis=0) <= 1 - LIVELY_SHARE
    lively &= rests[excused].max(axis=0, initial=0) < least
    return np.where(lively, np.maximum(STUCK_MARGIN * rests.max(axis=0), least), LARGEST_VALUE)
