"""Name the inputs that lie far from all that was taught."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np
from scipy.linalg.blas import idamax

from robot_learning.answers.sample import Sample, Views
from robot_learning.numerics.causes import by_input
from robot_learning.numerics.extent import Extent
from robot_learning.pipeline.chain import Chain
from robot_learning.pipeline.quarantine import WILD

# From the middle of the taught range, in widths of it: a whole width beyond either end.
FAR = 1.5
# A narrower range says too little, and fewer far samples may be chance.
LEAST_TAUGHT, LEAST_SAMPLES = 50, 5
RECENT_SECONDS = 3.0
MOST_NAMED = 6


class FarCheck:
    """Tells whether a row is far from what was taught. Make a new one when either part changes."""

    def __init__(self, chain: Chain, taught: Extent) -> None:
        self._taught = taught
        self._view, self._size = 0, 0.0
        if found := chain.whole_scale:
            self._view, scale = found
            self._size = taught.sure_size(scale.origin, scale.gain, FAR)

    def is_far(self, row: np.ndarray, views: Views) -> bool:
        # Most rows are cleared by their largest scaled value, for a quarter of the work.
        scaled: Any = views[self._view]
        if abs(scaled.item(idamax(scaled))) < self._size:
            return False
        return not self._taught.within(row, FAR)


def tamed(row: np.ndarray, taught: Extent) -> np.ndarray | None:
    """Return the row with its wild values moved to the end of the range, if it has any.

    A model knows nothing out there, and a weight that was fitted to noise would run away.
    """
    wild = taught.distances(row) >= WILD
    return np.where(wild, row.clip(taught.low, taught.high), row) if wild.any() else None


class Oddities:
    """Counts, for each input column, the samples of this run that were far and not taught."""

    def __init__(self, row_names: Sequence[str], columns: Sequence[str]) -> None:
        groups = by_input(row_names, columns)
        self._names = list(groups)
        self._owners = np.zeros(len(row_names), dtype=int)
        for number, members in enumerate(groups.values()):
            self._owners[members] = number
        self._counts = np.zeros(len(groups), dtype=int)
        self._times = np.full(len(groups), -np.inf)

    def note(self, sample: Sample, taught: Extent) -> None:
        if sample.far and taught.rows >= LEAST_TAUGHT:
            far = self._owners[taught.dustless_distances(sample.row) >= FAR]
            self._counts[far] += 1
            self._times[far] = sample.time

    def far_inputs(self, now: float | None) -> dict[str, int]:
        """Return the counts, largest first; given the time, only of columns that are far now."""
        shown = self._counts >= LEAST_SAMPLES
        if now is not None:
            shown &= np.abs(now - self._times) <= RECENT_SECONDS
        order = np.argsort(-self._counts, kind='stable')
        return {self._names[index]: int(self._counts[index]) for index in order if shown[index]}

    def by_name(self, counts: Mapping[int, int], targets: Sequence[str]) -> dict[str, int]:
        """Name counts that go by position among the features, and then among the targets."""
        names = [*(self._names[owner] for owner in self._owners), *targets]
        named: dict[str, int] = {}
        for position, count in sorted(counts.items(), key=lambda item: -item[1]):
            named.setdefault(names[position], count)
        return named


def describe_far(columns: Iterable[str]) -> list[str]:
    """One text a column, so that each is warned of once."""
    return [
        f'{name} lies far from all that was taught, so the answers there are guesses.'
        for name in islice(columns, MOST_NAMED)
    ]


def describe_wild(columns: Iterable[str]) -> list[str]:
    return [
        f'{name} has wild values, which are not learned.' for name in islice(columns, MOST_NAMED)
    ]
