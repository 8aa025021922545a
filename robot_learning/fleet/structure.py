"""What two robots must have in common for a sample of one to mean the same to the other."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any
from zlib import crc32

import numpy as np

from robot_learning import limits
from robot_learning.config import Entry
from robot_learning.fleet.comparable import rates_differ, taught_rate
from robot_learning.fleet.exchange import Samples
from robot_learning.fleet.wire import VALUE, Malformed, Message, as_json
from robot_learning.pipeline import Pipeline
from robot_learning.pipeline.step import LARGEST_FEATURE

PARTS = ('input columns', 'stages', 'labels or targets')
TARGET_COLUMNS = 'target columns'


class Structure:
    """A pipeline's checksums, and how its samples are laid out in a message."""

    def __init__(self, pipeline: Pipeline) -> None:
        config = pipeline.config
        self.width, self._labels = len(pipeline.chain.names), len(config.labels)
        self._chain, self._selectors = pipeline.chain, config.targets
        # Robots meet their targets in any order, so messages have them sorted.
        self.targets = sorted(
            (selector, sorted(columns)) for selector, columns in pipeline.selected_targets.items()
        )
        met = [(key, name) for key, names in pipeline.selected_targets.items() for name in names]
        self._order = sorted(range(len(met)), key=met.__getitem__)
        self.target_count = len(met)
        self.sample_bytes = VALUE.itemsize * (1 + self.width + self.target_count)
        stages = [_stage(entry) for entry in config.features]
        signals = sorted(config.definitions([*config.options.inputs, *config.targets]).items())
        parts = (
            pipeline.columns,
            [stages, pipeline.chain.names, *signals],
            [self._labels, sorted(config.targets), config.options.horizon],
            self.targets,
        )
        self.checksums = tuple(crc32(as_json(part)) for part in parts)

    @property
    def millihertz(self) -> int:
        return round(1000 * taught_rate(self._chain))

    def difference(self, message: Message) -> str:
        """Name the part in which the sender differs, if any."""
        for part, ours, theirs in zip(PARTS, self.checksums, message.structure):
            if ours != theirs:
                return part
        known = dict(self.targets)
        if any(known.get(selector, names) != names for selector, names in message.targets):
            return TARGET_COLUMNS
        return 'sensor rates' if rates_differ(self.millihertz, message.millihertz) else ''

    def has_targets_of(self, checksums: Sequence[int]) -> bool:
        """Whether a robot of this structure has met the same targets so far."""
        return checksums[-1] == self.checksums[-1]

    def check(self, message: Message) -> None:
        """Refuse a message that claims this structure and does not have it."""
        if any(len(course.names) != self._labels for course in message.courses):
            raise Malformed('it has another number of labels')
        if any(key not in self._selectors or not names for key, names in message.targets):
            raise Malformed('it has other targets')

    def pack(self, samples: Samples) -> np.ndarray:
        parts = samples.numbers, samples.rows, samples.targets[:, self._order]
        return np.column_stack(parts).ravel()

    def unpack(self, values: np.ndarray, start: int, end: int) -> Samples:
        if values.nbytes % self.sample_bytes:
            raise Malformed('its samples have another width')
        table = values.reshape(-1, self.sample_bytes // VALUE.itemsize)
        numbers, rows = table[:, 0], table[:, 1 : 1 + self.width]
        targets = np.empty((len(table), self.target_count))
        targets[:, self._order] = table[:, 1 + self.width :]
        edges = [start - 1, *numbers.tolist(), end]
        if not all(low < high and low == int(low) for low, high in pairwise(edges)):
            raise Malformed('its samples are misnumbered')
        # A target may be missing, but no value of a row.
        sound = (np.abs(rows) < LARGEST_FEATURE).all()
        if not sound or (np.abs(targets) >= limits.LARGEST_VALUE).any():
            raise Malformed('its values are out of range')
        return Samples(numbers.astype(np.int64), rows, targets)


def _stage(entry: Entry) -> list[Any]:
    """Settings at their default are left out, so that a release may add new ones."""
    changed = [
        (name, entry.settings[name])
        for name, setting in entry.kind.declared().items()
        if not setting.live and entry.settings[name] != setting.default
    ]
    return [entry.type_name, sorted(changed)]
