"""The signals of recordings in bounded detail, and the stretches of them that look alike."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from robot_learning.config.options import Options
from robot_learning.errors import RobotLearningError
from robot_learning.offline.labels import short_names
from robot_learning.offline.labels_file import LabelledSpan
from robot_learning.offline.proposing.inputs import InputChoice
from robot_learning.offline.proposing.offers import offers_of
from robot_learning.offline.proposing.roles import Roles, guess_roles
from robot_learning.offline.rows import Rows, read_rows
from robot_learning.offline.segments import alike_groups
from robot_learning.recordings import Recording
from robot_learning.recordings.bags.survey import SCAN_SECTORS
from robot_learning.recordings.survey import Survey
from robot_learning.stream.wiring import Wiring

MOST_POINTS = 1500
MOST_BLOCKS, LEAST_BLOCKS = 2000, 40
BLOCK_SECONDS, LEAST_BLOCK_ROWS = 0.5, 5


@dataclass
class Signals:
    """One recording. A point spans one or more rows, and a block, which is compared, several."""

    name: str
    rows_a_point: int
    rows_a_block: int
    columns: list[str] = field(default_factory=list)
    # For each point: its time, the least and the greatest of each column, and its own label.
    seconds: list[float] = field(default_factory=list)
    lows: list[np.ndarray] = field(default_factory=list)
    highs: list[np.ndarray] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)
    block_starts: list[float] = field(default_factory=list)
    blocks: list[np.ndarray] = field(default_factory=list)
    length: float = 0.0
    stretches: list[LabelledSpan] = field(default_factory=list)

    def add(self, rows: Rows) -> None:
        self.columns = rows.columns
        points = np.arange(0, len(rows), self.rows_a_point)
        self.seconds += rows.seconds[points].tolist()
        self.lows += list(np.fmin.reduceat(rows.values, points))
        self.highs += list(np.fmax.reduceat(rows.values, points))
        self.labels += rows.labels[points].tolist()
        self.length = float(rows.seconds[-1])
        size = min(self.rows_a_block, len(rows))
        if size == self.rows_a_block or not self.blocks:
            count = len(rows) // size
            self.block_starts += rows.seconds[::size][:count].tolist()
            values = rows.values[:, np.argsort(rows.columns)]
            self.blocks += list(_looks(values[: count * size].reshape(count, size, -1)))


def _looks(blocks: np.ndarray) -> np.ndarray:
    """Return the level, the spread and the roughness of each column in each block."""
    roughness = np.abs(np.diff(blocks, axis=1, prepend=blocks[:, :1])).mean(axis=1)
    return np.stack([blocks.mean(axis=1), blocks.std(axis=1), roughness], axis=1)


def overview(
    recordings: Sequence[Recording],
    surveys: Sequence[Survey],
    row_rate: float,
    *,
    has_labels_file: bool,
) -> list[Signals]:
    offers = offers_of(surveys)
    label = guess_roles(Roles(), offers, has_labels_file=has_labels_file).label
    choice = InputChoice(offers, Roles(label=label), len(surveys))
    if not choice.offers:
        raise RobotLearningError(f'{surveys[0].path} has no sensor values that change, to draw.')
    scans = tuple(f'{offer.selector}[' for offer in choice.offers if offer.is_scan)
    wiring = Wiring(
        inputs=choice.selectors(),
        labels=[label] if label else [],
        row_rate=row_rate,
        sector_count=lambda column: SCAN_SECTORS if column.startswith(scans) else 0,
    )
    hold = max(1.5 * choice.longest_silence, Options().max_age)
    settings = {'inputs': wiring.inputs, 'label': label, 'max_age': hold}
    leader = choice.offers[0].source
    usual = min(BLOCK_SECONDS * leader.rate, leader.count / LEAST_BLOCKS)
    block = round(max(usual, LEAST_BLOCK_ROWS, leader.count / MOST_BLOCKS))
    found = []
    for number, name in enumerate(short_names([recording.path for recording in recordings])):
        signals = Signals(name, math.ceil(leader.timings[number].count / MOST_POINTS), block)
        chunk = block * math.ceil(max(2000, 10 * signals.rows_a_point) / block)
        for rows in read_rows(recordings[number], wiring, settings, chunk=chunk, as_received=True):
            signals.add(rows)
        found.append(signals)
    for signals, groups in zip(found, alike_groups(_features(found))):
        signals.stretches = list(_stretches(signals, groups))
    return found


def _features(found: Sequence[Signals]) -> list[np.ndarray]:
    """Spreads are compared by their ratio, down to a small share of their usual size."""
    spreads = np.nan_to_num(np.concatenate([signals.blocks for signals in found])[:, 1:])
    floor = 0.1 * np.median(spreads, axis=0) + 0.01 * spreads.mean(axis=0) + 1e-12
    features = []
    for signals in found:
        blocks = np.array(signals.blocks)
        blocks[:, 1:] = np.log(blocks[:, 1:] + floor)
        features.append(blocks.reshape(len(blocks), -1))
    return features


def _stretches(signals: Signals, groups: np.ndarray) -> Iterator[LabelledSpan]:
    firsts = np.flatnonzero(np.diff(groups, prepend=-1))
    times = [0.0, *(round(signals.block_starts[first], 3) for first in firsts[1:])]
    edges = pairwise([*times, math.ceil(100 * signals.length + 0.5) / 100])
    for first, (start, end) in zip(firsts, edges):
        if start < end:
            yield LabelledSpan(signals.name, start, end, f'kind{groups[first] + 1}')
