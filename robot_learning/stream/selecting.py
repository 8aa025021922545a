"""What a config asks a source to read."""

import math
from collections.abc import Sequence
from functools import partial

from robot_learning.component import matches
from robot_learning.config import Config
from robot_learning.features.sectors import Sectors
from robot_learning.stream.wiring import Sampling, Sight, Wiring


def wiring_for(config: Config, known_columns: Sequence[str]) -> Wiring:
    """`known_columns` are a model's inputs and targets, by the names that it knows."""
    options, naming = config.options, config.naming
    return Wiring(
        inputs=list(map(naming.selector, options.inputs)),
        labels=config.labels,
        targets=list(map(naming.selector, config.targets)),
        gate=options.learn_when,
        truth=options.alarm_truth,
        episode=options.episode,
        time_column=options.time_column,
        time_unit=options.time_unit,
        row_rate=options.row_rate,
        align_quaternions=options.align_quaternions,
        known_columns=list(map(naming.as_read, known_columns)),
        sector_count=partial(_sector_count, config),
        sight=Sight.of(options),
        sampling=Sampling.of(options),
        signals=config.signals,
        # Without signals, configs that differ only in this read a recording alike.
        max_age=options.max_age if config.signals else math.inf,
    )


def _sector_count(config: Config, column: str) -> int:
    name = config.naming.column(column)
    for entry in config.features:
        globs = entry.settings['columns'] or '*'
        if entry.kind is Sectors and any(matches(name, glob) for glob in globs):
            return entry.settings['count']
    return 0
