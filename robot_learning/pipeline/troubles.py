"""Name the columns whose values or answers have been odd."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import islice

import numpy as np

from robot_learning.answers.sample import Sample
from robot_learning.numerics.causes import by_input
from robot_learning.numerics.extent import Extent
from robot_learning.pipeline.ranges import FAR

# A narrower range says too little, and fewer far samples may be chance.
LEAST_TAUGHT, LEAST_SAMPLES = 50, 5
RECENT_SECONDS = 3.0
MOST_NAMED = 6


class FarInputs:
    """Counts, for each input column, the samples of this run that were far and not taught."""

    def __init__(self, row_names: Sequence[str], columns: Sequence[str]) -> None:
        groups = by_input(row_names, columns)
        self._names = list(groups)
        self._owners = np.zeros(len(row_names), dtype=int)
        for number, members in enumerate(groups.values()):
            self._owners[members] = number
        self._counts = np.zeros(len(groups), dtype=int)
        self._times = np.full(len(groups), -np.inf)
        # The least and the greatest value of each feature in those samples.
        self._ends = np.full((2, len(row_names)), np.nan)

    def note(self, sample: Sample, taught: Extent) -> None:
        if sample.far and taught.rows >= LEAST_TAUGHT:
            far = self._owners[taught.wary_distances(sample.row) >= FAR]
            self._counts[far] += 1
            self._times[far] = sample.time
            self._ends[:] = np.fmin(self._ends[0], sample.row), np.fmax(self._ends[1], sample.row)

    def counts(self, now: float | None, taught: Extent) -> dict[str, int]:
        """Return the counts, largest first; given the time, only of columns that are far now.

        What has been taught since is far no more.
        """
        still_far = self._owners[taught.wary_distances(self._ends).max(axis=0) >= FAR]
        shown = (self._counts >= LEAST_SAMPLES) & np.isin(np.arange(len(self._names)), still_far)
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
