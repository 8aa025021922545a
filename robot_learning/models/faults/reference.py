"""What is normal for a machine, fitted once from its frames and then left alone."""

import numpy as np

from robot_learning.limits import LARGEST_VALUE
from robot_learning.models.faults.description import Description
from robot_learning.models.faults.frames import ROUGHNESS, Pacing
from robot_learning.models.faults.lessons import Lessons
from robot_learning.models.faults.limits import Limits, signals_of
from robot_learning.models.faults.regimes import MOST_REGIMES, Regimes, Sliced, find_regimes
from robot_learning.models.faults.store import glitched, usual_range
from robot_learning.models.faults.taught import NormalValues, TaughtFaults, learn_faults
from robot_learning.saving.state import Saved

# The frames are cut into stretches, which are dealt to the folds in turn. So a regime that was
# taught once, for a while, is still known when one of its stretches is held out.
FOLDS, STRETCHES = 4, 8
EXCUSED_STRETCH_FRAMES = 8
# How many spans outside the usual range a value is a glitch. An excused one is trusted further.
GLITCH_REACH, EXCUSED_GLITCH_REACH = 2.0, 30.0
LEAST_FAULT_FRAMES = 3
# A column that moved in this share of the frames is stuck when it stands still for this many times
# its longest rest, and at least so many seconds and rows.
LIVELY_SHARE, STUCK_MARGIN, STUCK_SECONDS, STUCK_ROWS = 0.95, 4, 0.5, 12


class Reference(Saved):
    """All that a stream is judged against. It never changes; a new fit replaces it."""

    saved = ('description', 'regimes', 'limits', 'stuck_frames', 'taught', 'glitches')

    def __init__(
        self,
        description: Description,
        regimes: Regimes,
        limits: Limits,
        stuck_frames: np.ndarray,
        taught: TaughtFaults | None,
        glitches: int,
    ) -> None:
        self.description, self.regimes, self.limits = description, regimes, limits
        # For how many frames each column may keep one value.
        self.stuck_frames = stuck_frames
        self.taught = taught
        # How many of the normal frames were left out.
        self.glitches = glitches


class Fitting(Saved):
    """A reference in the making, from copies of the frames.

    A file holds only those and the number of slices done. The fit repeats exactly, so after a load
    it is done again up to there.
    """

    saved = ('parts', 'ages', 'excused', 'bordering', 'faults', 'pacing', 'seed', 'slices')

    def __init__(self, lessons: Lessons, pacing: Pacing, seed: int) -> None:
        normal, excused = lessons.normal, lessons.excused
        self.parts = np.concatenate([normal.parts, excused.parts])
        self.ages = np.concatenate([normal.ages, excused.ages])
        self.excused = np.arange(len(self.ages)) >= normal.size
        self.bordering = lessons.bordering.parts.copy()
        self.faults = {
            name: store.parts.copy()
            for name, store in lessons.faults.items()
            if store.size >= LEAST_FAULT_FRAMES
        }
        self.pacing = pacing.rows, pacing.period
        self.seed, self.slices = seed, 0
        self.reset_caches()

    def reset_caches(self) -> None:
        self._work, self._done = self._fit(), 0

    def __getstate__(self) -> dict[str, object]:
        return {name: vars(self)[name] for name in self.saved}

    def advance(self, slices: int) -> Reference | None:
        """Do some slices of the work, and return the reference if that finishes it."""
        self.slices += slices
        try:
            while self._done < self.slices:
                next(self._work)
                self._done += 1
        except StopIteration as end:
            return end.value
        return None

    def _fit(self) -> Sliced[Reference]:
        pacing, random = Pacing(*self.pacing), np.random.default_rng(self.seed)
        sound = ~self._glitches()
        parts, ages, excused = self.parts[sound], self.ages[sound], self.excused[sound]
        yield
        description = Description(parts, pacing)
        values, rounding, width = description(parts), description.rounding, description.width

        # What an operator excused gets regimes of its own, however little there is of it.
        members = np.zeros(len(values), dtype=int)
        for first, own in ((0, ~excused), (MOST_REGIMES, excused)):
            found = yield from find_regimes(values[own], description.present, rounding, random)
            members[own] = first + found

        folds, limits = _deal_folds(excused), Limits(description)
        held_out = np.zeros((len(values), len(limits.two_sided)))
        for fold in range(FOLDS):
            yield
            regimes = Regimes(values[folds != fold], members[folds != fold], rounding, width)
            for piece in regimes.pieces(np.flatnonzero(folds == fold)):
                yield
                held_out[piece] = signals_of(values[piece], description.present, regimes)
        yield from limits.calibrate(held_out, ages, excused, pacing)

        taught = None
        if self.faults:
            faults = {name: description(own) for name, own in self.faults.items()}
            settling = ages < limits.settling_frames
            normal = NormalValues(values, folds, excused, settling, description(self.bordering))
            taught = yield from learn_faults(normal, faults, pacing, random)
        yield
        regimes = Regimes(values, members, rounding, width)
        stuck_frames = _stuck_frames(parts[:, ROUGHNESS] == 0, excused, pacing)
        return Reference(description, regimes, limits, stuck_frames, taught, int((~sound).sum()))

    def _glitches(self) -> np.ndarray:
        normal, excused = self.parts[~self.excused], self.parts[self.excused]
        low, high = usual_range(normal)
        marks = glitched(normal, low, high, GLITCH_REACH)
        if not len(excused):
            return marks
        own_low, own_high = usual_range(excused)
        low, high = np.minimum(low, own_low), np.maximum(high, own_high)
        return np.concatenate([marks, glitched(excused, low, high, EXCUSED_GLITCH_REACH)])


def _deal_folds(excused: np.ndarray) -> np.ndarray:
    places = np.arange(len(excused))
    ordinary = places * STRETCHES // (~excused).sum()
    return np.where(excused, places // EXCUSED_STRETCH_FRAMES, ordinary) % FOLDS


def _stuck_frames(still: np.ndarray, excused: np.ndarray, pacing: Pacing) -> np.ndarray:
    """Return for how long each column may stand still, given the frames in which it did."""
    places = np.arange(1, len(still) + 1)[:, None]
    rests = places - np.maximum.accumulate(np.where(still, 0, places), axis=0)
    least = max(pacing.frames_in(STUCK_SECONDS), STUCK_ROWS / pacing.rows)
    lively = still.mean(axis=0) <= 1 - LIVELY_SHARE
    lively &= rests[excused].max(axis=0, initial=0) < least
    return np.where(lively, np.maximum(STUCK_MARGIN * rests.max(axis=0), least), LARGEST_VALUE)
