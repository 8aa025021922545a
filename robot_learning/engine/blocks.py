"""Gives an engine many rows at once, with exactly the results of single messages."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from robot_learning.answers.sample import Sample, Samples
from robot_learning.features.window import Window
from robot_learning.pipeline.blocks import form_samples, step_samples
from robot_learning.stream.blocks import Block, Burst, Connection, Messages
from robot_learning.stream.clock import DENSE_PERIOD
from robot_learning.stream.side_channels import Track
from robot_learning.stream.stretch import Stretch, plain_periods, quiet_periods
from robot_learning.stream.wiring import Push, Role

if TYPE_CHECKING:
    from robot_learning.engine.engine import Engine

UNSPOKEN = 'another input has not spoken yet'
# Stands for the leading input where a burst of it is pushed.
LEADING = Connection(Role.INPUT, (), ())
# Fewer rows than this are quicker one by one.
SHORTEST_STRETCH = 32


class BlockFeed:
    """Rows go through as a stretch up to the next event, such as a gap, and singly past it.

    A *plain* stretch gives samples, which it pairs with their truths at once. A *quiet* one lies
    between two samples, and so serves where those must be taken singly.
    """

    def __init__(self, engine: 'Engine') -> None:
        self._engine = engine
        self._pushes: dict[Connection, Push] = {LEADING: engine.take_row}
        self._singles: list[Sample] = []

    def take(self, block: Block) -> None:
        """From now on, the listener gets its samples many at a time."""
        engine = self._engine
        for connection in block.messages:
            if connection not in self._pushes:
                self._pushes[connection] = engine.connect(*connection)
        engine.report = self._singles.append
        self._feed(block, self._plain_or_quiet_periods)
        self.report_singles()

    def take_burst(self, burst: Burst) -> None:
        """A node publishes each answer as it is made, so its stretches hold none."""
        self._feed(Block.of_burst(LEADING, burst), self._quiet_periods)

    def report_singles(self) -> None:
        if self._singles:
            self._engine.listener.concluded_many(Samples.of(self._singles))
            self._singles.clear()

    def _feed(self, block: Block, periods_of: Callable[[Block], np.ndarray]) -> None:
        """`periods_of` gives the clock's period for each leading row that can join a stretch."""
        self._engine.clock.counted, singles = block.counted, 1
        while len(block):
            periods = periods_of(block)
            if len(periods) >= SHORTEST_STRETCH:
                first, block = block.split(len(periods))
                self._take_stretch(first, periods)
                singles = 1
            else:
                first, block = block.split(len(periods) + singles)
                self._push_each(first)
                # A recording that is never plain should not pay for being asked at each row.
                singles *= 2
        if any(block.messages.values()):
            self._push_each(block)

    def _push_each(self, block: Block) -> None:
        for connection, pushed in block.singly():
            self._pushes[connection](*pushed)

    def _others(self, block: Block) -> dict[Track, Messages]:
        return {
            self._engine.sides.tracks[self._pushes[key]]: each
            for key, each in block.messages.items()
            if key != block.leading and len(each)
        }

    def _plain_or_quiet_periods(self, block: Block) -> np.ndarray:
        engine = self._engine
        waits = engine.waiting or len(engine.sides.targets) < len(engine.config.targets)
        if engine.flowing and not (engine.episodes or engine.overloaded or waits):
            periods = plain_periods(engine.sides, block.rows, self._others(block))
            if len(periods) >= SHORTEST_STRETCH or engine.clock.period >= DENSE_PERIOD:
                return periods
        return self._quiet_periods(block)

    def _quiet_periods(self, block: Block) -> np.ndarray:
        if self._engine.clock.period >= DENSE_PERIOD:
            return np.empty(0)
        return quiet_periods(self._engine.sides, block, self._next_sample_due())

    def _next_sample_due(self) -> float:
        engine = self._engine
        if engine.flowing is None:
            # Rows are skipped until every input has spoken, and the next starts the pipeline.
            return -math.inf if engine.joiner.heard else math.inf
        if engine.episodes:
            return math.inf
        windows = [stage for stage in engine.flowing.chain.front if isinstance(stage, Window)]
        return max((window.due for window in windows), default=-math.inf)

    def _take_stretch(self, block: Block, periods: np.ndarray) -> None:
        engine, pipeline = self._engine, self._engine.flowing
        if pipeline is None:
            engine.clock.pass_over(block.rows.stamps, block.rows.received, periods)
            engine.tally.skipped[UNSPOKEN] += len(block)
            return
        stretch = Stretch(engine.sides, engine.joiner, block.rows, self._others(block), periods)
        engine.conclude_due()
        rows = stretch.times, stretch.values, stretch.gate_opened
        if engine.episodes:
            engine.episodes.add_many(pipeline, *rows)
        elif (samples := form_samples(pipeline.stream, *rows)) is not None:
            stretch.pair(samples)
            self.report_singles()
            step_samples(pipeline.stream, samples)
            engine.listener.concluded_many(samples)
        engine.count_rows(stretch.values)
