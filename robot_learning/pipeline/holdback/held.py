"""The samples that were held back, kept in case they were meant."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from robot_learning import limits
from robot_learning.numerics.row_store import COURSE, RowStore
from robot_learning.pipeline.queue import NO_NOTES, NO_ORIGIN, TaughtSample
from robot_learning.saving.state import Saved, fields

CLASS, STRAY, PEER, COLUMN = 'class', 'stray', 'peer', 'column'
# The stop with which the first class began. It is no contradiction, so it is not named.
OPENING = 'opening'
# One of those kinds, and the name of the class or of the peer, or the number of the target.
Source = tuple[str, str | int]


class HeldBack(NamedTuple):
    """What has contradicted the model, and was not learned."""

    name: str
    kind: str
    samples: int
    text: str
    # Whether more of it is still being held back.
    ongoing: bool


class Held(Saved):
    """A bounded store, in which a sample's key is its source followed by its labels."""

    saved = fields('reasons', store=RowStore)

    def __init__(self, width: int, capacity: int) -> None:
        self.store = RowStore(width, min(capacity, limits.MEMORY_VALUES // 8 // width))
        self.store.keep_origins()
        # For each source, the class that it looked like or the number of the target that was off.
        self.reasons: dict[Source, str | int] = {}

    def add(self, source: Source, reason: str | int, samples: Sequence[TaughtSample]) -> None:
        rows, labels, targets, _, _, origins = zip(*samples)
        self.reasons.setdefault(source, reason)
        if len(targets[0]) > self.store.targets.shape[1]:
            self.store.widen_targets(len(targets[0]))
        keys = [(*source, *own) for own in labels]
        self.store.add(np.array(rows), keys, np.array(targets, float), origins=origins)

    def counts(self) -> dict[Source, int]:
        counts = dict.fromkeys(self.reasons, 0)
        for key, group in self.store.groups.items():
            counts[key[:2]] += group.arrivals
        return counts

    def take(self, source: Source, targets: int) -> list[TaughtSample]:
        groups = self.store.groups.items()
        return self._take(
            [n for key, own in groups if key[:2] == source for n in own.slots], targets
        )

    def take_course(self, course: int, targets: int) -> list[TaughtSample]:
        slots = np.flatnonzero(self.store.origins[: self.store.size, COURSE] == course)
        return self._take(slots.tolist(), targets)

    def retire_class(self, name: str, successor: str | None) -> None:
        """Drop what was held under a class that is gone, or give it the class's new name."""
        for key in [key for key in self.store.groups if name in key[2:]]:
            if successor is None:
                self._take(self.store.groups[key].slots, self.store.targets.shape[1])
                continue
            kind, *names = (successor if n and each == name else each for n, each in enumerate(key))
            self.store.rename(key, (kind, *names))
            self.reasons.setdefault((kind, names[0]), self.reasons[key[:2]])
        self._drop_reasons()

    def _drop_reasons(self) -> None:
        sources = {key[:2] for key in self.store.groups}
        self.reasons = {each: why for each, why in self.reasons.items() if each in sources}

    def _take(self, slots: list[int], targets: int) -> list[TaughtSample]:
        """Give up samples in the order in which they came, with so many targets each."""
        store = self.store
        if not slots:
            return []
        store.widen_targets(targets)
        samples = samples_in(store, np.array(slots))
        store.drop(slots)
        self._drop_reasons()
        return [(each[0], each[1][2:], *each[2:]) for each in samples]


def samples_in(store: RowStore, slots: np.ndarray) -> list[TaughtSample]:
    """Return the samples in some slots, oldest first."""
    slots = slots[store.births[slots, 0].argsort()]
    listed = store.origins[slots].tolist()
    origins = [(own[0], own[1], bool(own[2])) if own else NO_ORIGIN for own in listed]
    parts = zip(store.rows[slots], store.keys_of(slots), store.targets[slots].tolist(), origins)
    return [(row, key, targets, 0.0, NO_NOTES, origin) for row, key, targets, origin in parts]
