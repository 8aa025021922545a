"""The columns that teaching gives no limits for: clocks, and those that never changed."""

from collections.abc import Sequence

import numpy as np

from robot_learning.models.faults.frames import LEVEL, PREVIOUS, ROUGHNESS, FrameTiming
from robot_learning.models.faults.names import COUNTER, named
from robot_learning.saving.state import Saved, fields

# A clock rises in this share of the frames, mostly by its usual step give or take a quarter.
RISING_SHARE, EVEN_SHARE, STEP_ERROR = 0.85, 0.75, 0.25
# A column of whole numbers that has risen so often, and never fallen, is a counter.
LEAST_COUNTS = 20
# A sensor was dead if it first kept one value for so many frames, and changed in this share after.
LEAST_DEAD_FRAMES, LIVELY_SHARE = 20, 0.95
# It is watched once it has been alive in this share of the frames.
LIVE_SHARE = 1 / 3
# One pulse changes a column in two frames. A column that changes in this many has come to life.
WAKING_FRAMES = 4


class Unwatched(Saved):
    saved = fields('clocks', 'dead', 'held')

    def __init__(self, parts: np.ndarray, columns: Sequence[str], timing: FrameTiming) -> None:
        self.clocks = _clocks(parts, columns, timing)
        dead_frames = _dead_frames(parts)
        self.dead = (dead_frames > (1 - LIVE_SHARE) * len(parts)) & ~self.clocks
        # The frame that stands in for what those columns read.
        self.held = parts[0] * self.dead

    def cleaned(self, parts: np.ndarray) -> np.ndarray:
        """Return taught frames in which a mended sensor's later readings replace its dead ones."""
        parts = np.where(self.clocks | self.dead, self.held, parts)
        for column, count in enumerate(_dead_frames(parts).tolist()):
            # The first frames of its life look back on its death.
            if count and len(live := parts[count + WAKING_FRAMES :, :, column]):
                dead = np.arange(count + WAKING_FRAMES)
                parts[dead, :, column] = live[dead % len(live)]
        return parts


def _clocks(parts: np.ndarray, columns: Sequence[str], timing: FrameTiming) -> np.ndarray:
    steps = parts[:, LEVEL] - parts[:, PREVIOUS]
    rises, falls = (steps > 0).sum(axis=0), (steps < 0).sum(axis=0)
    usual = np.median(steps, axis=0)
    even = (np.abs(steps - usual) < STEP_ERROR * usual).mean(axis=0) >= EVEN_SHARE
    whole = _is_whole(parts[:, LEVEL] * timing.rows).all(axis=0)
    ticks = even & (rises >= RISING_SHARE * len(parts))
    counts = whole & (rises >= LEAST_COUNTS) & (falls == 0)
    says_so = named(COUNTER, columns) & (falls < (1 - RISING_SHARE) * rises)
    return ticks | counts | says_so


def _dead_frames(parts: np.ndarray) -> np.ndarray:
    """Count the frames before each column came to life. One that merely rests at times has 0."""
    changes = (parts[:, ROUGHNESS] > 0) | (parts[:, LEVEL] != parts[0, LEVEL])
    first = np.where(changes.any(axis=0), changes.argmax(axis=0), len(parts))
    lively = (parts[:, ROUGHNESS] > 0).sum(axis=0) >= LIVELY_SHARE * (len(parts) - first)
    return np.where(lively & (first >= LEAST_DEAD_FRAMES), first, 0)


class Screen:
    """Hides the clocks of a stream, and the dead columns that come to life.

    One that moves by 1, or steps to another whole number and stays, is a flag, and is shown.
    """

    def __init__(self, unwatched: Unwatched, timing: FrameTiming) -> None:
        self._unwatched, self._dead = unwatched, np.flatnonzero(unwatched.dead)
        self._rows, self._held = timing.rows, unwatched.held[LEVEL, self._dead].tolist()
        self._clocks = np.flatnonzero(unwatched.clocks)
        self._changing = np.zeros(len(self._dead), dtype=int)
        self._woken = np.zeros(len(self._dead), dtype=bool)
        self.woken = self._dead[self._woken]

    def __call__(self, parts: np.ndarray) -> np.ndarray:
        hidden = self._clocks
        if self._held and (len(self.woken) or parts[LEVEL].take(self._dead).tolist() != self._held):
            hidden = np.append(hidden, self._follow_dead(parts))
        elif self._held:
            self._changing[:] = 0
        if len(hidden):
            parts = parts.copy()
            parts[:, hidden] = self._unwatched.held[:, hidden]
        return parts

    def _follow_dead(self, parts: np.ndarray) -> np.ndarray:
        """Return the columns that have come to life, or may be doing so."""
        levels, changes = parts[LEVEL, self._dead], parts[ROUGHNESS, self._dead] > 0
        changes &= ~((np.abs(levels - self._held) <= 1) & _is_whole(levels * self._rows))
        self._changing = (self._changing + 1) * changes
        settled = (levels != self._held) & (parts[ROUGHNESS, self._dead] == 0)
        self._woken |= (settled & ~_is_whole(levels)) | (self._changing >= WAKING_FRAMES)
        self.woken = self._dead[self._woken]
        return self._dead[self._woken | changes]


def _is_whole(values: np.ndarray) -> np.ndarray:
    return np.abs(values - values.round()) < 1e-4
