"""Find the samples that two models have in common.

Shared samples carry their origin. The others are known by their values, as in older files.
"""

import math
from collections import Counter

import numpy as np

from robot_learning.errors import RobotLearningError
from robot_learning.numerics.row_store import RowStore
from robot_learning.pipeline import Pipeline
from robot_learning.pipeline.taught import Labels

# Two robots at rest can give the same rows, but not once this many values have changed.
CHANGES_THAT_PROVE_KIN = 16
# In standard deviations of what coarse sensors would give by chance.
BEYOND_CHANCE = 4.0
# A sample's labels, and the bytes of its values.
Fingerprint = tuple[Labels, bytes]


class Ancestry:
    """What a model's memory tells of its past."""

    def __init__(self, name: str, pipeline: Pipeline) -> None:
        self.name, self._ledger = name, pipeline.ledger
        self._memory = memory = pipeline.memory
        self._keys = memory.keys_of(slice(None))
        self._values = np.hstack((memory.rows[: memory.size], memory.targets[: memory.size]))
        # Missing targets must compare equal, whatever bits their NaN has.
        self._values[np.isnan(self._values)] = np.inf
        self._samples = [(key, row.tobytes()) for key, row in zip(self._keys, self._values)]

    def new_slots(self, others: list['Ancestry']) -> np.ndarray:
        """Return which slots of the memory hold a sample that none of the others has learned."""
        new = np.ones(self._memory.size, dtype=bool)
        for other in others:
            new &= ~self._received_by(other) & ~self._inherited_with(other)
        for other in others:
            self._rule_out_repeats(other, new)
        return new

    def _received_by(self, other: 'Ancestry') -> np.ndarray:
        origins = self._memory.origins[: self._memory.size].tolist()
        return np.array([other._ledger.has(key, number) for key, number, _ in origins], dtype=bool)

    def _inherited_with(self, other: 'Ancestry') -> np.ndarray:
        """Models with one ancestor agree on which sample came when, up to where they parted."""
        arrivals = _arrivals(self._memory)
        both, ours, theirs = np.intersect1d(arrivals, _arrivals(other._memory), return_indices=True)
        agree = [self._samples[a] == other._samples[b] for a, b in zip(ours, theirs)]
        length = [*agree, False].index(False)
        common = self._values[ours[:length]]
        is_copy = length == self._memory.size == other._memory.size
        if not is_copy and (common[1:] != common[:-1]).sum() < CHANGES_THAT_PROVE_KIN:
            return np.zeros(len(arrivals), dtype=bool)
        # A class that the other has forgotten since is not there twice.
        kept = np.array([key in other._memory.groups for key in self._keys])
        return (arrivals <= both[length - 1]) & kept

    def _rule_out_repeats(self, other: 'Ancestry', new: np.ndarray) -> None:
        """Find kin whose order differs, such as a merged model and one of its parts."""
        slots = np.flatnonzero(new).tolist()
        theirs = Counter(other._samples)
        if not _more_alike_than_chance(Counter(self._samples[slot] for slot in slots), theirs):
            return
        if any(len(group.slots) < group.arrivals for group in other._memory.groups.values()):
            raise RobotLearningError(
                f'{self.name} cannot be merged with {other.name}: they have learned some of the '
                'same samples, which would count twice, and the memory is too small to tell how '
                'many. Merge the models that they came from, each of them once.'
            )
        for slot in slots:
            theirs[self._samples[slot]] -= 1
            new[slot] = theirs[self._samples[slot]] < 0


def _arrivals(memory: RowStore) -> np.ndarray:
    return memory.births[: memory.size, 0]


def _more_alike_than_chance(ours: Counter[Fingerprint], theirs: Counter[Fingerprint]) -> bool:
    """Between strangers, a sample that occurs twice is as often twice in one as once in each."""
    twice = [sample for sample, count in (ours + theirs).items() if count == 2]
    across = sum(ours[sample] == 1 for sample in twice)
    return 2 * across - len(twice) > BEYOND_CHANCE * math.sqrt(len(twice))
