"""Turn frames into the standardised values that a machine is judged by."""

import numpy as np

from robot_learning.models.faults.frames import (
    BASELINE,
    CONSTANT,
    EARLIER,
    LEVEL,
    PREVIOUS,
    ROUGHNESS,
    FrameTiming,
)
from robot_learning.saving.state import Saved, fields

# Wider inputs are judged without the frames before, and then without roughness, to bound the cost.
MOST_COLUMNS_WITH_PAST, MOST_COLUMNS_WITH_ROUGHNESS = 64, 128
LEAST_ROWS_FOR_ROUGHNESS = 4
# A value that never moved while it was taught is taken to vary by this share of its size, or of 1.
CONSTANT_DEVIATION = 0.2
DRIFT_BLOCK_SECONDS, DRIFT_BLOCKS = 8.0, 12
# A column that has crossed its range more often than this has shown that range.
MOST_DRIFT_CROSSINGS = 8
# Its variance is this many times that of its moves between blocks; more if it has few of those.
SMOOTHNESS, TRUSTED_BLOCKS = 2.0, 30


class FrameFeatures(Saved):
    """The values are each column's level, then any roughness, then any earlier levels.

    A column that drifts, such as a temperature, is taken relative to its baseline.
    """

    saved = fields('width', 'present', 'drifting', 'picks', 'calm', 'mean', 'scale', 'rounding')

    def __init__(self, parts: np.ndarray, timing: FrameTiming) -> None:
        self.width = width = parts.shape[2]
        used = [LEVEL]
        if timing.rows >= LEAST_ROWS_FOR_ROUGHNESS and width <= MOST_COLUMNS_WITH_ROUGHNESS:
            used.append(ROUGHNESS)
        # How many of the values belong to the frame itself.
        self.present = len(used) * width
        if width <= MOST_COLUMNS_WITH_PAST:
            used += [PREVIOUS, EARLIER]
        self.picks = np.array(used)
        steps = _smallest_steps(parts[:, LEVEL])
        self.drifting = find_drifting(parts[:, LEVEL], steps, timing)
        # Added to a roughness before its logarithm is taken.
        self.calm = 0.05 * np.maximum(np.quantile(parts[:, ROUGHNESS], 0.75, axis=0), steps) + 1e-12
        is_level = self.picks != ROUGHNESS
        self.reset_caches()

        values = self._unscaled(parts)
        self.mean = values.mean(axis=0)
        rounding = np.outer(is_level, steps).ravel() ** 2 / 12
        deviation, size = np.sqrt(values.var(axis=0) + rounding), np.abs(self.mean)
        varies = deviation > CONSTANT * size
        self.scale = np.where(varies, deviation, np.maximum(size, 1.0))
        # The variance that each standardised value owes to its sensor's resolution.
        self.rounding = np.where(varies, rounding / self.scale**2, CONSTANT_DEVIATION**2)

    def reset_caches(self) -> None:
        self._relative = np.outer(self.picks != ROUGHNESS, self.drifting).astype(float)
        self._shape = (len(self.picks) * self.width,)
        self._drifts = bool(self.drifting.any())

    def __call__(self, parts: np.ndarray) -> np.ndarray:
        """Return the (..., values) of (..., PARTS, columns) frames."""
        return (self._unscaled(parts) - self.mean) / self.scale

    def _unscaled(self, parts: np.ndarray) -> np.ndarray:
        values = parts.take(self.picks, axis=-2)
        if self._drifts:
            values -= self._relative * parts[..., BASELINE, None, :]
        if self.present > self.width:
            values[..., 1, :] = np.log(values[..., 1, :] + self.calm)
        return values.reshape(parts.shape[:-2] + self._shape)


def _smallest_steps(levels: np.ndarray) -> np.ndarray:
    """Return the least difference between two values of each column; 0 for a constant one."""
    steps = np.diff(np.sort(levels, axis=0), axis=0)
    smallest = np.where(steps > 0, steps, np.inf).min(axis=0)
    return np.where(np.isfinite(smallest), smallest, 0.0)


def find_drifting(levels: np.ndarray, steps: np.ndarray, timing: FrameTiming) -> np.ndarray:
    """Mark the columns that wander further than their noise, and seldom come back.

    Their taught range says nothing of where they will be. Jumps, as between two regimes, are
    no wandering.
    """
    length = max(min(timing.frames_in(DRIFT_BLOCK_SECONDS), len(levels) // DRIFT_BLOCKS), 1)
    blocks = levels[: len(levels) - len(levels) % length].reshape(-1, length, levels.shape[1])
    middles = np.median(blocks, axis=1)
    moves = np.diff(middles, axis=0)
    moves[np.abs(moves) > 5 * np.median(np.abs(moves), axis=0) + 1.5 * steps] = 0.0
    wander = moves.cumsum(axis=0).var(axis=0)
    smoothness = SMOOTHNESS * max(TRUSTED_BLOCKS / len(blocks), 1.0)
    noise = np.maximum(blocks.var(axis=1).mean(axis=0), smoothness * (moves * moves).mean(axis=0))

    low, high = np.quantile(middles, [0.25, 0.75], axis=0)
    sides = (middles >= high).astype(int) - (middles <= low)
    crossings = np.array([np.count_nonzero(np.diff(side[side != 0])) for side in sides.T])
    return (wander > noise) & (crossings <= MOST_DRIFT_CROSSINGS)
