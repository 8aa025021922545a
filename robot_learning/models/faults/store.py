"""Keep frames within a budget, and find the wild ones among them."""

from collections.abc import Iterable

import numpy as np

from robot_learning.models.faults.frames import CONSTANT, LEVEL, PARTS, ROUGHNESS, Frame
from robot_learning.numerics.row_store import RowStore
from robot_learning.saving.state import Record

# Frames are dropped in stretches of this many, so that averages over the others keep their meaning.
STRETCH_FRAMES = 64
# The usual range leaves out this share of the frames at each end, and at least this many.
RARE_SHARE, RARE_FRAMES = 0.02, 6
# Glitches spoil at most this many frames, and one more in so many.
GLITCH_FRAMES, FRAMES_A_GLITCH = 18, 1000
# The least of them is this many times as far out as any sound frame.
GLITCH_GAP = 4.0
# A value this many times its column's span and size is never believed.
ABSURD = 1000.0


class FrameStore(RowStore):
    """A row store seen as frames, in their order. Each row's one target is the frame's age."""

    def __init__(self, width: int, capacity: int) -> None:
        super().__init__(PARTS * width, capacity)
        self.capacity = capacity - capacity % STRETCH_FRAMES
        self.widen_targets(1)

    @classmethod
    def from_format_2(cls, old: Record) -> 'FrameStore':
        store, size = cls(old['all_parts'].shape[2], old['capacity']), old['size']
        store.extend(map(Frame, old['all_parts'][:size], old['all_ages'][:size]))
        return store

    @property
    def parts(self) -> np.ndarray:
        return _parts_in(self)

    @property
    def ages(self) -> np.ndarray:
        return self.targets[: self.size, 0].astype(int)

    def frames(self, first: int = 0) -> list[Frame]:
        return list(map(Frame, self.parts[first:].copy(), self.ages[first:].tolist()))

    def extend(self, frames: Iterable[Frame]) -> None:
        for parts, age in frames:
            self.append(parts.ravel(), _varied_stretches, targets=age)

    def take_latest(self, count: int) -> list[Frame]:
        first = max(self.size - count, 0)
        frames = self.frames(first)
        self.keep(np.arange(first))
        return frames


def _parts_in(store: RowStore) -> np.ndarray:
    return store.rows[: store.size].reshape(store.size, PARTS, store.rows.shape[1] // PARTS)


def _varied_stretches(store: RowStore) -> np.ndarray:
    """Thin a full store by dropping the stretches that are most like others."""
    levels = _parts_in(store)[:, LEVEL]
    levels = levels.reshape(-1, STRETCH_FRAMES, levels.shape[1])
    low, middle, high = np.quantile(levels, [0.1, 0.5, 0.9], axis=1)
    spread = np.ptp(middle, axis=0) + np.median(high - low, axis=0) + 1e-30
    looks = np.hstack([low / spread, high / spread])
    distances = np.linalg.norm(looks[:, None] - looks, axis=2)
    np.fill_diagonal(distances, np.inf)
    kept = np.ones(len(looks))
    for _ in range(max(len(looks) // 8, 1)):
        twin = distances.min(axis=1).argmin()
        kept[twin] = 0.0
        distances[twin] = distances[:, twin] = np.inf
    return kept.repeat(STRETCH_FRAMES)


def usual_range(parts: np.ndarray) -> np.ndarray:
    """Return the (2, PARTS, columns) bounds of all but the rarest values of some frames."""
    rare = min(max(int(RARE_SHARE * len(parts)), RARE_FRAMES), (len(parts) - 1) // 2)
    return np.sort(parts, axis=0)[[rare, -1 - rare]]


def glitched(parts: np.ndarray, low: np.ndarray, high: np.ndarray, reach: float) -> np.ndarray:
    """Mark the few frames that lie `reach` spans outside a range, and far beyond all the others.

    The end of a long tail, or what keeps happening, is how the machine is.
    """
    # A column that hardly ever moves, such as a bumper, is given room by its own size.
    low, high, size = low[LEVEL], high[LEVEL], np.maximum(np.abs(low[LEVEL]), 1.0)
    span = np.where(high - low > CONSTANT * np.abs(low), high - low, size)
    levels = parts[:, :ROUGHNESS]
    beyond = np.maximum(low - levels, levels - high).max(axis=1).clip(min=0.0)
    absurd = (beyond > ABSURD * np.maximum(span, size)).any(axis=1)

    spans = np.where(absurd, 0.0, (beyond / span).max(axis=1))
    worst = np.sort(spans)[::-1][: 1 + GLITCH_FRAMES + len(parts) // FRAMES_A_GLITCH]
    apart = worst[:-1] > np.maximum(reach, GLITCH_GAP * worst[1:])
    return absurd | (spans >= worst[:-1][apart].min(initial=np.inf))
