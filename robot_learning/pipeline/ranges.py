"""Tell what is far from all that was taught, and what is wild."""

from collections.abc import Sequence
from operator import gt, lt
from typing import Any

import numpy as np
from scipy.linalg.blas import idamax

from robot_learning.answers.sample import Views
from robot_learning.numerics.extent import Extent
from robot_learning.pipeline.chain import Chain
from robot_learning.pipeline.taught import Taught
from robot_learning.saving.state import Saved, fields

# In widths of a range, from its middle. Far is a whole width beyond either end of what was taught.
# Wild goes by all that was seen.
FAR, WILD = 1.5, 20.0


class Ranges(Saved):
    """Those of the samples that have been learned."""

    saved = fields(inputs=Extent, targets=Extent, taught=Extent)

    def __init__(self, width: int, targets: int) -> None:
        self.inputs, self.targets = Extent(width), Extent(targets)
        # Of the samples that came with a truth, or of all if no model needs one.
        self.taught = Extent(width)

    def cover(self, samples: Taught, *, needs_truth: bool) -> None:
        if not samples:
            return
        rows, labels = samples.rows, samples.labels
        ends = np.fmin.reduce(rows), np.fmax.reduce(rows), len(rows)
        self.inputs.extend(*ends)
        self.targets.observe(samples.targets)
        taught: Any = not needs_truth or all(map(any, set(labels)))
        taught = taught or ~np.isnan(samples.targets).all(axis=1)
        if np.all(taught):
            self.taught.extend(*ends)
        else:
            self.taught.observe(rows[taught | np.frombuffer(bytes(map(any, labels)), bool)])

    def make_room(self, values: np.ndarray) -> None:
        """Let rows of inputs and targets be wild no more."""
        width = len(self.inputs.low)
        self.inputs.observe(values[:, :width])
        self.targets.observe(values[:, width:])

    def follow(self, chain: Chain) -> None:
        """The ranges or the stages have changed."""
        self._view, self._size = 0, 0.0
        if found := chain.whole_scale:
            self._view, scale = found
            self._size = self.taught.sure_size(scale.origin, scale.gain, FAR)
        seen = self.targets
        span = seen.high - seen.low if seen.trusted else np.full(len(seen.low), np.nan)
        self._low, self._high = (seen.low - span).tolist(), (seen.high + span).tolist()

    def is_far(self, row: np.ndarray, views: Views) -> bool:
        # Most rows are cleared by their largest scaled value, for a quarter of the work.
        scaled: Any = views[self._view]
        if abs(scaled.item(idamax(scaled))) < self._size:
            return False
        return not self.taught.within(row, FAR)

    def has_far_target(self, targets: Sequence[float]) -> bool:
        if len(targets) == 1:
            return targets[0] < self._low[0] or targets[0] > self._high[0]
        return any(map(lt, targets, self._low)) or any(map(gt, targets, self._high))

    def far_targets(self, targets: np.ndarray) -> np.ndarray:
        """The same for each value of a block."""
        return (targets < self._low) | (targets > self._high)

    def distances(self, values: np.ndarray) -> np.ndarray:
        """Return those of rows of inputs and targets, to compare with `WILD`."""
        width = len(self.inputs.low)
        inputs = self.inputs.wary_distances(values[:, :width])
        return np.hstack((inputs, self.targets.wary_distances(values[:, width:])))

    def wild(self, samples: Taught) -> np.ndarray:
        return self.distances(samples.values).max(axis=1) >= WILD

    def tamed(self, row: np.ndarray) -> np.ndarray | None:
        """Return the row with its wild values moved to the end of the range, if it has any.

        A model knows nothing out there, and a weight that was fitted to noise would run away.
        """
        taught = self.taught
        wild = taught.distances(row) >= WILD
        return np.where(wild, row.clip(taught.low, taught.high), row) if wild.any() else None
